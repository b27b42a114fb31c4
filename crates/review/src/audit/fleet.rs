//! Merges the reports of `host status`, and has the auditor judge each server in them.

use std::collections::{BTreeMap, BTreeSet};

use mcp_probe_receipt::{Code, Literal, Policy, Redacted, Span, Time, wording::listed};

pub use super::{
    auditor::{Auditor, Belief},
    machine::{Entry, Machine},
    wanted::Wanted,
};
use super::{
    machine::is_same_signer,
    report::{Concern, Report, Server, Verdict, Why},
    wanted::Sighting,
};
use crate::State;

/// A machine that has not reported for this long may have changed in any way.
const STALE_AFTER: Span = Span::from_secs(7 * 86_400);

pub struct Inquiry<'a> {
    pub auditor: Auditor<'a>,
    /// A signed report is never believed further than the auditor's own receipts go.
    pub unsigned: Belief,
    /// Leaves out the servers that neither are nor hold this.
    pub wanted: Option<&'a Wanted>,
}

/// Counts the servers that could not be searched for what is wanted, since they have no lock.
pub fn audit(mut machines: Vec<Machine>, mut inquiry: Inquiry<'_>, report: &mut Report) -> usize {
    compare_signers(&machines, report);
    machines.sort_by(|a, b| a.machine.cmp(&b.machine).then(b.generated_at.cmp(&a.generated_at)));
    // A machine may report each config file apart. For each file, its newest report speaks.
    let mut spoken_for = BTreeSet::new();
    machines.retain_mut(|machine| {
        // An unsigned report can take any name, and must not hide a signed one.
        let key = |entry: &Entry| (machine.key, machine.machine.clone(), Some(entry.file.clone()));
        let files: Vec<_> = machine.servers.iter().map(key).collect();
        machine.servers.retain(|entry| !entry.disabled && !spoken_for.contains(&key(entry)));
        spoken_for.extend(files);
        spoken_for.insert((machine.key, machine.machine.clone(), None))
            || !machine.servers.is_empty()
    });
    compare_policies(&machines, report);
    let mut unsearched = 0;
    for Machine { machine, generated_at, servers, problems, key, .. } in machines {
        let age = report.generated_at.since(generated_at);
        if age > STALE_AFTER {
            report.find(Concern::StaleReport, &machine, format!("its report was made {age} ago"));
        }
        problems.iter().for_each(|problem| report.find(Concern::NotChecked, &machine, problem));
        let belief = if key.is_some() { Belief::OnlyOwnReceipts } else { inquiry.unsigned };
        for mut entry in servers {
            inquiry.auditor.complete(&mut entry);
            let through = match inquiry.wanted.map(|wanted| wanted.look_in(&entry)) {
                None => Vec::new(),
                Some(Sighting::Found(through)) => through,
                Some(Sighting::Absent) => continue,
                Some(Sighting::Unknown) => {
                    unsearched += 1;
                    continue;
                }
            };
            let verdict = inquiry
                .auditor
                .verdict(&entry, belief)
                .unwrap_or_else(|| machines_verdict(&mut entry, report.generated_at));
            add_server((&machine, generated_at), entry, through, verdict, report);
        }
    }
    unsearched
}

/// A service can hold back a report, so a reporter with none is a finding.
pub fn find_silent(machines: &[Machine], policy: &Policy, report: &mut Report) {
    let heard = BTreeSet::from_iter(machines.iter().filter_map(|machine| machine.key));
    for (_, name) in policy.reporter_names().into_iter().filter(|(key, _)| !heard.contains(key)) {
        report.find(
            Concern::StaleReport,
            name,
            "it is among the reporters, and there is no report from it",
        );
    }
}

