//! HTTP with a deadline and a size limit, and the rule for who gets the read token.

use std::{env, error::Error, io::Read as _, time::Instant};

use mcp_probe_receipt::{Redactor, limits};
use reqwest::{
    StatusCode,
    blocking::{Client, Response},
    redirect,
};
use serde_json::Value;
use url::Url;

use super::READ_TOKEN_VARIABLE;

pub(super) const TOO_SLOW: &str = "it did not answer in time";
const RECEIPTS_PATH: &str = "/v1/receipts";
const MOST_REDIRECTS: usize = 10;

pub(super) struct Http(pub(super) Client);

pub(super) struct Unanswered {
    pub(super) status: Option<StatusCode>,
    why: String,
}

impl Unanswered {
    pub(super) fn not_a_list() -> Self {
        let why = "its answer is not a receipt service's list".into();
        Self { status: Some(StatusCode::OK), why }
    }
}

impl From<String> for Unanswered {
    fn from(why: String) -> Self {
        Self { status: None, why }
    }
}

impl From<Unanswered> for super::Failure {
    fn from(unanswered: Unanswered) -> Self {
        Self(unanswered.why)
    }
}

impl Http {
    pub(super) fn new() -> Result<Self, String> {
        let builder = || {
            Client::builder()
                .user_agent(concat!("mcp-probe/", env!("CARGO_PKG_VERSION")))
                .redirect(redirect::Policy::custom(follow))
        };
        // A machine with no root certificates can still reach a service over plain HTTP.
        let client = builder().build().or_else(|_| builder().tls_certs_only([]).build());
        client.map(Self).map_err(cause)
    }

    pub(super) fn get(
        &self,
        url: &Url,
        token: Option<&str>,
        deadline: Instant,
    ) -> Result<Vec<u8>, Unanswered> {
        let patience = deadline.saturating_duration_since(Instant::now());
        let mut request = self.0.get(url.clone()).timeout(patience);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let response = request.send().map_err(cause)?;
        let status = response.status();
        if status == StatusCode::OK {
            return Ok(body(response, limits::RECEIPT_FILE_BYTES)?);
        }
        let mut why = refusal(response, token);
        if status == StatusCode::UNAUTHORIZED {
            why += &format!("; set {READ_TOKEN_VARIABLE} to {}=TOKEN", origin(url));
        }
        Err(Unanswered { status: Some(status), why })
    }
}

/// A release asset moves to another host. A service does not, and its token must not.
fn follow(attempt: redirect::Attempt<'_>) -> redirect::Action {
    let is_allowed = attempt.previous().first().is_some_and(|first| match first.path() {
        path if path.contains(RECEIPTS_PATH) => first.origin() == attempt.url().origin(),
        _ => first.scheme() == "http" || attempt.url().scheme() == "https",
    });
    if is_allowed && attempt.previous().len() <= MOST_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

pub(super) fn body(response: Response, limit: usize) -> Result<Vec<u8>, String> {
    let too_large = || format!("its answer is over the limit of {} MiB", limit >> 20);
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Err(too_large());
    }
    let mut body = Vec::new();
    let read = response.take(limit as u64 + 1).read_to_end(&mut body);
    read.map_err(|error| format!("its answer was cut short: {}", innermost(&error)))?;
    if body.len() > limit { Err(too_large()) } else { Ok(body) }
}

/// The status, and the service's own words if it sent problem+json.
pub(super) fn refusal(response: Response, token: Option<&str>) -> String {
    let status = response.status();
    let problem: Value =
        serde_json::from_slice(&body(response, 1 << 20).unwrap_or_default()).unwrap_or_default();
    let words: Vec<&str> =
        ["code", "detail", "hint"].iter().filter_map(|key| problem[key].as_str()).collect();
    let mut redactor = Redactor::default();
    token.into_iter().for_each(|token| redactor.add_secret(token));
    match words.is_empty() {
        true => format!("it answered {status}"),
        false => {
            format!("it answered {status}: {}", redactor.text(words.join("; ")).shortened(600))
        }
    }
}

/// Without the URL, which may hold a secret.
pub(super) fn cause(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return TOO_SLOW.into();
    }
    format!("it could not be reached: {}", innermost(&error.without_url()))
}

fn innermost(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// The service's collection of receipts, whether `base` names the service or the collection.
pub(super) fn receipts_url(base: &Url) -> Url {
    let prefix = base.path().trim_end_matches('/').trim_end_matches(RECEIPTS_PATH);
    let mut url = base.clone();
    url.set_path(&format!("{prefix}{RECEIPTS_PATH}"));
    url
}

pub(super) fn without_secrets(url: &Url) -> String {
    format!("{}{}", origin(url), url.path().trim_end_matches('/'))
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// The variable holds `ORIGIN=TOKEN` pairs, or a bare token for the policy's first service alone:
/// a later source may be a stranger's.
pub(super) fn read_token(service: &Url, is_first_service: bool) -> Option<String> {
    env::var(READ_TOKEN_VARIABLE).ok()?.split_whitespace().find_map(|entry| {
        if !entry.contains("://") {
            return is_first_service.then(|| entry.to_owned());
        }
        let (url, token) = entry.split_once('=')?;
        (Url::parse(url).ok()?.origin() == service.origin()).then(|| token.to_owned())
    })
}
