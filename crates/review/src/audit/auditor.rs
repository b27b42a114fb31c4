//! Judges what a machine runs by the auditor's own policy and receipts.

use std::collections::HashMap;

use mcp_probe_receipt::{
    Code, Digests, Literal, Lock, LockedPackage, Policy, Reason, Receipt, Redacted, Sha256, Time,
};

use super::{
    machine::{Entry, Subject, is_same_signer},
    releases::halves,
    report::{Verdict, Why},
};
use crate::{ReleaseStatus, release_status::revoked};

/// How far to believe a machine that says "verified".
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Belief {
    /// Unless the auditor denies or has revoked what it runs.
    UnlessBadNews,
    /// Only if the auditor's own receipts verify the same bytes, lock and entry point.
    OnlyOwnReceipts,
}

/// A subject, its lock and its entry point.
type Launch = (Literal, Digests, Option<Sha256>, Option<Literal>);

pub struct Auditor<'a> {
    policy: &'a Policy,
    now: Time,
    by_digest: HashMap<Digests, Vec<&'a Receipt>>,
    revocations_by_name: HashMap<&'a Literal, Vec<&'a Receipt>>,
    /// Most machines run the same few releases.
    judged: HashMap<Launch, ReleaseStatus>,
}

impl<'a> Auditor<'a> {
    /// `receipts` are those about the fleet's subjects, and the revocations of their dependencies.
    pub fn new(policy: &'a Policy, receipts: &'a [Receipt], now: Time) -> Self {
        let mut auditor = Self {
            policy,
            now,
            by_digest: HashMap::new(),
            revocations_by_name: HashMap::new(),
            judged: HashMap::new(),
        };
        for receipt in receipts {
            let statement = receipt.statement();
            halves(statement.digest)
                .for_each(|half| auditor.by_digest.entry(half).or_default().push(receipt));
            if statement.readiness().is_none() {
                auditor.revocations_by_name.entry(&statement.name).or_default().push(receipt);
            }
        }
        auditor
    }

    /// A report of an older release lists no dependencies, but the receipt that it names does.
    pub(super) fn complete(&self, entry: &mut Entry) {
        if let (None, Some(lock)) = (&entry.dependencies, self.named(entry).and_then(lock_of)) {
            entry.dependencies = Some(lock.dependencies().cloned().collect());
        }
    }

    /// `None` leaves the machine's word standing. A machine's refusal always stands, since its gate acts on it.
    pub(super) fn verdict(&mut self, entry: &Entry, belief: Belief) -> Option<Verdict> {
        let subject = entry.subject.as_ref()?;
        let bad_news = self.bad_news(entry, subject);
        let status = if !bad_news.is_empty() {
            ReleaseStatus::refused(bad_news)
        } else if entry.verified && belief == Belief::OnlyOwnReceipts {
            self.own_status(entry, subject)
        } else {
            return None;
        };
        let verifying = status
            .verified_by
            .and_then(|(id, _)| self.about(subject.digest).find(|receipt| receipt.id() == id));
        Some(Verdict {
            reasons: status.reasons.into_iter().map(Why::from).collect(),
            signers: verifying
                .iter()
                .map(|receipt| Redacted::scrub(self.policy.label(receipt.signer())))
                .collect(),
            receipt: verifying.map(Receipt::id),
            probed_at: verifying.map(|receipt| receipt.statement().time()),
            expires_at: status.verified_by.map(|(_, until)| until),
            listed_only: status.is_listed_only,
            ..Verdict::new(status.state)
        })
    }

