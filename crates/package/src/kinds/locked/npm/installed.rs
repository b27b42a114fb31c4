//! What npm really installed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use mcp_probe_receipt::{Literal, LockedPackage};
use serde_json::Value;

use super::document::{Document, Package};
use crate::{
    error::{At as _, Error, Result},
    files::listing::{self, Entry, EntryKind, SetDigest},
    kinds::{invocation::Invocation, locked::runtime::Runtime},
    process::{names, shebang::FileHead},
    runnable::Runnable,
    spec::NpmRange,
};

pub(super) fn describe(
    document: &Document,
    entries: &[Entry],
    on: &Runtime,
) -> Result<Vec<LockedPackage>> {
    let mut digests: BTreeMap<&str, SetDigest> = BTreeMap::new();
    // npm makes the links in `.bin`, and makes them differently on Windows.
    let is_shipped = |entry: &&Entry| {
        entry.kind != EntryKind::Directory && !entry.path.contains("node_modules/.bin/")
    };
    for entry in entries.iter().filter(is_shipped) {
        let mut ends = entry.path.rmatch_indices('/').map(|(end, _)| end);
        let is_owner =
            |end: &usize| document.packages.get(&entry.path[..*end]).is_some_and(|p| !p.in_bundle);
        let Some(end) = ends.find(is_owner) else {
            return Err(wrong_set(format!(
                "npm installed {}, which is in no pinned package",
                entry.path
            )));
        };
        digests.entry(&entry.path[..end]).or_default().add_entry(&entry.path[end + 1..], entry);
    }
    if let Some(path) = needed(document, on).into_iter().find(|path| !digests.contains_key(path)) {
        let purl = document.packages[path].purl(path);
        return Err(wrong_set(format!(
            "npm left out {purl}: the registry lacks it, or serves other bytes"
        )));
    }
    let mut packages = document.locked_packages();
    for (package, path) in packages.iter_mut().zip(document.packages.keys()) {
        package.files = digests.remove(path.as_str()).map(SetDigest::finish);
    }
    Ok(packages)
}

fn wrong_set(message: String) -> Error {
    Error::mismatch(message, "check the registry and your npm settings, then try again")
}

/// The packages that this platform must have. npm drops an optional one in silence when its
/// download fails, and rightly only when it, or what it requires, is for another platform.
fn needed<'a>(document: &'a Document, on: &Runtime) -> BTreeSet<&'a str> {
    let required = |path: &'a str| {
        let package = &document.packages[path];
        let peers = (package.peer_dependencies.keys())
            .filter(|name| package.peer_dependencies_meta[name.as_str()]["optional"] != true);
        let names = package.dependencies.keys().chain(peers);
        let names = names.filter(|name| !package.optional_dependencies.contains_key(*name));
        names.filter_map(move |name| document.resolve(path, name))
    };
    let optional = || document.packages.iter().filter(|(_, package)| package.optional);
    let mut unfit: BTreeSet<&str> = optional()
        .filter(|(_, package)| !fits(package, on))
        .map(|(path, _)| path.as_str())
        .collect();
    let mut count = 0;
    while std::mem::replace(&mut count, unfit.len()) < unfit.len() {
        for (path, _) in optional() {
            if required(path).any(|dependency| unfit.contains(dependency)) {
                unfit.insert(path);
            }
        }
    }
    let mut pending: Vec<_> =
        document.requested.keys().filter_map(|n| document.resolve("", n)).collect();
    let mut needed = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if !unfit.contains(path) && needed.insert(path) {
            let names = document.packages[path].optional_dependencies.keys();
            pending.extend(
                required(path).chain(names.filter_map(|name| document.resolve(path, name))),
            );
        }
    }
    needed.retain(|path| !document.packages[*path].in_bundle);
    needed
}

/// The packages that npm would install, unless one is bundled or npm might choose otherwise.
#[cfg(unix)]
pub(super) fn plain_set<'a>(document: &'a Document, on: &Runtime) -> Option<BTreeSet<&'a str>> {
    let needed = needed(document, on);
    let left_out = || document.packages.iter().filter(|(path, _)| !needed.contains(path.as_str()));
    let for_those = BTreeSet::from_iter(left_out().flat_map(|(path, package)| {
        let names = package.dependencies.keys().chain(package.optional_dependencies.keys());
        names.filter_map(|name| document.resolve(path, name))
    }));
    let has_odd_engines = |it: &Package| {
        !it.engines["npm"].is_null()
            || !(it.engines["node"].is_null() || it.engines["node"].is_string())
    };
    let is_plain = |(path, package): (&String, &Package)| {
        let is_clear = match needed.contains(path.as_str()) {
            true => is_for_platform(package, on) && !(package.optional && has_odd_engines(package)),
            false => {
                package.optional
                    && (!is_for_platform(package, on) || for_those.contains(path.as_str()))
            }
        };
        is_clear && !package.in_bundle && package.bundle_dependencies.is_null()
    };
    document.packages.iter().all(is_plain).then_some(needed)
}

