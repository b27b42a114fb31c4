//! Python requirements that name a release in an index.

use super::requirement::{Requirement, Versions};
use crate::error::{Error, Result};

/// PEP 503.
pub(crate) fn normalised(name: &str) -> String {
    let parts: Vec<&str> = name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect();
    parts.join("-").to_ascii_lowercase()
}

pub(crate) fn is_name(name: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    name.starts_with(is_edge) && name.ends_with(is_edge) && name.chars().all(is_name_character)
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

pub(crate) fn parse_spec(spec: &str) -> Result<Requirement> {
    read(spec.trim()).ok_or_else(|| {
        Error::unbound(
            "the package is not named as NAME, NAME@VERSION or NAME==VERSION; git, URLs, directories \
             and source archives are built by code that nothing pins",
            "build a wheel with uv build and name the .whl, or use uv run in the project",
        )
    })
}

fn read(spec: &str) -> Option<Requirement> {
    let (name, rest) = spec.split_at(spec.find(|c| !is_name_character(c)).unwrap_or(spec.len()));
    let (extras, rest) = match rest.trim_start().strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?,
        None => ("", rest),
    };
    let extras = extras.split(',').map(str::trim).filter(|extra| !extra.is_empty());
    let extras =
        extras.map(|extra| is_name(extra).then(|| normalised(extra))).collect::<Option<_>>()?;
    let versions = match (rest.trim(), rest.trim().strip_prefix('@')) {
        ("", _) | (_, Some("latest")) => Versions::Latest,
        // `===` compares text, and any text could follow it.
        (text, _) if text.contains("===") => return None,
        (_, Some(version)) => Versions::Pep440(format!("=={version}").parse().ok()?),
        (specifiers, None) => Versions::Pep440(specifiers.parse().ok()?),
    };
    let is_file = [".tar.gz", ".zip", ".whl", ".py"].iter().any(|suffix| name.ends_with(suffix));
    (is_name(name) && !is_file).then(|| Requirement { name: normalised(name), extras, versions })
}

/// `--with` takes `a>=1,<2,b[x,y]`: a comma starts a requirement only before a name.
pub(crate) fn parse_list(list: &str) -> Result<Vec<Requirement>> {
    let (mut specs, mut start, mut in_brackets) = (Vec::new(), 0, false);
    for (at, c) in list.char_indices() {
        in_brackets = c == '[' || (in_brackets && c != ']');
        if c == ','
            && !in_brackets
            && !list[at + 1..].trim_start().starts_with(['<', '>', '=', '!', '~'])
        {
            specs.push(&list[start..at]);
            start = at + 1;
        }
    }
    specs.into_iter().chain([&list[start..]]).map(parse_spec).collect()
}
