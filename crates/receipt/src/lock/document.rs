//! What a lock's document installs. Policies and auditors read the list beside it, so the two must agree.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use serde::{Deserialize, de::DeserializeOwned};

use super::Lock;
use crate::{Literal, Reason, Sha256, Sha512, reason::malformed};

/// A purl, where it is installed, and the digests of its archives.
type Pin = (String, Option<String>, BTreeSet<(Option<Sha256>, Option<Sha512>)>);

#[derive(Deserialize)]
struct Document<Packages> {
    packages: Option<Packages>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NpmPackage {
    /// Only for an alias.
    name: Option<String>,
    version: String,
    integrity: String,
}

#[derive(Deserialize)]
struct PythonPackage {
    name: String,
    version: pep440_rs::Version,
    wheels: BTreeMap<String, Sha256>,
}

impl Lock {
    /// A document of an unknown format, or with no table of packages, is left to the installer,
    /// which refuses it.
    pub(crate) fn check_list(&self) -> Result<(), Reason> {
        let pinned = match self.format.raw() {
            "npm-lock-v3" => self.table()?.map(npm_pins),
            "python-wheels-v1" => self.table()?.map(python_pins),
            _ => None,
        };
        let Some(pinned) = pinned else { return Ok(()) };
        let listed = self.packages.iter().map(|package| {
            let path = package.path.as_ref().map(|path| path.raw().to_owned());
            let archives = package.archives.iter().map(|archive| (archive.sha256, archive.sha512));
            (package.purl.raw().to_owned(), path, archives.collect())
        });
        match pinned.symmetric_difference(&listed.collect()).next() {
            None => Ok(()),
            Some((purl, ..)) => Err(malformed(format!(
                "the lock's list of packages is not what its document installs: they differ on {}",
                Literal::new(purl)
            ))),
        }
    }

    fn table<Packages: DeserializeOwned>(&self) -> Result<Option<Packages>, Reason> {
        let text = self.document.as_str();
        if !text.trim_start().starts_with('{') {
            return Ok(None);
        }
        serde_json::from_str(text)
            .map(|document: Document<Packages>| document.packages)
            .map_err(|error| malformed(format!("the lock's document is malformed: {error}")))
    }
}

fn npm_pins(mut packages: BTreeMap<String, NpmPackage>) -> BTreeSet<Pin> {
    // The project that asks for the root.
    packages.remove("");
    let pin = |(path, package): (String, NpmPackage)| {
        let name = package.name.as_deref().or(path.rsplit("node_modules/").next());
        let purl = format!("pkg:npm/{}@{}", name.unwrap_or_default(), package.version);
        let encoded = package.integrity.split_whitespace().find_map(|h| h.strip_prefix("sha512-"));
        let bytes = encoded.and_then(|encoded| STANDARD.decode(encoded).ok()?.try_into().ok());
        (purl, Some(path), bytes.map(|bytes| (None, Some(Sha512(bytes)))).into_iter().collect())
    };
    packages.into_iter().map(pin).collect()
}

fn python_pins(packages: Vec<PythonPackage>) -> BTreeSet<Pin> {
    let pin = |PythonPackage { name, version, wheels }| {
        let archives = wheels.into_values().map(|digest| (Some(digest), None));
        (format!("pkg:pypi/{name}@{version}"), None, archives.collect())
    };
    packages.into_iter().map(pin).collect()
}
