//! Does a server that was given credentials refuse a call without them?

use std::time::Instant;

use mcp_probe_client::{Error, List, Server, Session};
use serde_json::Value;

use crate::{
    ServerSpec,
    call::{is_refusal, is_success},
    finding::Finding,
    issue::Code,
    listed,
    report::millis_since,
    report_builder::ReportBuilder,
};

const NAME: &str = "Unauthenticated access";

/// `calls` are safe ones that passed with credentials, so only their absence can explain a refusal.
pub(crate) async fn check(builder: &mut ReportBuilder<'_>, calls: &[(String, Value)]) {
    let Server::Http(server) = builder.server else { return };
    if !server.has_credentials() || builder.spec.server.allow_anonymous {
        return;
    }
    let (stranger, started) = (Server::Http(server.without_credentials()), Instant::now());
    let outcome = match Session::connect(&stranger, &builder.spec.client_options()).await {
        Ok(mut session) => {
            let outcome = try_calls(builder.spec, &mut session, calls).await;
            session.close().await;
            outcome
        }
        Err(failure) => refused("the connection", &failure.error),
    };
    match outcome {
        Ok(finding) => builder.check(NAME, finding, Some(millis_since(started))),
        Err(cause) => builder
            .advise(&format!("could not check that the server needs its credentials: {cause}")),
    }
}

async fn try_calls(
    spec: &ServerSpec,
    session: &mut Session,
    calls: &[(String, Value)],
) -> Result<Finding, String> {
    // The list only tells the client which headers a call needs: a hidden tool may still answer.
    let list = session.list(List::Tools).await;
    if calls.is_empty() {
        let nothing_to_repeat =
            || Err("no safe call passed that could be repeated without them".into());
        return list
            .map_or_else(|error| refused("the list of tools", &error), |_| nothing_to_repeat());
    }
    let (mut answered, mut has_refused, mut silence) = (Vec::new(), false, String::new());
    for (tool, input) in calls {
        match session.call_tool(tool, input, spec.timeout()).await {
            Ok(result) if is_success(&result) => answered.push(tool),
            Err(error) if !is_refusal(&error) => silence = error.to_string(),
            _ => has_refused = true,
        }
    }
    match (has_refused, listed(&answered, ", ")) {
        (false, _) if answered.is_empty() => Err(silence),
        (false, tools) => Ok(Finding::fail(
            Code::AUTH_NOT_ENFORCED,
            format!("without credentials, the server still answers {tools}"),
        )),
        (true, _) if answered.is_empty() => {
            Ok(Finding::pass("a call without credentials is refused"))
        }
        (true, tools) => Ok(Finding::pass(format!(
            "a call without credentials is refused; these tools are open: {tools}"
        ))),
    }
}

fn refused(what: &str, error: &Error) -> Result<Finding, String> {
    match is_refusal(error) {
        true => Ok(Finding::pass(format!("without credentials, {what} is refused"))),
        false => Err(error.to_string()),
    }
}
