//! What an ecosystem does with a lock.

use std::path::Path;

use mcp_probe_receipt::{Digests, JsonText, Literal, Lock, LockedPackage, Subject};

use super::{install_dir::InstallDir, runtime::Runtime};
use crate::{
    error::{Error, Result},
    files::listing::Entry,
    kinds::invocation::Invocation,
    runnable::Runnable,
    spec::{Request, Requirement},
};

/// A lock that was found well-formed, and so safe to hand to its installer.
pub(super) trait CheckedLock {
    /// With no digests of files yet.
    fn lock(&self) -> Lock;

    fn provides(&self, wanted: &Requirement) -> bool;
    fn runs_on(&self, runtime: &Runtime) -> bool;
    /// `probed_on` reads like `python 3.11.7`.
    fn find_runtime(
        &self,
        invocation: Invocation<'_>,
        request: &Request,
        probed_on: &str,
    ) -> Result<Runtime>;
    /// Runs none of the packages' code. Gives the digests of the root's archive.
    fn install(&self, install_dir: &InstallDir<'_>, runtime: &Runtime) -> Result<Digests>;
    /// The lock's packages with the digests of their files. Refuses any other set of packages.
    fn describe(&self, files: &Path, entries: &[Entry], on: &Runtime)
    -> Result<Vec<LockedPackage>>;
    /// The packages that have install scripts.
    fn with_scripts(&self, files: &Path) -> Vec<Literal>;
    /// Runs the allowed scripts, or compiles bytecode.
    fn finish(
        &self,
        install_dir: &InstallDir<'_>,
        runtime: &Runtime,
        allowed: &[Literal],
    ) -> Result<()>;
    /// The root's commands, and the one that its launcher starts when none is named.
    fn commands(&self, files: &Path) -> Result<(Vec<String>, Option<String>)>;
    fn runnable(
        &self,
        invocation: Invocation<'_>,
        files: &Path,
        on: &Runtime,
        command: &str,
    ) -> Result<Runnable>;
}

pub(super) fn unprobed_lock(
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

pub(super) fn other_root(subject: &Subject) -> Error {
    Error::mismatch(
        format!("the lock installs other bytes for {} than were attested", subject.name),
        "do not run it; ask the receipt's signer why",
    )
}

pub(super) fn other_bytes(complaint: &str) -> Error {
    Error::mismatch(
        format!("the registry serves other bytes than the lock pins: {complaint}"),
        "do not run it; ask the publisher or the registry's operator why a release changed",
    )
}