fn add_server(
    (machine, reported_at): (&Redacted, Time),
    entry: Entry,
    through: Vec<Literal>,
    verdict: Verdict,
    report: &mut Report,
) {
    let title = format!("{machine}: {} in {}", entry.name, entry.host);
    match &entry.error {
        Some(error) => report.find(Concern::NotChecked, &title, error),
        None => report.weigh(&title, &verdict),
    }
    if !entry.wrapped {
        report.find(Concern::Unwrapped, &title, "it starts without the gate");
    } else if entry.warn_only {
        report.find(Concern::Unwrapped, &title, "its gate only warns");
    }
    let Entry { host, name, wrapped, subject, .. } = entry;
    let (machine, subject) = (machine.clone(), subject.map(|subject| subject.name));
    report.servers.push(Server {
        machine,
        host,
        name,
        wrapped,
        subject,
        through,
        reported_at,
        verdict,
    });
}

/// The machine's verdict, aged to `now`.
fn machines_verdict(entry: &mut Entry, now: Time) -> Verdict {
    let mut reasons = std::mem::take(&mut entry.reasons);
    let receipt = entry.receipt.as_ref();
    let state = match receipt.and_then(|r| Some((r.probed_at, r.expires_at?))) {
        _ if !entry.verified => {
            let is_first = |code: &&Code| {
                reasons.first().is_some_and(|why| why.code.as_str() == code.as_str())
            };
            Code::ALL.iter().find(is_first).map_or(State::Refused, |code| State::refused_for(*code))
        }
        Some((_, until)) if until < now => {
            reasons.push(Why {
                code: Code::Expired.as_str().into(),
                message: Redacted::scrub(format!(
                    "its receipt has expired since the report, at {until}"
                )),
                hint: "get a new report from that machine".into(),
            });
            State::Expired
        }
        Some((probed_at, until))
            if until.since(now).as_secs() <= until.since(probed_at).as_secs() / 4 =>
        {
            State::Expiring
        }
        _ => State::Fresh,
    };
    Verdict {
        reasons,
        signers: receipt.iter().map(|receipt| receipt.signer.clone()).collect(),
        receipt: receipt.map(|receipt| receipt.id),
        probed_at: receipt.map(|receipt| receipt.probed_at),
        expires_at: receipt.and_then(|receipt| receipt.expires_at),
        ..Verdict::new(state)
    }
}

fn compare_policies(machines: &[Machine], report: &mut Report) {
    let mut holders: BTreeMap<&Redacted, BTreeSet<&str>> = BTreeMap::new();
    for machine in machines {
        holders.entry(&machine.policy_digest).or_default().insert(machine.machine.as_str());
    }
    let usual = holders.iter().max_by_key(|(_, names)| names.len()).map(|(digest, _)| *digest);
    let usual = usual.and_then(|digest| holders.remove_entry(digest));
    for ((digest, names), (usual, _)) in
        holders.into_iter().flat_map(|odd| Some(odd).zip(usual.as_ref()))
    {
        let names = listed(&Vec::from_iter(names), ", ");
        report.find(
            Concern::PolicyDiffers,
            names,
            format!("the policy is {digest:.12}, not the usual {usual:.12}"),
        );
    }
}

/// Each machine may sign for itself, so only a change on one machine, from report to report, counts.
fn compare_signers(machines: &[Machine], report: &mut Report) {
    let mut history: BTreeMap<_, BTreeMap<Time, &Redacted>> = BTreeMap::new();
    for machine in machines {
        for entry in &machine.servers {
            let signers = history
                .entry((&machine.machine, &entry.name, &entry.host, &entry.file))
                .or_default();
            signers.extend(
                entry.receipt.iter().map(|receipt| (machine.generated_at, &receipt.signer)),
            );
        }
    }
    for ((machine, name, host, _), signers) in history {
        for (old, (time, new)) in signers.values().zip(signers.iter().skip(1)) {
            if !is_same_signer(old.as_str(), new.as_str()) {
                let message = format!("signed by {new} at {time}, and before that by {old}");
                report.find(
                    Concern::SignerChanged,
                    format!("{machine}: {name} in {host}"),
                    message,
                );
            }
        }
    }
}
