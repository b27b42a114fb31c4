//! Sums up the calls.

use std::collections::HashSet;

use mcp_probe_receipt::{CallStatus, Status};

use crate::{Call, Purpose, finding::Finding, issue::Code, listed, report_builder::ReportBuilder};

pub(crate) const NAME: &str = "Tool call dry-run";

pub(crate) fn check(builder: &mut ReportBuilder<'_>, calls: Vec<Call>, latency_ms: u32) {
    let with = |status| calls.iter().filter(move |call| call.status == status);
    let counts = [
        (with(CallStatus::Pass).count(), "passed"),
        (with(CallStatus::Warn).count(), "warned"),
        (with(CallStatus::Fail).count(), "failed"),
        (with(CallStatus::Inconclusive).count(), "inconclusive"),
        (builder.report.coverage.skipped.len(), "not called"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts =
        counts.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ");
    let worst = [(CallStatus::Fail, Status::Fail), (CallStatus::Warn, Status::Warn)]
        .into_iter()
        .find_map(|(of_call, status)| Some((with(of_call).next()?, status)));
    // Someone has decided on each skip, and the first run after `init` should be green.
    let is_all_skipped = builder.spec.purpose == Purpose::Report
        && builder.spec.sidecar().is_some_and(|sidecar| sidecar.tools().next().is_some());
    let finding = match worst {
        Some((first, status)) => {
            let tools: Vec<String> = with(first.status).map(Call::label).collect();
            let message = format!("{counts}; see {}", listed(&tools, ", "));
            Finding { status, message, code: None }
        }
        None if with(CallStatus::Pass).next().is_some() => Finding::pass(counts),
        None if is_all_skipped => {
            builder.advise(
                "the sidecar skips every tool, so nothing was called; give one a real input",
            );
            Finding::pass(counts)
        }
        None if !calls.is_empty() => {
            Finding::warn(Code::NO_CALL_PASSED, format!("no call passed: {counts}"))
        }
        None if builder.spec.sidecar().is_some() => {
            Finding::warn(Code::NO_CALL_PASSED, "nothing was called: the sidecar has no call")
        }
        None => Finding::warn(
            Code::NO_CALL_PASSED,
            "nothing was called: no tool is safe to call on a guess",
        ),
    };
    builder.check(NAME, finding, Some(latency_ms));
    if let (Some((first, _)), Some(check)) = (worst, builder.report.checks.last_mut()) {
        check.issue.clone_from(&first.issue);
    }
    let tools = with(CallStatus::Pass).map(|call| &call.tool).collect::<HashSet<_>>().len();
    builder.report.coverage.passed = u32::try_from(tools).unwrap_or(u32::MAX);
    builder.report.tool_call_results = Some(calls);
}
