//! Where a server is, and how it is reached.

use serde::Deserialize;

#[derive(Clone, PartialEq, Eq)]
pub enum Target {
    /// An npm package, a script, a URL, a package file or a purl.
    Named(String),
    /// A program and its arguments.
    Command(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    Http,
    Sse,
}

impl Target {
    pub fn url(&self) -> Option<&str> {
        let Self::Named(target) = self else { return None };
        let (scheme, _) = target.split_once("://")?;
        ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)).then_some(target)
    }

    /// Whether it is a `.tgz`, a `.whl`, an `.mcpb` or a purl, which must be installed before it can run.
    pub fn needs_installing(&self) -> bool {
        matches!(self, Self::Named(target) if is_package_file(target) || target.starts_with("pkg:"))
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::Command(Vec::new())
    }
}

pub(super) fn is_package_file(target: &str) -> bool {
    !target.contains("://")
        && [".tgz", ".whl", ".mcpb"].iter().any(|ending| target.ends_with(ending))
}

pub(super) fn transport_conflict(
    target: &Target,
    transport: Option<Transport>,
) -> Option<&'static str> {
    match (transport?, target.url()) {
        (Transport::Stdio, Some(_)) => Some("the stdio transport cannot reach a URL"),
        (Transport::Http | Transport::Sse, None) => {
            Some("the http and sse transports need a target that starts with http:// or https://")
        }
        _ => None,
    }
}
