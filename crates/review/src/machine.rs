//! What a machine says of its servers. `host status` writes it, and `audit` and the service read it.

use std::{fmt, ops::Deref, sync::Arc};

use mcp_probe_receipt::{
    Binding, Bundle, Code, Digests, KeyId, Literal, LockedPackage, Policy, Reason, Redacted,
    Sha256, Signer, Time,
};
use serde::{Deserialize, Serialize};

use crate::{State, Status, Why, access::Access};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MachineStatus {
    /// For a signed report, the policy's name for its key.
    pub machine: Redacted,
    pub generated_at: Time,
    pub policy_digest: Redacted,
    /// The one config file that a pushed report is about. Empty when it is about all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scope: Literal,
    /// That file no longer exists.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gone: bool,
    pub servers: Vec<ServerStatus>,
    #[serde(default)]
    pub problems: Vec<Redacted>,
    /// The reporter whose signature holds.
    #[serde(skip)]
    pub key: Option<KeyId>,
}

/// One entry of a host's config.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    pub host: Redacted,
    /// As the file system has it: scrub it to print it.
    #[serde(default)]
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub name: Literal,
    pub wrapped: bool,
    pub verified: bool,
    pub reasons: Vec<Why>,
    /// Also when it is not verified now, and its gate will probe it again at its next start.
    #[serde(default)]
    pub protected: bool,
    /// Why it is only partly protected.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partly: Vec<Redacted>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sandboxed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<NamedSubject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<NamedReceipt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry_point: Option<Literal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock_digest: Option<Sha256>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies: Option<Dependencies>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_bound: Vec<Redacted>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub withheld: Vec<Redacted>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sandbox_refusals: Vec<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_renewed: Option<Redacted>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expiring: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newer: Option<Literal>,
    /// Which entry its host may start instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadowed: Option<Redacted>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub disabled: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub warn_only: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Redacted>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, Deserialize)]
pub struct NamedSubject {
    pub name: Literal,
    /// Empty when the machine has no receipt for it.
    #[serde(default)]
    pub digest: Digests,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<Binding>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NamedReceipt {
    pub id: Sha256,
    pub signer: Redacted,
    pub probed_at: Time,
    pub expires_at: Option<Time>,
}

/// The packages that a server holds. Most machines run the same few releases, and can share one list.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Vec<LockedPackage>", into = "Vec<LockedPackage>")]
pub struct Dependencies(Arc<[LockedPackage]>);

impl Dependencies {
    /// Keeps only what names each package.
    pub fn of<'a>(packages: impl IntoIterator<Item = &'a LockedPackage>) -> Self {
        let named = |it: &LockedPackage| LockedPackage { path: None, files: None, ..it.clone() };
        Self(packages.into_iter().map(named).collect())
    }

    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Deref for Dependencies {
    type Target = [LockedPackage];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl From<Vec<LockedPackage>> for Dependencies {
    fn from(packages: Vec<LockedPackage>) -> Self {
        Self(packages.into())
    }
}

impl From<Dependencies> for Vec<LockedPackage> {
    fn from(dependencies: Dependencies) -> Self {
        dependencies.to_vec()
    }
}

/// What stands between a host and a server, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protection {
    NotWrapped,
    /// Its gate starts it whatever the verdict.
    WarnOnly,
    /// Its host may start another entry of its name.
    Shadowed,
    /// Its gate starts it, though the auditor has revoked or denied it.
    Uninformed,
    NotChecked,
    /// Its gate does not start it.
    Blocked,
    Partly,
    Protected,
}

impl Protection {
    /// Whether it may run with nothing to hold it.
    pub fn is_unprotected(self) -> bool {
        self < Self::Blocked
    }
}

impl fmt::Display for Protection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotWrapped => "not wrapped",
            Self::WarnOnly => "warn only",
            Self::Shadowed => "shadowed",
            Self::Uninformed => "still starts it",
            Self::NotChecked => "not checked",
            Self::Blocked => "blocked",
            Self::Partly => "partly protected",
            Self::Protected => "protected",
        })
    }
}

impl MachineStatus {
    /// Reads a report that one of the policy's `reporters` signed. The name that it gives itself is dropped.
    pub fn signed(bundle: &Bundle, policy: &Policy) -> Result<Self, Reason> {
        let (key, report): (_, Self) = bundle.authenticate_report(policy)?;
        let name = policy.reporter_name(key).unwrap_or_default();
        Ok(Self { machine: Redacted::scrub(name), key: Some(key), ..report })
    }
}

impl ServerStatus {
    pub fn protection(&self) -> Protection {
        match self {
            Self { wrapped: false, .. } => Protection::NotWrapped,
            Self { warn_only: true, .. } => Protection::WarnOnly,
            Self { shadowed: Some(_), .. } => Protection::Shadowed,
            Self { error: Some(_), .. } => Protection::NotChecked,
            Self { verified: false, protected: false, .. } => Protection::Blocked,
            Self { partly, .. } if !partly.is_empty() => Protection::Partly,
            _ => Protection::Protected,
        }
    }

    /// The machine's verdict, aged to `now`.
    pub fn status(&self, now: Time) -> Status {
        let receipt = self.receipt.as_ref();
        let status = match receipt.and_then(|it| Some((it.probed_at, it.expires_at?))) {
            _ if !self.verified => Status::as_reported(self.reasons.clone()),
            Some((_, until)) if until < now => Status::refused(vec![Reason::new(
                Code::Expired,
                format!("its receipt has expired since the report, at {until}"),
                "get a new report from that machine",
            )]),
            Some((probed_at, until))
                if until.since(now).as_secs() <= until.since(probed_at).as_secs() / 4 =>
            {
                Status::new(State::Expiring)
            }
            _ => Status::new(State::Fresh),
        };
        Status {
            signers: receipt.iter().map(|receipt| receipt.signer.clone()).collect(),
            receipt: receipt.map(|receipt| receipt.id),
            probed_at: receipt.map(|receipt| receipt.probed_at),
            expires_at: receipt.and_then(|receipt| receipt.expires_at),
            ..status
        }
    }

    /// Why the policy does not trust the key that the machine says it relied on.
    /// `None` too for a keyless signer, whose name alone proves nothing either way.
    pub fn distrust(&self, policy: &Policy) -> Option<Reason> {
        let key = self.receipt.as_ref()?.signer.as_str().parse().ok()?;
        policy.check_trusts(&Signer::Key(key), &self.subject.as_ref()?.name).err()
    }
}

/// A workflow is one signer, whatever tag it ran on.
pub(crate) fn is_same_signer(one: &str, other: &str) -> bool {
    let without_ref = |word| str::split(word, "@refs/").next();
    one.split(' ').map(without_ref).eq(other.split(' ').map(without_ref))
}
