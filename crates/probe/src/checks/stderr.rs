//! What did the process print beside the protocol?

use mcp_probe_client::Output;
use mcp_probe_receipt::{Redacted, Status};

use crate::{
    call::Withheld,
    error_text::is_about_permissions,
    finding::Finding,
    issue::Code,
    report_builder::{ReportBuilder, brief},
};

const NAME: &str = "Stderr rules";
const LINES_KEPT: usize = 20;
const LINE_CHARACTERS: usize = 500;

/// Comes last, since it keeps the end of stderr only when something has failed.
pub(crate) fn check(builder: &mut ReportBuilder<'_>, output: &Output) {
    let has_failed = builder.status() == Status::Fail || output.fatal_stderr.is_some();
    let sidecar = builder.spec.sidecar().filter(|_| has_failed || output.banner.is_some());
    let saved = builder.report.saved.clone();
    let redactor =
        Withheld::new(sidecar).for_stderr(&saved.added_to(builder.redactor())).into_owned();
    if let Some(banner) = &output.banner {
        let banner = saved.without_short(brief(&redactor, banner)).shortened(LINE_CHARACTERS);
        builder.advise(&format!("stdout has a line that is no MCP message, which stops some hosts; log to stderr: {banner}"));
    }
    if let Some(line) = &output.fatal_stderr {
        let message =
            format!("a fatal line on stderr: {}", saved.without_short(brief(&redactor, line)));
        builder.check(NAME, Finding::fail(Code::STDERR_FATAL, message), None);
    } else if builder.spec.stderr_rules.has_fatal() {
        builder.check(NAME, Finding::pass("no fatal line"), None);
    }
    if has_failed {
        let mut lines = redactor.lines(&output.stderr);
        lines.retain(|line| !line.as_str().trim().is_empty());
        let end = lines.split_off(lines.len().saturating_sub(LINES_KEPT));
        builder.report.stderr = end
            .into_iter()
            .map(|line| saved.without_short(line).shortened(LINE_CHARACTERS))
            .collect();
        advise_on_permissions(builder, &output.stderr);
    }
}

/// A server that dies of a permission error says so only on stderr.
fn advise_on_permissions(builder: &mut ReportBuilder<'_>, stderr: &str) {
    let Some(advice) = builder.spec.permission_advice.filter(|_| is_about_permissions(stderr))
    else {
        return;
    };
    let mut issues = builder.report.checks.iter().filter_map(|check| check.issue.as_ref());
    if !issues.any(|issue| issue.hint.as_str().contains(advice)) {
        builder.advise(advice);
    }
}

/// The line that most likely says why a process did not start.
pub(super) fn cause(builder: &mut ReportBuilder<'_>, output: &Output) -> Option<Redacted> {
    if let Some(fatal) = &output.fatal_stderr {
        return Some(brief(builder.redactor(), fatal));
    }
    let mut lines = builder.redactor().lines(&output.stderr);
    lines.retain(|line| !line.as_str().trim().is_empty());
    // Stack frames are indented, and Node follows them with its version.
    let states_error = |line: &Redacted| {
        let line = line.as_str().to_lowercase();
        line.starts_with(char::is_alphabetic)
            && ["error", "exception", "fatal", "panic"].iter().any(|word| line.contains(word))
            && !line.contains("a complete log")
            && !line.starts_with("emitted 'error' event")
    };
    let index = lines.iter().rposition(states_error).or(lines.len().checked_sub(1))?;
    Some(lines.swap_remove(index).shortened(LINE_CHARACTERS))
}
