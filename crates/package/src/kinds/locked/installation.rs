//! Installs a lock into the store, and checks that the copy there is what was probed.

use std::{collections::HashMap, path::PathBuf};

use mcp_probe_receipt::{Literal, Lock, LockedPackage, Redacted, Sha256, Subject};

use super::{
    checked_lock::{CheckedLock, other_root},
    install_dir::InstallDir,
    npm,
    receipt_lock::Attested,
    runtime::Runtime,
};
use crate::{
    compile_cache::CompileCache,
    error::{Error, Result},
    files::listing::{self, Entry},
    kinds::{invocation::Invocation, probed_copy},
    options::{Depth, Network},
    progress,
    runnable::Runnable,
    spec::{NpmRange, Request},
    store::{Header, Manifest, StoredCopy, id_stem},
};

/// One lock on one runtime.
pub(super) struct Installation<'a> {
    invocation: Invocation<'a>,
    pinned: &'a dyn CheckedLock,
    lock: &'a Lock,
    digest: Sha256,
    pub(super) runtime: Runtime,
    pub(super) stored: StoredCopy<'a>,
}

impl<'a> Installation<'a> {
    pub(super) fn new(
        invocation: Invocation<'a>,
        pinned: &'a dyn CheckedLock,
        lock: &'a Lock,
        runtime: Runtime,
    ) -> Result<Self> {
        let stored = invocation.store.stored_copy(copy_name(lock) + &runtime.fingerprint())?;
        if lock.format.raw() == npm::FORMAT {
            stored.check_no_modules_above()?;
        }
        Ok(Self { invocation, pinned, lock, digest: lock.digest(), runtime, stored })
    }

    /// On the runtime that it last ran on, or else on one like the probe's.
    pub(super) fn of(
        invocation: Invocation<'a>,
        request: &Request,
        pinned: &'a dyn CheckedLock,
        attested: Attested<'a>,
    ) -> Result<Self> {
        let purl = &attested.subject.name;
        let known = Runtime::recall(invocation, request, purl).filter(|it| pinned.runs_on(it));
        let runtime = known
            .map_or_else(|| pinned.find_runtime(invocation, request, attested.probed_on), Ok)?;
        runtime.remember(invocation, request, purl);
        Self::new(invocation, pinned, attested.lock, runtime)
    }

    /// Its manifest, once it is installed.
    pub(super) fn installed(
        &self,
        request: &Request,
        subject: &Subject,
        depth: Depth,
        network: Network,
    ) -> Result<Manifest> {
        let install = || {
            if network == Network::Offline {
                return Err(Error::undecided(
                    format!(
                        "{} is not installed yet, and installing needs the network",
                        self.lock.root
                    ),
                    "start it once without --offline",
                ));
            }
            let _exclusive = self.stored.exclusive()?;
            match self.stored.manifest().filter(|found| !self.may_lack_scripts(found)) {
                Some(manifest) => Ok(manifest),
                None => self.install(&InstallDir::new(self.invocation, request)?, Some(subject)),
            }
        };
        match self.stored.manifest() {
            Some(mut old) if self.may_lack_scripts(&old) => {
                // Damage is refused, and never repaired in passing.
                self.check(&mut old, depth)?;
                match install() {
                    // A copy that started before still starts. Only a new receipt must not rest on it.
                    Err(Error::Undecided { .. }) if !self.invocation.is_probe => {
                        progress::report(
                            "this copy's install scripts may not have run, and it cannot be installed again now",
                        );
                        Ok(old)
                    }
                    installed => installed,
                }
            }
            Some(manifest) => Ok(manifest),
            None => install(),
        }
    }

    pub(super) fn install(
        &self,
        install_dir: &InstallDir<'_>,
        subject: Option<&Subject>,
    ) -> Result<Manifest> {
        let count = self.lock.packages.len();
        progress::report(&format!("installing {} ({count} pinned)", self.lock.root));
        let files = install_dir.staging.files();
        let list = |known: &[Entry]| -> Result<Vec<Entry>> {
            let mut entries = listing::scan(&files, &|_| false)?;
            listing::hash_all(&files, &mut entries, known).map(|()| entries)
        };
        let root = self.pinned.install(install_dir, &self.runtime)?;
        let entries = list(&[])?;
        let packages = self.pinned.describe(&files, &entries, &self.runtime)?;
        let with_scripts = self.pinned.with_scripts(&files);
        let header =
            Header { lock: self.digest, root, packages, with_scripts, scripts_confirmed: true };
        subject.map_or(Ok(()), |subject| self.check_is_attested(&header, subject))?;
        self.pinned.finish(install_dir, &self.runtime, &self.lock.allowed_scripts)?;
        let manifest = Manifest { header, entries: list(&entries)? };
        self.stored.commit(&install_dir.staging, &manifest)?;
        Ok(manifest)
    }

