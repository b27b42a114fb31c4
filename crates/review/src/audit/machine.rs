//! What a machine says of its servers: the JSON of `host status`.

use mcp_probe_receipt::{
    Bundle, Digests, KeyId, Literal, LockedPackage, Policy, Reason, Redacted, Sha256, Time,
};
use serde::Deserialize;

use super::report::Why;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    /// For a signed report, the policy's name for its key.
    pub machine: Redacted,
    pub generated_at: Time,
    pub(super) policy_digest: Redacted,
    /// The one config file that it is about. Empty when it is about all.
    #[serde(default)]
    pub scope: Literal,
    pub servers: Vec<Entry>,
    #[serde(default)]
    pub(super) problems: Vec<Redacted>,
    /// The reporter whose signature holds.
    #[serde(skip)]
    pub key: Option<KeyId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub(super) host: Redacted,
    #[serde(default)]
    pub(super) file: Redacted,
    pub(super) name: Redacted,
    pub(super) wrapped: bool,
    pub(super) verified: bool,
    pub(super) reasons: Vec<Why>,
    pub subject: Option<Subject>,
    pub receipt: Option<NamedReceipt>,
    pub(super) entry_point: Option<Literal>,
    pub(super) lock_digest: Option<Sha256>,
    /// The lock's packages, but for the subject itself.
    pub dependencies: Option<Vec<LockedPackage>>,
    #[serde(default)]
    pub(super) disabled: bool,
    #[serde(default)]
    pub(super) warn_only: bool,
    pub(super) error: Option<Redacted>,
}

#[derive(Deserialize)]
pub struct Subject {
    pub name: Literal,
    #[serde(default)]
    pub digest: Digests,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NamedReceipt {
    pub id: Sha256,
    pub(super) signer: Redacted,
    pub(super) probed_at: Time,
    pub(super) expires_at: Option<Time>,
}

impl Machine {
    /// Reads a report that one of the policy's `reporters` signed. The name that it gives itself is dropped.
    pub fn signed(bundle: &Bundle, policy: &Policy) -> Result<Self, Reason> {
        let (key, report): (_, Self) = bundle.authenticate_report(policy)?;
        let name = policy.reporter_names().remove(&key).unwrap_or_default();
        Ok(Self { machine: Redacted::scrub(name), key: Some(key), ..report })
    }
}

impl Entry {
    /// Why the policy does not trust the key that the machine says it relied on.
    /// `None` too for a keyless signer, whose name alone proves nothing either way.
    pub fn distrust(&self, policy: &Policy) -> Option<Reason> {
        let key = self.receipt.as_ref()?.signer.as_str().parse().ok()?;
        policy
            .check_trusts(&mcp_probe_receipt::Signer::Key(key), &self.subject.as_ref()?.name)
            .err()
    }
}

/// A workflow is one signer, whatever tag it ran on.
pub(super) fn is_same_signer(one: &str, other: &str) -> bool {
    let without_ref = |word| str::split(word, "@refs/").next();
    one.split(' ').map(without_ref).eq(other.split(' ').map(without_ref))
}
