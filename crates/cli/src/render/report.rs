//! A report for a person to read.

use std::collections::BTreeMap;

use anstyle::Style;
use mcp_probe_probe::{Call, Issue, Report, counted, listed};
use mcp_probe_receipt::{CallStatus, Status};
use mcp_probe_tasks::probe::Findings;

use super::output::{self, BAD, CAUTION, FAINT, Format, GOOD, line};

pub(crate) fn mark(status: Status) -> String {
    let (style, sign) = look(status);
    format!("{style}{sign}{style:#}")
}

pub(crate) fn verdict(status: Status) -> String {
    let (style, sign) = look(status);
    format!("{style}{sign} {status}{style:#}")
}

fn look(status: Status) -> (Style, char) {
    match status {
        Status::Pass => (GOOD, '✓'),
        Status::Warn => (CAUTION, '!'),
        Status::Fail => (BAD, '✗'),
    }
}

pub(crate) fn findings(findings: &Findings<'_>) {
    for (position, report) in findings.reports.iter().enumerate() {
        if position > 0 {
            line("");
        }
        print(report);
    }
    if findings.reports.len() > 1 {
        let count = |status| {
            findings.reports.iter().filter(|report| report.overall_status == status).count()
        };
        line(format_args!(
            "\n{}  {}: {} passed, {} warned, {} failed",
            verdict(findings.status()),
            counted(findings.reports.len(), "server"),
            count(Status::Pass),
            count(Status::Warn),
            count(Status::Fail),
        ));
    }
}

/// The runner reads commands from both streams, and JSON has stdout to itself.
pub(crate) fn annotations(findings: &Findings<'_>, format: Format) {
    let print = if format == Format::Json { output::error_line } else { line };
    findings.annotations().into_iter().for_each(print);
}

/// Every line starts with our own text, so that a CI runner takes none for a command.
pub(crate) fn print(report: &Report) {
    let name = report.name.as_ref().map(|name| format!("{name}  ")).unwrap_or_default();
    line(format!("{}  {name}{}", verdict(report.overall_status), report.target));
    let width = report.checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
    let call_hints: Vec<_> = report.all_calls().filter_map(|call| call.issue.as_ref()).collect();
    for check in &report.checks {
        let time = check.latency_ms.map(milliseconds).unwrap_or_default();
        line(format!("  {} {:width$}  {}{time}", mark(check.status), check.name, check.message));
        let is_shown_below =
            |issue: &&Issue| call_hints.iter().any(|other| other.code == issue.code);
        check.issue.iter().filter(|issue| !is_shown_below(issue)).for_each(print_issue);
    }
    let width = report.all_calls().map(|call| call.label().len()).max().unwrap_or(0).min(48);
    if report.all_calls().next().is_some() {
        line("  calls");
    }
    let mut last_hint = None;
    for call in report.all_calls() {
        print_call(call, width);
        let hint = call.issue.as_ref().map(|issue| &issue.hint);
        if hint.is_some() && hint != last_hint {
            call.issue.iter().for_each(print_issue);
            last_hint = hint;
        }
    }
    print_skipped(report);
    for advice in &report.advice {
        line(format!("  {FAINT}advice{FAINT:#}  {advice}"));
    }
    if !report.stderr.is_empty() {
        line("  the end of stderr");
    }
    for text in &report.stderr {
        line(format!("    {FAINT}|{FAINT:#} {text}"));
    }
}

fn print_call(call: &Call, width: usize) {
    let (sign, note) = match call.status {
        CallStatus::Pass => (mark(Status::Pass), ""),
        CallStatus::Warn => (mark(Status::Warn), ""),
        CallStatus::Fail => (mark(Status::Fail), ""),
        CallStatus::Inconclusive => (format!("{FAINT}?{FAINT:#}"), "  inconclusive"),
    };
    let tries = match call.attempts.len() {
        0 => String::new(),
        tries => format!("  {tries} tries"),
    };
    line(format!(
        "    {sign} {:width$}{}{tries}{note}",
        call.label(),
        milliseconds(call.latency_ms)
    ));
    if let Some(error) = call.error.as_ref().filter(|_| call.status != CallStatus::Pass) {
        line(format!("      {FAINT}|{FAINT:#} {error}"));
    }
    let failed = call.assertions.iter().filter(|assertion| assertion.status == Status::Fail);
    let failed: Vec<&str> = failed.map(|assertion| assertion.name.as_str()).collect();
    if !failed.is_empty() {
        line(format!("      {FAINT}|{FAINT:#} failed: {}", listed(&failed, ", ")));
    }
}

fn print_skipped(report: &Report) {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for skipped in &report.coverage.skipped {
        by_reason.entry(skipped.reason.as_str()).or_default().push(skipped.tool.as_str());
    }
    if !by_reason.is_empty() {
        line(format_args!("  not called ({})", counted(report.coverage.skipped.len(), "tool")));
    }
    for (reason, tools) in by_reason {
        line(format!("    - {}  {FAINT}{reason}{FAINT:#}", listed(&tools, ", ")));
    }
}

fn print_issue(issue: &Issue) {
    line(format!("      {}  {}", issue.code, issue.hint));
}

fn milliseconds(latency: u32) -> String {
    format!("  {FAINT}{latency} ms{FAINT:#}")
}
