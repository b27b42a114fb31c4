//! npm packages, resolved by the user's own npm, and installed as it would.

mod archives;
mod cli;
mod document;
mod installed;
mod publication;
mod registry;
mod tarball;
#[cfg(unix)]
mod unpacking;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use mcp_probe_files::{RealPath as _, rename};
use mcp_probe_receipt::{Digests, Literal, Lock, LockedPackage, Sha256, Sha512, Time};
use serde_json::{Value, json};

pub(crate) use self::document::sha512_in;
use self::{archives::Archives, cli::Npm, document::Document};
pub(super) use self::{
    publication::publication,
    tarball::{purl_of, read_tarball},
};
use super::{
    checked_lock::{CheckedLock, other_bytes, unprobed_lock},
    install_dir::{InstallDir, ROOT_ARCHIVE},
    runtime::Runtime,
};
use crate::{
    error::{At as _, Error, Result},
    files::{digests::both_digests, listing::Entry},
    kinds::{choice::LATEST, invocation::Invocation},
    runnable::Runnable,
    spec::{Ecosystem, NpmRange, Release, Request, Requirement, Versions},
};

pub(super) const FORMAT: &str = "npm-lock-v3";

/// A command line on Windows holds 8,191 characters.
const MOST_IN_ONE_COMMAND: usize = 100;

const DESCRIBE_NODE: &str = "process.report.excludeNetwork = true; JSON.stringify({ \
    path: process.execPath, name: 'node', version: process.versions.node, \
    abi: process.versions.modules, os: process.platform, cpu: process.arch, \
    libc: process.platform !== 'linux' ? null \
        : process.report.getReport().header.glibcVersionRuntime ? 'glibc' : 'musl' })";

fn find_node(invocation: Invocation<'_>, request: &Request) -> Result<Runtime> {
    let node = invocation.programs().find_beside(&request.launcher, "node")?;
    Runtime::ask(invocation, &node, &["-p", DESCRIBE_NODE])
}

/// Downloads each tarball, so the digests are of real bytes and not of the registry's claim.
pub(super) fn identify(install_dir: &InstallDir<'_>) -> Result<Vec<(Literal, Digests)>> {
    let node =
        install_dir.invocation.programs().find_beside(&install_dir.request.launcher, "node")?;
    let npm = Npm::new(install_dir, &node, install_dir.staging.path())?;
    let identify = |wanted: &Requirement| {
        if let Some(found) = identify_directly(install_dir, &npm, wanted) {
            return Ok(found);
        }
        let (archive, version) = npm.download(&wanted.to_string())?;
        Ok((Ecosystem::Npm.purl(&wanted.name, &version), both_digests(&archive)?))
    };
    install_dir.request.roots.iter().map(identify).collect()
}

/// `None` where npm may pick another release than the one that is named.
fn identify_directly(
    install_dir: &InstallDir<'_>,
    npm: &Npm<'_>,
    wanted: &Requirement,
) -> Option<(Literal, Digests)> {
    let word = match &wanted.versions {
        Versions::Latest => LATEST,
        Versions::Tag(tag) => tag,
        Versions::Npm(range) => {
            Some(&range.text).filter(|it| Ecosystem::Npm.version(it).is_some())?
        }
        Versions::Pep440(_) => return None,
    };
    let release = npm.registry()?.release(&wanted.name, word)?;
    // For a bare name, it passes over a latest that is deprecated or is not for this Node.
    let fits = |range: &str| {
        let node = find_node(install_dir.invocation, install_dir.request).ok();
        NpmRange::parse(range).zip(node).is_some_and(|(range, node)| range.allows(&node.version))
    };
    let is_picked = !matches!(wanted.versions, Versions::Latest)
        || (release["deprecated"].is_null()
            && release["engines"]["npm"].is_null()
            && (release["engines"]["node"].is_null()
                || release["engines"]["node"].as_str().is_some_and(fits)));
    let version = release["version"]
        .as_str()
        .filter(|it| is_picked && Ecosystem::Npm.version(it).is_some())?;
    let sha512 = sha512_in(release["dist"]["integrity"].as_str()?)?;
    let bytes = Archives::new(install_dir, npm)?.get(&wanted.name, version, sha512)?;
    let digests = Digests { sha256: Some(Sha256::of(bytes)), sha512: Some(sha512) };
    Some((Ecosystem::Npm.purl(&wanted.name, version), digests))
}

pub(super) fn releases(install_dir: &InstallDir<'_>, name: &str) -> Result<Vec<Release>> {
    let node = install_dir.invocation.programs().find("node", "")?;
    let npm = Npm::new(install_dir, &node, install_dir.staging.path())?;
    let package = npm.view_of_package(name, &["name", "versions"])?.pop().unwrap_or_default();
    let versions = versions_in(&package);
    // No range takes in every pre-release, so those go without a digest.
    let described = npm.view(&format!("{name}@>=0"), &["version", "dist.integrity"]);
    let digest = |release: &Value| {
        let digest = document::sha512_in(release["dist.integrity"].as_str()?)?;
        Some((release["version"].as_str()?.to_owned(), Digests::from(digest)))
    };
    let digests: BTreeMap<_, _> = described.iter().flatten().filter_map(digest).collect();
    let release = |version: &str| Release {
        version: version.to_owned(),
        digests: digests.get(version).copied().into_iter().collect(),
    };
    Ok(versions.iter().filter_map(Value::as_str).map(release).collect())
}

