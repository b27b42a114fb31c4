//! What an audit found. Its JSON is this, as it stands.

use std::fmt::Display;

use mcp_probe_receipt::{Digests, Literal, Reason, Redacted, Sha256, Time};
use serde::{Deserialize, Serialize};

use crate::{State, compare_versions};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub generated_at: Time,
    pub releases: Vec<Release>,
    pub servers: Vec<Server>,
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub name: Literal,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digests>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// One entry of one machine's host config.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    pub machine: Redacted,
    pub host: Redacted,
    pub name: Redacted,
    pub wrapped: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Literal>,
    /// The dependencies that were asked about, and that it holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub through: Vec<Literal>,
    pub reported_at: Time,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub verified: bool,
    pub state: State,
    pub reasons: Vec<Why>,
    pub signers: Vec<Redacted>,
    /// The receipt that verified it, or else the newest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Sha256>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probed_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub listed_only: bool,
}

/// A reason. Its code is text, since a report may come from a newer release.
#[derive(Serialize, Deserialize)]
pub struct Why {
    pub code: Redacted,
    pub message: Redacted,
    #[serde(default)]
    pub hint: Redacted,
}

impl From<Reason> for Why {
    fn from(reason: Reason) -> Self {
        Self { code: reason.code.as_str().into(), message: reason.message, hint: reason.hint }
    }
}

#[derive(PartialEq, Eq, Serialize)]
pub struct Finding {
    pub kind: Concern,
    pub subject: Redacted,
    pub message: Redacted,
}

/// The kinds of finding, gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Concern {
    NotChecked,
    OtherBytes,
    Refused,
    Advisory,
    SignerChanged,
    NewAccess,
    BadReceipt,
    Expiring,
    NoReceipt,
    Unwrapped,
    PolicyDiffers,
    StaleReport,
}

impl Concern {
    pub const NAMES: [&str; 12] = [
        "not-checked",
        "other-bytes",
        "refused",
        "advisory",
        "signer-changed",
        "new-access",
        "bad-receipt",
        "expiring",
        "no-receipt",
        "unwrapped",
        "policy-differs",
        "stale-report",
    ];
}

impl Verdict {
    pub fn new(state: State) -> Self {
        Self {
            verified: state.is_verified(),
            state,
            reasons: Vec::new(),
            signers: Vec::new(),
            receipt: None,
            probed_at: None,
            expires_at: None,
            listed_only: false,
        }
    }
}

impl Report {
    pub fn new(generated_at: Time) -> Self {
        Self { generated_at, releases: Vec::new(), servers: Vec::new(), findings: Vec::new() }
    }

    pub fn find(&mut self, kind: Concern, subject: impl Display, message: impl Display) {
        let [subject, message] = [subject.to_string(), message.to_string()].map(Redacted::scrub);
        self.findings.push(Finding { kind, subject, message });
    }

    /// Adds the finding that `verdict` calls for, if any.
    pub fn weigh(&mut self, subject: impl Display, verdict: &Verdict) {
        let why = verdict.reasons.first().map(|why| format!("{}: {}", why.code, why.message));
        match (verdict.state, verdict.expires_at) {
            (State::Expiring, Some(until)) => {
                let left = until.since(self.generated_at);
                self.find(Concern::Expiring, subject, format!("its receipt expires in {left}"));
            }
            (state, _) if state.is_verified() => {}
            (State::NoReceipt, _) => self.find(Concern::NoReceipt, subject, "it has no receipt"),
            _ => self.find(Concern::Refused, subject, why.as_deref().unwrap_or("it is refused")),
        }
    }

    pub fn has(&self, kind: Concern) -> bool {
        self.findings.iter().any(|finding| finding.kind == kind)
    }

    pub fn sort(&mut self) {
        self.releases.sort_by(|a, b| {
            (a.name.package().cmp(&b.name.package()))
                .then_with(|| compare_versions(&b.name, &a.name))
                .then(b.verdict.probed_at.cmp(&a.verdict.probed_at))
        });
        self.findings.sort_by_key(|finding| finding.kind);
        self.findings.dedup();
    }
}
