//! `java -jar FILE`.

use super::{launcher::Launcher, script::read_script};
use crate::{
    error::{Error, Result},
    process::words::Words,
    spec::{Form, Interpreter, Language},
};

pub(super) const JAVA: Launcher = Launcher { is_called: |name| name == "java", read };

/// How the flags begin that name no class and no file of code.
const HARMLESS: &str = "-Xmx -Xms -Xss -XX:MaxRAMPercentage= -Dfile.encoding= -Dstdout.encoding= \
    -Dstderr.encoding= -Duser.timezone= -Duser.language= -Djava.awt.headless= -Dlogging.level. \
    -Dlogging.pattern.console= -Dspring.ai.mcp.server.stdio= -Dspring.main.banner-mode= \
    -Dspring.main.web-application-type=";

fn read(program: &str, words: &mut Words) -> Result<Form> {
    let mut java = Interpreter::new(program, Language::Other);
    let is_harmless = |word: &str| HARMLESS.split_whitespace().any(|start| word.starts_with(start));
    java.flags.extend(std::iter::from_fn(|| words.next_if(is_harmless)));
    java.flags.push(words.next_if(|word| word == "-jar").ok_or_else(|| {
        Error::unbound(
            "a class path, an agent or a property can make java load any code",
            "start the server as java -jar FILE",
        )
    })?);
    read_script(java, words)
}
