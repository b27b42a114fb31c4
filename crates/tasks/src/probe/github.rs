//! GitHub Actions: annotations, and the job's summary page.

use std::{fs::File, io::Write as _};

use anyhow::Context as _;
use mcp_probe_probe::{Issue, Report};
use mcp_probe_receipt::{CallStatus, Redacted, Status};
use mcp_probe_review::markdown::{escaped, table};

use crate::User;

/// GitHub drops a step's whole summary when it is over 1 MiB.
const SUMMARY_BYTES: usize = 900 * 1024;

/// One workflow command for each check and call that warned or failed.
pub(super) fn annotations(report: &Report) -> Vec<String> {
    let server = report.name.as_ref().unwrap_or(&report.target);
    let command = |is_failure: bool, what: &str, message: &str, issue: &Option<Issue>| {
        let level = if is_failure { "error" } else { "warning" };
        let title = data(&format!("{server}: {what}")).replace(':', "%3A").replace(',', "%2C");
        let fix = issue.iter().map(|issue| format!("\n{}: {}", issue.code, issue.hint));
        format!(
            "::{level} title={title}::{}",
            data(&(message.to_owned() + &fix.collect::<String>()))
        )
    };
    let checks = report.checks.iter().filter(|check| check.status != Status::Pass).map(|check| {
        command(check.status == Status::Fail, check.name, check.message.as_str(), &check.issue)
    });
    let calls = report
        .all_calls()
        .filter(|call| matches!(call.status, CallStatus::Warn | CallStatus::Fail));
    let calls = calls.map(|call| {
        let error = call.error.as_ref().map_or("", Redacted::as_str);
        command(call.status == CallStatus::Fail, &call.label(), error, &call.issue)
    });
    checks.chain(calls).collect()
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

pub(super) fn append_summary(reports: &[Report], user: &dyn User) -> anyhow::Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        user.notice(&"GITHUB_STEP_SUMMARY is not set, so no summary was written");
        return Ok(());
    };
    let mut text = String::new();
    if reports.len() > 1 {
        let row = |report: &Report| {
            [title(report), report.overall_status.to_string(), report.total_latency_ms.to_string()]
        };
        text = format!(
            "## mcp-probe\n\n{}",
            table(["Server", "Status", "ms"], reports.iter().map(row))
        );
    }
    text.extend(reports.iter().map(section));
    if text.len() > SUMMARY_BYTES {
        let kept = text[..text.floor_char_boundary(SUMMARY_BYTES)].rfind('\n').unwrap_or(0);
        text.replace_range(kept.., "\n\nThe rest is left out; the JSON report has all of it.\n");
    }
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("{}: the summary cannot be written", path.display()))
}

fn title(report: &Report) -> String {
    match &report.name {
        Some(name) => format!("{name} ({})", report.target),
        None => report.target.to_string(),
    }
}

fn section(report: &Report) -> String {
    let text = |text: &Option<Redacted>| text.as_ref().map(ToString::to_string).unwrap_or_default();
    let fix = |issue: &Option<Issue>| {
        issue.iter().map(|issue| format!("{}: {}", issue.code, issue.hint)).collect()
    };
    let checks = report.checks.iter().map(|check| {
        [check.name.into(), check.status.to_string(), check.message.to_string(), fix(&check.issue)]
    });
    let calls = report.all_calls().map(|call| {
        [
            call.label(),
            call.status.to_string(),
            call.latency_ms.to_string(),
            text(&call.error),
            fix(&call.issue),
        ]
    });
    let retries = report.all_calls().flat_map(|call| {
        call.attempts.iter().map(|attempt| {
            [
                call.label(),
                attempt.attempt.to_string(),
                attempt.status.to_string(),
                text(&attempt.error),
            ]
        })
    });
    let skipped =
        report.coverage.skipped.iter().map(|tool| [tool.tool.to_string(), tool.reason.to_string()]);
    [
        format!("## mcp-probe {}: {}\n\n", report.overall_status, escaped(&title(report))),
        table(["Check", "Status", "Message", "Fix"], checks),
        table(["Call", "Status", "ms", "Error", "Fix"], calls),
        table(["Retried call", "Attempt", "Status", "Error"], retries),
        table(["Not called", "Reason"], skipped),
        table(["Advice"], report.advice.iter().map(|advice| [advice.to_string()])),
        table(["The end of stderr"], report.stderr.iter().map(|line| [line.to_string()])),
    ]
    .concat()
}
