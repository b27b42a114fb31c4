//! The registries whose packages can be locked.

use mcp_probe_receipt::{Literal, Version};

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
            Self::Npm => Version::semantic(text),
            Self::Pypi => Version::pep440(text),
        }
    }
}
