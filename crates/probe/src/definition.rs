//! Reads a tool's definition.

use mcp_probe_client::{Introduction, Transport, header_annotation_fault};
use serde_json::Value;

/// From this revision on, a tool may return what is not an object, and ask for headers.
pub(crate) const MODERN: &str = "2026-07-28";

/// A tool's name; empty if it has none.
pub(crate) fn name_of(tool: &Value) -> &str {
    tool["name"].as_str().unwrap_or_default()
}

/// Why the specification has hosts drop this tool on this connection.
pub(crate) fn reason_to_drop(tool: &Value, introduction: &Introduction) -> Option<String> {
    let mirrors_headers =
        introduction.transport == Transport::Http && introduction.protocol_version >= MODERN;
    let fault = mirrors_headers.then(|| header_annotation_fault(tool))??;
    Some(format!("hosts must drop it for its x-mcp-header: {fault}"))
}
