//! What a check found.

use mcp_probe_receipt::Status;

use crate::issue::Code;

/// A check's outcome, before redaction.
pub(crate) struct Finding {
    pub(crate) status: Status,
    pub(crate) message: String,
    pub(crate) code: Option<Code>,
}

impl Finding {
    pub(crate) fn pass(message: impl Into<String>) -> Self {
        Self { status: Status::Pass, message: message.into(), code: None }
    }

    pub(crate) fn warn(code: Code, message: impl Into<String>) -> Self {
        Self { status: Status::Warn, message: message.into(), code: Some(code) }
    }

    pub(crate) fn fail(code: Code, message: impl Into<String>) -> Self {
        Self { status: Status::Fail, message: message.into(), code: Some(code) }
    }
}
