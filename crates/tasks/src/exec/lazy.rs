//! `--lazy`: verifies, and then lets the guard answer from a recording until the server is needed.

use std::env;

use anyhow::Result;
use mcp_probe_attest::any_launch_of;
use mcp_probe_gate::{
    Gate,
    guard::{self, Tape},
};
use mcp_probe_package::Launch;
use mcp_probe_receipt::{Literal, Reason, Sha256, Verified};
use mcp_probe_store::EventKind;

use super::{log::Log, request::ExecRequest};
use crate::{Context, Ending};

/// In the sandbox, these are the basic variables that a list may depend on.
const SHAPING: [&str; 5] = ["HOME", "LANG", "LANGUAGE", "LC_ALL", "TZ"];
/// Shells and hosts set variables with these in their names anew for each session.
const FLEETING: [&str; 10] =
    ["SESSION", "_PID", "SHLVL", "PWD", "TMUX", "TTY", "SSH_", "WINDOW", "SOCK", "TRACEPARENT"];

pub(super) enum Wait {
    HostLeft,
    /// The server is needed, and must now be verified afresh.
    Over(Option<Box<Tape>>),
}

pub(super) fn wait(context: &Context, request: &ExecRequest) -> Result<Wait> {
    let (spec, gate) = (request.gate.spec()?, request.gate.gate(context)?);
    let launch = any_launch_of(&spec.server).ok().filter(|launch| launch.url().is_none());
    // The ordinary start says what is wrong.
    let Some((decision, launch)) =
        launch.and_then(|launch| Some((gate.verdict_for_start(&launch).ok()?, launch)))
    else {
        return Ok(Wait::Over(None));
    };
    let Some(verified) =
        decision.verified().filter(|it| !(request.renew && it.is_near_expiry(gate.now())))
    else {
        return Ok(Wait::Over(None));
    };
    let log = Log::new(&context.home, request.gate.server.as_deref(), &spec);
    let user = context.user;
    let _watch = gate.watch(verified, move |reason: Reason| {
        log.reason(EventKind::Refusal, &reason);
        user.notice(&format!("the session ends. {}: {reason}", reason.code));
        // No server runs, and the thread that waits for the host cannot be woken.
        std::process::exit(Ending::Failure as i32);
    });
    if let Some(ask) = gate.asking_after(&launch, verified) {
        let _ = std::thread::Builder::new().spawn(ask);
    }
    let identity = identity(request, &gate, &launch, verified);
    Ok(guard::stand_by(&context.home.recordings_dir(), identity, verified.allowed())
        .map_or(Wait::HostLeft, |tape| Wait::Over(Some(Box::new(tape)))))
}

/// All that a server's lists may depend on, but for the host.
fn identity(request: &ExecRequest, gate: &Gate, launch: &Launch, verified: &Verified) -> Sha256 {
    let sandbox = gate.sandbox_for(verified);
    let is_declared =
        |name: &str| verified.permissions().is_some_and(|it| it.env.contains(&Literal::new(name)));
    let reaches_it = |name: &str| match &sandbox {
        Some(terms) => {
            SHAPING.contains(&name)
                || terms.grants.env.iter().any(|it| it == name)
                || is_declared(name)
        }
        None => name != "_" && !FLEETING.iter().any(|part| name.contains(part)),
    };
    let mut variables =
        Vec::from_iter(env::vars_os().filter(|(name, _)| reaches_it(&name.to_string_lossy())));
    variables.sort();
    let words = (&request.gate.launch.words, &request.gate.launch.after_dashes, launch.variables());
    let terms = (verified.receipt().id(), gate.settings().digest, sandbox, request.warn_only);
    Sha256::of(format!("{:?}", (terms, words, env::current_dir().ok(), variables)))
}
