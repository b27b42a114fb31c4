//! The verdict on one release, in the terms that an overview needs.

use std::fmt;

use mcp_probe_receipt::{
    Code, Evidence, Literal, Policy, Question, Reason, Receipt, Role, Sha256, Time, Verdict, decide,
};
use serde::Serialize;

/// Ordered from what needs attention most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum State {
    Revoked,
    Failing,
    /// For any reason that has no state of its own.
    Refused,
    Expired,
    NoReceipt,
    /// Verified, and in the last quarter of its life.
    Expiring,
    Fresh,
}

impl State {
    /// The state that a refusal's first reason stands for.
    pub fn refused_for(code: Code) -> Self {
        match code {
            Code::Revoked => Self::Revoked,
            Code::ProbeFailed => Self::Failing,
            Code::Expired => Self::Expired,
            Code::NoReceipt => Self::NoReceipt,
            _ => Self::Refused,
        }
    }

    pub fn is_verified(self) -> bool {
        matches!(self, Self::Expiring | Self::Fresh)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Revoked => "revoked",
            Self::Failing => "failing",
            Self::Refused => "refused",
            Self::Expired => "expired",
            Self::NoReceipt => "no receipt",
            Self::Expiring => "expiring",
            Self::Fresh => "fresh",
        })
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReleaseStatus {
    pub state: State,
    /// Empty exactly when it is verified.
    pub reasons: Vec<Reason>,
    /// The id of the receipt that verified it, and when that stops being fresh.
    pub verified_by: Option<(Sha256, Time)>,
    /// Verified though no call passed.
    pub is_listed_only: bool,
}

impl ReleaseStatus {
    /// Asks the verdict about the subject called `name`, at its default entry point if a receipt
    /// has that. `receipts` are those for its bytes; `rejected` says why others were unusable.
    pub fn judge(
        name: &Literal,
        receipts: &[Receipt],
        rejected: Vec<Reason>,
        policy: &Policy,
        now: Time,
    ) -> Self {
        let trusted = || receipts.iter().filter(|r| policy.check_trusts(r.signer(), name).is_ok());
        let launch =
            receipts.iter().filter(|r| r.statement().name == *name).max_by_key(|receipt| {
                let statement = receipt.statement();
                let is_default = statement.readiness().map(|r| r.entry_point_is_default);
                (policy.check_trusts(receipt.signer(), name).is_ok(), is_default, statement.time())
            });
        let Some(subject) = launch.and_then(|receipt| receipt.statement().subject()) else {
            let is_revoked = trusted().any(|receipt| receipt.statement().readiness().is_none());
            let (code, message, hint) = match is_revoked {
                true => (Code::Revoked, "its signer revoked it", "use another version"),
                false => (Code::NoReceipt, "it has no receipt", "probe it with mcp-probe attest"),
            };
            return Self::refused([rejected, vec![Reason::new(code, message, hint)]].concat());
        };
        let mut evidence = Evidence::default();
        receipts.iter().for_each(|receipt| evidence.add(receipt.clone(), Role::MayPass));
        rejected.into_iter().for_each(|reason| evidence.add_rejection(reason));
        match decide(&evidence, Question::new(&subject), policy, now) {
            Verdict::Refused(reasons) => Self::refused(reasons),
            Verdict::Verified(verified) => Self {
                state: if verified.is_near_expiry(now) { State::Expiring } else { State::Fresh },
                reasons: Vec::new(),
                verified_by: Some((verified.receipt().id(), verified.fresh_until())),
                is_listed_only: verified.readiness().observation.is_listed_only(),
            },
        }
    }

    /// A pass does not stand if something that the policy needs could not be read.
    #[doc(hidden)]
    pub fn unless_undecided(self, why: Option<mcp_probe_receipt::Redacted>) -> Self {
        match why.filter(|_| self.state.is_verified()) {
            Some(why) => Self::refused(vec![Reason::new(
                Code::PolicyUnmet,
                why.as_str(),
                "the service's log says why",
            )]),
            None => self,
        }
    }

    fn refused(reasons: Vec<Reason>) -> Self {
        let reasons = match Verdict::refused(reasons) {
            Verdict::Refused(reasons) => reasons,
            Verdict::Verified(_) => Vec::new(),
        };
        let state = reasons.first().map_or(State::Refused, |first| State::refused_for(first.code));
        Self { state, reasons, verified_by: None, is_listed_only: false }
    }
}
