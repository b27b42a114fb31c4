//! `java -jar FILE`.

use super::{launcher::Launcher, script::read_script};
use crate::{
    error::{Error, Result},
    process::words::Words,
    spec::{Form, Interpreter, Language},
};

pub(super) const JAVA: Launcher = Launcher { is_called: |name| name == "java", read };

fn read(program: &str, words: &mut Words) -> Result<Form> {
    let mut java = Interpreter::new(program, Language::Other);
    let is_size = |word: &str| ["-Xmx", "-Xms", "-Xss"].iter().any(|flag| word.starts_with(flag));
    java.flags.extend(std::iter::from_fn(|| words.next_if(is_size)));
    java.flags.push(words.next_if(|word| word == "-jar").ok_or_else(|| {
        Error::unbound(
            "a class path, an agent or a property can make java load any code",
            "start the server as java -jar FILE",
        )
    })?);
    read_script(java, words)
}
