//! The part of a record that is worth keeping.

use std::collections::BTreeSet;

use mcp_probe_receipt::{Advisory, Literal};
use serde_json::Value;

/// The purls of one lock.
pub type Releases = BTreeSet<Literal>;

/// The largest real records list thousands of versions, and are under 2 MiB.
pub(super) const RECORD_BYTES: usize = 16 << 20;

/// The record without its prose and links.
pub(super) fn trimmed(json: &[u8]) -> Result<Value, String> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let mut record: Value =
        serde_json::from_slice(json).map_err(|error| format!("it is not JSON: {error}"))?;
    let fields = record.as_object_mut().ok_or("it is not an OSV record")?;
    fields.retain(|key, _| !["details", "references", "credits"].contains(&key.as_str()));
    if let Some(Value::Object(specific)) = fields.get_mut("database_specific") {
        specific.retain(|key, _| ["severity", "cwe_ids"].contains(&key.as_str()));
    }
    Ok(record)
}

pub(super) fn parse_lines(lines: &[u8]) -> Result<Vec<Advisory>, String> {
    let lines = lines.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
    lines.filter_map(|line| Advisory::parse(line).transpose()).collect()
}
