//! Does the server list its tools, resources and prompts?

use std::time::Instant;

use mcp_probe_client::{Error, List, Session};
use mcp_probe_receipt::limits::NESTING;
use serde_json::Value;

use super::connection;
use crate::{
    Purpose, counted, finding::Finding, issue::Code, report::millis_since,
    report_builder::ReportBuilder,
};

const METHOD_NOT_FOUND: i64 = -32601;

/// `None` when there is no list to go on with. Hosts ask whether or not tools were announced.
pub(crate) async fn tools(
    builder: &mut ReportBuilder<'_>,
    session: &mut Session,
) -> Option<Vec<Value>> {
    const NAME: &str = "Tools discovery";
    let started = Instant::now();
    let mut listed = session.list(List::Tools).await;
    let latency_ms = Some(millis_since(started));
    if let (Ok(early), Purpose::Attest) = (&listed, builder.spec.purpose)
        && let Some(late) = session.late_tools(early).await.transpose()
    {
        listed = late;
    }
    advise_of_left_out(builder, session, "tool");
    let offers = |list| session.introduction().offers(list);
    let tools = match listed {
        Ok(tools) => tools,
        Err(Error::Rpc { .. }) if !offers(List::Tools) => Vec::new(),
        Err(error) => {
            builder.check(NAME, Finding::fail(code(&error), error.to_string()), latency_ms);
            connection::explain_refusal(builder, &error).await;
            return None;
        }
    };
    // A server of prompts or resources alone is complete as it is, and must be able to get a receipt.
    let needs_none = builder.spec.purpose == Purpose::Attest
        && (offers(List::Prompts) || offers(List::Resources));
    let finding = match tools.len() {
        0 if !needs_none => Finding::warn(Code::NO_TOOLS, "the server lists no tools"),
        count => Finding::pass(counted(count, "tool")),
    };
    builder.check(NAME, finding, latency_ms);
    Some(tools)
}

pub(crate) async fn resources(
    builder: &mut ReportBuilder<'_>,
    session: &mut Session,
) -> Vec<Value> {
    if_offered(builder, session, List::Resources, "Resources discovery", "resource").await
}

pub(crate) async fn prompts(builder: &mut ReportBuilder<'_>, session: &mut Session) -> Vec<Value> {
    if_offered(builder, session, List::Prompts, "Prompts discovery", "prompt").await
}

async fn if_offered(
    builder: &mut ReportBuilder<'_>,
    session: &mut Session,
    list: List,
    name: &'static str,
    noun: &str,
) -> Vec<Value> {
    if !session.introduction().offers(list) {
        return Vec::new();
    }
    let started = Instant::now();
    let listed = session.list(list).await;
    advise_of_left_out(builder, session, noun);
    let finding = match &listed {
        Ok(items) => Finding::pass(counted(items.len(), noun)),
        Err(Error::Rpc { code: METHOD_NOT_FOUND, .. }) => {
            builder.advise(&format!("the server announces {noun}s, and has no {noun}s/list"));
            Finding::pass(counted(0, noun))
        }
        // Resources are the server's data. Unlike prompts, they are no part of its catalog.
        Err(error) if list == List::Resources && error.is_answer() => {
            Finding::warn(code(error), error.to_string())
        }
        Err(error) => Finding::fail(code(error), error.to_string()),
    };
    builder.check(name, finding, Some(millis_since(started)));
    listed.unwrap_or_default()
}

/// A warning would keep the whole server from starting, and the guard withholds only these items.
fn advise_of_left_out(builder: &mut ReportBuilder<'_>, session: &Session, noun: &str) {
    if session.left_out() > 0 {
        builder.advise(&format!(
            "left out {} that made the list nested more than {NESTING} levels deep",
            counted(session.left_out(), noun)
        ));
    }
}

fn code(error: &Error) -> Code {
    if error.is_auth() { Code::HANDSHAKE_AUTH } else { Code::DISCOVERY_FAILED }
}
