//! Stored receipts, read and authenticated once for a report on many launches.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use mcp_probe_receipt::{Digests, Evidence};

use super::Error;

/// Shared by gates that differ only in the server that they ask about.
#[derive(Clone, Default)]
pub(super) struct Snapshot(Arc<Mutex<HashMap<Digests, Arc<Evidence>>>>);

impl Snapshot {
    pub(super) fn get_or_read(
        &self,
        digest: &Digests,
        read: impl FnOnce(&mut Evidence) -> Result<(), Error>,
    ) -> Result<Arc<Evidence>, Error> {
        let mut known = self.lock();
        if let Some(evidence) = known.get(digest) {
            return Ok(evidence.clone());
        }
        let mut evidence = Evidence::default();
        read(&mut evidence)?;
        Ok(known.entry(*digest).or_insert(Arc::new(evidence)).clone())
    }

    pub(super) fn forget(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Digests, Arc<Evidence>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
