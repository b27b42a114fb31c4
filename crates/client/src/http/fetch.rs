//! Plain HTTP: redirects inside an origin, and errors that name their cause.

use std::error::Error as _;

use bytes::Bytes;
use mcp_probe_http::{BodyError, ClientBuilder, Redirects, read_body};
use reqwest::{
    Client, Method, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION},
};
use url::Url;

use crate::{Error, error::too_large};

const REDIRECTS: usize = 5;

/// It follows no redirect by itself; [`within_origin`] does.
pub(super) fn client() -> Result<Client, Error> {
    (ClientBuilder::new(Redirects::Never).build())
        .map_err(|error| Error::Unreachable(format!("could not set up HTTP: {}", causes(&error))))
}

pub(super) fn secret_header(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Sends a request, following redirects only inside its origin. Another origin must get neither
/// our credentials nor the credit for what this one is attested to do.
pub(super) async fn within_origin(
    client: &Client,
    method: &Method,
    url: &Url,
    headers: &HeaderMap,
    body: &Bytes,
) -> Result<Response, Error> {
    let mut url = url.clone();
    for _ in 0..=REDIRECTS {
        let mut request = client.request(method.clone(), url.clone()).headers(headers.clone());
        if !body.is_empty() {
            request = request.body(body.clone());
        }
        let response = request.send().await.map_err(|error| unreachable(&url, &error))?;
        let Some(target) = redirection(&response) else {
            return Ok(response);
        };
        if target.origin() != url.origin() {
            return Err(Error::Unreachable(format!(
                "{} redirects to another origin, {}, and credentials never follow; \
                 if you trust it, use its URL",
                origin(&url),
                origin(&target)
            )));
        }
        url = target;
    }
    Err(Error::Unreachable(format!("{} redirects more than {REDIRECTS} times", origin(&url))))
}

pub(super) fn redirection(response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION)?.to_str().ok()?;
    response.url().join(location).ok().filter(|_| response.status().is_redirection())
}

/// The part of a URL that cannot hold a secret.
pub(super) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub(super) fn unreachable(url: &Url, error: &reqwest::Error) -> Error {
    let cause = causes(error);
    let hint = match cause.contains("UnknownIssuer") {
        true => "; for a private CA, add it to the system's roots or set SSL_CERT_FILE",
        false => "",
    };
    let text = format!("could not reach {}: {cause}{hint}", origin(url));
    if error.is_connect() { Error::Unreachable(text) } else { Error::Closed(text) }
}

pub(super) fn broken(error: &reqwest::Error) -> Error {
    Error::Closed(format!("the connection broke in mid-answer: {}", causes(error)))
}

/// The causes under `error`, whose own text is a URL with its query.
fn causes(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub(super) async fn body(response: Response, limit: usize) -> Result<Vec<u8>, Error> {
    read_body(response, limit).await.map_err(|error| match error {
        BodyError::TooLarge { limit } => too_large(limit),
        BodyError::CutShort(error) => broken(&error),
    })
}

/// The `Content-Type` without its parameters.
pub(super) fn media_type(response: &Response) -> String {
    let value = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    value.unwrap_or_default().split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// What follows "HTTP 404" in a message.
pub(super) fn detail(status: StatusCode, text: &str) -> String {
    let reason = status.canonical_reason().map(|reason| format!(" {reason}")).unwrap_or_default();
    match crate::error::excerpt(text) {
        text if text.is_empty() || text.starts_with('<') || text == reason.trim() => reason,
        text => format!("{reason}: {text}"),
    }
}
