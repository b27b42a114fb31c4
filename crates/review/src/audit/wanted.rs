//! A package, release or digest to look for among what machines run.

use mcp_probe_receipt::{DeniedName, Digests, Literal};

use super::machine::Entry;

pub struct Wanted {
    digest: Digests,
    /// Each reading of the text, and the same with no version.
    names: Vec<(DeniedName, DeniedName)>,
}

pub(super) enum Sighting {
    /// The subject itself, or these dependencies of it.
    Found(Vec<Literal>),
    Absent,
    /// It has no lock, so what it depends on is not known.
    Unknown,
}

impl Wanted {
    /// Reads it as the deny list would. A bare name is a package of npm or of PyPI.
    pub fn new(text: &str) -> Result<Self, String> {
        if let Ok(digest) = text.parse() {
            return Ok(Self { digest, names: Vec::new() });
        }
        let readings = match text.contains(':') {
            true => vec![text.to_owned()],
            false => vec![format!("pkg:npm/{text}"), format!("pkg:pypi/{text}")],
        };
        let read = |text: &String| {
            (DeniedName::new(text), DeniedName::new(Literal::new(text).package().raw()))
        };
        let names = Vec::from_iter(readings.iter().map(read));
        match names.iter().map(|(name, _)| name.flaw()).collect::<Option<Vec<_>>>() {
            Some(flaws) => {
                Err(format!("nothing can have that name: {}", flaws.first().unwrap_or(&"")))
            }
            None => Ok(Self { digest: Digests::default(), names }),
        }
    }

    fn is(&self, name: &Literal, digest: &Digests) -> bool {
        // A launch with no receipt may name no version, and then could be any.
        let is_any_version = name.version().is_none();
        self.digest.matches(digest)
            || self.names.iter().any(|(wanted, package)| {
                wanted.matches(name, digest) || (is_any_version && package.matches(name, digest))
            })
    }

    pub(super) fn look_in(&self, entry: &Entry) -> Sighting {
        let dependencies = entry.dependencies.iter().flatten().filter(|package| {
            self.is(&package.purl, &Digests::default())
                || package.archives.iter().any(|archive| self.digest.matches(archive))
        });
        let found =
            std::collections::BTreeSet::from_iter(dependencies.map(|package| package.purl.clone()));
        if !found.is_empty()
            || entry.subject.as_ref().is_some_and(|subject| self.is(&subject.name, &subject.digest))
        {
            Sighting::Found(found.into_iter().collect())
        } else if entry.dependencies.is_some() {
            Sighting::Absent
        } else {
            Sighting::Unknown
        }
    }
}
