//! What `init` wrote, and what `doctor` found.

use mcp_probe_probe::{Draft, counted, listed};
use mcp_probe_receipt::{Redacted, Status};
use mcp_probe_tasks::setup::{Check, InitRequest, Written};

use super::{
    output::line,
    report::{mark, verdict},
};

pub(crate) fn checks(status: Status, checks: &[Check]) {
    line(format_args!("{}  mcp-probe doctor", verdict(status)));
    for Check { name, status, message } in checks {
        line(format_args!("  {} {name:23}  {message}", mark(*status)));
    }
}

pub(crate) fn written(written: &Written, request: &InitRequest) {
    for (path, is_written) in &written.files {
        let path = Redacted::scrub(path.to_string_lossy());
        match is_written {
            true => line(format_args!("{} created {path}", mark(Status::Pass))),
            false => line(format_args!("- skipped {path}, which exists; --force replaces it")),
        }
    }
    if written.has_new_sidecar {
        say_what_to_edit(request, &written.drafts);
    }
    let config_file = Redacted::scrub(request.config_file.to_string_lossy());
    line(format_args!("next: mcp-probe --config {config_file} --github-summary --fail-on-warn"));
}

fn say_what_to_edit(request: &InitRequest, drafts: &[Draft]) {
    let sidecar = Redacted::scrub(request.sidecar_file.to_string_lossy());
    if !request.discover {
        line(format_args!(
            "edit {sidecar}: name a real tool and its input, or run init again with --discover --force"
        ));
        return;
    }
    let unready = drafts.iter().filter(|draft| draft.needs_values);
    let unready: Vec<String> =
        unready.map(|draft| Redacted::scrub(&draft.tool).to_string()).collect();
    let working = drafts.iter().filter(|draft| draft.entry.get("skip").is_none()).count();
    line(format_args!(
        "found {}: {working} called, {} in need of real values, {} left alone",
        counted(drafts.len(), "tool"),
        unready.len(),
        drafts.len() - working - unready.len(),
    ));
    if !unready.is_empty() {
        line(format!("edit {sidecar}: give real values to {}", listed(&unready, ", ")));
    }
}