pub(super) fn tagged(
    install_dir: &InstallDir<'_>,
    name: &str,
    tag: &str,
) -> Result<Option<String>> {
    let node =
        install_dir.invocation.programs().find_beside(&install_dir.request.launcher, "node")?;
    let npm = Npm::new(install_dir, &node, install_dir.staging.path())?;
    let release = npm.registry().and_then(|it| it.release(name, tag)).unwrap_or_default();
    if let Some(version) = release["version"].as_str() {
        return Ok(Some(version.to_owned()));
    }
    let versions = npm.view(&format!("{name}@{tag}"), &["version"])?;
    Ok(versions.first().and_then(Value::as_str).map(str::to_owned))
}

pub(super) fn dates(
    install_dir: &InstallDir<'_>,
    name: &str,
) -> Result<Vec<(String, Option<Time>)>> {
    let node = install_dir.invocation.programs().find("node", "")?;
    let npm = Npm::new(install_dir, &node, install_dir.staging.path())?;
    let package = match npm.registry().and_then(|it| it.history(name)) {
        Some(it) => json!({ "versions": Vec::from_iter(it.versions.keys()), "time": it.time }),
        // With `name`, at least two fields are there, and npm then answers with an object.
        None => npm.view_of_package(name, &["name", "versions", "time"])?.pop().unwrap_or_default(),
    };
    let dated = |version: &str| {
        (version.to_owned(), package["time"][version].as_str().and_then(|time| time.parse().ok()))
    };
    let versions = versions_in(&package);
    Ok(versions.iter().filter_map(Value::as_str).map(dated).collect())
}

/// npm gives a lone one by itself.
fn versions_in(package: &Value) -> &[Value] {
    package["versions"].as_array().map_or(std::slice::from_ref(&package["versions"]), Vec::as_slice)
}

pub(super) fn resolve(install_dir: &InstallDir<'_>) -> Result<(Box<dyn CheckedLock>, Runtime)> {
    let (request, runtime) =
        (install_dir.request, find_node(install_dir.invocation, install_dir.request)?);
    let project = install_dir.staging.path().join("resolve");
    let wanted =
        |root: &Requirement| match (&install_dir.file, root.to_string().get(root.name.len() + 1..))
        {
            (Some(_), _) => (root.name.clone(), format!("file:../{ROOT_ARCHIVE}")),
            (None, versions) => (root.name.clone(), versions.unwrap_or("*").to_owned()),
        };
    install_dir.file.iter().try_for_each(|file| tarball::check_size(file))?;
    let dependencies: BTreeMap<_, _> = request.roots.iter().map(wanted).collect();
    fs::create_dir(&project).at(&project)?;
    write_json(&project.join("package.json"), &json!({ "dependencies": dependencies }))?;
    let npm = Npm::new(install_dir, &runtime.path, &project)?;
    npm.resolve()?;
    let path = project.join("package-lock.json");
    let written = serde_json::from_slice(&fs::read(&path).at(&path)?).unwrap_or(Value::Null);
    let document = Document::from_npm(&written, request, |weak| hash_all(&npm, weak))?;
    Ok((Box::new(document), runtime))
}

/// Azure Artifacts and older feeds give only a SHA-1. npm checks that, and we hash what it downloads.
fn hash_all(npm: &Npm<'_>, mut releases: BTreeSet<Literal>) -> Result<BTreeMap<Literal, Sha512>> {
    let mut digests = BTreeMap::new();
    while !releases.is_empty() {
        // npm names each file and each answer for its package, and `@a/b` is named as `a-b` is.
        let mut names = BTreeSet::new();
        let is_new =
            |purl: &Literal| names.insert(purl.package().raw().replace('@', "").replace('/', "-"));
        let batch = releases.extract_if(.., is_new).take(MOST_IN_ONE_COMMAND);
        let specs =
            Vec::from_iter(batch.map(|purl| purl.raw().trim_start_matches("pkg:npm/").to_owned()));
        for (file, name, version) in npm.download_all(&specs)? {
            digests.extend(
                both_digests(&file)?.sha512.map(|it| (Ecosystem::Npm.purl(&name, &version), it)),
            );
        }
    }
    Ok(digests)
}

pub(super) fn read(document: Value, root: &Literal) -> Result<Box<dyn CheckedLock>, String> {
    Ok(Box::new(Document::read(document, root)?))
}

impl CheckedLock for Document {
    fn lock(&self) -> Lock {
        let purl = Ecosystem::Npm.purl(&self.root, &self.root_version);
        unprobed_lock(FORMAT, purl, &self.to_json(), self.locked_packages())
    }

    fn provides(&self, wanted: &Requirement) -> bool {
        let found = self.packages.get(&format!("node_modules/{}", wanted.name));
        found.is_some_and(|found| found.name.is_none() && wanted.versions.allow(&found.version))
    }

