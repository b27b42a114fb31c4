//! A package with every dependency pinned: the `closure` binding.
//!
//! An installer's exit status proves little. What it wrote is hashed and compared with the lock
//! before it enters the store, and with its manifest at every start.

mod copy;
mod npm;
mod pypi;
mod releases;
mod request;
mod runtime;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use mcp_probe_receipt::{
    Digests, JsonText, Literal, Lock, LockedPackage, Redacted, Sha256, Sha512, Subject, Verified,
};
use sha2::Digest as _;

pub use self::releases::Release;
use self::{
    copy::{Installation, copy_name},
    request::Wanted,
    runtime::Runtime,
};
pub(crate) use self::{
    releases::releases,
    request::{Ecosystem, Request},
};
use crate::{
    Depth, Network, Options, Prepared, Runnable,
    error::{At as _, Error, Result},
    installer,
    listing::{self, Budget, Entry},
    packages::Job,
    store::{ProbeData, Staging},
};

/// A lock that was found well-formed, and so safe to hand to its installer.
trait Pinned {
    /// With no digests of files yet.
    fn lock(&self) -> Lock;
    /// That lock's packages, without the cost of writing its document.
    fn packages(&self) -> Vec<LockedPackage>;
    fn provides(&self, wanted: &Wanted) -> bool;
    fn runs_on(&self, runtime: &Runtime) -> bool;
    /// `probed_on` reads like `python 3.11.7`.
    fn find_runtime(&self, job: Job<'_>, request: &Request, probed_on: &str) -> Result<Runtime>;
    /// Runs none of the packages' code. Gives the digests of the root's archive.
    fn install(&self, site: &Site<'_>, runtime: &Runtime) -> Result<Digests>;
    /// The lock's packages with the digests of their files. Refuses any other set of packages.
    fn describe(&self, files: &Path, entries: &[Entry], on: &Runtime)
    -> Result<Vec<LockedPackage>>;
    /// The packages that have install scripts.
    fn with_scripts(&self, files: &Path) -> Vec<Literal>;
    /// Runs the allowed scripts, or compiles bytecode.
    fn finish(&self, site: &Site<'_>, runtime: &Runtime, allowed: &[Literal]) -> Result<()>;
    /// The root's commands, and the one that its launcher starts when none is named.
    fn commands(&self, files: &Path) -> Result<(Vec<String>, Option<String>)>;
    fn runnable(&self, job: Job<'_>, files: &Path, on: &Runtime, command: &str)
    -> Result<Runnable>;
}

/// Where an installer works.
struct Site<'a> {
    job: Job<'a>,
    request: &'a Request,
    staging: Staging,
    /// A private copy of the package file, which cannot change between its hash and its install.
    file: Option<PathBuf>,
}

impl<'a> Site<'a> {
    fn new(job: Job<'a>, request: &'a Request) -> Result<Self> {
        let staging = job.store().stage()?;
        let copy = |original: &PathBuf| {
            Budget::default().spend(original.metadata().at(original)?.len(), original)?;
            let name = original.file_name().filter(|_| request.ecosystem == Ecosystem::Pypi);
            let copy = staging.path().join(name.unwrap_or(npm::ROOT_ARCHIVE.as_ref()));
            fs::copy(original, &copy).at(&copy).map(|_| copy)
        };
        let file = request.file.as_ref().map(copy).transpose()?;
        Ok(Self { job, request, staging, file })
    }
}

pub(crate) fn identify(job: Job<'_>, request: &Request) -> Result<Vec<Subject>> {
    let found = match (&request.file, request.ecosystem) {
        (Some(file), Ecosystem::Npm) => vec![(npm::purl_of(file)?, both_digests(file)?)],
        (Some(file), Ecosystem::Pypi) => vec![(pypi::purl_of(file)?, sha256_of(file)?.into())],
        (None, Ecosystem::Npm) => npm::identify(&Site::new(job, request)?)?,
        (None, Ecosystem::Pypi) => vec![pypi::identify(&Site::new(job, request)?)?],
    };
    Ok(found.iter().map(|(purl, digest)| request.subject(purl, *digest)).collect())
}

pub(crate) fn prepare(job: Job<'_>, request: &Request, options: &Options) -> Result<Prepared> {
    let site = Site::new(job, request)?;
    let wanted: Vec<String> = request.roots.iter().map(Wanted::to_string).collect();
    installer::progress(&format!("resolving {}", wanted.join(", ")));
    let (pinned, runtime) = match request.ecosystem {
        Ecosystem::Npm => npm::resolve(&site)?,
        Ecosystem::Pypi => pypi::resolve(&site)?,
    };
    let mut lock = pinned.lock();
    lock.allowed_scripts = allowed_scripts(&lock, &options.allow_scripts);
    let copy = Installation::new(job, &*pinned, &lock, runtime)?;
    let manifest = {
        let _exclusive = copy.slot.exclusive()?;
        let is_sound = |mut found| copy.check(&mut found, Depth::Deep).is_ok().then_some(found);
        match copy.slot.manifest().and_then(is_sound) {
            Some(manifest) => manifest,
            None => copy.install(&site, None)?,
        }
    };
    copy.runtime.remember(job, request, &lock.root);

    let (commands, default) = pinned.commands(&copy.slot.files())?;
    let command = request.command.clone().or(default.clone());
    let Some(command) = command.filter(|command| commands.contains(command)) else {
        return Err(no_such_command(request, &lock.root, &commands));
    };
    let mut runnable = copy.for_probe(&manifest, &command, ProbeData::OfThisCopy)?;
    let mut subject = request.subject(&lock.root, manifest.header.root);
    subject.entry_point = Some(Literal::new(&command));
    drop(copy);
    lock.packages = manifest.header.packages;
    lock.skipped_scripts = manifest.header.with_scripts;
    lock.skipped_scripts.retain(|purl| !lock.allowed_scripts.contains(purl));
    runnable.notices.extend(skipped_notice(&lock.skipped_scripts));
    Ok(Prepared {
        subject,
        entry_point_is_default: default == Some(command),
        lock: Some(lock),
        runnable: Some(runnable),
    })
}

pub(crate) fn open(
    job: Job<'_>,
    request: &Request,
    verified: &Verified,
    depth: Depth,
    network: Network,
) -> Result<Runnable> {
    let (lock, pinned) = verified_lock(request, verified)?;
    let copy =
        Installation::new(job, &*pinned, lock, runtime_for(job, request, &*pinned, verified)?)?;
    let mut manifest = match copy.slot.manifest() {
        Some(manifest) => manifest,
        None if network == Network::Offline => {
            return Err(Error::undecided(
                format!("{} is not installed yet, and installing needs the network", lock.root),
                "start it once without --offline",
            ));
        }
        None => {
            let _exclusive = copy.slot.exclusive()?;
            let install = || copy.install(&Site::new(job, request)?, Some(verified.subject()));
            copy.slot.manifest().map_or_else(install, Ok)?
        }
    };
    let mut runnable = copy.checked(&mut manifest, verified, depth)?;
    let package = lock.root.package();
    if job.is_probe() {
        let command = verified.readiness().entry_point.raw();
        return copy.for_probe(&manifest, command, ProbeData::OfPackage(package.raw()));
    }
    let notices = copy.slot.take_data(package.raw(), &manifest.entries)?;
    runnable.notices.extend(notices.iter().map(Redacted::scrub));
    Ok(runnable)
}

pub(crate) fn inspect(
    job: Job<'_>,
    request: &Request,
    verified: &Verified,
    depth: Depth,
) -> Result<Option<Runnable>> {
    let (lock, pinned) = verified_lock(request, verified)?;
    if !job.store().has_copy_starting(&copy_name(lock)) {
        return Ok(None);
    }
    let copy =
        Installation::new(job, &*pinned, lock, runtime_for(job, request, &*pinned, verified)?)?;
    copy.slot.manifest().map(|mut found| copy.checked(&mut found, verified, depth)).transpose()
}

fn read_lock(ecosystem: Ecosystem, lock: &Lock) -> Result<Box<dyn Pinned>> {
    let document = lock.document.parse().map_err(|error| Error::bad_lock(error.to_string()))?;
    match (ecosystem, lock.format.raw()) {
        (Ecosystem::Npm, npm::FORMAT) => npm::read(document, &lock.root),
        (Ecosystem::Pypi, pypi::FORMAT) => pypi::read(document, &lock.root),
        _ => Err(format!("its format, {}, needs a newer mcp-probe", lock.format)),
    }
    .map_err(Error::bad_lock)
}

/// A lock is signed, but it is still input: it must install the subject, and only what it lists.
fn verified_lock<'a>(
    request: &Request,
    verified: &'a Verified,
) -> Result<(&'a Lock, Box<dyn Pinned>)> {
    let lock =
        verified.readiness().lock.as_ref().ok_or_else(|| Error::bad_lock("there is none"))?;
    let (pinned, subject) = (read_lock(request.ecosystem, lock)?, verified.subject());
    if lock.root != subject.name {
        return Err(Error::bad_lock(format!("it is for {}, not {}", lock.root, subject.name)));
    }
    // A policy's deny list and an auditor read `packages`, while the installer reads the document.
    let listed = |packages: &[LockedPackage]| {
        let archives =
            |p: &LockedPackage| p.archives.iter().map(|a| (a.sha256, a.sha512)).collect();
        let keys = packages.iter().map(|p| (p.purl.clone(), p.path.clone(), archives(p)));
        keys.collect::<BTreeSet<(_, _, BTreeSet<_>)>>()
    };
    if listed(&lock.packages) != listed(&pinned.packages()) {
        return Err(Error::bad_lock("its list of packages is not what its document installs"));
    }
    let is_listed = |purl: &Literal| lock.packages.iter().any(|package| package.purl == *purl);
    if !lock.allowed_scripts.iter().all(is_listed) {
        return Err(Error::bad_lock("it allows the scripts of a package that it does not pin"));
    }
    let differs = |archive: &Digests| !archive.or(subject.digest).matches(&subject.digest);
    let mut roots = lock.packages.iter().filter(|package| package.purl == lock.root);
    if roots.any(|root| root.archives.iter().any(differs)) {
        return Err(other_root(subject));
    }
    Ok((lock, pinned))
}

fn runtime_for(
    job: Job<'_>,
    request: &Request,
    pinned: &dyn Pinned,
    verified: &Verified,
) -> Result<Runtime> {
    let purl = &verified.subject().name;
    if let Some(runtime) = Runtime::recall(job, request, purl).filter(|r| pinned.runs_on(r)) {
        return Ok(runtime);
    }
    let probed_on = verified.readiness().platform.runtime.as_ref().map_or("", Redacted::as_str);
    let runtime = pinned.find_runtime(job, request, probed_on)?;
    runtime.remember(job, request, purl);
    Ok(runtime)
}

fn unprobed_lock(
    format: &str,
    root: Literal,
    document: &serde_json::Value,
    packages: Vec<LockedPackage>,
) -> Lock {
    Lock {
        format: Literal::new(format),
        root,
        document: JsonText::of_public(document),
        packages,
        allowed_scripts: Vec::new(),
        skipped_scripts: Vec::new(),
    }
}

fn allowed_scripts(lock: &Lock, names: &[String]) -> Vec<Literal> {
    let is_named = |purl: &Literal| {
        let mut named =
            names.iter().map(|name| Ecosystem::Npm.package(name.trim_start_matches("pkg:npm/")));
        named.any(|name| name == purl.raw() || name == purl.package().raw())
    };
    let mut purls: Vec<_> = lock.packages.iter().map(|p| p.purl.clone()).filter(is_named).collect();
    purls.sort();
    purls.dedup();
    purls
}

fn skipped_notice(skipped: &[Literal]) -> Option<Redacted> {
    let names: Vec<_> =
        skipped.iter().map(|purl| purl.raw().trim_start_matches("pkg:npm/")).collect();
    let list = Some(names.join(", ")).filter(|list| !list.is_empty())?;
    Some(Redacted::scrub(format!(
        "install scripts did not run for {list}; if the server needs one, use --allow-scripts NAME"
    )))
}

fn no_such_command(request: &Request, root: &Literal, commands: &[String]) -> Error {
    let message = match &request.command {
        Some(command) => format!("{root} does not provide the command {command}"),
        None => format!("{root} has no default command"),
    };
    let form = if request.ecosystem == Ecosystem::Npm { "npx --package" } else { "uvx --from" };
    let hint = match commands {
        [] => "it provides no command at all; name a package that is a server".to_owned(),
        _ => format!("launch it as {form} PACKAGE COMMAND; it provides {}", commands.join(", ")),
    };
    Error::unbound(message, hint)
}

fn other_root(subject: &Subject) -> Error {
    Error::mismatch(
        format!("the lock installs other bytes for {} than were attested", subject.name),
        "do not run it; ask the receipt's signer why",
    )
}

fn other_bytes(complaint: &str) -> Error {
    Error::mismatch(
        format!("the registry serves other bytes than the lock pins: {complaint}"),
        "do not run it; ask the publisher or the registry's operator why a release changed",
    )
}

fn sha256_of(file: &Path) -> Result<Sha256> {
    listing::Kind::File.digest(file).at(file)
}

fn both_digests(file: &Path) -> Result<Digests> {
    let sha512 = listing::hash_file::<sha2::Sha512>(file).at(file)?.finalize();
    Ok(Digests { sha256: Some(sha256_of(file)?), sha512: Some(Sha512(sha512.into())) })
}
