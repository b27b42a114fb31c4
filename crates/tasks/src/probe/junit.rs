//! JUnit XML: a suite for each server, and a test for each check, call and tool left out.

use std::fmt::Write as _;

use mcp_probe_probe::{Issue, Report};
use mcp_probe_receipt::{CallStatus, Redacted, Status};
use quick_xml::escape::escape;

struct Test<'a> {
    name: String,
    millis: u32,
    outcome: Outcome,
    message: &'a str,
    issue: Option<&'a Issue>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    Warned,
    Failed,
    Skipped,
}

/// A status at `failing_from` or worse is a failure.
pub(super) fn document(reports: &[Report], failing_from: Status) -> String {
    let suites: Vec<_> =
        reports.iter().map(|report| (report, tests(report, failing_from))).collect();
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    let all = suites.iter().flat_map(|(_, tests)| tests);
    let _ = writeln!(xml, "<testsuites name=\"mcp-probe\" {}>", counts(all));
    for (report, tests) in &suites {
        let suite = escape(report.name.as_ref().unwrap_or(&report.target).as_str());
        let (counts, time) = (counts(tests.iter()), seconds(report.total_latency_ms));
        let timestamp = report.timestamp;
        let _ = writeln!(
            xml,
            "  <testsuite name=\"{suite}\" {counts} time=\"{time}\" timestamp=\"{timestamp}\">"
        );
        for test in tests {
            let (name, time) = (escape(&test.name), seconds(test.millis));
            let _ = writeln!(
                xml,
                "    <testcase classname=\"{suite}\" name=\"{name}\" time=\"{time}\"{}",
                ending(test)
            );
        }
        if !report.stderr.is_empty() {
            let lines: Vec<&str> = report.stderr.iter().map(Redacted::as_str).collect();
            let _ = writeln!(xml, "    <system-err>{}</system-err>", escape(lines.join("\n")));
        }
        xml.push_str("  </testsuite>\n");
    }
    xml + "</testsuites>\n"
}

fn tests(report: &Report, failing_from: Status) -> Vec<Test<'_>> {
    let outcome = |status| match status {
        Status::Pass => Outcome::Passed,
        _ if status >= failing_from => Outcome::Failed,
        _ => Outcome::Warned,
    };
    let checks = report.checks.iter().map(|check| Test {
        name: check.name.into(),
        millis: check.latency_ms.unwrap_or(0),
        outcome: outcome(check.status),
        message: check.message.as_str(),
        issue: check.issue.as_ref(),
    });
    let calls = report.all_calls().map(|call| Test {
        name: format!("call {}", call.label()),
        millis: call.latency_ms,
        outcome: match call.status {
            CallStatus::Pass => Outcome::Passed,
            CallStatus::Warn => outcome(Status::Warn),
            CallStatus::Fail => Outcome::Failed,
            CallStatus::Inconclusive => Outcome::Skipped,
        },
        message: call.error.as_ref().map_or("", Redacted::as_str),
        issue: call.issue.as_ref(),
    });
    let skipped = report.coverage.skipped.iter().map(|skipped| Test {
        name: format!("call {}", skipped.tool),
        millis: 0,
        outcome: Outcome::Skipped,
        message: skipped.reason.as_str(),
        issue: None,
    });
    checks.chain(calls).chain(skipped).collect()
}

fn ending(test: &Test<'_>) -> String {
    let message = escape(test.message);
    let (code, hint) = test.issue.map_or(("", ""), |issue| (issue.code, issue.hint.as_str()));
    let hint = escape(hint);
    let inner = match test.outcome {
        Outcome::Passed => return "/>".into(),
        Outcome::Warned => format!("<system-out>warning {code}: {message}</system-out>"),
        Outcome::Failed => {
            format!("<failure type=\"{code}\" message=\"{message}\">{message}\n{hint}</failure>")
        }
        Outcome::Skipped => format!("<skipped message=\"{message}\"/>"),
    };
    format!(">{inner}</testcase>")
}

fn counts<'a>(tests: impl Iterator<Item = &'a Test<'a>> + Clone) -> String {
    let with = |outcome| tests.clone().filter(|test| test.outcome == outcome).count();
    let (failures, skipped) = (with(Outcome::Failed), with(Outcome::Skipped));
    format!(
        "tests=\"{}\" failures=\"{failures}\" errors=\"0\" skipped=\"{skipped}\"",
        tests.count()
    )
}

fn seconds(millis: u32) -> String {
    format!("{}.{:03}", millis / 1000, millis % 1000)
}
