//! What a start writes into the journal. No call's input or result goes there.

use mcp_probe_attest::any_launch_of;
use mcp_probe_probe::ServerSpec;
use mcp_probe_receipt::{Code, Reason, Redacted, Redactor};
use mcp_probe_store::{Event, EventKind, Home, Journal};

use crate::runtime;

#[derive(Clone)]
pub(super) struct Log {
    journal: Journal,
    server: Redacted,
    redactor: Redactor,
}

impl Log {
    pub(super) fn new(home: &Home, series: Option<&str>, spec: &ServerSpec) -> Self {
        let subject = || Some(any_launch_of(&spec.server).ok()?.names().first()?.raw().to_owned());
        let server = series
            .map(str::to_owned)
            .or_else(subject)
            .map_or_else(|| spec.label(), Redacted::scrub);
        Self { journal: Journal::of(home), server, redactor: spec.redactor().clone() }
    }

    pub(super) fn add(&self, kind: EventKind, code: Option<Code>, message: &str) {
        let (code, message) = (code.map(|code| code.as_str().into()), self.redactor.text(message));
        self.journal.add(Event {
            time: runtime::now(),
            server: self.server.clone(),
            kind,
            code,
            message,
        });
    }

    pub(super) fn reason(&self, kind: EventKind, reason: &Reason) {
        self.add(kind, Some(reason.code), &format!("{}; {}", reason.message, reason.hint));
    }

    /// Keeps what the guard withheld and what the sandbox stopped. Other notices may quote a message.
    pub(super) fn notice(&self, text: &str) {
        if text.starts_with("the sandbox stopped") {
            return self.add(EventKind::Sandbox, None, text);
        }
        let drift = text
            .lines()
            .filter_map(|line| line.strip_prefix(Code::CatalogDrift.as_str())?.strip_prefix(": "));
        for line in drift.filter(|line| !line.starts_with("refused")) {
            self.add(
                EventKind::Drift,
                Some(Code::CatalogDrift),
                line.split(": no receipt attests").next().unwrap_or(line),
            );
        }
    }
}
