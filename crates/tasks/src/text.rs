//! Text that is safe to show: with no secret, and nothing that a CI runner would obey.

use std::path::Path;

use mcp_probe_receipt::{Redacted, Redactor, Statement, Status, json};
use serde::Serialize;

/// Indented JSON that is safe to show on a terminal.
pub fn json_text(value: &impl Serialize) -> serde_json::Result<String> {
    let text = json::escape_invisible(&serde_json::to_string_pretty(value)?);
    Ok(text.replace("##[", r"#\u0023[").replace("##vso[", r"#\u0023vso["))
}

/// The same error, without the secrets that `redactor` knows.
pub fn redacted(error: &anyhow::Error, redactor: &Redactor) -> anyhow::Error {
    let lines: Vec<String> =
        redactor.lines(&format!("{error:#}")).iter().map(ToString::to_string).collect();
    anyhow::anyhow!(lines.join("\n"))
}

/// A command that can be pasted into a shell. Each word is redacted before quoting can disguise it.
pub fn shell_words(words: &[String], redactor: &Redactor) -> Redacted {
    let words: Vec<Redacted> = words.iter().map(|word| redactor.text(word)).collect();
    Redacted::scrub(shlex::try_join(words.iter().map(Redacted::as_str)).unwrap_or_default())
}

/// `mcp-probe host ACTION` for one server, or for all, in a config that may need naming.
pub(crate) fn host_command(action: &str, name: Option<&str>, file: Option<&Path>) -> String {
    let file = file.map(Path::to_string_lossy);
    let mut words = Vec::from_iter(file.iter().flat_map(|file| ["--file", file]));
    match name {
        Some(name) if name.starts_with('-') => words.extend(["--", name]),
        Some(name) => words.insert(0, name),
        None => {}
    }
    format!("mcp-probe host {action} {}", shlex::try_join(words).unwrap_or_default())
        .trim_end()
        .to_owned()
}

/// `pass`, `warn`, `fail` or `revocation`.
pub fn kind_of(statement: &Statement) -> &'static str {
    match statement.readiness().map(|readiness| readiness.observation.outcome()) {
        Some(Status::Pass) => "pass",
        Some(Status::Warn) => "warn",
        Some(Status::Fail) => "fail",
        None => "revocation",
    }
}
