//! npm's version ranges.

use nodejs_semver::{Range, Version};

#[derive(Clone, Debug)]
pub(crate) struct NpmRange {
    pub(crate) text: String,
    range: Range,
}

impl NpmRange {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        // The parser skips a word that it cannot read, in which npm might see a path or a repository.
        let mut words = text.split("||").flat_map(str::split_whitespace);
        let range = words.all(is_range_word).then(|| Range::parse(text).ok())??;
        Some(Self { text: text.to_owned(), range })
    }

    pub(crate) fn allows(&self, version: &str) -> bool {
        Version::parse(version).is_ok_and(|version| self.range.satisfies(&version))
    }
}

/// A hyphen, an operator, a version, or an operator and a version.
fn is_range_word(word: &str) -> bool {
    let version = word.trim_start_matches(['<', '>', '=', '~', '^']);
    let is_plain = version.chars().all(|c| c.is_ascii_alphanumeric() || ".+-*".contains(c));
    word == "-" || version.is_empty() || (is_plain && Range::parse(version).is_ok())
}
