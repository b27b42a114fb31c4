//! What the machines run, and where one package or dependency runs.

use std::{collections::BTreeSet, sync::Arc};

use axum::extract::State;
use maud::{Markup, html};
use mcp_probe_receipt::{Redacted, wording::counted};
use mcp_probe_review::audit::{Concern, Server, fleet::Wanted};

use super::{error::PageResult, layout, parts};
use crate::{
    Service,
    problem::Problem,
    query::{Query, href},
};

const PAGE_SIZE: usize = 200;

pub(super) async fn page(State(service): State<Arc<Service>>, query: Query) -> PageResult {
    let word = query.get("runs");
    let shown = Redacted::scrub(&word).shortened(200);
    let wanted =
        (!word.is_empty()).then(|| Wanted::new(&word)).transpose().map_err(Problem::bad_request)?;
    let has_reporters = !service.trust.settings().policy.reporters.is_empty();
    let (mut report, unsearched) = service.audit_machines(wanted).await?;
    report.servers.sort_by_key(|server| server.verdict.state);
    report.findings.retain(|finding| {
        matches!(finding.kind, Concern::NotChecked | Concern::StaleReport | Concern::PolicyDiffers)
    });
    let servers = &report.servers;
    let machines = BTreeSet::from_iter(servers.iter().map(|server| &server.machine)).len();
    let verified = servers.iter().filter(|server| server.verdict.verified).count();
    let start = query.get("skip").parse().unwrap_or(0).min(servers.len());
    let end = servers.len().min(start + PAGE_SIZE);
    let body = html! {
        h1 { "Machines" }
        p.lead {
            @if !word.is_empty() { "Where “" (shown) "” runs: " }
            (counted(servers.len(), "server")) " on " (counted(machines, "machine")) ". "
            (verified) " verified under this service’s policy and revocations, whatever the machines say."
        }
        @if !has_reporters {
            section.card.padded {
                h2 { "No machine may report yet" }
                p { "Add each machine’s " code { "keys/local.pub" } " to " code { "reporters" } " in this service’s policy. Then run this on it:" }
                pre { "mcp-probe host status --push URL" }
            }
        } @else {
            form.find action="machines" {
                input type="search" name="runs" value=(shown) aria-label="Package or dependency" placeholder="zod, zod@3.25.1, a digest";
                button { "Find where it runs" }
            }
        }
        @if unsearched > 0 {
            p.notice { "Not searched for it as a dependency: " (counted(unsearched, "server")) " with no lock, such as projects, images and URLs." }
        }
        @if !servers.is_empty() { section.card { (table(&servers[start..end])) } }
        @if end < servers.len() {
            p { a rel="next" href=(href("machines", &[("runs", &word), ("skip", &end.to_string())])) { "More" } }
        }
        @if !report.findings.is_empty() {
            section.card #gaps {
                h2 { "What this page may be missing" }
                table { tbody { @for finding in report.findings.iter().take(PAGE_SIZE) {
                    tr { td { strong { (finding.subject) } span.why { (finding.message) } } }
                } } }
            }
            @if report.findings.len() > PAGE_SIZE { p { "And " (report.findings.len() - PAGE_SIZE) " more, which mcp-probe audit --reports lists." } }
        }
    };
    Ok(layout::page("Machines", "", body))
}

fn table(servers: &[Server]) -> Markup {
    html! {
        table #servers {
            thead { tr { th { "Machine" } th { "Runs" } th { "State" } th { "Gate" } th { "Reported" } } }
            tbody { @for Server { machine, host, name, wrapped, subject, through, reported_at, verdict } in servers {
                tr {
                    td { strong { (parts::breakable(machine.as_str())) } span.why { (parts::breakable(name.as_str())) " in " (host) } }
                    td.full {
                        @if let Some(subject) = subject {
                            (parts::package_link(subject))
                            @if let Some(version) = subject.version() { " " span.small { (version) } }
                        }
                        @for dependency in through { span.why { "with " (parts::breakable(&dependency.to_string())) } }
                        @if let Some(why) = verdict.reasons.first() { span.why { (why.message.clone().shortened(240)) } }
                    }
                    td {
                        @let state = parts::pill(parts::state_tone(verdict.state), verdict.state);
                        @match verdict.receipt { Some(id) => a href=(parts::receipt_href(id)) { (state) }, None => (state) }
                    }
                    td.word { @if *wrapped { "wrapped" } @else { (parts::pill("caution", "not wrapped")) } }
                    td data-label="reported" { (parts::ago(*reported_at)) }
                }
            } }
        }
    }
}
