//! Errors as problem+json (RFC 9457).

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use mcp_probe_receipt::{Code, Reason, Redacted};
use serde_json::json;

use crate::database::Unavailable;

pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) detail: Redacted,
    reason: Option<(Code, Redacted)>,
    retry_after: Option<u64>,
}

/// Marks a response as a problem, so that a browser can be shown a page in its place.
#[derive(Clone)]
pub(crate) struct Detail(pub(crate) Redacted);

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl AsRef<str>) -> Self {
        let detail = Redacted::scrub(detail).shortened(1000);
        Self { status, detail, reason: None, retry_after: None }
    }

    pub(crate) fn bad_request(detail: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    /// Keeps the reason's own hint.
    pub(crate) fn about_a_report(reason: Reason) -> Self {
        Self { reason: Some((reason.code, reason.hint.clone())), ..reason.into() }
    }

    pub(crate) fn retry_after(self, seconds: u64) -> Self {
        Self { retry_after: Some(seconds), ..self }
    }
}

/// The cause stays in the log, since it may name hosts and users.
impl From<Unavailable> for Problem {
    fn from(_: Unavailable) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the database is unavailable; try again")
            .retry_after(1)
    }
}

impl From<Reason> for Problem {
    fn from(reason: Reason) -> Self {
        let status = match reason.code {
            Code::BadSignature | Code::UntrustedSigner => StatusCode::FORBIDDEN,
            _ => StatusCode::BAD_REQUEST,
        };
        let hint = match reason.code {
            Code::UntrustedSigner => "add the signer to the service's policy".into(),
            _ => reason.hint,
        };
        Self { reason: Some((reason.code, hint)), ..Self::new(status, reason.message.as_str()) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut body = json!({
            "type": "about:blank",
            "title": self.status.canonical_reason(),
            "status": self.status.as_u16(),
            "detail": self.detail,
        });
        if let Some((code, hint)) = self.reason {
            (body["code"], body["hint"]) = (json!(code), json!(hint));
        }
        let kind = [(header::CONTENT_TYPE, "application/problem+json")];
        let mut response = (self.status, kind, body.to_string()).into_response();
        response.extensions_mut().insert(Detail(self.detail));
        if let Some(seconds) = self.retry_after {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(seconds));
        }
        response
    }
}
