//! Which installed copies are still worth their disk space.

use std::collections::{BTreeSet, HashSet};

use mcp_probe_receipt::{
    Evidence, Literal, Lock, Policy, Question, Role, Sha256, Signer, Time, Verdict, decide,
};
use mcp_probe_store::{Home, Reach, read_public_key};

use super::Error;

/// The locks that `exec` would launch for some stored release, now or after `exec --renew`.
pub fn locks_in_use(home: &Home, policy: &Policy, now: Time) -> Result<Vec<Sha256>, Error> {
    let store = home.receipts();
    let local =
        read_public_key(&home.local_public_key_file()).ok().map(|(key, _)| Signer::Key(key.id()));
    let stored = store.all(Reach::Current)?;
    let statements =
        stored.iter().filter_map(|stored| stored.read().ok()?.unverified_statement().ok());
    let closures =
        statements.filter(|statement| statement.readiness().is_some_and(|r| r.lock.is_some()));
    let mut locks = BTreeSet::new();
    for digest in closures.map(|statement| statement.digest).collect::<HashSet<_>>() {
        let mut evidence = Evidence::default();
        evidence.set_sources_answered_at(now);
        store.gather(&digest, Reach::Current, Role::MayPass, policy, &mut evidence)?;
        store.gather_revoked_dependencies(&digest, policy, &mut evidence)?;
        // One server name at a time, so that many names do not each weigh all the others.
        for (server, evidence) in evidence.by_server() {
            for receipt in evidence.candidates() {
                let Some(subject) = receipt.statement().subject() else { continue };
                let question = Question::new(&subject).for_server(Some(server.raw()));
                let is_local = Some(receipt.signer()) == local.as_ref();
                let question = if is_local { question.for_renewal() } else { question };
                // A launch that asks for extra packages passes over a newer lock that lacks them.
                let own = receipt.statement().readiness().and_then(|r| r.lock.as_ref());
                let has_its_packages = |lock: &Lock| {
                    let is_held = package_names(lock)
                        .is_superset(&own.map(package_names).unwrap_or_default());
                    is_held.then_some(()).ok_or_else(String::new)
                };
                for question in [question, question.with_lock_check(&has_its_packages)] {
                    if let Verdict::Verified(verified) = decide(&evidence, question, policy, now) {
                        locks.extend(verified.readiness().lock.as_ref().map(Lock::digest));
                    }
                }
            }
        }
    }
    Ok(locks.into_iter().collect())
}

fn package_names(lock: &Lock) -> HashSet<Literal> {
    lock.packages.iter().map(|package| package.purl.package()).collect()
}
