//! The packages that a launcher was asked for.

use std::{cmp::Reverse, path::PathBuf};

use mcp_probe_receipt::{AttestedRelease, Binding, Literal, Lock, Redacted, Subject};

use super::{npm, pypi};
use crate::{
    choice::{self, Asked, LATEST, Offer},
    command::{Flag, names},
    environment::Environment,
    error::{Error, Result},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ecosystem {
    Npm,
    Pypi,
}

#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) ecosystem: Ecosystem,
    /// As written. A path to it also says which Node, npm or uv to use.
    pub(crate) launcher: String,
    /// One of these is the subject: the one that provides `command`.
    pub(crate) roots: Vec<Wanted>,
    /// From `--with`.
    pub(crate) companions: Vec<Wanted>,
    /// A tarball or a wheel that supplies the root.
    pub(crate) file: Option<PathBuf>,
    /// `None` asks for the package's default.
    pub(crate) command: Option<String>,
    /// Flags that say where packages come from.
    pub(crate) settings: Vec<Flag>,
    pub(crate) python: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub(crate) name: String,
    pub(crate) extras: Vec<String>,
    pub(crate) versions: Versions,
}

#[derive(Clone, Debug)]
pub(crate) enum Versions {
    Latest,
    /// An npm tag such as `next`.
    Tag(String),
    Npm(npm::Range),
    Pep440(pep440_rs::VersionSpecifiers),
}

/// A version, in its ecosystem's order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Version {
    Npm(semver::Version),
    Pep440(pep440_rs::Version),
}

impl Ecosystem {
    pub(crate) fn is_package_file(self, spec: &str) -> bool {
        let suffixes: &[&str] = if self == Self::Npm { &[".tgz", ".tar.gz"] } else { &[".whl"] };
        !spec.contains("://") && suffixes.iter().any(|end| spec.to_ascii_lowercase().ends_with(end))
    }

    pub(super) fn package(self, name: &str) -> String {
        format!("pkg:{}/{name}", if self == Self::Npm { "npm" } else { "pypi" })
    }

    pub(super) fn purl(self, name: &str, version: &str) -> Literal {
        Literal::new(format!("{}@{version}", self.package(name)))
    }

    pub(super) fn version(self, text: &str) -> Option<Version> {
        match self {
            Self::Npm => text.parse().ok().map(Version::Npm),
            Self::Pypi => text.parse().ok().map(Version::Pep440),
        }
    }
}

impl Versions {
    pub(super) fn allow(&self, version: &str) -> bool {
        match self {
            Self::Latest | Self::Tag(_) => true,
            Self::Npm(range) => range.allows(version),
            Self::Pep440(specifiers) => version.parse().is_ok_and(|v| specifiers.contains(&v)),
        }
    }
}

impl Request {
    pub(crate) fn new(ecosystem: Ecosystem, launcher: &str) -> Self {
        Self {
            ecosystem,
            launcher: launcher.to_owned(),
            roots: Vec::new(),
            companions: Vec::new(),
            file: None,
            command: None,
            settings: Vec::new(),
            python: None,
        }
    }

    pub(crate) fn add_root(&mut self, spec: &str) -> Result<()> {
        let is_file = self.ecosystem.is_package_file(spec);
        if self.file.is_some() || (is_file && !self.roots.is_empty()) {
            return Err(Error::unbound(
                "a package file is named together with other packages",
                "make the others its dependencies",
            ));
        }
        match self.ecosystem {
            _ if is_file => self.file = Some(spec.strip_prefix("file:").unwrap_or(spec).into()),
            Ecosystem::Npm => self.roots.push(npm::parse_spec(spec)?),
            Ecosystem::Pypi => self.roots.push(pypi::parse_spec(spec)?),
        }
        Ok(())
    }

    pub(crate) fn add_companions(&mut self, list: &str) -> Result<()> {
        self.companions.extend(pypi::parse_list(list)?);
        Ok(())
    }

    /// Reads the package file, and refuses a package that only runs other code.
    pub(crate) fn settled(
        mut self,
        environment: &Environment,
        arguments: &[String],
    ) -> Result<Self> {
        if let Some(file) = &mut self.file {
            *file = environment.cwd.join(&file);
            self.roots.push(match self.ecosystem {
                Ecosystem::Npm => npm::read_tarball(file)?,
                Ecosystem::Pypi => pypi::read_wheel_name(file)?,
            });
        }
        // Installers run in the store, and these paths are relative to the launch.
        for Flag { name, value } in &mut self.settings {
            let Some(value) = value else { continue };
            let path = environment.cwd.join(&value);
            if name == "--cache" || name == "--userconfig" || path.is_dir() {
                *value = path.to_string_lossy().into_owned();
            }
        }
        let started = self.command.as_ref().or(self.roots.first().map(|root| &root.name));
        match started {
            Some(name) if names::starts_other_code(name) => Err(names::not_a_subject(name)),
            Some(name) if names::runner_words(name, arguments).is_some() => Err(Error::unbound(
                format!("{name} only runs the script that it is given"),
                format!("install {name} in the script's project, and start it from there"),
            )),
            _ => Ok(self),
        }
    }

