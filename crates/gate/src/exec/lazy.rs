//! `--lazy`: verifies, and then lets the guard answer from a recording until the server is needed.

use std::{env, fs::File};

use mcp_probe_package::Launch;
use mcp_probe_receipt::{
    Code, ItemKind, Lock, Readiness, Reason, Sha256, Verified, json::canonical,
};
use mcp_probe_sandbox::{Plan, Right};
use serde_json::json;

use super::{
    inquiry::Inquiry,
    renewal::{self, Due},
    report::Reporter,
    request::ExecRequest,
    sessions,
};
use crate::{
    Caller, Decision, Gate, NamedServer, Notice,
    guard::{self, Replay},
    sandboxing::is_by_local_key,
};

/// In the sandbox, these are the basic variables that a list may depend on.
const SHAPING: [&str; 5] = ["HOME", "LANG", "LANGUAGE", "LC_ALL", "TZ"];
/// Shells and hosts set variables with these in their names anew for each session.
const FLEETING: [&str; 10] =
    ["SESSION", "_PID", "SHLVL", "PWD", "TMUX", "TTY", "SSH_", "WINDOW", "SOCK", "TRACEPARENT"];

/// What the start takes over from the wait.
#[derive(Default)]
pub(super) struct Waited {
    pub replay: Option<Replay>,
    pub inquiry: Option<Inquiry>,
    /// Set once a renewal waits for this session.
    pub session: Option<File>,
    /// Its receipt was too old, and another process is renewing it.
    pub was_overdue: bool,
}

/// Returns when the server is needed, and must be verified afresh. `None` when the host has left.
pub(super) fn wait(
    request: &ExecRequest,
    server: &NamedServer,
    gate: &Gate,
    reporter: &Reporter<impl Caller>,
) -> Option<Waited> {
    // The ordinary start says what is wrong.
    let launch = server.launch().ok().filter(|launch| launch.url().is_none());
    let decision = launch.as_ref().and_then(|launch| gate.verdict_for_start(launch).ok());
    let is_expired = |it: &Decision| it.reasons().iter().any(|reason| reason.code == Code::Expired);
    let is_overdue = renewal::is_allowed(request) && decision.as_ref().is_some_and(is_expired);
    // Only lists are answered on an old receipt's word. The start decides afresh.
    let ageless = is_overdue.then(|| gate.clone().ignoring_age());
    let decision = match &ageless {
        Some(gate) => launch.as_ref().and_then(|launch| gate.verdict_for_start(launch).ok()),
        None => decision,
    };
    let verified = decision.as_ref().and_then(|decision| decision.verified());
    let home = reporter.caller.home();
    let verified = verified.filter(|it| !is_overdue || is_by_local_key(home, it.receipt()));
    let verified = verified.filter(|it| !must_be_running(it.readiness()));
    let (Some(launch), Some(verified)) = (launch, verified) else {
        return Some(Waited::default());
    };
    let is_due = !is_overdue && renewal::is_due_soon(request, gate, verified);
    // Were it renewed meanwhile, the first call might have to wait for that.
    let session = is_due.then(|| sessions::join_unless_renewing(home, &launch)).flatten();
    if is_overdue || session.is_some() {
        renewal::order_aside(
            request,
            gate,
            if is_overdue { Due::Renewal } else { Due::Soon },
            reporter,
        );
    }
    let gate = ageless.as_ref().unwrap_or(gate);
    let inquiry = Inquiry::begin(gate, &launch, verified, reporter);
    let first_news = inquiry.clone().map(|inquiry| move || inquiry.until_answered());
    let own = reporter.clone();
    let on_revoked = move |reason: Reason| {
        own.tell(Notice::Revoked { reason, ends_session: true });
        // No server runs, and the thread that waits for the host cannot be woken.
        std::process::exit(1);
    };
    let only_warns = request.warn_only && gate.warn_only().is_ok();
    let _watch = (!only_warns).then(|| gate.watch(verified, first_news, on_revoked));
    let (folder, identity) = (home.recordings_dir(), identity(request, gate, &launch, verified));
    let replay = guard::stand_by(
        &folder,
        identity,
        verified.allowed(),
        gate.tool_rules(&verified.subject().name),
    )?;
    Some(Waited { replay: Some(replay), inquiry, session, was_overdue: is_overdue })
}

/// Whether a server has work to do before anybody calls it: it listens for connections, or announces
/// a channel on which it pushes messages to the host.
pub fn must_be_running(readiness: &Readiness) -> bool {
    let mut experimental = readiness
        .fields
        .iter()
        .flatten()
        .filter(|field| field.name.as_str().starts_with("capabilities.experimental."));
    readiness.observation.listens
        || experimental.any(|field| field.name.as_str().contains("channel"))
}

/// All that a server's lists may depend on, but for the host.
fn identity(request: &ExecRequest, gate: &Gate, launch: &Launch, verified: &Verified) -> Sha256 {
    let sandbox = gate.sandbox_terms(verified.subject());
    let plan =
        gate.planned(launch, verified.into(), None).ok().flatten().filter(Plan::is_sandboxed);
    let reaches_it = |name: &str| match &plan {
        Some(plan) => {
            let mut inherited = plan.allowed().iter().filter(|it| it.right == Right::Inherit);
            SHAPING.contains(&name) || inherited.any(|it| it.what == name)
        }
        None => name != "_" && !FLEETING.iter().any(|part| name.contains(part)),
    };
    let variables = env::vars_os().filter(|(name, _)| reaches_it(&name.to_string_lossy()));
    let mut variables = Vec::from_iter(
        variables
            .map(|(name, value)| [name, value].map(|text| Sha256::of(text.as_encoded_bytes()))),
    );
    variables.sort();
    let directory = env::current_dir().ok().map(|it| Sha256::of(it.as_os_str().as_encoded_bytes()));
    // What its receipt says, and not the receipt, so that a recording outlasts a renewal.
    let readiness = verified.readiness();
    let items =
        ItemKind::ALL.into_iter().flat_map(|kind| readiness.observation.catalog.items(kind));
    let texts = Vec::from_iter(items.chain(readiness.fields.iter().flatten()).map(|it| it.digest));
    let terms = json!([
        verified.subject().name,
        verified.subject().digest,
        readiness.lock.as_ref().map(Lock::digest),
        texts,
        readiness.permissions,
        readiness.needs,
        gate.settings().digest,
        sandbox,
        request.warn_only,
        request.gate.rules
    ]);
    Sha256::of(canonical(&json!([
        terms,
        request.gate.launch,
        launch.variables(),
        directory,
        variables
    ])))
}
