//! Collects what the auditor knows of the servers that machines run, and has them judged.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, anyhow, ensure};
use mcp_probe_receipt::{Digests, Literal, LockedPackage, Receipt, wording::counted};
use mcp_probe_review::audit::{
    Concern, Report,
    fleet::{self, Auditor, Belief, Inquiry, Machine, Wanted},
};
use mcp_probe_store::{
    Reach, Settings,
    sources::{self, Lookup},
};

use super::targets::AuditRequest;
use crate::{Context, diff::ask_sources};

pub(super) fn audit(
    context: &Context,
    request: &AuditRequest,
    mut settings: Settings,
    mut machines: Vec<Machine>,
    report: &mut Report,
) -> Result<()> {
    let wanted = request
        .runs
        .as_deref()
        .map(Wanted::new)
        .transpose()
        .map_err(|why| anyhow!("--runs: {why}"))?;
    if let Some(service) = &request.reports {
        sources::fetch_reports(service, &settings.sources, |bundle| {
            match Machine::signed(&bundle, &settings.policy) {
                Ok(machine) => machines.push(machine),
                Err(reason) => report.find(
                    Concern::NotChecked,
                    "a report",
                    format!("{reason}; {}", reason.hint),
                ),
            }
        })?;
        fleet::find_silent(&machines, &settings.policy, report);
        if !settings.sources.contains(service) {
            settings.sources.push(service.clone());
        }
    }
    ensure!(
        wanted.is_none() || request.reports.is_some() || !machines.is_empty(),
        "--runs looks in machines' reports; name them, or a host's config, or add --reports URL or --hosts"
    );

    let receipts = receipts_about(context, &machines, &settings, report)?;
    let trust = &request.trust;
    let names_whom_to_trust = trust.policy.is_some()
        || !trust.keys.is_empty()
        || trust.certificate_identity.is_some()
        || trust.max_age.is_some();
    let unsigned = if names_whom_to_trust && !settings.policy.rules.is_empty() {
        Belief::OnlyOwnReceipts
    } else {
        Belief::UnlessBadNews
    };
    let auditor = Auditor::new(&settings.policy, &receipts, report.generated_at);
    let unsearched =
        fleet::audit(machines, Inquiry { auditor, unsigned, wanted: wanted.as_ref() }, report);
    if wanted.is_some() && report.servers.is_empty() {
        context.user.notice(&"no server is known to run it");
    }
    if unsearched > 0 {
        context.user.notice(&format!("not searched for it as a dependency: {} with no lock, such as projects, images and URLs", counted(unsearched, "server")));
    }
    Ok(())
}

/// The receipts about each subject, and the revocations of what it depends on.
fn receipts_about(
    context: &Context,
    machines: &[Machine],
    settings: &Settings,
    report: &mut Report,
) -> Result<Vec<Receipt>> {
    let mut subjects: HashMap<(&Literal, Digests), HashMap<_, &LockedPackage>> = HashMap::new();
    for entry in machines.iter().flat_map(|machine| &machine.servers) {
        if let Some(subject) =
            entry.subject.as_ref().filter(|subject| subject.digest != Digests::default())
        {
            let dependencies = entry
                .dependencies
                .iter()
                .flatten()
                .map(|package| ((&package.purl, &package.archives), package));
            subjects.entry((&subject.name, subject.digest)).or_default().extend(dependencies);
        }
    }
    for ((name, digest), dependencies) in subjects.iter().filter(|_| !settings.sources.is_empty()) {
        let lookup = Lookup::by_digest(name, *digest)
            .with_dependencies(dependencies.values().copied().cloned().collect());
        let notices = ask_sources(&context.home, settings, &lookup)?;
        notices.iter().for_each(|notice| report.find(Concern::NotChecked, "sources", notice));
        // A source that hangs would cost its deadline again for every subject.
        if !notices.is_empty() {
            break;
        }
    }

    let (store, now) = (context.home.receipts(), report.generated_at);
    let mut read = |digests: HashSet<Digests>| -> Result<Vec<Receipt>> {
        let mut receipts = Vec::new();
        for digest in &digests {
            for stored in store.by_digest(digest, Reach::Current)? {
                match stored.read() {
                    Ok(bundle) => receipts.extend(Receipt::admit(bundle, &settings.policy, now)),
                    Err(error) => report.find(Concern::NotChecked, "the store", error),
                }
            }
        }
        Ok(receipts)
    };
    let mut receipts = read(subjects.keys().map(|(_, digest)| *digest).collect())?;
    let locks =
        receipts.iter().filter_map(|receipt| receipt.statement().readiness()?.lock.as_ref());
    let dependencies = locks
        .flat_map(|lock| lock.dependencies())
        .chain(subjects.values().flat_map(HashMap::values).copied());
    let mut digests = HashSet::new();
    for package in BTreeSet::from_iter(dependencies.map(|package| package.purl.package())) {
        digests.extend(store.listings(&package)?.into_iter().map(|listing| listing.digest));
    }
    receipts.extend(
        read(digests)?.into_iter().filter(|receipt| receipt.statement().readiness().is_none()),
    );
    Ok(receipts)
}