    fn runs_on(&self, _runtime: &Runtime) -> bool {
        true
    }

    fn find_runtime(
        &self,
        invocation: Invocation<'_>,
        request: &Request,
        _probed_on: &str,
    ) -> Result<Runtime> {
        find_node(invocation, request)
    }

    fn install(&self, install_dir: &InstallDir<'_>, runtime: &Runtime) -> Result<Digests> {
        let (files, archive) =
            (install_dir.staging.files(), install_dir.staging.path().join(ROOT_ARCHIVE));
        let npm = Npm::new(install_dir, &runtime.path, &files)?;
        let (archives, pinned) =
            (Archives::new(install_dir, &npm), self.packages[&self.root_path()].sha512());
        if install_dir.file.is_none() {
            match archives.as_ref().and_then(|it| it.get(&self.root, &self.root_version, pinned?)) {
                Some(bytes) => fs::write(&archive, bytes),
                None => rename(
                    &npm.download(&format!("{}@{}", self.root, self.root_version))?.0,
                    &archive,
                ),
            }
            .at(&archive)?;
        }
        let digests = both_digests(&archive)?;
        if digests.sha512 != pinned {
            return Err(other_bytes(&format!("{}@{}", self.root, self.root_version)));
        }
        tarball::check_size(&archive)?;
        #[cfg(unix)]
        if archives
            .and_then(|it| unpacking::install(self, runtime, &it, (&archive, &files)))
            .is_some()
        {
            return remove_bookkeeping(&files).map(|()| digests);
        }
        let modules = files.join("node_modules");
        if modules.exists() {
            fs::remove_dir_all(&modules).at(&modules)?;
        }

        let mut lock = self.to_json();
        lock["packages"][self.root_path()]["resolved"] =
            format!("file:../../{ROOT_ARCHIVE}").into();
        write_json(&files.join("package.json"), &lock["packages"][""])?;
        write_json(&files.join("package-lock.json"), &lock)?;
        npm.install_from_lock()?;
        remove_bookkeeping(&files)?;
        Ok(digests)
    }

    fn describe(
        &self,
        _files: &Path,
        entries: &[Entry],
        on: &Runtime,
    ) -> Result<Vec<LockedPackage>> {
        installed::describe(self, entries, on)
    }

    fn with_scripts(&self, files: &Path) -> Vec<Literal> {
        installed::with_scripts(self, files)
    }

    fn finish(
        &self,
        install_dir: &InstallDir<'_>,
        runtime: &Runtime,
        allowed: &[Literal],
    ) -> Result<()> {
        let files = install_dir.staging.files();
        let mut scripts = installed::scripts(self, &files);
        scripts.retain(|package| allowed.contains(&package.purl));
        if !scripts.is_empty() {
            write_json(&files.join("package.json"), &self.to_json()["packages"][""])?;
            Npm::new(install_dir, &runtime.path, &files)?.run_scripts(&scripts)?;
        }
        remove_bookkeeping(&files)
    }

    fn commands(&self, files: &Path) -> Result<(Vec<String>, Option<String>)> {
        let commands = installed::commands(self, files)?;
        // As npx chooses: the only file, or else the command named like the package.
        let first = commands.first().filter(|first| commands.iter().all(|c| c.1 == first.1));
        let named = commands.iter().find(|(name, _)| Some(&**name) == self.root.rsplit('/').next());
        let default = first.or(named).map(|(name, _)| name.clone());
        Ok((commands.into_iter().map(|(name, _)| name).collect(), default))
    }

    fn runnable(
        &self,
        invocation: Invocation<'_>,
        files: &Path,
        on: &Runtime,
        command: &str,
    ) -> Result<Runnable> {
        let commands = installed::commands(self, files)?;
        let (_, file) = commands
            .iter()
            .find(|(name, _)| name == command)
            .ok_or_else(|| Error::bad_lock(format!("{} has no command {command}", self.root)))?;
        // As npx does: a server may look at the name that it was started by.
        let link = files.join("node_modules/.bin").join(command);
        let is_its_link =
            link.real_path().is_ok_and(|real| file.real_path().is_ok_and(|own| own == real));
        let mut runnable =
            installed::runnable(invocation, if is_its_link { &link } else { file }, on)?;
        on.path.parent().into_iter().for_each(|bin| runnable.environment.prepend_to_path(bin));
        runnable.environment.prepend_to_path(&files.join("node_modules/.bin"));
        Ok(Runnable { own_code: vec![files.join(self.root_path())], ..runnable })
    }
}

fn write_json(path: &Path, value: &Value) -> Result<()> {
    fs::write(path, value.to_string()).at(path)
}

/// These name the registry, and one may hold its token.
fn remove_bookkeeping(files: &Path) -> Result<()> {
    let names = ["package.json", "package-lock.json", ".npmrc", "node_modules/.package-lock.json"];
    let mut present = names.iter().map(|name| files.join(name)).filter(|path| path.exists());
    present.try_for_each(|path| fs::remove_file(&path).at(&path))
}
