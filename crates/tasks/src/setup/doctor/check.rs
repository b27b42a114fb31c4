//! One finding of `doctor`.

use mcp_probe_receipt::{Redacted, Status};
use serde::Serialize;

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Status,
    pub message: Redacted,
}

impl Check {
    pub(super) fn new(name: &'static str, status: Status, message: impl AsRef<str>) -> Self {
        Self { name, status, message: Redacted::scrub(message.as_ref().replace('\n', "; ")) }
    }
}
