//! Gets an admission, after the renewal of `--renew` or the new probe of `--dev` if one is due.

use std::fs::{self, File};

use anyhow::Result;
use mcp_probe_gate::{Admission, Gate};
use mcp_probe_package::Launch;
use mcp_probe_probe::ServerSpec;
use mcp_probe_receipt::{Binding, Code, Sha256, Verdict};
use mcp_probe_store::{EventKind, Home};

use super::{log::Log, request::ExecRequest};
use crate::{
    Context,
    renew::{self, AtStart},
    text::redacted,
};

pub(super) struct Refresh<'a> {
    pub(super) context: &'a Context,
    pub(super) request: &'a ExecRequest,
    pub(super) spec: &'a ServerSpec,
    pub(super) gate: &'a Gate,
    pub(super) log: &'a Log,
}

#[derive(Clone, Copy)]
enum Due {
    Renewal,
    Edit,
}

impl Refresh<'_> {
    pub(super) fn admission(&self, launch: &Launch) -> Result<Admission> {
        let Self { context, request, spec, gate, log } = self;
        let admission = gate.admission(launch)?;
        if self.due(launch, &admission).is_none() {
            return Ok(admission);
        }
        // Two probes of one server may fight over its lock file or its port. Whoever waits finds the work done.
        let _turn = take_turn(&context.home, launch);
        let mut admission = gate.admission(launch)?;
        let Some(due) = self.due(launch, &admission) else { return Ok(admission) };
        let name = request.gate.server.as_deref();
        let at_start = AtStart {
            context,
            settings: gate.settings(),
            server: &spec.server,
            name,
            sandbox: &request.gate.sandbox,
        };
        let outcome = match due {
            Due::Renewal => at_start.renew(),
            Due::Edit => at_start.follow_edit(launch),
        };
        match outcome {
            Ok(renew::Refreshed::Signed(message)) => {
                context.user.notice(&message);
                log.add(EventKind::Renewal, None, &message);
                return Ok(gate.admission(launch)?);
            }
            Ok(renew::Refreshed::Failed(reason)) => {
                context.user.notice(&format!("not renewed. {}: {reason}", reason.code));
                log.add(EventKind::Renewal, Some(reason.code), &format!("not renewed: {reason}"));
                if let Admission::Refused(decision) = &mut admission {
                    decision.verdict = Verdict::refused([&[reason], decision.reasons()].concat());
                }
            }
            Ok(renew::Refreshed::NotOurs) => {}
            Err(error) => {
                let message = format!("not renewed: {:#}", redacted(&error, spec.redactor()));
                context.user.notice(&message);
                log.add(EventKind::Renewal, None, &message);
            }
        }
        Ok(admission)
    }

    fn due(&self, launch: &Launch, admission: &Admission) -> Option<Due> {
        let Self { request, gate, .. } = self;
        let may_follow_edits = request.dev
            && gate.settings().locked_by.is_none()
            && matches!(launch.binding(), Binding::Tree | Binding::File);
        match admission {
            // A new receipt in the store could not supply the pass.
            _ if !request.gate.receipts.is_empty() => None,
            Admission::Admitted(admitted) => (request.renew
                && admitted.verified().is_near_expiry(gate.now()))
            .then_some(Due::Renewal),
            Admission::Refused(refusal) => match refusal.reasons() {
                [first, ..]
                    if may_follow_edits
                        && [Code::SubjectMismatch, Code::NoReceipt].contains(&first.code) =>
                {
                    Some(Due::Edit)
                }
                reasons => (request.renew
                    && reasons.iter().any(|reason| reason.code == Code::Expired))
                .then_some(Due::Renewal),
            },
        }
    }
}

/// `None` where state cannot be written, and then no receipt could be either.
fn take_turn(home: &Home, launch: &Launch) -> Option<File> {
    let folder = home.data_dir().join("renewals");
    fs::create_dir_all(&folder).ok()?;
    let name = Sha256::of(launch.names().first()?.raw()).to_string();
    let file = File::options().create(true).append(true).open(folder.join(name)).ok()?;
    file.lock().ok().map(|()| file)
}
