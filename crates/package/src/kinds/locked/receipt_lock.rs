//! Reads a receipt's lock, which is signed and still only input.

use std::collections::BTreeSet;

use mcp_probe_receipt::{Digests, Literal, Lock, LockedPackage, Verified};

use super::{
    checked_lock::{CheckedLock, other_root},
    npm, pypi,
};
use crate::{
    error::{Error, Result},
    spec::{Ecosystem, Request},
};

pub(super) fn read_lock(ecosystem: Ecosystem, lock: &Lock) -> Result<Box<dyn CheckedLock>> {
    let document = lock.document.parse().map_err(|error| Error::bad_lock(error.to_string()))?;
    match (ecosystem, lock.format.raw()) {
        (Ecosystem::Npm, npm::FORMAT) => npm::read(document, &lock.root),
        (Ecosystem::Pypi, pypi::FORMAT) => pypi::read(document, &lock.root),
        _ => Err(format!("its format, {}, needs a newer mcp-probe", lock.format)),
    }
    .map_err(Error::bad_lock)
}

/// A lock is signed, but it is still input: it must install the subject, and only what it lists.
pub(super) fn verified_lock<'a>(
    request: &Request,
    verified: &'a Verified,
) -> Result<(&'a Lock, Box<dyn CheckedLock>)> {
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
