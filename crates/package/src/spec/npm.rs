//! npm's package names, and what may follow their `@`.

use super::{
    npm_range::NpmRange,
    requirement::{Requirement, Versions},
};
use crate::error::{Error, Result};

pub(crate) fn parse_spec(spec: &str) -> Result<Requirement> {
    let (name, versions) = split(spec);
    match parse_versions(versions).filter(|_| is_name(name)) {
        Some(versions) => Ok(Requirement { name: name.to_owned(), extras: Vec::new(), versions }),
        None => Err(Error::unbound(
            "the package is not named as NAME or NAME@VERSION; git, URLs, aliases and directories have no fixed bytes",
            "publish it, or pack it with npm pack and name the .tgz; write a local script as ./FILE",
        )),
    }
}

fn split(spec: &str) -> (&str, &str) {
    let at = spec.match_indices('@').map(|(at, _)| at).find(|at| *at > 0);
    at.map_or((spec, ""), |at| (&spec[..at], &spec[at + 1..]))
}

/// No name can be read as a flag or a path.
pub(crate) fn is_name(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with(['.', '-'])
            && part != "node_modules"
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
    };
    let is_shaped = match name.strip_prefix('@') {
        Some(scoped) => scoped.split_once('/').is_some_and(|(a, b)| is_part(a) && is_part(b)),
        None => is_part(name) && !is_archive(name),
    };
    is_shaped && name.len() <= 214
}

fn is_archive(word: &str) -> bool {
    [".tgz", ".tar.gz", ".tar"].iter().any(|suffix| word.to_ascii_lowercase().ends_with(suffix))
}

/// Whether npm takes this dependency from the registry, and not from git, a URL or a path.
pub(crate) fn is_from_registry(dependency: &str) -> bool {
    let (name, versions) = dependency.strip_prefix("npm:").map_or(("a", dependency), split);
    is_name(name)
        && !versions.contains([':', '/', '\\'])
        && !versions.starts_with('.')
        && !is_archive(versions)
}

fn parse_versions(text: &str) -> Option<Versions> {
    let is_tag = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && !is_archive(text)
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    match (text, NpmRange::parse(text)) {
        ("" | "*", _) => Some(Versions::Latest),
        (_, Some(range)) if !is_archive(text) => Some(Versions::Npm(range)),
        _ => is_tag.then(|| Versions::Tag(text.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_read_as_npm_reads_them() {
        for (range, inside, outside) in [
            ("1.2.3", "1.2.3", "1.2.4"),
            ("v1.2.3", "1.2.3", "1.3.0"),
            ("1.2", "1.2.9", "1.3.0"),
            ("1", "1.9.0", "2.0.0"),
            ("1.x", "1.9.0", "2.0.0"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("~1.2.3", "1.2.9", "1.3.0"),
            (">= 1.2 <2", "1.9.0", "2.0.0"),
            ("1.0.0 - 1.5", "1.5.9", "1.6.0"),
            ("^1 || ^3", "3.1.0", "2.0.0"),
            ("^1.0.0", "1.1.0", "1.2.0-beta.1"),
            ("2.0.0-rc.1", "2.0.0-rc.1", "2.0.0"),
        ] {
            let parsed = NpmRange::parse(range).unwrap();
            assert!(parsed.allows(inside) && !parsed.allows(outside), "{range}");
        }
    }

    #[test]
    fn a_tag_a_path_or_a_repository_is_never_a_range() {
        for text in
            ["1 a/b", "1.2.3 git+ssh://h/a", "1 || file:..", "1 .", "foo 1.2.3", "1.2.3-a.tgz"]
        {
            assert!(parse_versions(text).is_none(), "{text}");
        }
        for text in ["next", "v2-beta", "x-ray", "vnext"] {
            assert!(matches!(parse_versions(text), Some(Versions::Tag(_))), "{text}");
        }
    }

    #[test]
    fn only_the_registry_is_a_source() {
        for dependency in ["^1.0.0", "", "latest", "npm:string-width@^4", "npm:@a/b@1"] {
            assert!(is_from_registry(dependency), "{dependency}");
        }
        for dependency in [
            "github:a/b",
            "a/b",
            "git+ssh://h/a",
            "https://h/a",
            "file:..",
            "..",
            "a.tgz",
            "npm:a@b/c",
        ] {
            assert!(!is_from_registry(dependency), "{dependency}");
        }
    }
}
