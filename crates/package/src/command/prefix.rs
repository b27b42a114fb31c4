//! `env NAME=VALUE` and `cmd /c`, which change nothing about what is launched.

use crate::{
    error::{Error, Result},
    process::{
        names,
        words::{Words, unknown_flag},
    },
};

/// Real commands have one or two.
const MOST_PREFIXES: usize = 8;

type Variables = Vec<(String, Option<String>)>;

pub(super) fn read(words: &mut Words) -> Result<Variables> {
    let mut variables = Vec::new();
    for _ in 0..MOST_PREFIXES {
        match words.peek().map(names::of_program).as_deref() {
            Some("env") => read_env(words, &mut variables)?,
            Some("cmd") => read_cmd(words)?,
            _ => break,
        }
    }
    Ok(variables)
}

fn read_env(words: &mut Words, variables: &mut Variables) -> Result<()> {
    words.next();
    while let Some(flag) = words.next_if(|word| word.starts_with('-')) {
        match (flag.as_str(), flag.strip_prefix("--unset=")) {
            ("--", _) => break,
            ("-u" | "--unset", _) => variables.extend(words.next().map(|name| (name, None))),
            (_, Some(name)) => variables.push((name.to_owned(), None)),
            _ => return Err(unknown_flag("env", &flag)),
        }
    }
    while let Some(word) = words.next_if(|word| word.contains('=')) {
        let assignment = word.split_once('=');
        variables.extend(assignment.map(|(name, value)| (name.into(), Some(value.into()))));
    }
    Ok(())
}

fn read_cmd(words: &mut Words) -> Result<()> {
    words.next();
    let is_any = |word: &str, flags: &[&str]| flags.iter().any(|f| f.eq_ignore_ascii_case(word));
    while words.next_if(|word| is_any(word, &["/d", "/s", "/q"])).is_some() {}
    let has_command = words.next_if(|word| is_any(word, &["/c"])).is_some();
    let mut rest = words.rest();
    let is_special = |word: &String| word.contains(['&', '|', '<', '>', '^', '%', '"', '\n', '\r']);
    if !has_command || rest.iter().any(is_special) {
        return Err(Error::unbound(
            "cmd would interpret this line, and could run anything",
            "leave out cmd /c: mcp-probe starts the server without a shell",
        ));
    }
    if let [line] = rest.as_slice() {
        rest = line.split_whitespace().map(str::to_owned).collect();
    }
    words.put_back(rest);
    Ok(())
}
