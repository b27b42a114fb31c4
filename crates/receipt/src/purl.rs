//! A package's name as a subject writes it, and the order of its versions.

/// A package URL, such as `pkg:npm/@acme/crm@2.4.1`.
///
/// Its parts are slices of the text. Nothing is unescaped or put in lower case, since signed
/// receipts hold these exact bytes and npm tells `JSONStream` from `jsonstream`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Purl<'a> {
    package: &'a str,
    version: Option<&'a str>,
}

impl<'a> Purl<'a> {
    /// `None` for a subject that is no package, such as `tree:crm`. Qualifiers are left out.
    pub fn parse(text: &'a str) -> Option<Self> {
        let bare = text.split(['?', '#']).next().filter(|bare| bare.starts_with("pkg:"))?;
        Some(match bare.rsplit_once('@') {
            // The `@` of an npm scope follows a slash.
            Some((package, version)) if !package.ends_with('/') => {
                Self { package, version: Some(version) }
            }
            _ => Self { package: bare, version: None },
        })
    }

    /// `pkg:npm/@acme/crm`.
    pub fn package(self) -> &'a str {
        self.package
    }

    /// `npm`, `pypi` or `docker`.
    pub fn kind(self) -> &'a str {
        self.kind_and_name().0
    }

    /// `@acme/crm`. An image's name holds its registry.
    pub fn name(self) -> &'a str {
        self.kind_and_name().1
    }

    /// The version as it is written.
    pub fn version_text(self) -> Option<&'a str> {
        self.version
    }

    /// `None`, which sorts first, when there is no version or it cannot be read.
    pub fn version(self) -> Option<Version> {
        match self.kind() {
            "pypi" => Version::pep440(self.version?),
            _ => Version::semantic(self.version?),
        }
    }

    fn kind_and_name(self) -> (&'a str, &'a str) {
        let rest = self.package.strip_prefix("pkg:").unwrap_or(self.package);
        rest.split_once('/').unwrap_or((rest, ""))
    }
}

/// A version, which sorts as its registry sorts it: older first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(Scheme);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scheme {
    Semantic(semver::Version),
    Pep440(pep440_rs::Version),
}

impl Version {
    /// A version of an npm package, or an image's tag.
    pub fn semantic(text: &str) -> Option<Self> {
        text.parse().ok().map(Scheme::Semantic).map(Self)
    }

    /// A version of a Python package.
    pub fn pep440(text: &str) -> Option<Self> {
        text.parse().ok().map(Scheme::Pep440).map(Self)
    }

    /// Whether it is neither a pre-release nor a development release.
    pub fn is_stable(&self) -> bool {
        match &self.0 {
            Scheme::Semantic(version) => version.pre.is_empty(),
            Scheme::Pep440(version) => !version.any_prerelease(),
        }
    }
}
