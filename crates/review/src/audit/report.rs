//! What an audit found. Its JSON is this, as it stands.

use std::fmt::Display;

use mcp_probe_receipt::{Digests, Literal, Redacted, Time};
use serde::{Deserialize, Serialize};

use crate::{Dependencies, Protection, State, Status, Wanted, access::Access, compare_versions};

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
    pub status: Status,
}

/// One entry of one machine's host config.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    pub machine: Redacted,
    pub host: Redacted,
    pub file: Redacted,
    pub name: Literal,
    pub wrapped: bool,
    pub protection: Protection,
    /// What shadows it, or why it is only partly protected.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Redacted>,
    pub sandboxed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Literal>,
    #[serde(skip)]
    pub digest: Digests,
    /// `None` when it has no lock, so that what it depends on is not known.
    #[serde(skip)]
    pub dependencies: Option<Dependencies>,
    /// The dependencies that were asked about, and that it holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub through: Vec<Literal>,
    pub reported_at: Time,
    #[serde(flatten)]
    pub status: Status,
}

impl Server {
    /// Whether it is `wanted`, or holds it. It notes the dependencies that are.
    pub fn runs(&mut self, wanted: &Wanted) -> bool {
        let held = self.dependencies.iter().flat_map(|all| all.iter()).filter(|package| {
            let mut digests = package.archives.iter().copied().chain([Digests::default()]);
            digests.any(|digest| wanted.is(&package.purl, &digest))
        });
        self.through = held.map(|package| package.purl.clone()).collect();
        self.through.sort();
        self.through.dedup();
        !self.through.is_empty()
            || self.subject.as_ref().is_some_and(|name| wanted.is(name, &self.digest))
    }

    pub fn title(&self) -> String {
        format!("{}: {} in {}", self.machine, self.name, self.host)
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

impl Report {
    pub fn new(generated_at: Time) -> Self {
        Self { generated_at, releases: Vec::new(), servers: Vec::new(), findings: Vec::new() }
    }

    pub fn find(&mut self, kind: Concern, subject: impl Display, message: impl Display) {
        let [subject, message] = [subject.to_string(), message.to_string()].map(Redacted::scrub);
        self.findings.push(Finding { kind, subject, message });
    }

    /// Adds the finding that `status` calls for, if any.
    pub fn weigh(&mut self, subject: impl Display, status: &Status) {
        let why = status.reasons.first().map(|why| format!("{}: {}", why.code, why.message));
        match (status.state, status.expires_at) {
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
                .then(b.status.probed_at.cmp(&a.status.probed_at))
        });
        self.findings.sort_by_key(|finding| finding.kind);
        self.findings.dedup();
    }
}
