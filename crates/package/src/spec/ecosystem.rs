//! The registries whose packages can be locked.

use mcp_probe_receipt::Literal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ecosystem {
    Npm,
    Pypi,
}

impl Ecosystem {
    pub(crate) fn is_package_file(self, spec: &str) -> bool {
        let suffixes: &[&str] = if self == Self::Npm { &[".tgz", ".tar.gz"] } else { &[".whl"] };
        !spec.contains("://") && suffixes.iter().any(|end| spec.to_ascii_lowercase().ends_with(end))
    }

    pub(crate) fn package(self, name: &str) -> String {
        format!("pkg:{}/{name}", if self == Self::Npm { "npm" } else { "pypi" })
    }

    pub(crate) fn purl(self, name: &str, version: &str) -> Literal {
        Literal::new(format!("{}@{version}", self.package(name)))
    }

    pub(crate) fn version(self, text: &str) -> Option<Version> {
        match self {
            Self::Npm => text.parse().ok().map(Version::Npm),
            Self::Pypi => text.parse().ok().map(Version::Pep440),
        }
    }
}

/// A version, in its ecosystem's order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Version {
    Npm(semver::Version),
    Pep440(pep440_rs::Version),
}
