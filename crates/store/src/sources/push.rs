//! Sends receipts to a service. A repeat is harmless, so anything uncertain is tried again.

use std::{thread, time::Duration};

use mcp_probe_receipt::{Bundle, Redacted};
use reqwest::{
    blocking::Response,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use serde_json::Value;
use url::Url;

use super::http::{self, Http};
use crate::Error;

/// With the waits doubling, this rides out a restart of about eight seconds.
const TRIES: u32 = 6;
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// The service's rate limit starts afresh each minute.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(60);

/// What the service did with one receipt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pushed {
    Stored,
    AlreadyStored,
    /// Why; trying again will not help.
    Refused(Redacted),
}

struct Setback {
    why: String,
    /// `None` when trying again cannot help.
    wait: Option<Duration>,
}

/// Sends each bundle in turn, and gives one outcome for each. It fails if the service stays out of reach.
pub fn push(service: &str, bundles: &[Bundle]) -> Result<Vec<Pushed>, Error> {
    let base = http::service_url(service)?;
    let (http, url) = (Http::new().map_err(Error::Invalid)?, http::receipts_url(&base));
    let mut outcomes = Vec::new();
    for bundle in bundles {
        outcomes.push(persist(&http, &url, bundle).map(|(pushed, _)| pushed).map_err(|why| {
            Error::Invalid(format!(
                "could not push to {}: {why}\n{} of {} receipts were sent; it is safe to push them all again",
                http::without_secrets(&base),
                outcomes.len(),
                bundles.len()
            ))
        })?);
    }
    Ok(outcomes)
}

/// Also gives the service's acknowledgement.
pub(super) fn persist(http: &Http, url: &Url, bundle: &Bundle) -> Result<(Pushed, Value), String> {
    let mut tries = 1;
    loop {
        let request = http.0.post(url.clone()).header(CONTENT_TYPE, "application/json");
        let answer = request.timeout(PATIENCE).body(bundle.as_line().to_owned()).send();
        let outcome = answer
            .map_err(|error| Setback { why: http::cause(error), wait: Some(Duration::ZERO) })
            .and_then(|response| read_answer(response, bundle));
        match outcome {
            Ok(pushed) => return Ok(pushed),
            Err(Setback { wait: Some(asked), .. }) if tries < TRIES => {
                thread::sleep(asked.clamp(FIRST_WAIT * (1 << (tries - 1)), LONGEST_WAIT));
            }
            Err(setback) => return Err(setback.why),
        }
        tries += 1;
    }
}

fn read_answer(response: Response, bundle: &Bundle) -> Result<(Pushed, Value), Setback> {
    let seconds = response.headers().get(RETRY_AFTER).and_then(|v| v.to_str().ok()?.parse().ok());
    let wait = Some(Duration::from_secs(seconds.unwrap_or(0)));
    match response.status().as_u16() {
        status @ (200 | 201) => {
            let body = http::body(response, 1 << 20).map_err(|why| Setback { why, wait })?;
            // A login page or a catch-all proxy says 200 too.
            let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
            if answer["id"] != bundle.id().to_string() {
                let why = "it did not acknowledge the receipt; is it a receipt service?".into();
                return Err(Setback { why, wait: None });
            }
            Ok((if status == 201 { Pushed::Stored } else { Pushed::AlreadyStored }, answer))
        }
        400 | 403 | 409 | 413 => {
            Ok((Pushed::Refused(Redacted::scrub(http::refusal(response, None))), Value::Null))
        }
        408 | 429 | 500 | 502..=504 => Err(Setback { why: http::refusal(response, None), wait }),
        _ => Err(Setback { why: http::refusal(response, None), wait: None }),
    }
}
