//! Merges the reports of `host status`. They are unsigned: each is its machine's own word.

use std::collections::{BTreeMap, BTreeSet};

use mcp_probe_receipt::{Code, Literal, Redacted, Sha256, Span, Time, wording::listed};
use serde::Deserialize;

use super::report::{Concern, Report, Server, Verdict, Why};
use crate::State;

/// A machine that has not reported for this long may have changed in any way.
const STALE_AFTER: Span = Span::from_secs(7 * 86_400);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    machine: Redacted,
    generated_at: Time,
    policy_digest: Redacted,
    servers: Vec<Entry>,
    #[serde(default)]
    problems: Vec<Redacted>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    host: Redacted,
    #[serde(default)]
    file: Redacted,
    name: Redacted,
    wrapped: bool,
    verified: bool,
    reasons: Vec<Why>,
    subject: Option<Subject>,
    receipt: Option<Receipt>,
    #[serde(default)]
    disabled: bool,
    #[serde(default)]
    warn_only: bool,
    error: Option<Redacted>,
}

#[derive(Deserialize)]
struct Subject {
    name: Literal,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    id: Sha256,
    signer: Redacted,
    probed_at: Time,
    expires_at: Option<Time>,
}

pub fn audit(mut machines: Vec<Machine>, report: &mut Report) {
    compare_signers(&machines, report);
    machines.sort_by(|a, b| a.machine.cmp(&b.machine).then(b.generated_at.cmp(&a.generated_at)));
    // A machine may report each config file apart. For each file, its newest report speaks.
    let mut spoken_for = BTreeSet::new();
    machines.retain_mut(|machine| {
        let key = |entry: &Entry| (machine.machine.clone(), Some(entry.file.clone()));
        let files: Vec<_> = machine.servers.iter().map(key).collect();
        machine.servers.retain(|entry| !entry.disabled && !spoken_for.contains(&key(entry)));
        spoken_for.extend(files);
        spoken_for.insert((machine.machine.clone(), None)) || !machine.servers.is_empty()
    });
    compare_policies(&machines, report);
    for Machine { machine, generated_at, servers, problems, .. } in machines {
        let age = report.generated_at.since(generated_at);
        if age > STALE_AFTER {
            report.find(Concern::StaleReport, &machine, format!("its report was made {age} ago"));
        }
        problems.iter().for_each(|problem| report.find(Concern::NotChecked, &machine, problem));
        servers.into_iter().for_each(|entry| add_server(&machine, generated_at, entry, report));
    }
}

fn add_server(machine: &Redacted, reported_at: Time, mut entry: Entry, report: &mut Report) {
    let title = format!("{machine}: {} in {}", entry.name, entry.host);
    let verdict = verdict(&mut entry, report.generated_at);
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
    report.servers.push(Server { machine, host, name, wrapped, subject, reported_at, verdict });
}

/// The machine's verdict, aged to `now`.
fn verdict(entry: &mut Entry, now: Time) -> Verdict {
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
            if without_ref(old.as_str()) != without_ref(new.as_str()) {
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

/// A workflow is one signer, whatever tag it ran on.
fn without_ref(signer: &str) -> Vec<&str> {
    signer.split(' ').filter_map(|word| word.split("@refs/").next()).collect()
}
