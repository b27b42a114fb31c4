//! What the latest listing lost, for the announcement.

use std::collections::BTreeSet;

use super::ledger::{Finding, ItemStatus};

#[derive(Default)]
pub(super) struct Withheld {
    listing: u64,
    pub(super) count: usize,
    /// A new tool's name is text that nobody has reviewed, so it is only counted.
    pub(super) names: BTreeSet<String>,
}

impl Withheld {
    pub(super) fn note(&mut self, listing: u64, findings: &[Finding]) {
        if listing != self.listing {
            *self = Self { listing, ..Self::default() };
        }
        for finding in findings.iter().filter(|finding| finding.status == ItemStatus::Drifted) {
            self.count += 1;
            self.names.extend(finding.known_name.as_ref().map(ToString::to_string));
        }
    }
}
