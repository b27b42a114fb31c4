//! `ruby SCRIPT`, and the last word of any interpreter.

use super::launcher::Launcher;
use crate::{
    error::Result,
    process::{
        names,
        words::{self, Words},
    },
    spec::{Form, Interpreter, Language},
};

pub(super) const OTHER_INTERPRETER: Launcher = Launcher {
    is_called: |name| matches!(name, "ruby" | "perl" | "php"),
    read: |program, words| read_script(Interpreter::new(program, Language::Other), words),
};

pub(super) fn read_script(interpreter: Interpreter, words: &mut Words) -> Result<Form> {
    let name = names::of_program(&interpreter.program);
    match words.next() {
        Some(flag) if flag.starts_with('-') => Err(words::unknown_flag(&name, &flag)),
        Some(script) => Ok(Form::Script(interpreter, script)),
        None => Err(names::not_a_subject(&name)),
    }
}
