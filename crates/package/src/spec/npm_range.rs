//! npm's version ranges.

use semver::{Version, VersionReq};

#[derive(Clone, Debug)]
pub(crate) struct NpmRange {
    pub(crate) text: String,
    alternatives: Vec<VersionReq>,
}

impl NpmRange {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let alternatives = text.split("||").map(alternative).collect::<Option<_>>()?;
        Some(Self { text: text.to_owned(), alternatives })
    }

    pub(crate) fn allows(&self, version: &str) -> bool {
        let allows = |version: Version| self.alternatives.iter().any(|one| one.matches(&version));
        version.parse().is_ok_and(allows)
    }
}

/// Cargo's syntax differs in its commas, in having no hyphen, and in reading `1.2.3` as `^1.2.3`.
fn alternative(text: &str) -> Option<VersionReq> {
    let mut words: Vec<&str> = text.split_whitespace().collect();
    if let [low, "-", high] = words[..] {
        words = vec![">=", low, "<=", high];
    }
    let (mut comparators, mut operator) = (Vec::new(), "");
    for word in words {
        let (sign, version) =
            word.split_at(word.find(|c| !"<>=~^".contains(c)).unwrap_or(word.len()));
        operator = [sign, operator, "="].into_iter().find(|sign| !sign.is_empty())?;
        if !version.is_empty() {
            if !["*", "x", "X"].contains(&version) {
                comparators
                    .push(format!("{operator}{}", version.trim_start_matches('v')).parse().ok()?);
            }
            operator = "";
        }
    }
    operator.is_empty().then_some(VersionReq { comparators })
}
