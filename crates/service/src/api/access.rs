//! The read token: a bearer token for programs, and a password under any name for browsers.

use axum::{
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::{AppendHeaders, IntoResponse as _, Response},
};
use base64::{Engine as _, engine::general_purpose::STANDARD};
use mcp_probe_receipt::Sha256;

use crate::{Limits, problem::Problem};

/// Comparing digests keeps the time taken from telling how much of a guess was right.
pub(super) fn expected(limits: &Limits) -> Option<Sha256> {
    limits.read_token.as_ref().map(Sha256::of)
}

pub(super) async fn require_token(
    State(expected): State<Option<Sha256>>,
    request: Request,
    next: Next,
) -> Response {
    if expected.is_none() || expected == offered(&request) {
        return next.run(request).await;
    }
    let challenges = AppendHeaders([
        (header::WWW_AUTHENTICATE, r#"Basic realm="mcp-probe", charset="UTF-8""#),
        (header::WWW_AUTHENTICATE, r#"Bearer realm="mcp-probe""#),
    ]);
    let detail =
        "reading needs the token, as a bearer token or as the password under any user name";
    (challenges, Problem::new(StatusCode::UNAUTHORIZED, detail)).into_response()
}

fn offered(request: &Request) -> Option<Sha256> {
    let value = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, credentials) = value.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(Sha256::of(credentials.trim())),
        "basic" => {
            let pair = String::from_utf8(STANDARD.decode(credentials.trim()).ok()?).ok()?;
            Some(Sha256::of(pair.split_once(':')?.1))
        }
        _ => None,
    }
}
