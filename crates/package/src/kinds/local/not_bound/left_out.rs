//! Code among the files that a tree leaves out.

use std::path::Path;

use walkdir::WalkDir;

use super::shown::shown;
use crate::{files::names::has_code_name, kinds::local::tree::Tree, process::shebang::FileHead};

/// Under one path that is left out. Each start looks, so a vast folder of data must not slow it.
const MOST_FILES: usize = 20_000;

pub(super) fn code(tree: &Tree<'_>) -> Vec<String> {
    let mut found = Vec::new();
    for path in tree.left_out() {
        // Neither Node nor Python finds a module in the first, and Python is kept from the second.
        if [".git", "__pycache__"].iter().any(|name| Path::new(&path).ends_with(name)) {
            continue;
        }
        let location = tree.root().join(&path);
        let mut entries = WalkDir::new(&location).follow_links(true).into_iter().flatten();
        let is_code = |entry: &walkdir::DirEntry| {
            entry.file_type().is_file() && (has_code_name(entry.path()) || is_program(entry.path()))
        };
        let example = entries.by_ref().take(MOST_FILES).find(is_code);
        found.extend(match example.as_ref().map(walkdir::DirEntry::path) {
            Some(file) if file == location => Some(format!("{path}, which is left out")),
            Some(file) => Some(format!(
                "the code in {path}, which is left out, such as {}",
                shown(tree.root(), file)
            )),
            None => entries.next().map(|_| {
                format!("any code in {path}, which is left out and too large to look through")
            }),
        });
    }
    let negated = tree.excluded().iter().filter(|pattern| pattern.raw().starts_with('!'));
    found.extend(negated.map(|pattern| {
        format!("what {pattern} was to bring back, since --exclude has no negation")
    }));
    found
}

fn is_program(path: &Path) -> bool {
    path.extension().is_none()
        && which::which(path).is_ok()
        && FileHead::of(path).is_ok_and(|file| file.is_native || file.interpreter().is_some())
}
