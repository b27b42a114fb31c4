//! What an HTTP error status means.

use mcp_probe_http::Challenge;
use reqwest::{Response, StatusCode};

use super::fetch;
use crate::{Error, value::parse_bounded};

/// An error's body is read this far; a real one is a line or a page.
const BODY_BYTES: usize = 1 << 20;

pub(super) async fn unless_successful(response: Response) -> Result<Response, Error> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let challenge = Challenge::of(response.headers());
    let body = fetch::body(response, BODY_BYTES).await.unwrap_or_default();
    let json = parse_bounded(&body).unwrap_or_default();
    let (error, text) = (&json["error"], String::from_utf8_lossy(&body));
    let text = error["message"].as_str().unwrap_or(&text);
    Err(match status {
        StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED
            if challenge.get("error").or(error.as_str()) == Some("insufficient_scope") =>
        {
            let scope = challenge.get("scope").or(json["scope"].as_str());
            Error::InsufficientScope { scope: scope.map(str::to_owned) }
        }
        StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => {
            let described = challenge.get("error_description").unwrap_or(text);
            Error::Unauthorized {
                status: status.as_u16(),
                detail: fetch::detail(status, described),
            }
        }
        // Retry rules go by the status of a busy or broken server, so that must not be lost.
        StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND
            if json["jsonrpc"] == "2.0" && error["code"].is_i64() =>
        {
            Error::from_rpc(error.clone())
        }
        _ => Error::Http { status: status.as_u16(), detail: fetch::detail(status, text) },
    })
}
