//! What the machines run, what of it is unprotected, and where one thing runs.

use std::{collections::HashSet, sync::Arc};

use axum::{extract::State, http::HeaderMap};
use maud::{Markup, html};
use mcp_probe_receipt::{Redacted, wording::counted};
use mcp_probe_review::{
    Protection, Wanted,
    access::{Access, NetworkReach, ProjectAccess, SandboxCover},
    audit::{Report, Server},
};

use super::{
    error::{ErrorPage, PageResult},
    first_steps, layout,
    paging::paged,
    parts,
};
use crate::{
    Service,
    problem::Problem,
    query::{Query, href},
    reports::Counts,
    runtime::off_thread,
    search::Reading,
};

const PAGE_SIZE: usize = 200;

pub(super) async fn page(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    query: Query,
) -> PageResult {
    let (word, show) = (query.get("runs"), query.get("show"));
    let shown = Redacted::scrub(&word).shortened(200);
    let has_reporters = !service.trust.settings().policy.reporters.is_empty();
    let (report, counts) = service.audit_machines().await?;
    let found = match word.is_empty() {
        true => None,
        false => Some(running(&service, &word, Arc::clone(&report)).await?),
    };
    let (servers, unsearched) =
        found.as_ref().map_or((&report.servers, 0), |(it, count)| (it, *count));
    let Counts { machines, verified, unprotected, partly } =
        if found.is_some() { Counts::of(servers) } else { counts };
    let all = servers.len();
    let servers = Vec::from_iter(servers.iter().filter(|server| match show.as_str() {
        "unprotected" => server.protection.is_unprotected(),
        "partly" => server.protection == Protection::Partly,
        _ => true,
    }));
    let (rows, more) =
        paged(&servers, PAGE_SIZE, &query, ("machines", &[("runs", &word), ("show", &show)]));
    let body = html! {
        h1 { "Machines" }
        p.lead {
            @if !word.is_empty() { "Where “" (shown) "” runs: " }
            (counted(all, "server")) " on " (counted(machines, "machine")) ". "
            (verified) " verified under this service’s policy and revocations, whatever the machines say. "
            (unprotected) " unprotected."
        }
        @if !has_reporters { (first_steps::to_push_a_report(&headers)) } @else {
            form.find action="machines" {
                input type="search" name="runs" value=(shown) aria-label="Package, dependency, tool or machine" placeholder="zod@^3, a tool, a machine, a digest";
                button { "Find where it runs" }
            }
            nav.tabs aria-label="Filter by protection" {
                @for (key, label, count) in [("", "All", all), ("unprotected", "Unprotected", unprotected), ("partly", "Partly protected", partly)] {
                    a href=(href("machines", &[("runs", &word), ("show", key)])) aria-current=[(key == show).then_some("true")] { (label) " (" (count) ")" }
                }
            }
        }
        @if unsearched > 0 {
            p.notice { "Not searched for it as a dependency: " (counted(unsearched, "server")) " with no lock, such as images and URLs." }
        }
        @if !rows.is_empty() { section.card { (table(rows)) } }
        (more)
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

/// The servers that `word` means, and how many others have no lock to look in.
async fn running(
    service: &Service,
    word: &str,
    report: Arc<Report>,
) -> Result<(Vec<Server>, usize), ErrorPage> {
    let wanted = match Wanted::new(word) {
        Err(why) if word.starts_with("pkg:") => return Err(Problem::bad_request(why).into()),
        wanted => wanted.ok(),
    };
    let mut found = Vec::new();
    for reading in [Reading::Tool, Reading::Signer, Reading::Text] {
        let releases = service.find(word, reading).await?;
        found.push(HashSet::<_>::from_iter(
            releases.iter().flat_map(|it| it.subject.digest.halves()),
        ));
    }
    let word = word.to_lowercase();
    Ok(off_thread(move || {
        let is_among = |server: &Server, lists: &[HashSet<_>]| {
            server.digest.halves().any(|half| lists.iter().any(|list| list.contains(&half)))
        };
        let (exact, mentions) = found.split_at(found.len() - 1);
        let (mut kept, mut rest) = (Vec::new(), Vec::new());
        for original in &report.servers {
            let mut server = original.clone();
            let is_named = [server.machine.as_str(), server.name.raw()]
                .iter()
                .any(|it| it.to_lowercase() == word);
            let is_meant = wanted.as_ref().is_some_and(|it| server.runs(it))
                || is_named
                || is_among(&server, exact);
            if is_meant { kept.push(server) } else { rest.push(original) }
        }
        // A description that speaks of a package must not pass for running it.
        if kept.is_empty() {
            let is_mentioned = |server: &mut &Server| {
                is_among(server, mentions) || server.machine.as_str().to_lowercase().contains(&word)
            };
            kept = rest.extract_if(.., is_mentioned).cloned().collect();
        }
        (
            kept,
            rest.iter().filter(|server| wanted.is_some() && server.dependencies.is_none()).count(),
        )
    })
    .await)
}

fn table(servers: &[&Server]) -> Markup {
    html! {
        table #servers {
            thead { tr { th { "Machine" } th { "Runs" } th { "State" } th { "Gate" } th { "Access" } th { "Reported" } } }
            tbody { @for server in servers {
                @let Server { machine, host, file, name, subject, status, .. } = server;
                tr {
                    td {
                        strong { (parts::breakable(machine.as_str())) }
                        span.why { (parts::breakable(&name.to_string())) " in " (host) }
                        span.why { (parts::breakable(file.as_str())) }
                    }
                    td.full {
                        @if let Some(subject) = subject {
                            (parts::package_link(subject))
                            @if let Some(version) = subject.version() { " " span.small { (version) } }
                        }
                        @for dependency in &server.through { span.why { "with " (parts::breakable(&dependency.to_string())) } }
                        @for why in status.reasons.iter().take(1).chain(&status.revocations) { span.why { (parts::brief(why)) } }
                        @for gap in &server.gaps { span.why { (gap.clone().shortened(240)) } }
                    }
                    td { @match status.receipt {
                        Some(id) => a href=(parts::receipt_href(id)) { (parts::status_pill(status)) },
                        None => (parts::status_pill(status)),
                    } }
                    td { (gate(server.protection)) }
                    td.wide.full { @for line in access(server) { span.why { (parts::breakable(&line)) } } }
                    td data-label="reported" { (parts::ago(server.reported_at)) }
                }
            } }
        }
    }
}

fn gate(protection: Protection) -> Markup {
    match protection {
        Protection::Protected => parts::pill("good", protection),
        Protection::Partly => parts::pill("caution", protection),
        Protection::Blocked => parts::pill("stale", protection),
        gap => html! { (parts::pill("bad", "unprotected")) span.why { (gap) } },
    }
}

fn access(server: &Server) -> Vec<String> {
    let is_bare = matches!(server.protection, Protection::NotWrapped | Protection::Shadowed);
    let Some(Access { sandbox, project, network, read, write, secrets, .. }) =
        server.access.as_ref().filter(|_| !is_bare)
    else {
        return vec![if server.sandboxed && !is_bare { "sandboxed" } else { "no sandbox" }.into()];
    };
    let joined = |items: &[Redacted]| Vec::from_iter(items.iter().map(Redacted::as_str)).join(", ");
    let mut lines = Vec::from_iter(
        (*sandbox == SandboxCover::Part).then(|| "part of the sandbox is missing".to_owned()),
    );
    if *sandbox == SandboxCover::None {
        lines.push("no sandbox".into());
    } else {
        lines.extend(match project {
            ProjectAccess::None => None,
            ProjectAccess::Read => Some("reads the project".into()),
            ProjectAccess::Write => Some("writes the project".into()),
        });
        let lists =
            [("reads", read), ("writes", write)].into_iter().filter(|(_, paths)| !paths.is_empty());
        lines.extend(lists.map(|(verb, paths)| format!("{verb} {}", joined(paths))));
        lines.push(match network {
            NetworkReach::None => "no network".into(),
            NetworkReach::Public => "reaches public hosts".into(),
            NetworkReach::Any => "reaches any host".into(),
            NetworkReach::Hosts(hosts) => format!("reaches {}", joined(hosts)),
        });
    }
    lines.extend(secrets.iter().map(|secret| match secret.held {
        true => format!("holds {}", secret.name),
        false => format!("{} goes to {}", secret.name, joined(&secret.hosts)),
    }));
    lines
}
