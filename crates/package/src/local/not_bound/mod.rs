//! The code that a local server may run, and that its digest does not cover.
//!
//! Files are read, never run, so this finds what honest code plainly does. It is no defence against
//! code that hides what it loads.

pub(crate) mod arguments;
mod left_out;
mod node;
mod python;
mod shell;
mod source;

use std::path::{Path, PathBuf};

use mcp_probe_receipt::Redacted;

use super::{file_name, start::Start, tree::Tree};
use crate::{
    command::{Language, names},
    environment::Environment,
};

const CODE_EXTENSIONS: &[&str] = &[
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "node", "wasm", "py", "pyc", "pyd",
    "pth", "so", "dylib", "dll", "exe", "sh", "bash", "rb", "pl", "php", "jar",
];

/// More would bury the verdict.
const MOST_SHOWN: usize = 5;

/// Without repeats, and with a count in place of all but the first few.
pub(crate) fn abridged(mut phrases: Vec<String>) -> Vec<Redacted> {
    let mut seen = std::collections::HashSet::new();
    phrases.retain(|phrase| seen.insert(phrase.clone()));
    if phrases.len() > MOST_SHOWN + 1 {
        let more = phrases.split_off(MOST_SHOWN).len();
        phrases.push(format!("{more} more paths"));
    }
    phrases.into_iter().map(Redacted::scrub).collect()
}

/// Each is a phrase that follows "not bound:".
pub(super) fn of_tree(tree: &Tree<'_>, start: &Start, environment: &Environment) -> Vec<String> {
    let mut found = match start.language() {
        Some(Language::Node) => node::outside(tree, start),
        Some(Language::Python) => python::outside(tree, start, environment),
        Some(Language::Shell) => shell::outside(tree, start),
        Some(Language::Other) => {
            let program = start.interpreter.iter().map(|known| names::of_program(&known.program));
            program.map(|name| format!("libraries that {name} has outside the project")).collect()
        }
        None => Vec::new(),
    };
    found.extend(left_out::code(tree));
    found
}

pub(super) fn of_lone_file(start: &Start) -> Vec<String> {
    let name = file_name(&start.code);
    match &start.called {
        _ if !start.is_native() => {
            vec![format!("any file that {name} loads; only this script is bound")]
        }
        Some(called) => vec![format!("whatever {name} starts when it is called {called}")],
        None => Vec::new(),
    }
}

fn has_code_name(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    CODE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Relative to `root`, so that a report holds no user's name.
fn shown(root: &Path, path: &Path) -> String {
    let from_ancestor = |(steps, ancestor): (usize, &Path)| {
        let rest = path.strip_prefix(ancestor).ok()?;
        let up = std::iter::repeat_n("..".as_ref(), steps);
        Some(up.chain(rest).collect::<PathBuf>())
    };
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let in_home = home
        .filter(|home| !root.starts_with(home))
        .and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    let shared = root.ancestors().enumerate().filter(|(_, place)| place.parent().is_some());
    let near = in_home.or_else(|| shared.into_iter().find_map(from_ancestor));
    near.as_deref().unwrap_or(path).display().to_string()
}