    fn about(&self, digest: Digests) -> impl Iterator<Item = &'a Receipt> {
        let found = halves(digest).filter_map(|half| self.by_digest.get(&half)).flatten().copied();
        found.filter(move |receipt| receipt.statement().digest.matches(&digest))
    }

    fn named(&self, entry: &Entry) -> Option<&'a Receipt> {
        let id = entry.receipt.as_ref()?.id;
        self.about(entry.subject.as_ref()?.digest).find(|receipt| receipt.id() == id)
    }

    fn revocations_of(&self, package: &LockedPackage) -> impl Iterator<Item = &'a Receipt> {
        let by_name = self.revocations_by_name.get(&package.purl).into_iter().flatten().copied();
        let found = package.archives.iter().flat_map(|archive| self.about(*archive)).chain(by_name);
        found.filter(|receipt| {
            let statement = receipt.statement();
            statement.readiness().is_none() && package.is(&statement.name, &statement.digest)
        })
    }

    fn bad_news(&self, entry: &Entry, subject: &Subject) -> Vec<Reason> {
        let policy = self.policy;
        let is_trusted =
            |receipt: &Receipt| policy.check_trusts(receipt.signer(), &subject.name).is_ok();
        // One trusted signer's revocation leaves another's pass standing, but not a stranger's.
        let is_machines_signer = |receipt: &Receipt| {
            entry.receipt.as_ref().is_some_and(|named| {
                is_same_signer(named.signer.as_str(), &receipt.signer().to_string())
            })
        };
        let has_trusted_pass = self
            .about(subject.digest)
            .any(|it| !it.is_bad_news() && is_machines_signer(it) && is_trusted(it));
        let counts = |revocation: &&Receipt| {
            policy.is_revoker(revocation.signer())
                || is_machines_signer(revocation)
                || (is_trusted(revocation) && !has_trusted_pass)
        };
        let mut reasons = Vec::from_iter(
            self.about(subject.digest).filter(counts).filter_map(|it| revoked("it", it, policy)),
        );
        reasons.extend(policy.check_not_denied(&subject.name, &subject.digest).err());
        for package in entry.dependencies.iter().flatten() {
            let revocations = self.revocations_of(package).filter(counts);
            reasons.extend(
                revocations.filter_map(|it| {
                    revoked(&format!("its dependency {}", package.purl), it, policy)
                }),
            );
            let mut digests = package.archives.iter().copied().chain([Digests::default()]);
            reasons.extend(
                digests.find_map(|digest| policy.check_not_denied(&package.purl, &digest).err()),
            );
        }
        reasons
    }

    fn own_status(&mut self, entry: &Entry, subject: &Subject) -> ReleaseStatus {
        let launch =
            (subject.name.clone(), subject.digest, entry.lock_digest, entry.entry_point.clone());
        let status =
            self.judged.get(&launch).cloned().unwrap_or_else(|| self.judge(entry, subject));
        self.judged.insert(launch, status.clone());
        if status.reasons.first().is_none_or(|first| first.code != Code::NoReceipt) {
            return status;
        }
        let absent = Reason::new(
            Code::NoReceipt,
            "the machine says verified, but no trusted receipt for that launch is here",
            "push its receipt, or name a source that has it",
        );
        ReleaseStatus::refused(vec![entry.distrust(self.policy).unwrap_or(absent)])
    }

    fn judge(&self, entry: &Entry, subject: &Subject) -> ReleaseStatus {
        let is_same_launch = |receipt: &&Receipt| {
            receipt.statement().readiness().is_none_or(|probe| {
                entry
                    .lock_digest
                    .is_none_or(|lock| probe.lock.as_ref().map(Lock::digest) == Some(lock))
                    && entry
                        .entry_point
                        .as_ref()
                        .is_none_or(|entry_point| *entry_point == probe.entry_point)
            })
        };
        let mut receipts = Vec::from_iter(self.about(subject.digest).filter(is_same_launch));
        let dependencies =
            receipts.iter().copied().filter_map(lock_of).flat_map(Lock::dependencies);
        receipts
            .extend(Vec::from_iter(dependencies.flat_map(|package| self.revocations_of(package))));
        receipts.sort_by_key(|receipt| (receipt.id(), receipt.signer()));
        receipts.dedup_by_key(|receipt| (receipt.id(), receipt.signer()));
        let receipts = Vec::from_iter(receipts.into_iter().cloned());
        ReleaseStatus::judge(&subject.name, &receipts, Vec::new(), self.policy, self.now)
    }
}

fn lock_of(receipt: &Receipt) -> Option<&Lock> {
    receipt.statement().readiness()?.lock.as_ref()
}
