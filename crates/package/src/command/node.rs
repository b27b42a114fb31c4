//! `node SCRIPT`.

use super::{launcher::Launcher, script::read_script};
use crate::{
    error::Result,
    process::{names, node_flags::next_flag, words::Words},
    spec::{Form, Interpreter, Language},
};

pub(super) const NODE: Launcher =
    Launcher { is_called: |name| matches!(name, "node" | "nodejs"), read };

fn read(program: &str, words: &mut Words) -> Result<Form> {
    let mut node = Interpreter::new(program, Language::Node);
    while let Some(flag) = next_flag(words)? {
        if flag.name.starts_with("--env-file") {
            node.env_files.extend(flag.value.clone());
        }
        node.flags.push(flag.joined());
    }
    words.skip("--");
    if words.peek() == Some("inspect") {
        return Err(names::not_a_subject("node inspect"));
    }
    read_script(node, words)
}
