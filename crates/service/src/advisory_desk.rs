//! What is known of advisories. No request waits for an OSV service.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, PoisonError},
};

use mcp_probe_receipt::{Advisory, Redacted};
use mcp_probe_store::{Advisories, Home, Releases, Settings};

use crate::runtime::now;

#[derive(Clone)]
pub(crate) struct AdvisoryDesk {
    pub(crate) home: Home,
    /// The locks to ask the services about.
    pub(crate) wanted: Arc<Mutex<BTreeSet<Releases>>>,
}

/// What is known about some locks.
#[derive(Default)]
pub(crate) struct Known {
    pub(crate) records: Vec<Arc<Advisory>>,
    /// Why a folder or zip could not be read.
    pub(crate) unreadable: Option<Redacted>,
    /// Set while a service has yet to answer.
    pub(crate) unchecked: Option<Redacted>,
}

impl AdvisoryDesk {
    pub(crate) fn new(home: Home) -> Self {
        Self { home, wanted: Arc::default() }
    }

    /// It blocks on the disk.
    pub(crate) fn about(&self, settings: &Settings, locks: &[Releases]) -> Known {
        let advisories = Advisories::new(&self.home, settings);
        if advisories.is_empty() || locks.is_empty() {
            return Known::default();
        }
        let due =
            Vec::from_iter(locks.iter().filter(|lock| advisories.is_due(lock, now())).cloned());
        self.wanted.lock().unwrap_or_else(PoisonError::into_inner).extend(due);
        let unchecked = locks.iter().find_map(|lock| advisories.unchecked(lock));
        match advisories.read(locks) {
            Ok(records) => Known { records, unreadable: None, unchecked },
            Err(error) => {
                // Only the log names this machine's paths.
                tracing::error!(%error, "the advisories could not be read");
                Known {
                    unreadable: Some("the service's advisories could not be read".into()),
                    ..Known::default()
                }
            }
        }
    }
}
