//! A version 3 `package-lock.json`, kept to the fields that decide what is installed.
//!
//! Left out: `resolved` (a registry's address), `hasShrinkwrap` (it lets a dependency's own lock
//! overrule this one), and what varies by registry or by day, such as `deprecated`.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use mcp_probe_receipt::{Literal, LockedPackage, Sha512};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    error::{Error, Result},
    spec::{Ecosystem, Request, npm},
};

type Dependencies = BTreeMap<String, String>;

pub(super) struct Document {
    pub(super) root: String,
    pub(super) root_version: String,
    /// What the launch named, at exact versions.
    pub(super) requested: Dependencies,
    /// By where they are installed.
    pub(super) packages: BTreeMap<String, Package>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Package {
    /// Only for an alias.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<String>,
    pub(super) version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    integrity: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) dependencies: Dependencies,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) optional_dependencies: Dependencies,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) peer_dependencies: Dependencies,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) peer_dependencies_meta: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    accept_dependencies: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) bundle_dependencies: Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) in_bundle: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) optional: bool,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) bin: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) engines: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) os: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) cpu: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) libc: Value,
}

impl Package {
    pub(super) fn sha512(&self) -> Option<Sha512> {
        sha512_in(self.integrity.as_ref()?)
    }

    pub(super) fn name_at<'a>(&'a self, path: &'a str) -> &'a str {
        self.name.as_deref().or(path.rsplit("node_modules/").next()).unwrap_or(path)
    }

    pub(super) fn purl(&self, path: &str) -> Literal {
        Ecosystem::Npm.purl(self.name_at(path), &self.version)
    }
}

impl Document {
    /// From the lock that npm just wrote.
    /// `hash_all` downloads the releases that the registry gives no SHA-512 for.
    pub(super) fn from_npm(
        written: &Value,
        request: &Request,
        hash_all: impl FnOnce(BTreeSet<Literal>) -> Result<BTreeMap<Literal, Sha512>>,
    ) -> Result<Self> {
        let unreadable = |cause: &str| {
            Error::undecided(
                format!("npm wrote a lock that is unusable: {cause}"),
                "use npm 9 or later",
            )
        };
        let mut packages = BTreeMap::new();
        for (path, entry) in written["packages"].as_object().into_iter().flatten() {
            // A shrinkwrap brings its author's development tools along.
            if path.is_empty() || entry["extraneous"] == true || entry["dev"] == true {
                continue;
            }
            if entry["link"] == true {
                return Err(not_from_registry(path));
            }
            let mut package =
                Package::deserialize(entry).map_err(|e| unreadable(&e.to_string()))?;
            // npm accepts bytes that match any one of several hashes.
            package.integrity = package.sha512().filter(|_| !package.in_bundle).map(integrity);
            package.name.take_if(|name| path.ends_with(&format!("node_modules/{name}")));
            packages.insert(path.clone(), package);
        }
        let top = |name: &String| packages.get(&format!("node_modules/{name}"));
        let names = || request.roots.iter().map(|root| &root.name);
        let requested: Option<Dependencies> =
            names().map(|name| Some((name.clone(), top(name)?.version.clone()))).collect();
        let requested = requested.ok_or_else(|| unreadable("it lacks the package"))?;
        let provides = |name: &&String| {
            top(name).zip(request.command.as_ref()).is_some_and(|(p, c)| p.bin.get(c).is_some())
        };
        let root = names().find(provides).or(names().next()).cloned().unwrap_or_default();
        let root_version = requested.get(&root).cloned().unwrap_or_default();
        let mut document = Self { root, root_version, requested, packages };
        document.check_sources()?;
        let is_weak = |package: &Package| !package.in_bundle && package.integrity.is_none();
        let weak = document.packages.iter().filter(|(_, package)| is_weak(package));
        let digests = hash_all(weak.map(|(path, package)| package.purl(path)).collect())?;
        for (path, package) in document.packages.iter_mut().filter(|(_, package)| is_weak(package))
        {
            package.integrity = digests.get(&package.purl(path)).copied().map(integrity);
        }
        document.check().map(|()| document)
    }

    /// From a receipt. Only known fields are kept, so no other can reach npm.
    pub(super) fn read(mut stored: Value, root: &Literal) -> Result<Self, String> {
        let packages = stored.get_mut("packages").map(Value::take).unwrap_or_default();
        let mut packages: BTreeMap<String, Package> =
            serde_json::from_value(packages).map_err(|error| error.to_string())?;
        let name = root.package().raw().strip_prefix("pkg:npm/").map(str::to_owned);
        let document = Self {
            root: name.unwrap_or_default(),
            root_version: root.version().unwrap_or_default().raw().to_owned(),
            requested: packages.remove("").unwrap_or_default().dependencies,
            packages,
        };
        document.check().map_err(|error| error.to_string())?;
        Ok(document)
    }

