//! The renewal of `--renew`, and the new probe of `--dev`. A second `mcp-probe` process makes
//! them, so that the one between host and server never holds the signing key.

use std::{
    io::Write as _,
    process::{Child, Command, Stdio},
    thread,
};

use anyhow::{Context as _, Result};
use mcp_probe_client::relay::ProcessGroup;
use mcp_probe_package::Launch;
use mcp_probe_receipt::{Binding, Code, Reason, Redacted, Verdict, Verified};
use mcp_probe_store::journal::Happening;
use serde::{Deserialize, Serialize};

use super::{report::Reporter, request::ExecRequest};
use crate::{Admission, Caller, Gate, GateRequest, Notice};

/// What the other process reads on its stdin. A launch may hold a key, and arguments are public.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub request: GateRequest,
    pub due: Due,
    /// Nobody reads its answer, so it writes the journal itself.
    pub is_aside: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Due {
    /// The receipt still holds, so no start waits. The renewal waits for the sessions to end.
    Soon,
    Renewal,
    Edit,
}

/// What it writes on its stdout.
#[derive(Serialize, Deserialize)]
pub enum Answer {
    Signed {
        subject: Redacted,
    },
    /// Another start has done it meanwhile.
    Needless,
    Failed(Reason),
    /// The local key has no receipt to follow.
    NotOurs,
    Undecided {
        cause: Redacted,
    },
}

impl Answer {
    /// What the journal keeps of it.
    pub fn happening(&self, due: Due) -> Option<Happening> {
        Some(match self {
            Self::Signed { subject } if due == Due::Edit => {
                Happening::EditSigned { subject: subject.clone() }
            }
            Self::Signed { subject } => Happening::Renewed { subject: subject.clone() },
            Self::Failed(reason) => {
                Happening::NotRenewed { code: Some(reason.code), cause: reason.message.clone() }
            }
            Self::Undecided { cause } => Happening::NotRenewed { code: None, cause: cause.clone() },
            Self::Needless | Self::NotOurs => return None,
        })
    }
}

/// Gets an admission, after a renewal if there is none without one.
pub(super) fn admission(
    request: &ExecRequest,
    gate: &Gate,
    launch: &Launch,
    was_overdue: bool,
    reporter: &Reporter<impl Caller>,
) -> Result<Admission> {
    // The process that renewed it has written the journal, but has no host to tell.
    let told = |admission: Admission| {
        if let (true, Admission::Admitted(admitted)) = (was_overdue, &admission) {
            let subject = reporter.text(admitted.verified().subject().name.raw());
            reporter.caller.tell(Notice::Logged(Happening::Renewed { subject }));
        }
        admission
    };
    let mut admission = gate.admission(launch)?;
    let Some(due) = due(request, gate, launch, &admission) else { return Ok(told(admission)) };
    let answer = place(&order(request, gate, due, false))
        .unwrap_or_else(|error| Answer::Undecided { cause: reporter.text(format!("{error:#}")) });
    answer.happening(due).into_iter().for_each(|what| reporter.tell(Notice::Logged(what)));
    match (answer, &mut admission) {
        (Answer::Signed { .. }, _) => admission = gate.admission(launch)?,
        (Answer::Needless, _) => admission = told(gate.admission(launch)?),
        (Answer::Failed(reason), Admission::Refused(decision)) => {
            decision.verdict = Verdict::refused([&[reason], decision.reasons()].concat());
        }
        _ => {}
    }
    Ok(admission)
}

/// Whether this start may have a receipt renewed. A new one in the store could not replace one that a flag names.
pub(super) fn is_allowed(request: &ExecRequest) -> bool {
    request.renew && request.gate.receipts.is_empty()
}

pub(super) fn is_due_soon(request: &ExecRequest, gate: &Gate, verified: &Verified) -> bool {
    is_allowed(request) && verified.is_near_expiry(gate.now())
}

/// Orders a renewal that nobody waits for. It outlives us, since a host may kill us without warning.
pub(super) fn order_aside(
    request: &ExecRequest,
    gate: &Gate,
    due: Due,
    reporter: &Reporter<impl Caller>,
) {
    let begin = || {
        let mut command = command()?;
        ProcessGroup::prepare(command.stdout(Stdio::null()).stderr(Stdio::null()));
        let mut child = hand_over(&order(request, gate, due, true), &mut command)?;
        anyhow::Ok(thread::Builder::new().spawn(move || child.wait())?)
    };
    if let Err(error) = begin() {
        let cause = reporter.text(format!("{error:#}"));
        reporter.tell(Notice::Logged(Happening::NotRenewed { code: None, cause }));
    }
}

fn due(request: &ExecRequest, gate: &Gate, launch: &Launch, admission: &Admission) -> Option<Due> {
    let Admission::Refused(refusal) = admission else { return None };
    let may_follow_edits = request.dev
        && request.gate.receipts.is_empty()
        && gate.settings().locked_by.is_none()
        && matches!(launch.binding(), Binding::Tree | Binding::File);
    match refusal.reasons() {
        [first, ..]
            if may_follow_edits
                && [Code::SubjectMismatch, Code::NoReceipt].contains(&first.code) =>
        {
            Some(Due::Edit)
        }
        reasons => (is_allowed(request) && reasons.iter().any(|it| it.code == Code::Expired))
            .then_some(Due::Renewal),
    }
}

fn order(request: &ExecRequest, gate: &Gate, due: Due, is_aside: bool) -> Order {
    let request = GateRequest { sandbox: gate.sandbox_flags().clone(), ..request.gate.clone() };
    Order { request, due, is_aside }
}

fn command() -> Result<Command> {
    let mut command = Command::new(mcp_probe_files::own_program()?);
    command.args(["renew", "--for-start"]).stdin(Stdio::piped());
    Ok(command)
}

fn hand_over(order: &Order, command: &mut Command) -> Result<Child> {
    let order = serde_json::to_vec(order)?;
    let mut child = command.spawn().context("could not start mcp-probe again")?;
    child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(&order))?;
    Ok(child)
}

fn place(order: &Order) -> Result<Answer> {
    let output = hand_over(order, command()?.stdout(Stdio::piped()))?.wait_with_output()?;
    serde_json::from_slice(&output.stdout)
        .ok()
        .with_context(|| format!("the renewal ended with {}", output.status))
}
