//! What differs between two signed statements.

use mcp_probe_receipt::{
    Signer, Statement,
    diff::{self, Change},
};

/// What differs between two statements, each with those who signed it.
pub fn changes(old: (&Statement, &[Signer]), new: (&Statement, &[Signer])) -> Vec<Change> {
    let mut changes = diff::statements(old.0, new.0);
    changes.extend(change_of_signer(old.1, new.1));
    changes.sort_by_key(|change| change.area);
    changes
}

/// The first signer who is new, or else the first who is gone.
pub fn change_of_signer(old: &[Signer], new: &[Signer]) -> Option<Change> {
    let is_among = |signer: &Signer, others: &[Signer]| {
        others.iter().any(|other| diff::signers(signer, other).is_none())
    };
    let gone = old.iter().find(|signer| !is_among(signer, new));
    let come = new.iter().find(|signer| !is_among(signer, old));
    gone.or(come)?;
    diff::signers(gone.or(old.first())?, come.or(new.first())?)
}
