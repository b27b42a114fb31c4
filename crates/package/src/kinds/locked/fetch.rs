//! Asks a registry for what its own client has no command for.

use std::{sync::LazyLock, time::Duration};

use mcp_probe_http::{ClientBuilder, Redirects, read_body_blocking};

use crate::options::Depth;

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// One for all, since building it reads the system's roots, and it keeps its connections open.
static CLIENT: LazyLock<reqwest::Result<reqwest::blocking::Client>> =
    LazyLock::new(|| ClientBuilder::new(Redirects::Anywhere).build_blocking());

pub(super) fn patience(depth: Depth) -> Duration {
    Duration::from_secs(if depth == Depth::Quick { 5 } else { 60 })
}

/// `None` when the registry has no such page.
pub(super) fn get(
    url: &str,
    authorization: Option<&str>,
    accept: &str,
    limit: usize,
    patience: Duration,
) -> Result<Option<Vec<u8>>, Failure> {
    let fetch = || {
        let client = CLIENT.as_ref().map_err(ToString::to_string)?;
        let request = client.get(url).header("Accept", accept).timeout(patience);
        let request =
            authorization.into_iter().fold(request, |it, login| it.header("Authorization", login));
        let response = request.send().map_err(|error| error.without_url())?;
        if response.status() == 404 {
            return Ok(None);
        }
        Ok(Some(read_body_blocking(
            response.error_for_status().map_err(|error| error.without_url())?,
            limit,
        )?))
    };
    // A blocking HTTP client must not run on a thread of the caller's async runtime.
    std::thread::scope(|scope| scope.spawn(fetch).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(super) fn is_forbidden(failure: &Failure) -> bool {
    failure
        .downcast_ref::<reqwest::Error>()
        .and_then(reqwest::Error::status)
        .is_some_and(|it| it == 403)
}