    fn check_sources(&self) -> Result<()> {
        let malformed = |what: &str| {
            Error::unbound(
                format!("{what} is not a valid part of a lock"),
                "tell the package's publisher",
            )
        };
        let is_pinned = |(name, version): (&String, &String)| {
            let found = self.packages.get(&format!("node_modules/{name}"));
            found.is_some_and(|p| {
                p.version == *version && p.name.is_none() && !p.in_bundle && !p.optional
            })
        };
        if self.requested.get(&self.root) != Some(&self.root_version)
            || !self.requested.iter().all(is_pinned)
        {
            return Err(malformed("the root package"));
        }
        for (path, package) in &self.packages {
            let names = path.strip_prefix("node_modules/").ok_or_else(|| malformed(path))?;
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".+-".contains(&byte);
            let is_valid =
                names.split("/node_modules/").chain(package.name.as_deref()).all(npm::is_name)
                    && package.version.starts_with(|c: char| c.is_ascii_digit())
                    && package.version.bytes().all(is_plain)
                    && npm::is_from_registry(&package.version)
                    && (!package.in_bundle || names.contains("/node_modules/"));
            if !is_valid {
                return Err(malformed(path));
            }
            let lists =
                [&package.dependencies, &package.optional_dependencies, &package.peer_dependencies];
            for (name, wanted) in lists.into_iter().flatten() {
                let source = self.resolve(path, name).and_then(|path| self.packages.get(path));
                if !npm::is_from_registry(wanted) && source.is_some_and(|found| !found.in_bundle) {
                    return Err(not_from_registry(&format!("{name}, for {}", package.purl(path))));
                }
            }
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        self.check_sources()?;
        let has_one_hash = |package: &Package| {
            package.sha512().is_some()
                && package.integrity.as_ref().is_some_and(|i| !i.contains(char::is_whitespace))
        };
        match self.packages.iter().find(|(_, package)| !package.in_bundle && !has_one_hash(package))
        {
            None => Ok(()),
            Some((path, package)) => Err(Error::unbound(
                format!(
                    "there is no SHA-512 for {}, so its bytes are not pinned",
                    package.purl(path)
                ),
                "attest it again",
            )),
        }
    }

    /// Where Node finds `name` from the package at `from`.
    pub(super) fn resolve(&self, from: &str, name: &str) -> Option<&str> {
        let ends = from.rmatch_indices("/node_modules/").map(|(end, _)| end);
        let nested = [from.len()]
            .into_iter()
            .chain(ends)
            .map(|end| format!("{}/node_modules/{name}", &from[..end]));
        let mut places = nested.chain([format!("node_modules/{name}")]);
        places.find_map(|place| self.packages.get_key_value(&place)).map(|(path, _)| path.as_str())
    }

    pub(super) fn root_path(&self) -> String {
        format!("node_modules/{}", self.root)
    }

    pub(super) fn to_json(&self) -> Value {
        let mut packages = json!(self.packages);
        packages[""] = json!({ "dependencies": self.requested });
        json!({ "lockfileVersion": 3, "requires": true, "packages": packages })
    }

    /// A bundled package has no archive of its own: it is among its parent's files.
    pub(super) fn locked_packages(&self) -> Vec<LockedPackage> {
        let locked = |(path, package): (&String, &Package)| LockedPackage {
            purl: package.purl(path),
            path: Some(Literal::new(path)),
            archives: package.sha512().map(Into::into).into_iter().collect(),
            files: None,
        };
        self.packages.iter().map(locked).collect()
    }
}

pub(super) fn integrity(digest: Sha512) -> String {
    format!("sha512-{}", STANDARD.encode(digest.0))
}

pub(crate) fn sha512_in(integrity: &str) -> Option<Sha512> {
    let encoded = integrity.split_whitespace().find_map(|hash| hash.strip_prefix("sha512-"))?;
    Some(Sha512(STANDARD.decode(encoded).ok()?.try_into().ok()?))
}

pub(super) fn not_from_registry(what: &str) -> Error {
    Error::unbound(
        format!("a dependency comes from git, a URL or a path, where npm checks no hash: {what}"),
        "have the publisher depend on a registry release, or bundle it (bundleDependencies)",
    )
}
