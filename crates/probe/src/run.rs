//! A probe, step by step.

use std::{sync::Arc, time::Instant};

use mcp_probe_client::{self as client, Listed, Options, Server, Session, StderrLine, StderrRule};
use mcp_probe_receipt::Status;
use serde_json::Value;

use crate::{
    Error, Purpose, Report, ServerSpec,
    call::{self, Made},
    checks::{
        Finding, anonymous, catalog_policy, connection, coverage, definitions, lists, stderr,
    },
    counted,
    issue::Code,
    journal::Journal,
    report::millis_since,
};

/// Probes `server`, which the caller has made from `spec`. Whatever goes wrong is in the report.
pub async fn probe(spec: &ServerSpec, server: Server) -> Report {
    let mut journal = Journal::new(spec, &server);
    if spec.purpose == Purpose::Attest {
        journal.hide_home();
    }
    let Some(seen) = converse(&mut journal).await else { return journal.finish() };
    if let Some(made) = &seen.made {
        anonymous::check(&mut journal, &made.repeatable).await;
    }
    if spec.purpose == Purpose::Attest {
        record_variants(&mut journal, &seen).await;
    }
    let tools = Arc::unwrap_or_clone(seen.tools);
    journal.report.tools = journal.summarise(tools, &["name", "description", "inputSchema"]);
    journal.report.prompts = journal.summarise(seen.prompts, &["name", "description"]);
    journal.finish()
}

/// What one session saw, unredacted.
pub(crate) struct Seen {
    introduction: mcp_probe_client::Introduction,
    pub(crate) tools: Arc<Vec<Value>>,
    prompts: Vec<Value>,
    pub(crate) made: Option<Made>,
}

/// The main session, from its start to its close. `None` if it got no list of tools.
pub(crate) async fn converse(journal: &mut Journal<'_>) -> Option<Seen> {
    if let Some(error) = journal.spec.sidecar_error() {
        let is_missing = matches!(error, Error::File(error) if error.is_missing());
        let code = if is_missing { Code::SIDECAR_MISSING } else { Code::SIDECAR_INVALID };
        connection::resolved(journal);
        journal.check(
            "Tool sidecar",
            Finding::fail(code, error.to_string().replace('\n', "; ")),
            None,
        );
        return None;
    }
    let started = Instant::now();
    let connected = Session::connect(journal.server, &first_options(journal.spec)).await;
    let latency_ms = millis_since(started);
    let mut session = match connected {
        Ok(session) => session,
        Err(failure) => {
            connection::failed(journal, &failure, latency_ms).await;
            stderr::check(journal, &failure.output);
            return None;
        }
    };
    connection::resolved(journal);
    if let Some(sidecar) = journal.spec.sidecar() {
        let message = format!("{} in {}", counted(sidecar.calls(), "call"), sidecar.path.display());
        journal.check("Tool sidecar", Finding::pass(message), None);
    }
    connection::made(journal, session.introduction(), latency_ms);
    let seen = examine(journal, &mut session).await;
    stderr::check(journal, &session.close().await);
    seen
}

async fn examine(journal: &mut Journal<'_>, session: &mut Session) -> Option<Seen> {
    let spec = journal.spec;
    let introduction = session.introduction().clone();
    let tools = Arc::new(lists::tools(journal, session).await?);
    journal.spare_names(&tools);
    journal.report.coverage.listed = u32::try_from(tools.len()).unwrap_or(u32::MAX);
    definitions::check(journal, &tools, &introduction).await;
    let policy = catalog_policy::check(&spec.catalog_policy, &tools);
    let breaks_policy = policy.as_ref().is_some_and(|finding| finding.status == Status::Fail);
    if let Some(finding) = policy {
        journal.check(catalog_policy::NAME, finding, None);
    }
    let expected = &spec.catalog_policy.expected;
    if let Some(sidecar) = spec.sidecar().filter(|_| !expected.is_empty()) {
        journal.check(coverage::NAME, coverage::check(sidecar, expected), None);
    }
    let resources = lists::resources(journal, session).await;
    journal.report.resources = journal.summarise(resources, &["uri", "name", "description"]);
    let prompts = lists::prompts(journal, session).await;
    journal.spare_names(&prompts);
    let mut made = None;
    if spec.makes_calls() && breaks_policy {
        journal.advise("no tool was called, because the catalog does not fit the policy");
    } else if spec.makes_calls() {
        made = Some(call::make_all(journal, session, &tools).await);
    }
    if session.has_seen_null_error() {
        journal.advise(
            r#"answers have "error": null beside their result, which the official TypeScript SDK rejects; leave the key out"#,
        );
    }
    Some(Seen { introduction, tools, prompts, made })
}

async fn record_variants(journal: &mut Journal<'_>, seen: &Seen) {
    let first =
        Listed { introduction: &seen.introduction, tools: &seen.tools, prompts: &seen.prompts };
    // A failing receipt allows no tool, so further starts of a broken server would be wasted.
    if journal.status() == Status::Fail {
        journal.report.catalog = first.to_catalog(journal.redactor());
        return;
    }
    let (server, options) = (journal.server, start_options(journal.spec));
    let recorded = client::record_variants(server, &options, first, journal.redactor()).await;
    (journal.report.catalog, journal.report.fields) = (recorded.catalog, recorded.fields);
    recorded.missed.iter().for_each(|missed| journal.advise(&missed.to_string()));
}

pub(crate) fn options(spec: &ServerSpec) -> Options {
    let rules = spec.stderr_rules.clone();
    let rule: StderrRule = Arc::new(move |line| match line {
        _ if rules.is_fatal(line) => StderrLine::Fatal,
        _ if rules.is_allowed(line) => StderrLine::Allowed,
        _ => StderrLine::Ordinary,
    });
    Options { timeout: spec.timeout(), stderr_rule: Some(rule) }
}

fn start_options(spec: &ServerSpec) -> Options {
    Options { timeout: spec.connect_timeout.unwrap_or(spec.timeout()), ..options(spec) }
}

/// Only the first connection can have a person waiting on it.
fn first_options(spec: &ServerSpec) -> Options {
    let mut options = start_options(spec);
    if let Some((echo, rule)) = spec.stderr_echo.clone().zip(options.stderr_rule.clone()) {
        let redactor = spec.redactor().clone();
        options.stderr_rule = Some(Arc::new(move |line| {
            echo(redactor.text(line));
            rule(line)
        }));
    }
    options
}
