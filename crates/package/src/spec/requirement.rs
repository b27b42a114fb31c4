//! One package, and the versions of it that will do.

use super::npm_range::NpmRange;

#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub(crate) name: String,
    pub(crate) extras: Vec<String>,
    pub(crate) versions: Versions,
}

#[derive(Clone, Debug)]
pub(crate) enum Versions {
    Latest,
    /// An npm tag such as `next`.
    Tag(String),
    Npm(NpmRange),
    Pep440(pep440_rs::VersionSpecifiers),
}

impl Versions {
    pub(crate) fn allow(&self, version: &str) -> bool {
        match self {
            Self::Latest | Self::Tag(_) => true,
            Self::Npm(range) => range.allows(version),
            Self::Pep440(specifiers) => version.parse().is_ok_and(|v| specifiers.contains(&v)),
        }
    }
}

/// As its installer reads it.
impl std::fmt::Display for Requirement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        if !self.extras.is_empty() {
            write!(f, "[{}]", self.extras.join(","))?;
        }
        match &self.versions {
            Versions::Latest => Ok(()),
            Versions::Tag(tag) => write!(f, "@{tag}"),
            Versions::Npm(range) => write!(f, "@{}", range.text),
            Versions::Pep440(specifiers) => write!(f, "{specifiers}"),
        }
    }
}
