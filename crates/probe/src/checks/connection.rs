//! Can the server be found, started and greeted?

use std::time::Instant;

use mcp_probe_client::{Error, Failure, Introduction, Server};

use super::stderr;
use crate::{
    error_text::is_about_authorisation, finding::Finding, issue::Code, report::millis_since,
    report_builder::ReportBuilder,
};

const RESOLUTION: &str = "Target resolution";
const HANDSHAKE: &str = "MCP protocol handshake";
const DISCOVERY: &str = "Authorization discovery";

/// How npm and uv say that the registry has no such package or version.
const NO_SUCH_PACKAGE: [&str; 3] =
    ["code E404", "code ETARGET", "was not found in the package registry"];

pub(crate) fn resolved(builder: &mut ReportBuilder<'_>) {
    let kind = match builder.server {
        Server::Stdio(_) => "a process, over stdio",
        Server::Http(_) => "a URL",
    };
    builder.check(RESOLUTION, Finding::pass(kind), None);
}

pub(crate) fn made(builder: &mut ReportBuilder<'_>, introduction: &Introduction, latency_ms: u32) {
    builder.introduce(introduction);
    let server =
        builder.report.server_info.iter().map(|info| format!("{} {}", info.name, info.version));
    let (revision, transport) = (introduction.protocol_version, introduction.transport);
    let message = format!("{}, revision {revision} over {transport}", server.collect::<String>());
    builder.check(HANDSHAKE, Finding::pass(message), Some(latency_ms));
}

pub(crate) async fn failed(builder: &mut ReportBuilder<'_>, failure: &Failure, latency_ms: u32) {
    let Failure { error, output } = failure;
    let message = match stderr::cause(builder, output) {
        Some(cause) => format!("{error}; its stderr says: {cause}"),
        None => error.to_string(),
    };
    let has_no_package = NO_SUCH_PACKAGE.iter().any(|mark| output.stderr.contains(mark));
    if matches!(error, Error::Start { .. }) || (matches!(error, Error::Closed(_)) && has_no_package)
    {
        let missing = if has_no_package { "the registry has no such package: " } else { "" };
        builder.check(
            RESOLUTION,
            Finding::fail(Code::TARGET_NOT_FOUND, format!("{missing}{message}")),
            None,
        );
        return;
    }
    let code = match error {
        Error::Timeout { .. } => Code::HANDSHAKE_TIMEOUT,
        Error::Rpc { .. } | Error::Closed(_) if is_about_authorisation(&message) => {
            Code::HANDSHAKE_AUTH
        }
        _ if error.is_auth() => Code::HANDSHAKE_AUTH,
        _ => Code::HANDSHAKE_FAILED,
    };
    resolved(builder);
    builder.check(HANDSHAKE, Finding::fail(code, message), Some(latency_ms));
    explain_refusal(builder, error).await;
}

/// After a 401, follows the steps by which a host would find out how to sign in.
pub(crate) async fn explain_refusal(builder: &mut ReportBuilder<'_>, error: &Error) {
    let (Error::Unauthorized { status: 401, .. }, Server::Http(server)) = (error, builder.server)
    else {
        return;
    };
    if builder.spec.server.auth.is_some() {
        return;
    }
    let started = Instant::now();
    let finding = match server.discover_authorization(builder.spec.timeout()).await {
        Ok(found) if found.scopes.is_empty() => {
            Finding::pass(format!("tokens come from {}", found.issuer))
        }
        Ok(found) => Finding::pass(format!(
            "tokens come from {}, for the scopes {}",
            found.issuer,
            found.scopes.join(" ")
        )),
        Err(error) => Finding::warn(
            Code::HANDSHAKE_AUTH,
            format!("a host could not sign in by OAuth: {error}"),
        ),
    };
    builder.check(DISCOVERY, finding, Some(millis_since(started)));
}
