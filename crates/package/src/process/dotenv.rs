//! Files of variables. They are not bound, so they must not decide what code loads.

use std::{fs::File, io::Read as _, path::Path};

use mcp_probe_receipt::limits::SETTINGS_BYTES;

use super::environment::loads_code;
use crate::error::{At as _, Error, Result};

fn lines(path: &Path) -> Result<Vec<(String, String)>> {
    let file = mcp_probe_files::read_text(path, SETTINGS_BYTES)
        .map_err(|error| Error::undecided(error.to_string(), "correct --env-file"))?;
    let lines = file.text.lines().map(str::trim).filter(|l| !l.is_empty() && !l.starts_with('#'));
    let assignments = lines.map(|line| {
        let line = line.strip_prefix("export ").unwrap_or(line);
        let (name, value) = line.split_once('=').unwrap_or((line, INHERITED));
        (name.trim().to_owned(), value.trim().to_owned())
    });
    Ok(assignments.collect())
}

/// Stands for the value of a name that has none. It is neither harmless nor plain.
const INHERITED: &str = "$";

/// For a file that another program will read.
pub(crate) fn check(path: &Path) -> Result<()> {
    check_for(path, "")
}

/// Node obeys `--env-file` even after the script's name, where it seems to be the server's own.
pub(crate) fn check_node_arguments(arguments: &[String], cwd: &Path) -> Result<()> {
    for (index, word) in arguments.iter().enumerate() {
        let next = arguments.get(index + 1).map(String::as_str);
        let file = word.split_once('=').map(|(_, file)| file).or(next);
        if let Some(file) = file.filter(|_| word.starts_with("--env-file")) {
            check_for(&cwd.join(file), "NODE_")?;
        }
    }
    Ok(())
}

/// Looks for the loaders whose names start with `prefix`.
///
/// Node's releases, Docker and Podman each parse such a file in their own way. So this copies none
/// of them: it refuses a loader's name wherever any parser could take it for one.
fn check_for(path: &Path, prefix: &str) -> Result<()> {
    if !path.exists() || path == Path::new("/dev/null") {
        return Ok(());
    }
    let mut bytes = Vec::new();
    if path.is_file() {
        let limit = SETTINGS_BYTES as u64 + 1;
        File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)).at(path)?;
    }
    if !path.is_file() || bytes.len() > SETTINGS_BYTES {
        return Err(Error::unbound(
            format!("{} is too large or no regular file, so it cannot be checked", path.display()),
            "put the variables in a small regular file, or in the host's env setting",
        ));
    }
    // Node drops a carriage return wherever it stands, and a NUL ends a name or pads UTF-16.
    let text = String::from_utf8_lossy(&bytes);
    let breaks = [("", ""), ("", "\n"), ("\n", ""), ("\n", "\n")];
    let readings = breaks.map(|(cr, nul)| text.replace('\r', cr).replace('\0', nul));
    let mut lines = readings.iter().flat_map(|reading| reading.split('\n'));
    match lines.find_map(|line| loader_in(line, prefix)) {
        None => Ok(()),
        Some(name) => Err(Error::unbound(
            format!("{} sets {name}, which loads code that no receipt covers", path.display()),
            "remove it from that file",
        )),
    }
}

fn loader_in<'a>(line: &'a str, prefix: &str) -> Option<&'a str> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    // What looks like a comment may be the end of a quoted value that began on an earlier line.
    let mut rest = match line.trim_start_matches([' ', '\t']).strip_prefix('#') {
        Some(comment) => &comment[comment.find(['"', '\'', '`'])?..],
        None => line,
    };
    let mut is_first = true;
    while let Some(start) = rest.find(is_in_name) {
        let length = rest[start..].find(|c| !is_in_name(c)).unwrap_or(rest.len() - start);
        let (name, after) = rest[start..].split_at(length);
        if name.starts_with(prefix) && loads_code(name, ANY_VALUE) {
            let loads = match after.trim_start().strip_prefix(['=', ':']) {
                Some(value) if is_first => !is_harmless(name, value.trim()),
                Some(_) => true,
                None => is_first,
            };
            if loads {
                return Some(name);
            }
        }
        is_first &= name == "export";
        rest = after;
    }
    None
}

/// A value that makes any loader load.
const ANY_VALUE: &str = "::a.b";

/// Some parsers take the next line for an empty value, and some keep a comment as part of it.
fn is_harmless(name: &str, value: &str) -> bool {
    let is_plain = plain(value).is_some_and(|value| !loads_code(name, value));
    let comment = value.split_once('#').map_or("", |(_, comment)| comment);
    is_plain && !value.is_empty() && !comment.contains(['-', ':'])
}

/// For a file that uv would have read.
pub(crate) fn read(path: &Path) -> Result<Vec<(String, String)>> {
    let resolve = |(name, value): (String, String)| match plain(&value) {
        Some(value) => Ok((name, value.to_owned())),
        None => Err(Error::unbound(
            format!(
                "{} has a value that is expanded, escaped or several lines long",
                path.display()
            ),
            "put such values in single quotes on one line, or in the host's env setting",
        )),
    };
    lines(path)?.into_iter().map(resolve).collect()
}

fn plain(value: &str) -> Option<&str> {
    let quoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(literal) = quoted('\'') {
        return Some(literal).filter(|literal| !literal.contains('\''));
    }
    let value = quoted('"').or_else(|| Some(value.split(" #").next()?.trim_end()))?;
    Some(value).filter(|value| !value.contains(['$', '\\', '"', '\'']))
}
