//! `mcp-probe host status`.

use std::{
    env, fs,
    path::Path,
    process::{Command, ExitCode},
    thread,
};

use anyhow::{Result, anyhow};
use mcp_probe_probe::counted;
use mcp_probe_receipt::{Code, Reason, Redacted, Verified};
use mcp_probe_store::Home;
use serde_json::{Value, json};

use super::{
    Selection,
    inventory::{Inventory, Item},
    standing::{Judge, Standing},
    table::{self, Mark, Row},
};
use crate::{
    output::{self, Format},
    runtime,
};

/// Most of the time goes in waiting for a registry or a source.
const AT_ONCE: usize = 8;

pub(super) fn run(home: &Home, selection: &Selection) -> Result<ExitCode> {
    let (inventory, judge) = (selection.inventory()?, Judge::reading_once(home)?);
    let standings = standings(&inventory, &judge);
    match selection.output {
        Format::Json => output::json(&to_json(&inventory, &standings, &judge))?,
        Format::Terminal => print(&inventory, &standings),
    }
    Ok(inventory.exit_code(ExitCode::SUCCESS))
}

/// What `host status -o json` prints.
pub(crate) fn status_report(file: Option<&Path>) -> Result<Value> {
    let home = Home::discover()?;
    let (inventory, judge) = (Inventory::take(file, &[])?, Judge::reading_once(&home)?);
    Ok(to_json(&inventory, &standings(&inventory, &judge), &judge))
}

fn standings(inventory: &Inventory, judge: &Judge<'_>) -> Vec<Result<Standing>> {
    let standing = |item: &Item| {
        let standing = judge.as_it_is(item)?;
        if item.server.is_wrapped() { Ok(standing) } else { standing.without_gate() }
    };
    let side_by_side = |items: &[Item]| {
        thread::scope(|scope| {
            let running =
                Vec::from_iter(items.iter().map(|item| scope.spawn(move || standing(item))));
            let stopped = |_| Err(anyhow!("the check stopped unexpectedly"));
            Vec::from_iter(running.into_iter().map(|thread| thread.join().unwrap_or_else(stopped)))
        })
    };
    inventory.items.chunks(AT_ONCE).flat_map(side_by_side).collect()
}

fn to_json(inventory: &Inventory, standings: &[Result<Standing>], judge: &Judge<'_>) -> Value {
    let servers =
        inventory.items.iter().zip(standings).map(|(item, standing)| server_json(item, standing));
    json!({
        "machine": machine(),
        "generatedAt": runtime::now(),
        "policyDigest": judge.settings.digest,
        "servers": Vec::from_iter(servers),
        "problems": inventory.problems,
    })
}

fn server_json(item: &Item, standing: &Result<Standing>) -> Value {
    let (server, redactor) = (&item.server, item.redactor());
    let decision = standing.as_ref().ok().map(|standing| &standing.decision);
    let verified = decision.and_then(|decision| decision.verified());
    let reasons = decision.into_iter().flat_map(|decision| decision.reasons()).map(|reason| {
        Reason::new(
            reason.code,
            redactor.text(reason.message.as_str()).as_str(),
            redactor.text(reason.hint.as_str()).as_str(),
        )
    });
    let mut json = json!({
        "host": server.host(),
        "file": server.file().to_string_lossy(),
        "name": server.name(),
        "wrapped": server.is_wrapped(),
        "verified": verified.is_some(),
        "reasons": Vec::from_iter(reasons),
    });
    if let Some(subject) = decision.and_then(|decision| decision.subject.as_ref()) {
        json["subject"] =
            json!({ "name": subject.name, "digest": subject.digest, "binding": subject.binding });
    }
    if let Some(verified) = verified {
        json["receipt"] = json!({
            "id": verified.receipt().id(),
            "signer": verified.receipt().signer().to_string(),
            "probedAt": verified.readiness().probed_at,
            "expiresAt": verified.fresh_until(),
        });
    }
    if let Some(not_bound) =
        standing.as_ref().ok().map(Standing::not_bound).filter(|all| !all.is_empty())
    {
        json["notBound"] =
            json!(Vec::from_iter(not_bound.iter().map(|what| redactor.text(what.as_str()))));
    }
    if let Some(project) = server.project() {
        json["project"] = project.to_string_lossy().into();
    }
    if server.is_disabled() {
        json["disabled"] = true.into();
    }
    if only_warns(standing) {
        json["warnOnly"] = true.into();
    }
    if let Err(error) = standing {
        json["error"] = json!(redactor.text(format!("{error:#}").replace('\n', "; ")));
    }
    json
}

