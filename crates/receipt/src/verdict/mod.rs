//! The verdict: one pure function of receipts, subject, policy and time.

mod demands;
mod evidence;
mod matching;
mod quorum;
mod releases;
mod series;
mod verified;
mod withdrawal;

use std::{cmp::Reverse, sync::Arc};

pub use self::{
    evidence::{Evidence, Role},
    releases::AttestedRelease,
    verified::{Allowed, Verified},
};
use crate::{Code, Lock, Policy, Readiness, Reason, Receipt, Rule, Subject, Time};

/// More would bury the first, which is the most specific.
const MOST_REASONS: usize = 5;

/// Says why a lock cannot serve a launch.
type LockCheck<'a> = &'a dyn Fn(&Lock) -> Result<(), String>;

/// "May this subject start?"
#[derive(Clone, Copy)]
pub struct Question<'a> {
    subject: &'a Subject,
    server: Option<&'a str>,
    lock_check: Option<LockCheck<'a>>,
    other_readings: &'a [Subject],
    is_for_renewal: bool,
    is_in_hindsight: bool,
}

impl<'a> Question<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        Self {
            subject,
            server: None,
            lock_check: None,
            other_readings: &[],
            is_for_renewal: false,
            is_in_hindsight: false,
        }
    }

    /// Weighs only the receipts made under this server name.
    pub fn for_server(self, server: Option<&'a str>) -> Self {
        Self { server, ..self }
    }

    /// Accepts only locks that pass `check`, for a launch that asks for extra packages.
    pub fn with_lock_check(self, check: LockCheck<'a>) -> Self {
        Self { lock_check: Some(check), ..self }
    }

    /// Names the same code hashed in other ways, such as a tree under other exclusions. Their
    /// failures and revocations count against the subject.
    pub fn with_other_readings(self, other_readings: &'a [Subject]) -> Self {
        Self { other_readings, ..self }
    }

    /// Asks about a time that has passed, so that bad news dated after it does not count. Otherwise
    /// it does, since a clock may be wrong.
    pub fn in_hindsight(self) -> Self {
        Self { is_in_hindsight: true, ..self }
    }

    /// Asks instead which receipt to probe again, so that age, warnings and demands do not count.
    /// Never start a session on the answer.
    #[doc(hidden)]
    pub fn for_renewal(self) -> Self {
        Self { is_for_renewal: true, ..self }
    }
}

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

/// A trusted readiness receipt about the subject.
#[derive(Clone, Copy)]
struct Claim<'a> {
    receipt: &'a Arc<Receipt>,
    readiness: &'a Readiness,
    role: Role,
}

/// Decides whether the subject may start at the time `now`.
pub fn decide(evidence: &Evidence, question: Question<'_>, policy: &Policy, now: Time) -> Verdict {
    let subject = question.subject;
    let mut reasons = Vec::new();

    // Steps 1 and 2. The signature held when the receipt became evidence. Its signer must be trusted
    // for this package, and it must be about these bytes. Any other receipt neither passes nor blocks.
    let heard = matching::hear(evidence, question, policy, now);
    // An image has a name for each of its tags.
    let own =
        heard.claims.iter().filter(|claim| claim.receipt.statement().digest.matches(&heard.digest));
    let mut names =
        [&subject.name].into_iter().chain(own.map(|claim| &claim.receipt.statement().name));
    if let Err(reason) =
        names.try_for_each(|name| demands::check_not_denied(name, &heard.digest, policy))
    {
        return Verdict::refused(vec![reason]);
    }

    // Step 3. A revocation silences its signer. The newest receipt speaks for each series, and a
    // failing series refuses its lock.
    let claims = withdrawal::silence(&heard, evidence, policy, &mut reasons);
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
        if let Some(verified) = Verified::new(subject, heard.digest, &met) {
            return match demands::check_sources(evidence.sources_answered_at, policy, now) {
                Err(reason) if !question.is_for_renewal => Verdict::refused(vec![reason]),
                _ => Verdict::Verified(Box::new(verified)),
            };
        }
    }

    if reasons.is_empty() {
        reasons = heard.set_aside;
    }
    reasons.extend_from_slice(&evidence.rejected);
    reasons.push(Reason::new(
        Code::NoReceipt,
        format!("there is no receipt for {}", subject.name),
        "probe it yourself with mcp-probe attest, or get the publisher's receipt and run mcp-probe import",
    ));
    Verdict::refused(reasons)
}

/// A rule that is met, and the receipts that meet it.
type MetRule<'a> = (&'a Rule, Vec<Claim<'a>>);
