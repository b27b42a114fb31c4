//! Rewrites the word of a command that names its package, so that it names one release.

use mcp_probe_receipt::{Literal, Purl};

use super::parse;
use crate::spec::{Ecosystem, Form, Versions};

/// The place of the word, and its new text. `None` if no one word does it.
pub fn pinned(command: &[String], release: &Literal) -> Option<(usize, String)> {
    let purl = Purl::parse(release.raw())?;
    let (name, version, before) = (purl.name(), purl.version_text()?, parse(command).ok()?);
    let Form::Closure(request) = &before.form else { return None };
    let root = request.roots.iter().find(|root| root.name == name)?;
    let extras = Some(root.extras.join(","))
        .filter(|extras| !extras.is_empty())
        .map(|extras| format!("[{extras}]"));
    let spec = match request.ecosystem {
        Ecosystem::Npm => format!("{name}@{version}"),
        Ecosystem::Pypi => format!("{name}{}=={version}", extras.unwrap_or_default()),
    };
    // The command's own reader says which word it is.
    let is_it = |(index, word): &(usize, String)| {
        let mut changed = command.to_vec();
        changed[*index].clone_from(word);
        let Ok(after) = parse(&changed) else { return false };
        let Form::Closure(now) = &after.form else { return false };
        let is_pinned = |it: &crate::spec::Requirement| {
            it.name == name && !matches!(it.versions, Versions::Latest) && it.to_string() == spec
        };
        let is_rest_alike = (&after.arguments, &now.command, now.roots.len())
            == (&before.arguments, &request.command, request.roots.len());
        is_rest_alike
            && now.roots.iter().any(is_pinned)
            && (now.companions.len(), &now.python) == (request.companions.len(), &request.python)
    };
    let names_it = |word: &str| {
        word.to_lowercase()
            .replace(['_', '.'], "-")
            .contains(&name.to_lowercase().replace(['_', '.'], "-"))
    };
    let candidates = command.iter().enumerate().skip(1).filter(|(_, word)| names_it(word)).map(
        |(index, word)| {
            let flag = word
                .split_once('=')
                .filter(|_| word.starts_with("--"))
                .map(|(flag, _)| format!("{flag}="));
            (index, flag.unwrap_or_default() + &spec)
        },
    );
    candidates.into_iter().find(is_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_word_that_names_the_package_changes() {
        for (line, release, expected) in [
            ("npx -y notes notes", "pkg:npm/notes@2.0.0", Some((2, "notes@2.0.0"))),
            ("npx --package=@a/b@^1 b", "pkg:npm/@a/b@2.0.0", Some((1, "--package=@a/b@2.0.0"))),
            ("uvx --from A_b[x]@1 a-b", "pkg:pypi/a-b@2.0", Some((2, "a-b[x]==2.0"))),
            ("node notes.js", "pkg:npm/notes@2.0.0", None),
        ] {
            let words = Vec::from_iter(line.split(' ').map(String::from));
            assert_eq!(
                pinned(&words, &Literal::new(release)),
                expected.map(|(index, word)| (index, word.to_owned()))
            );
        }
    }
}
