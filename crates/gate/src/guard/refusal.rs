//! Telling a host why its server did not start. Hosts hide stderr, and show a JSON-RPC error.

use std::{
    io::{self, IsTerminal as _, Write as _},
    sync::mpsc,
    thread,
    time::Duration,
};

use mcp_probe_receipt::Reason;
use serde_json::{Value, json};

use super::{
    filter::{failure, message::requests},
    host_input::{Input, from_host},
};

/// A host asks at once. This bounds the wait when whatever started us never does.
const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// A host that is refused `server/discover` tries `initialize`, and shows that one's error.
const FALLBACK: Duration = Duration::from_secs(2);

const METHOD_NOT_FOUND: i64 = -32601;

/// Answers the host's first request with an error that carries `reasons`.
pub fn refuse(reasons: &[Reason]) {
    let told = reasons.iter().map(|it| format!("{}: {} (fix: {})", it.code, it.message, it.hint));
    let mut error = failure(&format!("refused to start: {}", told.collect::<Vec<_>>().join("; ")));
    error["data"] = json!({ "code": reasons.first().map(|it| it.code), "reasons": reasons });
    answer_first_request(&error);
}

/// The same when there is no verdict. `cause` must be redacted.
pub fn refuse_undecided(cause: &str) {
    answer_first_request(&failure(&format!("could not start the server: {cause}")));
}

fn answer_first_request(error: &Value) {
    if io::stdin().is_terminal() {
        return;
    }
    let (sender, asked) = mpsc::sync_channel(0);
    let _ = thread::Builder::new().spawn(move || {
        let mut all = from_host().flat_map(|input| match input {
            Input::Line(line) => requests(&line),
            Input::Overflow => Vec::new(),
        });
        all.try_for_each(|request| sender.send(request))
    });
    let mut patience = FIRST_REQUEST;
    while let Ok((id, method)) = asked.recv_timeout(patience) {
        let mut error = error.clone();
        if method == "server/discover" {
            // After any other code, Codex shows neither this error nor that of `initialize`.
            error["code"] = METHOD_NOT_FOUND.into();
        }
        let written = io::stdout().write_all(&[id.error(&error), vec![b'\n']].concat());
        if written.is_err() || method != "server/discover" {
            break;
        }
        patience = FALLBACK;
    }
}
