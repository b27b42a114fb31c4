//! Compares what was probed, what it was held to, and how much of that passed.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Area, Change, Impact, change::Recorder};
use crate::{Coverage, ItemKind, Observation, Readiness, Redacted, Statement, Status};

pub(super) fn compare_subjects(old: &Statement, new: &Statement, changes: &mut Vec<Change>) {
    let recorder = &mut Recorder::new(Area::Subject, "", changes);
    compare(recorder, "name", Impact::None, &old.name, &new.name);
    if !old.digest.matches(&new.digest) {
        let is_same_release = old.name == new.name && new.name.version().is_some();
        let (impact, message) = if is_same_release {
            (Impact::Risk, "changed under the same version")
        } else {
            (Impact::None, "changed")
        };
        let (old, new) = (old.digest.to_string().into(), new.digest.to_string().into());
        recorder.record("digest", impact, message, Some(&old), Some(&new));
    }
    match (old.readiness(), new.readiness()) {
        (Some(old), Some(new)) => {
            compare(recorder, "binding", Impact::Risk, old.binding, new.binding);
            compare(recorder, "entryPoint", Impact::None, &old.entry_point, &new.entry_point);
            compare(recorder, "excluded", Impact::Risk, &old.excluded, &new.excluded);
        }
        (old, new) => compare(recorder, "revoked", Impact::Risk, old.is_none(), new.is_none()),
    }
}

pub(super) fn compare_probes(old: &Readiness, new: &Readiness, changes: &mut Vec<Change>) {
    let recorder = &mut Recorder::new(Area::Contract, "", changes);
    let (was_confined, is_confined) =
        (old.confinement.protects_prober(), new.confinement.protects_prober());
    compare(recorder, "confined", risk_if(!is_confined), was_confined, is_confined);
    compare(recorder, "server", Impact::None, &old.server, &new.server);

    let (old, new) = (&old.observation, &new.observation);
    let (before, after) = (old.outcome(), new.outcome());
    let impact = if after == Status::Fail { Impact::Breaking } else { risk_if(after > before) };
    compare(recorder, "status", impact, before, after);
    if never_listed(new) {
        if !never_listed(old) {
            let why = new.first_failure().map(Value::from);
            recorder.record(
                "probe",
                Impact::Breaking,
                "failed; its tools are unknown",
                None,
                why.as_ref(),
            );
        }
        return;
    }
    compare(recorder, "warnings", Impact::None, old.warnings(), new.warnings());
    compare(
        recorder,
        "protocolVersion",
        Impact::None,
        &old.protocol_version,
        &new.protocol_version,
    );
    compare(recorder, "source", Impact::None, old.contract.source, new.contract.source);
    compare(recorder, "digest", Impact::None, old.contract.digest, new.contract.digest);
    compare(recorder, "coverage", Impact::None, in_words(&old.coverage), in_words(&new.coverage));

    let renamed = old.catalog.tool_names_in(&new.catalog);
    let as_now = |tool| renamed.get(tool).map_or(vec![tool], |all| all.iter().copied().collect());
    let before: BTreeSet<_> = proven_tools(old).into_iter().flat_map(as_now).collect();
    let after = proven_tools(new);
    let listed: BTreeSet<_> = new.catalog.tools.iter().map(|tool| &tool.name).collect();
    let lost: Vec<_> = before.difference(&after).filter(|tool| listed.contains(**tool)).collect();
    if !lost.is_empty() {
        recorder.record(
            "calls",
            Impact::Risk,
            "no longer pass for some tools",
            Some(&names(&lost)),
            None,
        );
    }
    let gained: Vec<_> = after.difference(&before).collect();
    if !gained.is_empty() {
        recorder.record(
            "calls",
            Impact::None,
            "now pass for more tools",
            None,
            Some(&names(&gained)),
        );
    }
}

pub(super) fn never_listed(probe: &Observation) -> bool {
    probe.outcome() == Status::Fail
        && ItemKind::ALL.iter().all(|kind| probe.catalog.items(*kind).is_empty())
        && !probe
            .checks
            .iter()
            .any(|check| check.name.as_str() == "Tools discovery" && check.status != Status::Fail)
}

fn compare<T: Serialize>(recorder: &mut Recorder<'_>, field: &str, impact: Impact, old: T, new: T) {
    recorder.compare(field, impact, Some(&json!(old)), Some(&json!(new)));
}

fn risk_if(is_risk: bool) -> Impact {
    if is_risk { Impact::Risk } else { Impact::None }
}

fn in_words(Coverage { listed, called, passed, .. }: &Coverage) -> String {
    format!("{listed} listed, {called} called, {passed} passed")
}

fn proven_tools(observation: &Observation) -> BTreeSet<&Redacted> {
    // Receipts of 0.1.0 do not mark an expected error.
    observation.passed_calls().filter(|call| call.error.is_none()).map(|call| &call.tool).collect()
}

fn names(tools: &[&&Redacted]) -> Value {
    tools.iter().map(|tool| tool.as_str()).collect::<Vec<_>>().join(", ").into()
}
