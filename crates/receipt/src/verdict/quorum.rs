//! Counts distinct signers towards a rule's threshold.

use std::collections::{BTreeMap, BTreeSet};

use super::claim::Claim;
use crate::{Code, Reason, Rule};

/// With no good receipt at all there is no reason to add: each has given its own.
pub(super) fn check(rule: &Rule, claims: &[Claim<'_>]) -> Result<(), Option<Reason>> {
    match count(rule, claims) {
        0 => Err(None),
        count if count >= rule.threshold => Ok(()),
        count => Err(Some(Reason::new(
            Code::PolicyUnmet,
            format!(
                "the policy's threshold is {} distinct signers, and it has {count}",
                rule.threshold
            ),
            "get a receipt for the same bytes and lock from another of the policy's signers",
        ))),
    }
}

/// Each party and each of the rule's entries counts once: a key listed twice is one signer, and so
/// are two workflows that one pattern matches.
pub(super) fn count(rule: &Rule, claims: &[Claim<'_>]) -> usize {
    let parties_by_entry: Vec<BTreeSet<String>> = rule
        .signers
        .iter()
        .map(|entry| {
            let signers = claims.iter().map(|claim| claim.receipt.signer());
            signers
                .filter(|signer| entry.matches(signer))
                .map(|signer| signer.principal())
                .collect()
        })
        .collect();
    let mut assigned = BTreeMap::new();
    (0..parties_by_entry.len())
        .filter(|entry| assign(*entry, &parties_by_entry, &mut assigned, &mut BTreeSet::new()))
        .count()
}

/// Finds `entry` a party of its own, moving earlier entries to another where that helps.
fn assign<'a>(
    entry: usize,
    parties_by_entry: &'a [BTreeSet<String>],
    assigned: &mut BTreeMap<&'a str, usize>,
    tried: &mut BTreeSet<&'a str>,
) -> bool {
    for party in &parties_by_entry[entry] {
        if tried.insert(party)
            && assigned
                .get(party.as_str())
                .copied()
                .is_none_or(|held| assign(held, parties_by_entry, assigned, tried))
        {
            assigned.insert(party, entry);
            return true;
        }
    }
    false
}
