//! Remembers verdicts, until they may have changed.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use mcp_probe_receipt::{Redacted, Sha256, Span, Time};
use mcp_probe_review::ReleaseStatus;

use crate::{database::Package, runtime::now, summary::Summary};

/// A push, a change of policy or a receipt's ageing ends a remembered verdict at once; this covers the rest.
const REMEMBERED_FOR: Span = Span::from_secs(600);

#[derive(Clone)]
pub(crate) struct Release {
    /// Its newest probe, or its revocation if it has none.
    pub(crate) newest: Summary,
    pub(crate) standing: ReleaseStatus,
    /// Tells it from other servers of the same name.
    pub(crate) label: Option<Redacted>,
    /// Its other releases that are revoked, where it stands for them all.
    pub(crate) revoked: Vec<Summary>,
}

/// The verdict on each package's latest release, since each costs some signature checks.
#[derive(Default)]
pub(crate) struct VerdictCache(Mutex<HashMap<String, Remembered>>);

struct Remembered {
    package: Package,
    policy: Sha256,
    until: Time,
    releases: Vec<Release>,
}

impl VerdictCache {
    pub(crate) fn get(&self, package: &Package, policy: Sha256) -> Option<Vec<Release>> {
        let verdicts = self.lock();
        let known = verdicts.get(&package.key)?;
        (known.package == *package && known.policy == policy && now() < known.until)
            .then(|| known.releases.clone())
    }

    pub(crate) fn insert(
        &self,
        package: &Package,
        policy: Sha256,
        changes_at: Option<Time>,
        releases: Vec<Release>,
    ) {
        let usual = now().plus(REMEMBERED_FOR);
        let until = changes_at.map_or(usual, |time| time.min(usual));
        let known = Remembered { package: package.clone(), policy, until, releases };
        self.lock().insert(package.key.clone(), known);
    }

    pub(crate) fn clear(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Remembered>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