    /// Whether the copy may lack the work of a script that its lock allows.
    pub(super) fn may_lack_scripts(&self, Manifest { header, .. }: &Manifest) -> bool {
        let is_allowed = |purl| self.lock.allowed_scripts.contains(purl);
        !header.scripts_confirmed && header.with_scripts.iter().any(is_allowed)
    }

    pub(super) fn checked(
        &self,
        manifest: &mut Manifest,
        subject: &Subject,
        depth: Depth,
    ) -> Result<Runnable> {
        self.check(manifest, depth)?;
        self.check_is_attested(&manifest.header, subject)?;
        self.runnable(subject.entry_point.as_ref().map_or("", Literal::raw), self.stored.files())
    }

    pub(super) fn check(&self, manifest: &mut Manifest, depth: Depth) -> Result<()> {
        self.stored.check(manifest, depth)?;
        // A deep check does not take the manifest's word for the packages' files.
        let describe =
            || self.pinned.describe(&self.stored.files(), &manifest.entries, &self.runtime);
        let is_recomputable = depth == Depth::Deep && self.lock.allowed_scripts.is_empty();
        if manifest.header.lock != self.digest
            || (is_recomputable && describe()? != manifest.header.packages)
        {
            return Err(self.stored.damaged("its manifest was edited"));
        }
        Ok(())
    }

    fn check_is_attested(&self, header: &Header, subject: &Subject) -> Result<()> {
        if !header.root.matches(&subject.digest) {
            return Err(other_root(subject));
        }
        let installed: HashMap<_, _> =
            header.packages.iter().map(|p| ((&p.purl, &p.path), p)).collect();
        // The first archive is the one that the files came from.
        let differs = |probed: &&LockedPackage| {
            installed.get(&(&probed.purl, &probed.path)).is_some_and(|here| {
                here.archives.first() == probed.archives.first()
                    && here.files.zip(probed.files).is_some_and(|(here, probed)| here != probed)
            })
        };
        self.lock.packages.iter().find(differs).map_or(Ok(()), |package| {
            Err(Error::mismatch(
                format!("the installed files of {} are not those that were probed", package.purl),
                "check the registry and the installer's cache; if they are sound, attest again",
            ))
        })
    }

    fn runnable(&self, command: &str, files: PathBuf) -> Result<Runnable> {
        let mut runnable = self.pinned.runnable(self.invocation, &files, &self.runtime, command)?;
        runnable.push(self.invocation.arguments);
        let Runtime { name, version, .. } = &self.runtime;
        runnable.runtime = Some(Redacted::scrub(format!("{name} {version}")));
        runnable.directory = Some(files);
        Ok(runnable)
    }

    /// Node has had one since 22.1. Without a ctime, checking it would cost more than it saves.
    pub(super) fn compile_cache(&self, runnable: &Runnable) -> Option<CompileCache> {
        let Runtime { name, version, path, .. } = &self.runtime;
        let has_one = name == "node" && NpmRange::parse(">=22.1")?.allows(version);
        let entry = runnable
            .arguments
            .iter()
            .map(PathBuf::from)
            .find(|it| it.starts_with(self.stored.files()))?;
        (cfg!(unix) && has_one && runnable.program == *path && !self.invocation.is_probe).then(
            || CompileCache {
                store: self.invocation.store.root().to_owned(),
                files: self.stored.files(),
                entry,
                node: path.clone(),
                version: version.clone(),
                options: runnable.environment.get("NODE_OPTIONS").unwrap_or_default(),
            },
        )
    }

    pub(super) fn for_probe(&self, manifest: &Manifest, command: &str) -> Result<Runnable> {
        let runnable = |files| self.runnable(command, files);
        probed_copy::runnable(&self.stored, self.lock.root.package().raw(), manifest, runnable)
    }
}

pub(super) fn copy_name(lock: &Lock) -> String {
    format!("{}-{:.16}-", id_stem(lock.root.raw()), lock.digest())
}
