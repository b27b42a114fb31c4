//! Remembers verdicts, until they may have changed.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use mcp_probe_receipt::{Sha256, Span, Time};
use mcp_probe_review::ReleaseStatus;

use crate::{database::Package, runtime::now, summary::Summary};

/// A push or a change of policy ends a remembered verdict at once; this covers the passing of time.
const REMEMBERED_FOR: Span = Span::from_secs(600);

#[derive(Clone)]
pub(crate) struct Release {
    /// Its newest probe, or its revocation if it has none.
    pub(crate) newest: Summary,
    pub(crate) standing: ReleaseStatus,
}

/// The verdict on each package's latest release, since each costs some signature checks.
#[derive(Default)]
pub(crate) struct VerdictCache(Mutex<HashMap<String, Remembered>>);

struct Remembered {
    package: Package,
    policy: Sha256,
    until: Time,
    release: Release,
}

impl VerdictCache {
    pub(crate) fn get(&self, package: &Package, policy: Sha256) -> Option<Release> {
        let verdicts = self.lock();
        let known = verdicts.get(&package.key)?;
        (known.package == *package && known.policy == policy && now() <= known.until)
            .then(|| known.release.clone())
    }

    pub(crate) fn insert(&self, package: &Package, policy: Sha256, release: Release) {
        let usual = now().plus(REMEMBERED_FOR);
        let until = release.standing.verified_by.map_or(usual, |(_, until)| until.min(usual));
        let known = Remembered { package: package.clone(), policy, until, release };
        self.lock().insert(package.key.clone(), known);
    }

    pub(crate) fn clear(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Remembered>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
