//! Drafts a sidecar by trying each safe tool on a generated input.

use std::collections::{HashMap, HashSet};

use mcp_probe_client::Server;
use mcp_probe_receipt::{CallStatus, Redacted, Status};
use serde_json::{Value, json};

use crate::{
    Call, Purpose, Report, ServerSpec, checks::calls, contract::escape_all, definition::name_of,
    report_builder::ReportBuilder, run::run_session,
};

const REASON_CHARACTERS: usize = 160;

/// One tool's entry in a new sidecar.
pub struct Draft {
    pub tool: String,
    pub entry: Value,
    /// The tool was tried, and needs a person to give it real values.
    pub needs_values: bool,
}

/// The report, and a draft for each tool unless something other than a call failed.
pub async fn discover(spec: &ServerSpec, server: Server) -> (Report, Option<Vec<Draft>>) {
    let mut spec = spec.clone();
    (spec.purpose, spec.sidecar, spec.server.probe_tools) = (Purpose::Attest, Ok(None), false);
    let mut builder = ReportBuilder::new(&spec, &server);
    let seen = run_session(&mut builder).await;
    let mut checks = builder.report.checks.iter();
    let is_broken = checks.any(|check| check.status == Status::Fail && check.name != calls::NAME);
    let Some(seen) = seen.filter(|_| !is_broken) else { return (builder.finish(), None) };
    let mut inputs = seen.inputs.unwrap_or_default().generated_inputs;
    let mut known = HashSet::new();
    let names =
        seen.tools.iter().map(name_of).filter(|name| !name.is_empty() && known.insert(*name));
    let names: Vec<(&str, Redacted)> = names.map(|name| (name, builder.name(name))).collect();
    let redactor = builder.redactor().clone();
    let report = builder.finish();
    let calls: HashMap<_, _> = report.calls().iter().map(|call| (&call.tool, call)).collect();
    let skipped: HashMap<_, _> =
        report.coverage.skipped.iter().map(|tool| (&tool.tool, &tool.reason)).collect();
    let drafts = names.iter().map(|(tool, shown)| {
        let (entry, needs_values) = match (calls.get(shown), inputs.remove(*tool)) {
            // A schema's default can be one of the server's secrets, and a sidecar is committed.
            (Some(call), Some(input)) => tried(call, json!(redactor.json(&input)), &input),
            _ => (json!({ "skip": skipped.get(shown).map_or("it was not tried", |reason| reason.as_str()) }), false),
        };
        Draft { tool: (*tool).to_owned(), entry, needs_values }
    });
    let drafts = drafts.collect();
    (report, Some(drafts))
}

fn tried(call: &Call, mut shown_input: Value, input: &Value) -> (Value, bool) {
    let is_whole = shown_input == *input;
    escape_all(&mut shown_input);
    let expect = json!({ "not_error_code": [401, 403] });
    let cause = match &call.error {
        None if call.status == CallStatus::Pass && is_whole => {
            return (json!({ "input": shown_input, "expect": expect }), false);
        }
        None => "its sample holds a secret".into(),
        Some(error) => error.clone().shortened(REASON_CHARACTERS),
    };
    let skip = format!("needs real values: edit the input, then remove this skip ({cause})");
    (json!({ "skip": skip, "input": shown_input, "expect": expect }), true)
}
