//! The verdict: one pure function of receipts, subject, policy and time.

mod claim;
mod demands;
mod evidence;
mod matching;
mod question;
mod quorum;
mod releases;
mod series;
mod server_index;
mod verified;
mod withdrawal;

use std::cmp::Reverse;

use self::claim::Claim;
pub use self::{
    evidence::{Evidence, Role},
    question::Question,
    releases::AttestedRelease,
    server_index::ServerIndex,
    verified::{Allowed, Verified},
};
use crate::{Code, Policy, Reason, Time};

/// More would bury the first, which is the most specific.
const MOST_REASONS: usize = 5;

#[derive(Clone, Debug)]
#[must_use]
pub enum Verdict {
    Verified(Box<Verified>),
    /// Never empty; the most specific reason comes first.
    Refused(Vec<Reason>),
}

impl Verdict {
    /// A refusal with `reasons` in order, without repeats.
    pub fn refused(mut reasons: Vec<Reason>) -> Self {
        reasons.sort_by_key(|reason| reason.code);
        let mut kept: Vec<Reason> = Vec::new();
        for reason in reasons {
            let adds_nothing = reason.code == Code::NoReceipt && !kept.is_empty();
            if kept.len() < MOST_REASONS && !adds_nothing && !kept.contains(&reason) {
                kept.push(reason);
            }
        }
        Self::Refused(kept)
    }
}

/// Decides whether the subject may start at the time `now`.
pub fn decide(evidence: &Evidence, question: Question<'_>, policy: &Policy, now: Time) -> Verdict {
    let subject = question.subject;
    let mut reasons = Vec::new();

    // Steps 1 and 2. The signature held when the receipt became evidence. Its signer must be trusted
    // for this package, and it must be about these bytes. Any other receipt neither passes nor blocks.
    let relevant = matching::select(evidence, question, policy, now);
    // An image has a name for each of its tags.
    let own = relevant
        .claims
        .iter()
        .filter(|claim| claim.receipt.statement().digest.matches(&relevant.digest));
    let mut names =
        [&subject.name].into_iter().chain(own.map(|claim| &claim.receipt.statement().name));
    if let Err(reason) =
        names.try_for_each(|name| demands::check_not_denied(name, &relevant.digest, policy))
    {
        return Verdict::refused(vec![reason]);
    }

    // Step 3. A revocation cancels its signer's passes. The newest receipt of each series counts, and a
    // failing series refuses its lock.
    let claims = withdrawal::cancel_passes(&relevant, evidence, policy, &mut reasons);
    let mut locks = series::passing_by_launch(claims, evidence, policy, now, &mut reasons);

    // Steps 4 and 5, for the newest lock first: some rule finds enough fresh receipts that meet its demands.
    locks.sort_by_key(|claims| Reverse(claims.iter().map(|claim| claim.readiness.probed_at).max()));
    let rules = || policy.rules.iter().filter(|rule| rule.covers(&subject.name));
    for claims in &locks {
        let mut met = Vec::new();
        for rule in rules() {
            let mut meets_rule = |claim: &&Claim<'_>| {
                let checked = demands::check(**claim, question, &rule.demands, policy, now);
                checked.map_err(|reason| reasons.push(reason)).is_ok()
            };
            let named = claims.iter().filter(|claim| rule.names(claim.receipt.signer()));
            let good: Vec<Claim<'_>> = named.filter(&mut meets_rule).copied().collect();
            match quorum::check(rule, &good) {
                Ok(()) => met.push((rule, good)),
                Err(reason) => reasons.extend(reason),
            }
        }
        if let Some(verified) = Verified::new(subject, relevant.digest, &met) {
            return match demands::check_sources(evidence.sources_answered_at, policy, now) {
                Err(reason) if !question.is_for_renewal => Verdict::refused(vec![reason]),
                _ => Verdict::Verified(Box::new(verified)),
            };
        }
    }

    if reasons.is_empty() {
        reasons = relevant.set_aside;
    }
    reasons.extend_from_slice(&evidence.rejected);
    reasons.push(Reason::new(
        Code::NoReceipt,
        format!("there is no receipt for {}", subject.name),
        "probe it yourself with mcp-probe attest, or get the publisher's receipt and run mcp-probe import",
    ));
    Verdict::refused(reasons)
}
