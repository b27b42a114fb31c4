//! One request of a sidecar, and what its answer must look like.

use std::{collections::BTreeMap, fmt};

use mcp_probe_receipt::Status;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Case {
    /// Only in `setup` and `teardown`. Elsewhere the tool's name is the case's key.
    pub(crate) tool: String,
    pub(crate) name: Option<String>,
    pub(crate) skip: Option<String>,
    pub(crate) input: Value,
    pub(crate) retry: Option<Retry>,
    pub(crate) expect: Expect,
    /// For each name, a JSON pointer into the result.
    pub(crate) save: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Retry {
    pub(crate) attempts: u32,
    #[serde(default)]
    pub(crate) delay_ms: u64,
    pub(crate) retry_on: Option<Vec<ErrorMark>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Expect {
    pub(crate) status: Option<Status>,
    pub(crate) required_fields: Vec<String>,
    pub(crate) max_rows: Option<u64>,
    pub(crate) error_code: Option<ErrorMark>,
    pub(crate) contains: Vec<String>,
    pub(crate) not_contains: Vec<String>,
    pub(crate) json_schema: Option<Value>,
    #[serde(rename = "not_error_code")]
    pub(crate) not_error_code: Vec<ErrorMark>,
}

/// Something to look for in an error.
#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub(crate) enum ErrorMark {
    Code(i64),
    Text(String),
}

impl fmt::Display for ErrorMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => code.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// What a case asks of the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    CallTool,
    ReadResource,
    GetPrompt,
}

impl Method {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::CallTool => "tools/call",
            Self::ReadResource => "resources/read",
            Self::GetPrompt => "prompts/get",
        }
    }
}
