//! Reads the runs in receipts of either kind. No signature is checked.

use mcp_probe_receipt::{Bundle, CallSource, CallStatus, Redacted, Sha256, Statement, Time};
use serde::Deserialize;
use serde_json::Value;

const NOT_A_RECEIPT: &str = "it is not an mcp-probe receipt";

pub struct Receipt {
    /// Of a statement, which may be there unsigned and once for each signer.
    pub id: Option<Sha256>,
    pub runs: Vec<Run>,
}

/// One probe of one server.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    #[serde(skip)]
    pub server: Option<Redacted>,
    pub target: Redacted,
    pub timestamp: Time,
    #[serde(default)]
    pub total_latency_ms: f64,
    #[serde(default)]
    pub tool_call_results: Vec<Call>,
}

#[derive(Deserialize)]
pub struct Call {
    pub tool: Redacted,
    pub source: CallSource,
    pub status: CallStatus,
    #[serde(default)]
    pub attempts: Vec<Attempt>,
}

#[derive(Deserialize)]
pub struct Attempt {
    pub error: Option<Redacted>,
}

pub fn read(text: &str) -> Result<Vec<Receipt>, String> {
    let mut receipts = Vec::new();
    for document in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        let document = document.map_err(|error| format!("it is not valid JSON ({error})"))?;
        receipts.push(receipt(&document).ok_or(NOT_A_RECEIPT)?);
    }
    if receipts.is_empty() { Err("it is empty".into()) } else { Ok(receipts) }
}

fn receipt(document: &Value) -> Option<Receipt> {
    if document.get("dsseEnvelope").is_some() {
        return of_statement(Bundle::parse(&document.to_string()).ok()?.payload());
    }
    if document.get("predicateType").is_some() {
        return of_statement(mcp_probe_receipt::json::canonical(document).as_bytes());
    }
    let report =
        if document["receiptType"] == "mcp-readiness" { &document["report"] } else { document };
    report.get("overallStatus")?;
    let run = |name: &Value, report| {
        Some(Run { server: name.as_str().map(Redacted::scrub), ..Run::deserialize(report).ok()? })
    };
    let runs = match report["servers"].as_array() {
        Some(servers) => servers
            .iter()
            .map(|server| run(&server["name"], &server["report"]))
            .collect::<Option<_>>()?,
        None => vec![run(&Value::Null, report)?],
    };
    Some(Receipt { id: None, runs })
}

fn of_statement(payload: &[u8]) -> Option<Receipt> {
    let statement = Statement::parse(payload).ok()?;
    let runs = statement.readiness().map(|readiness| {
        let calls = readiness.observation.calls.iter().map(|call| Call {
            tool: call.tool.clone(),
            source: call.source,
            status: call.status,
            attempts: call
                .attempts
                .iter()
                .map(|attempt| Attempt { error: attempt.error.clone() })
                .collect(),
        });
        Run {
            server: Some(readiness.server.raw())
                .filter(|name| *name != "default")
                .map(Redacted::scrub),
            target: Redacted::scrub(statement.name.raw()),
            timestamp: readiness.probed_at,
            total_latency_ms: readiness.observation.latency_ms.into(),
            tool_call_results: calls.collect(),
        }
    });
    Some(Receipt { id: Some(Sha256::of(payload)), runs: runs.into_iter().collect() })
}