    pub(crate) fn names(&self) -> Vec<Literal> {
        self.roots.iter().map(|root| Literal::new(self.ecosystem.package(&root.name))).collect()
    }

    /// Releases come before pre-releases, then newer before older. `None` if it is not allowed.
    fn rank(&self, purl: &Literal) -> Option<(bool, Version)> {
        let package = purl.package();
        let root = self.roots.iter().find(|r| self.ecosystem.package(&r.name) == package.raw())?;
        let text = purl.version().filter(|text| root.versions.allow(text.raw()))?;
        let version = self.ecosystem.version(text.raw())?;
        let is_release = match &version {
            Version::Npm(version) => version.pre.is_empty(),
            Version::Pep440(version) => !version.any_prerelease(),
        };
        Some((is_release, version))
    }

    fn asked<'a>(&self, root: &'a Wanted) -> Asked<'a> {
        match &root.versions {
            Versions::Tag(tag) => Asked::Tag(tag),
            Versions::Latest if self.ecosystem == Ecosystem::Npm => Asked::Nothing,
            _ => Asked::Versions,
        }
    }

    pub(crate) fn tags(&self, package: &Literal) -> Option<Vec<String>> {
        let mut roots = self.roots.iter().filter(|_| self.file.is_none());
        let root = roots.find(|root| self.ecosystem.package(&root.name) == package.raw());
        (self.ecosystem == Ecosystem::Npm).then(|| match root.map(|root| self.asked(root)) {
            Some(Asked::Tag(tag)) => vec![tag.to_owned()],
            Some(Asked::Nothing) => vec![LATEST.to_owned()],
            Some(Asked::Versions) | None => Vec::new(),
        })
    }

    /// Empty where a tag decides, since only receipts say what it means.
    pub(crate) fn first_choices<'a>(&self, purls: &[&'a Literal]) -> Vec<&'a Literal> {
        if !self.roots.iter().all(|root| matches!(self.asked(root), Asked::Versions)) {
            return Vec::new();
        }
        let best = purls.iter().filter_map(|purl| self.rank(purl)).max();
        purls.iter().copied().filter(|purl| best.is_some() && self.rank(purl) == best).collect()
    }

    /// By tag or by rank, and within one release this platform's wheel first.
    pub(crate) fn candidates(&self, releases: &[AttestedRelease<'_>]) -> Vec<Subject> {
        let rank = |release: &AttestedRelease<'_>| {
            let statement = release.statement;
            let readiness = statement.readiness().filter(|r| r.binding == Binding::Closure)?;
            let here = (std::env::consts::OS, std::env::consts::ARCH);
            let is_native =
                (readiness.platform.os.as_str(), readiness.platform.arch.as_str()) == here;
            Some(Reverse((self.rank(&statement.name)?, is_native, readiness.probed_at)))
        };
        let mut ranked: Vec<_> = releases.iter().filter_map(|r| Some((rank(r)?, r))).collect();
        ranked.sort_by(|a, b| a.0.cmp(&b.0));
        let chosen = self.roots.iter().flat_map(|root| {
            let package = self.ecosystem.package(&root.name);
            let own = ranked.iter().filter(|(_, r)| r.statement.name.package().raw() == package);
            let offers = own.map(|(Reverse(((is_stable, _), ..)), release)| Offer {
                release,
                is_stable: *is_stable,
            });
            choice::choose(self.asked(root), offers.collect())
        });
        let mut seen = std::collections::HashSet::new();
        chosen
            .map(|offer| offer.release.statement)
            .filter(|statement| seen.insert((&statement.name, statement.digest)))
            .map(|statement| self.subject(&statement.name, statement.digest))
            .collect()
    }

    pub(super) fn subject(&self, purl: &Literal, digest: mcp_probe_receipt::Digests) -> Subject {
        let mut subject = Subject::new(purl.raw(), digest, Binding::Closure);
        subject.entry_point = self.command.as_ref().map(Literal::new);
        subject
    }

    pub(crate) fn check_lock(&self, lock: &Lock) -> Result<(), String> {
        let is_plain = self.companions.is_empty()
            && matches!(self.roots.as_slice(), [root] if root.extras.is_empty());
        if is_plain {
            return Ok(());
        }
        let pinned = super::read_lock(self.ecosystem, lock).map_err(|error| error.to_string())?;
        match self.roots.iter().chain(&self.companions).find(|wanted| !pinned.provides(wanted)) {
            None => Ok(()),
            Some(wanted) => Err(format!("the launch asks for {wanted}, which the lock lacks")),
        }
    }

    pub(crate) fn notices(&self, environment: &Environment) -> Vec<Redacted> {
        let is_installed_nearby = |root: &&Wanted| {
            let mut places = environment.cwd.ancestors();
            places.any(|place| place.join("node_modules").join(&root.name).exists())
        };
        let roots = self.roots.iter().filter(|_| self.ecosystem == Ecosystem::Npm);
        let shadowed = roots.filter(is_installed_nearby).map(|root| {
            Redacted::scrub(format!(
                "without exec, npx may run this project's own copy of {}, which is not checked",
                root.name
            ))
        });
        shadowed.collect()
    }
}

/// As its installer reads it.
impl std::fmt::Display for Wanted {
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
