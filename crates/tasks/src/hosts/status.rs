//! `host status`: every configured server, with its verdict.

use std::{env, fs, path::Path, process::Command, thread};

use anyhow::{Result, anyhow};
use mcp_probe_probe::counted;
use mcp_probe_receipt::{Code, Reason, Receipt, Redacted, Subject};
use mcp_probe_store::Settings;
use serde_json::{Value, json};

use super::{
    entry_status::{EntryChecker, EntryStatus},
    inventory::{Inventory, Item, Selection},
    outcome::{Mark, Row},
};
use crate::{Context, Ending, runtime};

/// Most of the time goes in waiting for a registry or a source.
const AT_ONCE: usize = 8;

pub struct Status {
    inventory: Inventory,
    statuses: Vec<Result<EntryStatus>>,
    settings: Settings,
}

pub fn status(context: &Context, selection: &Selection) -> Result<Status> {
    let inventory = Inventory::take(selection, context.user)?;
    let checker = EntryChecker::reading_once(context, selection.read_flags)?;
    Ok(Status { statuses: statuses(&inventory, &checker), inventory, settings: checker.settings })
}

fn statuses(inventory: &Inventory, checker: &EntryChecker<'_>) -> Vec<Result<EntryStatus>> {
    let status = |item: &Item| {
        let status = checker.as_it_is(item)?;
        if item.server.is_wrapped() { Ok(status) } else { status.without_gate() }
    };
    let side_by_side = |items: &[Item]| {
        thread::scope(|scope| {
            let running =
                Vec::from_iter(items.iter().map(|item| scope.spawn(move || status(item))));
            let stopped = |_| Err(anyhow!("the check stopped unexpectedly"));
            Vec::from_iter(running.into_iter().map(|thread| thread.join().unwrap_or_else(stopped)))
        })
    };
    inventory.items.chunks(AT_ONCE).flat_map(side_by_side).collect()
}

impl Status {
    pub fn to_json(&self) -> Value {
        let Self { inventory, statuses, settings } = self;
        let servers =
            inventory.items.iter().zip(statuses).map(|(item, status)| server_json(item, status));
        json!({
            "machine": machine(),
            "generatedAt": runtime::now(),
            "policyDigest": settings.digest,
            "servers": Vec::from_iter(servers),
            "problems": inventory.problems,
        })
    }

    pub fn rows(&self) -> Vec<Row<'_>> {
        let entries = self.inventory.items.iter().zip(&self.statuses);
        entries.map(|(item, status)| row(item, status)).collect()
    }

    /// How many of `rows` are protected, and what to run next.
    pub fn summary(&self, rows: &[Row<'_>]) -> String {
        let inventory = &self.inventory;
        let count = |mark| rows.iter().filter(|row| row.mark == mark).count();
        let in_use = inventory.items.iter().filter(|item| !item.server.is_disabled()).count();
        let next = match (count(Mark::Bad), count(Mark::Caution)) {
            (0, 0) => String::new(),
            (0, _) => format!(" Next: {}", inventory.command("wrap")),
            _ => format!(
                " Next: {}, then {}",
                inventory.command("attest"),
                inventory.command("wrap")
            ),
        };
        format!("{} of {} protected.{next}", count(Mark::Good), counted(in_use, "server"))
    }

    pub fn ending(&self) -> Ending {
        self.inventory.ending(Ending::Success)
    }
}

fn server_json(item: &Item, status: &Result<EntryStatus>) -> Value {
    let (server, redactor) = (&item.server, item.redactor());
    let decision = status.as_ref().ok().map(|status| &status.decision);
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
        status.as_ref().ok().map(EntryStatus::not_bound).filter(|all| !all.is_empty())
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
    if only_warns(status) {
        json["warnOnly"] = true.into();
    }
    if let Err(error) = status {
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

fn only_warns(status: &Result<EntryStatus>) -> bool {
    status.as_ref().is_ok_and(|status| status.flags.iter().any(|flag| flag == "--warn-only"))
}

fn row<'a>(item: &'a Item, status: &Result<EntryStatus>) -> Row<'a> {
    let server = &item.server;
    let gate = match (server.is_wrapped(), only_warns(status)) {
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
    let status = match status {
        Ok(status) => status,
        Err(error) => {
            return row(Mark::Bad, "undecided", Vec::new(), explained(format!("{error:#}")));
        }
    };
    let mark = if gate == "wrapped" { Mark::Good } else { Mark::Caution };
    let not_bound = status.not_bound().into_iter();
    let not_bound = not_bound.flat_map(|what| explained(format!("not bound: {what}"))).collect();
    match (status.basis(), status.decision.reasons().first()) {
        (Some(basis), None) => row(mark, "verified", described(basis), not_bound),
        (Some(basis), Some(_)) => row(mark, "renews at start", described(basis), not_bound),
        (None, reason) => {
            let subject = status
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

fn described((subject, receipt): (&Subject, &Receipt)) -> Vec<Redacted> {
    let statement = receipt.statement();
    let is_listed_only = statement.readiness().is_some_and(|it| it.observation.is_listed_only());
    let listed_only = if is_listed_only { ", listed only" } else { "" };
    let age = format!("probed {} ago{listed_only}", runtime::now().since(statement.time()));
    [subject.name.to_string(), age].map(Redacted::scrub).into()
}
