//! What to ask the sources about.

use mcp_probe_receipt::{Digests, Literal, LockedPackage, Statement};

use crate::Reach;

/// What to ask the sources about.
#[derive(Clone, Debug)]
pub struct Lookup {
    pub(super) name: Literal,
    pub(super) digest: Digests,
    pub(super) reach: Reach,
    /// Of receipts that the sources may not have.
    pub(super) dependencies: Vec<LockedPackage>,
}

impl Lookup {
    /// Every subject with this name. A purl with no version means every release.
    pub fn by_name(name: &Literal) -> Self {
        Self::by_digest(name, Digests::default())
    }

    /// These bytes, whatever their receipts call them, and for a purl the release of that name.
    pub fn by_digest(name: &Literal, digest: Digests) -> Self {
        Self { name: name.clone(), digest, reach: Reach::Current, dependencies: Vec::new() }
    }

    /// Also the receipts that newer ones have overruled, which only an audit needs.
    pub fn with_history(self) -> Self {
        Self { reach: Reach::WithHistory, ..self }
    }

    /// Also the revocations of these, beside those of what the answering receipts depend on.
    pub fn with_dependencies(self, dependencies: Vec<LockedPackage>) -> Self {
        Self { dependencies, ..self }
    }

    /// A tree keeps its name from commit to commit, so its digest is the better question.
    pub(super) fn asks_by_name(&self) -> bool {
        self.name.raw().starts_with("pkg:") || self.digest == Digests::default()
    }

    pub(super) fn is_answered_by(&self, statement: &Statement) -> bool {
        statement.digest.matches(&self.digest)
            || statement.name == self.name
            || statement.name.package() == self.name
    }
}
