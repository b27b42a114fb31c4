//! A call's raw status, before any assertion.

use mcp_probe_client::Error;
use mcp_probe_receipt::Status;
use serde_json::Value;

use super::payload::Payload;
use crate::{
    contract::{ErrorMark, Method},
    error_text,
    issue::Code,
};

pub(super) type Answer = Result<Value, Error>;

pub(super) struct Outcome {
    pub(super) status: Status,
    pub(super) error: Option<String>,
    pub(super) code: Option<Code>,
    /// Whether the server itself spoke, as opposed to hanging, dying or talking nonsense.
    pub(super) is_answer: bool,
}

impl Outcome {
    /// An error with one of the `tolerated` codes only warns.
    pub(super) fn of(
        answer: &Answer,
        payload: Option<&Payload<'_>>,
        tolerated: &[ErrorMark],
    ) -> Self {
        let failed = |code, error: String| Self {
            status: Status::Fail,
            error: Some(error),
            code: Some(code),
            is_answer: false,
        };
        let (error, is_auth) = match (answer, payload) {
            (Err(error @ Error::Timeout { .. }), _) => {
                return failed(Code::TOOL_CALL_TIMEOUT, error.to_string());
            }
            (Err(error), _) if error.is_answer() || error.is_auth() => {
                (error.to_string(), error.is_auth())
            }
            (Err(error), _) => return failed(Code::TOOL_CALL_FAILED, error.to_string()),
            (Ok(_), None) => {
                return failed(Code::TOOL_CALL_FAILED, "the answer is not a tool result, a resource's contents or a prompt's messages, whichever was asked for".into());
            }
            (Ok(result), Some(payload)) => {
                match (result["isError"] == true, payload.error_status()) {
                    (true, status) => (stated_error(payload), matches!(status, Some(401 | 403))),
                    (false, Some(status @ (401 | 403))) => (
                        format!(
                            "the payload has the status {status}, although isError is not set; a downstream service refused the server's credentials"
                        ),
                        true,
                    ),
                    (false, _) => {
                        return Self {
                            status: Status::Pass,
                            error: None,
                            code: None,
                            is_answer: true,
                        };
                    }
                }
            }
        };
        let is_auth = is_auth || error_text::is_about_authorisation(&error);
        let only_warns = is_auth || error_text::has_any(&error, tolerated);
        Self {
            status: if only_warns { Status::Warn } else { Status::Fail },
            error: Some(error),
            code: Some(if is_auth { Code::TOOL_CALL_AUTH } else { Code::TOOL_CALL_FAILED }),
            is_answer: answer.as_ref().err().is_none_or(is_refusal),
        }
    }
}

/// `None` when there is nothing of the server's to look into.
pub(super) fn payload_of(method: Method, answer: &Answer) -> Option<Payload<'_>> {
    match answer {
        Ok(result) if method == Method::ReadResource => Payload::of_resource(result),
        Ok(result) if method == Method::GetPrompt => Payload::of_prompt(result),
        Ok(result)
            if result.is_object()
                && (result["content"].is_array() || result["content"].is_null()) =>
        {
            Some(Payload::of(result))
        }
        Err(Error::Rpc { message, data, .. }) => Some(Payload::of_error(message, data.as_deref())),
        Err(Error::Http { detail, .. } | Error::Unauthorized { detail, .. }) => {
            Some(Payload::of_error(detail, None))
        }
        Err(Error::InsufficientScope { .. }) => Some(Payload::default()),
        _ => None,
    }
}

fn stated_error(payload: &Payload<'_>) -> String {
    match (payload.texts.join("\n"), payload.error_status()) {
        (text, _) if !text.trim().is_empty() => text,
        (_, Some(status)) => format!("the tool reported an error with the status {status}"),
        _ => "the tool reported an error with no text".into(),
    }
}

/// The error in a result that does not say that it is one.
pub(super) fn disguised_error(payload: &Payload<'_>) -> Option<String> {
    if let Some(status) = payload.error_status() {
        return Some(format!("the payload has the status {status}, although isError is not set"));
    }
    let line = payload
        .texts
        .first()?
        .trim_start_matches(|c: char| !c.is_alphanumeric() && !"{[\"".contains(c));
    let (label, _) = line.lines().next()?.split_once(':').unwrap_or((line.lines().next()?, ""));
    let label =
        Some(label).filter(|label| label.len() < 80 && label.starts_with(char::is_alphabetic));
    let is_error = label.map(str::to_lowercase).is_some_and(|label| {
        let is_whole_label =
            label.len() < line.len() && (label.ends_with(" error") || label == "error");
        is_whole_label || ["error ", "failed to "].iter().any(|start| label.starts_with(start))
    });
    let has_error_key = payload.values().any(|value| {
        value["error"].as_str().is_some_and(|error| !error.is_empty())
            || value["error"]["message"].is_string()
    });
    match (is_error, has_error_key) {
        // Only the first line: the rest may be data, and a receipt holds none.
        (true, _) => line.lines().next().map(str::to_owned),
        (false, true) => {
            Some("the payload has an \"error\" key, although isError is not set".into())
        }
        (false, false) => None,
    }
}

/// The error in a successful result whose tool could not reach a service. Further down in a result,
/// the same words may be data, such as a log.
pub(super) fn hidden_unreachable(payload: &Payload<'_>) -> Option<String> {
    const MESSAGE_BYTES: usize = 1000;
    const MESSAGE_KEYS: [&str; 7] =
        ["error", "errors", "error_message", "message", "detail", "reason", "result"];
    let is_message =
        |text: &&str| text.len() <= MESSAGE_BYTES && !text.trim_start().starts_with(['{', '[']);
    let sign = if disguised_error(payload).is_some() {
        error_text::sign_of_unreachable(&payload.searchable_text())
    } else {
        let members = payload.values().flat_map(|value| MESSAGE_KEYS.map(|key| &value[key]));
        let members = members.filter_map(|member| member.as_str().or(member[0].as_str()));
        let messages = payload.texts.first().copied().into_iter().chain(members).filter(is_message);
        messages
            .flat_map(|text| text.trim().lines().take(1))
            .find_map(error_text::sign_of_unreachable)
    }?;
    Some(format!("the result says \"{sign}\", although isError is not set"))
}

/// Whether the server itself said no. A gateway's status says that the server did not answer.
pub(crate) fn is_refusal(error: &Error) -> bool {
    error.is_answer() && !matches!(error, Error::Http { status: 502..=504, .. })
}

pub(crate) fn is_success(result: &Value) -> bool {
    let payload = Payload::of(result);
    result["isError"] != true
        && disguised_error(&payload).is_none()
        && hidden_unreachable(&payload).is_none()
}