fn fits(package: &Package, on: &Runtime) -> bool {
    let allows = |text| NpmRange::parse(text).is_some_and(|range| range.allows(&on.version));
    is_for_platform(package, on) && package.engines["node"].as_str().is_none_or(allows)
}

fn is_for_platform(package: &Package, on: &Runtime) -> bool {
    let allows = |list: &Value, ours: Option<&str>| {
        let items = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
        let (denied, allowed): (Vec<&str>, Vec<&str>) =
            items.iter().filter_map(Value::as_str).partition(|item| item.starts_with('!'));
        let is_ours = |item: &str| Some(item) == ours || item == "any";
        list.is_null()
            || (ours.is_some()
                && !denied.iter().any(|item| is_ours(&item[1..]))
                && (allowed.is_empty() || allowed.iter().any(|item| is_ours(item))))
    };
    allows(&package.os, Some(&on.os))
        && allows(&package.cpu, Some(&on.cpu))
        && allows(&package.libc, on.libc.as_deref())
}

fn manifest(package: &Path) -> Result<Value> {
    let path = package.join("package.json");
    let text = fs::read_to_string(&path).at(&path)?;
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default())
}

/// The install scripts of one installed package.
pub(super) struct Scripts<'a> {
    pub(super) purl: Literal,
    pub(super) path: &'a str,
    pub(super) events: Vec<&'static str>,
}

impl Scripts<'_> {
    pub(super) fn name(&self) -> &str {
        self.purl.raw().trim_start_matches("pkg:npm/")
    }
}

pub(super) fn scripts<'a>(document: &'a Document, files: &Path) -> Vec<Scripts<'a>> {
    let of_package = |(path, package): (&'a String, &Package)| {
        let manifest = manifest(&files.join(path)).unwrap_or_default();
        let has = |event: &str| manifest["scripts"][event].as_str().is_some_and(|s| !s.is_empty());
        // npm supplies the install script of a native addon that has none.
        let is_addon = files.join(path).join("binding.gyp").exists()
            && manifest["gypfile"] != false
            && !has("preinstall");
        let mut events = vec!["preinstall", "install", "postinstall"];
        events.retain(|event| has(event) || (*event == "install" && is_addon));
        (!events.is_empty()).then(|| Scripts { purl: package.purl(path), path, events })
    };
    document.packages.iter().filter_map(of_package).collect()
}

pub(super) fn with_scripts(document: &Document, files: &Path) -> Vec<Literal> {
    let purls = scripts(document, files).into_iter().map(|scripts| scripts.purl);
    purls.collect::<BTreeSet<_>>().into_iter().collect()
}

/// From the package's own files, since a registry's description of it may differ.
pub(super) fn commands(document: &Document, files: &Path) -> Result<Vec<(String, PathBuf)>> {
    let package = files.join(document.root_path());
    let declared = match manifest(&package)?.get_mut("bin").map(Value::take) {
        Some(Value::Object(commands)) => commands.into_iter().collect(),
        Some(file) => vec![(document.root.clone(), file)],
        None => Vec::new(),
    };
    let inside = |(name, file): (String, Value)| {
        let file = file.as_str()?.replace('\\', "/");
        let file =
            Some(file.trim_start_matches("./")).filter(|file| listing::is_contained(file))?;
        Some((name.rsplit('/').next()?.to_owned(), package.join(file)))
    };
    Ok(declared.into_iter().filter_map(inside).collect())
}

/// A `#!` line for another interpreter, or a native program, starts as it is.
pub(super) fn runnable(invocation: Invocation<'_>, file: &Path, on: &Runtime) -> Result<Runnable> {
    let head = FileHead::of(file)?;
    let words = head.interpreter().unwrap_or_default();
    let node = words.iter().position(|word| names::of_program(word) == "node");
    if head.is_native || (node.is_none() && !words.is_empty()) {
        return Ok(Runnable::new(file.to_owned(), invocation.environment));
    }
    let mut runnable = Runnable::new(on.path.clone(), invocation.environment);
    runnable.push(["--no-global-search-paths"]);
    runnable.push(words.into_iter().skip(node.unwrap_or(0) + 1));
    runnable.push([file]);
    Ok(runnable)
}
