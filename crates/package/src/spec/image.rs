//! An image's name, as Docker reads it.

use mcp_probe_receipt::Sha256;

use crate::error::{Error, Result};

pub(crate) const DOCKER_HUB: &str = "docker.io";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reference {
    pub(crate) registry: String,
    pub(crate) repository: String,
    pub(crate) tag: Option<String>,
    pub(crate) digest: Option<Sha256>,
}

impl Reference {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        Self::read(text).ok_or_else(|| {
            Error::unbound(
                "the image is not named as [REGISTRY/]NAME[:TAG][@sha256:DIGEST]",
                "push it to a registry, and name it as you would for docker pull",
            )
        })
    }

    fn read(text: &str) -> Option<Self> {
        let (named, digest) = match text.split_once('@') {
            Some((named, digest)) => (named, Some(digest.strip_prefix("sha256:")?.parse().ok()?)),
            None => (text, None),
        };
        let (name, tag) = match named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
            Some((name, tag)) => (name, Some(tag)),
            None => (named, None),
        };
        let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
        let (registry, path) = match name.split_once('/').filter(|(first, _)| is_host(first)) {
            Some(("index.docker.io" | "registry-1.docker.io", path)) => (DOCKER_HUB, path),
            other => other.unwrap_or((DOCKER_HUB, name)),
        };
        let is_word = |word: &str, others: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
        };
        // An image's local id looks like a name, and means something else to the engine.
        let is_id =
            name == "sha256" || (name.len() >= 12 && name.bytes().all(|b| b.is_ascii_hexdigit()));
        let is_valid = is_word(registry, ".:-")
            && path
                .split('/')
                .all(|part| is_word(part, "._-") && part == part.to_ascii_lowercase())
            && tag.is_none_or(|tag| is_word(tag, "._-"));
        let library = if registry == DOCKER_HUB && !path.contains('/') { "library/" } else { "" };
        (is_valid && !is_id).then(|| Self {
            registry: registry.to_ascii_lowercase(),
            repository: format!("{library}{path}"),
            tag: tag.map(str::to_owned),
            digest,
        })
    }

    /// The registry is part of the name, so that trust in a name does not reach other registries.
    pub(crate) fn package(&self) -> String {
        match self.registry.as_str() {
            DOCKER_HUB
                if !self
                    .repository
                    .split('/')
                    .next()
                    .is_some_and(|n| n.contains('.') || n == "localhost") =>
            {
                format!("pkg:docker/{}", self.repository)
            }
            registry => format!("pkg:docker/{registry}/{}", self.repository),
        }
    }

    /// What the registry is asked for.
    pub(crate) fn version(&self) -> String {
        let digest = self.digest.map(|digest| format!("sha256:{digest}"));
        digest.or(self.tag.clone()).unwrap_or_else(|| "latest".into())
    }

    pub(crate) fn pinned(&self, digest: Sha256) -> String {
        format!("{}/{}@sha256:{digest}", self.registry, self.repository)
    }
}