fn machine() -> Redacted {
    let asked = || String::from_utf8(Command::new("/bin/hostname").output().ok()?.stdout).ok();
    let name = fs::read_to_string("/proc/sys/kernel/hostname").ok();
    let name = name.or_else(|| env::var("COMPUTERNAME").ok()).or_else(asked);
    Redacted::scrub(name.as_deref().map_or("unknown", str::trim))
}

fn only_warns(standing: &Result<Standing>) -> bool {
    standing.as_ref().is_ok_and(|standing| standing.flags.iter().any(|flag| flag == "--warn-only"))
}

fn print(inventory: &Inventory, standings: &[Result<Standing>]) {
    let rows: Vec<Row<'_>> =
        inventory.items.iter().zip(standings).map(|(item, standing)| row(item, standing)).collect();
    table::print(&rows);
    let count = |mark| rows.iter().filter(|row| row.mark == mark).count();
    let in_use = inventory.items.iter().filter(|item| !item.server.is_disabled()).count();
    if rows.is_empty() {
        return;
    }
    let next = match (count(Mark::Bad), count(Mark::Caution)) {
        (0, 0) => String::new(),
        (0, _) => format!(" Next: {}", inventory.command("wrap")),
        _ => format!(" Next: {}, then {}", inventory.command("attest"), inventory.command("wrap")),
    };
    output::line(format_args!(
        "\n{} of {} protected.{next}",
        count(Mark::Good),
        counted(in_use, "server")
    ));
}

fn row<'a>(item: &'a Item, standing: &Result<Standing>) -> Row<'a> {
    let server = &item.server;
    let gate = match (server.is_wrapped(), only_warns(standing)) {
        (true, false) => "wrapped",
        (true, true) => "warn only",
        (false, _) => "not wrapped",
    };
    let row = |mark, verdict: &'static str, rest: Vec<Redacted>, details| Row {
        server,
        mark,
        cells: [vec![verdict.into(), gate.into()], rest].concat(),
        details,
    };
    if server.is_disabled() {
        return row(Mark::Aside, "disabled", Vec::new(), Vec::new());
    } else if server.host_logs_in() {
        return row(
            Mark::Aside,
            "host login",
            vec!["the gate cannot log in for its host".into()],
            Vec::new(),
        );
    }
    let explained = |text: String| item.redactor().lines(&text);
    if let Some(program) =
        server.gate_program().map(Path::new).filter(|path| path.is_absolute() && !path.exists())
    {
        let details =
            explained(format!("{} is gone, so it cannot start; wrap it again", program.display()));
        return row(Mark::Caution, "broken", Vec::new(), details);
    }
    let standing = match standing {
        Ok(standing) => standing,
        Err(error) => {
            return row(Mark::Bad, "undecided", Vec::new(), explained(format!("{error:#}")));
        }
    };
    let mark = if gate == "wrapped" { Mark::Good } else { Mark::Caution };
    let not_bound = standing.not_bound().into_iter();
    let not_bound = not_bound.flat_map(|what| explained(format!("not bound: {what}"))).collect();
    match (standing.basis(), standing.decision.reasons().first()) {
        (Some(verified), None) => row(mark, "verified", described(verified), not_bound),
        (Some(verified), Some(_)) => row(mark, "renews at start", described(verified), not_bound),
        (None, reason) => {
            let subject = standing
                .decision
                .subject
                .iter()
                .map(|subject| Redacted::scrub(subject.name.to_string()));
            let telling = reason.filter(|reason| reason.code != Code::NoReceipt);
            let details =
                telling.map(|reason| explained(format!("{}\n{}", reason.message, reason.hint)));
            let code = reason.map_or("refused", |reason| reason.code.as_str());
            row(Mark::Bad, code, subject.collect(), details.unwrap_or_default())
        }
    }
}

fn described(verified: &Verified) -> Vec<Redacted> {
    let readiness = verified.readiness();
    let listed_only = if readiness.observation.is_listed_only() { ", listed only" } else { "" };
    let age = format!("probed {} ago{listed_only}", runtime::now().since(readiness.probed_at));
    [verified.subject().name.to_string(), age].map(Redacted::scrub).into()
}
