//! Sums up the calls.

use std::collections::HashSet;

use mcp_probe_receipt::{CallStatus, Status};

use crate::{
    Call, Purpose, contract::Method, finding::Finding, issue::Code, listed,
    report_builder::ReportBuilder,
};

pub(crate) const NAME: &str = "Tool call dry-run";

/// `others` are the cases of resources and prompts.
pub(crate) fn check(
    builder: &mut ReportBuilder<'_>,
    calls: Vec<Call>,
    others: Vec<Call>,
    latency_ms: u32,
) {
    let counts = counts(&calls, builder.report.coverage.skipped.len());
    if !record_trouble(builder, NAME, &calls, &counts, latency_ms) {
        let finding = without_trouble(builder, &calls, &others, counts);
        builder.check(NAME, finding, Some(latency_ms));
    }
    for (method, name) in
        [(Method::ReadResource, "Resource reads"), (Method::GetPrompt, "Prompt requests")]
    {
        let calls = Vec::from_iter(
            others.iter().filter(|call| call.tool.as_str() == method.as_str()).cloned(),
        );
        let latency_ms = calls.iter().map(|call| call.latency_ms).fold(0, u32::saturating_add);
        let counts = self::counts(&calls, 0);
        if !calls.is_empty() && !record_trouble(builder, name, &calls, &counts, latency_ms) {
            builder.check(name, Finding::pass(counts), Some(latency_ms));
        }
    }
    let tools: HashSet<_> =
        calls.iter().filter(|call| call.succeeded()).map(|call| &call.tool).collect();
    builder.report.coverage.passed = u32::try_from(tools.len()).unwrap_or(u32::MAX);
    (builder.report.tool_call_results, builder.report.other_call_results) = (Some(calls), others);
}

fn counts(calls: &[Call], not_called: usize) -> String {
    let with = |status| calls.iter().filter(|call| call.status == status).count();
    let counts = [
        (with(CallStatus::Pass), "passed"),
        (with(CallStatus::Warn), "warned"),
        (with(CallStatus::Fail), "failed"),
        (with(CallStatus::Inconclusive), "inconclusive"),
        (not_called, "not called"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    counts.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
}

/// Adds the check, if a call failed or warned.
fn record_trouble(
    builder: &mut ReportBuilder<'_>,
    name: &'static str,
    calls: &[Call],
    counts: &str,
    latency_ms: u32,
) -> bool {
    let with = |status| calls.iter().filter(move |call| call.status == status);
    let worst = [(CallStatus::Fail, Status::Fail), (CallStatus::Warn, Status::Warn)]
        .into_iter()
        .find_map(|(of_call, status)| Some((with(of_call).next()?, status)));
    let Some((first, status)) = worst else { return false };
    let labels: Vec<String> = with(first.status).map(Call::label).collect();
    let message = format!("{counts}; see {}", listed(&labels, ", "));
    builder.check(name, Finding { status, message, code: None }, Some(latency_ms));
    if let Some(check) = builder.report.checks.last_mut() {
        check.issue.clone_from(&first.issue);
    }
    true
}

fn without_trouble(
    builder: &mut ReportBuilder<'_>,
    calls: &[Call],
    others: &[Call],
    counts: String,
) -> Finding {
    const ONLY_ERRORS: &str =
        "an expected error does not show that the server works; add a case that succeeds";
    let (is_report, sidecar) = (builder.spec.purpose == Purpose::Report, builder.spec.sidecar());
    let has_expected_error = calls.iter().any(Call::failed_as_expected);
    let warning = |message: &str| Finding::warn(Code::NO_CALL_PASSED, message);
    match () {
        () if calls.iter().any(Call::succeeded) => Finding::pass(counts),
        () if builder.report.coverage.listed == 0 && others.iter().any(Call::succeeded) => {
            Finding::pass("there is no tool to call")
        }
        // A report says whether the contract holds. Only a receipt claims that the server works.
        () if has_expected_error && is_report => {
            builder.advise(ONLY_ERRORS);
            Finding::pass(counts)
        }
        () if has_expected_error => warning(&format!("no call succeeded: {ONLY_ERRORS}")),
        // Someone has decided on each skip, and the first run after `init` should be green.
        () if is_report && sidecar.is_some_and(|sidecar| sidecar.tools().next().is_some()) => {
            builder.advise(
                "the sidecar skips every tool, so nothing was called; give one a real input",
            );
            Finding::pass(counts)
        }
        () if !calls.is_empty() => warning(&format!("no call passed: {counts}")),
        () if !others.is_empty() => {
            warning("no tool was called: the sidecar has only resources and prompts")
        }
        () if sidecar.is_some() => warning("nothing was called: the sidecar has no call"),
        () => warning("nothing was called: no tool is safe to call on a guess"),
    }
}
