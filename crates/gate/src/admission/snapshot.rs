//! Stored receipts, read and authenticated once for a report on many launches.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use mcp_probe_receipt::{Digests, Evidence, ServerIndex, Time};

use super::Error;

/// Shared by gates that differ only in the server that they ask about.
#[derive(Clone)]
pub(super) struct Snapshot {
    known: Arc<Mutex<HashMap<Digests, ServerIndex>>>,
    taken_at: Time,
}

impl Snapshot {
    pub(super) fn new(taken_at: Time) -> Self {
        Self { known: Arc::default(), taken_at }
    }

    pub(super) fn get_or_read(
        &self,
        digest: &Digests,
        server: Option<&str>,
        read: impl FnOnce(&mut Evidence) -> Result<(), Error>,
    ) -> Result<Arc<Evidence>, Error> {
        let mut known = self.lock();
        if let Some(index) = known.get(digest) {
            return Ok(index.evidence_for(server));
        }
        let mut evidence = Evidence::default();
        read(&mut evidence)?;
        let index = known.entry(*digest).or_insert(ServerIndex::new(evidence, self.taken_at));
        Ok(index.evidence_for(server))
    }

    pub(super) fn forget(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Digests, ServerIndex>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
