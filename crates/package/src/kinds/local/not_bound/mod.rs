//! The code that a local server may run, and that its digest does not cover.
//!
//! Files are read, never run, so this finds what honest code plainly does. It is no defence against
//! code that hides what it loads.

mod left_out;
mod node;
mod python;
mod shell;
mod shown;
mod source;

use super::{global, start::Start, tree::Tree};
use crate::{
    files::names::file_name,
    process::{environment::Environment, names},
    spec::Language,
};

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
    found.extend(global::not_bound(tree.root()));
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

pub(super) fn left_out_of(tree: &Tree<'_>) -> Vec<String> {
    left_out::code(tree)
}
