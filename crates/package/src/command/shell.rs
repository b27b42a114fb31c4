//! `sh SCRIPT`.

use super::{launcher::Launcher, script::read_script};
use crate::{
    error::{Error, Result},
    process::{names, words::Words},
    spec::{Form, Interpreter, Language},
};

pub(super) const SHELL: Launcher =
    Launcher { is_called: |name| names::SHELLS.contains(&name), read };

fn read(program: &str, words: &mut Words) -> Result<Form> {
    let name = names::of_program(program);
    let mut shell = Interpreter::new(program, Language::Shell);
    while let Some(flag) = words.next_if(|word| word.starts_with(['-', '+'])) {
        if !flag.chars().skip(1).all(|letter| "eux".contains(letter)) || flag.len() < 2 {
            return Err(Error::unbound(
                format!("{name} with inline commands or start-up flags can run anything"),
                "write the server's own command, each word an argument; set variables with env NAME=VALUE",
            ));
        }
        shell.flags.push(flag);
    }
    read_script(shell, words)
}
