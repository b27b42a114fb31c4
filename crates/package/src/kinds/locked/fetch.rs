//! Asks a registry for what its own client has no command for.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use mcp_probe_http::{ClientBuilder, Redirects, read_body_blocking};
use reqwest::blocking::Client;

use crate::options::Depth;

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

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
    get_trusting(None, url, authorization, accept, limit, patience)
}

/// `roots` is a file of the only authorities to trust.
pub(super) fn get_trusting(
    roots: Option<&Path>,
    url: &str,
    authorization: Option<&str>,
    accept: &str,
    limit: usize,
    patience: Duration,
) -> Result<Option<Vec<u8>>, Failure> {
    let fetch = || {
        let request = client(roots)?.get(url).header("Accept", accept).timeout(patience);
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

/// Each is kept, since building one reads its roots, and it keeps its connections open.
fn client(roots: Option<&Path>) -> Result<Client, Failure> {
    static CLIENTS: Mutex<BTreeMap<Option<PathBuf>, Client>> = Mutex::new(BTreeMap::new());
    let (mut clients, key) =
        (CLIENTS.lock().unwrap_or_else(PoisonError::into_inner), roots.map(Path::to_owned));
    if let Some(client) = clients.get(&key) {
        return Ok(client.clone());
    }
    let roots = roots.map(fs::read).transpose()?;
    let client = ClientBuilder::new(Redirects::Anywhere).build_blocking_with(roots.as_deref())?;
    Ok(clients.entry(key).or_insert(client).clone())
}

pub(super) fn is_forbidden(failure: &Failure) -> bool {
    failure
        .downcast_ref::<reqwest::Error>()
        .and_then(reqwest::Error::status)
        .is_some_and(|it| it == 403)
}
