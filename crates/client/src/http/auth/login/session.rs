//! A saved login in use: the token for each request, refreshed when it is due or refused.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use reqwest::header::HeaderValue;
use tokio::task::spawn_blocking;
use url::Url;

use super::{
    grant::{self, RefreshError},
    saved::{self, SavedLogin, Tokens},
    store::{LoginFile, Logins},
};
use crate::{AuthStep, Error, http::fetch};

pub(in crate::http) struct LoginSession {
    file: LoginFile,
    /// What logs in to this server.
    command: String,
    /// The tokens, and the file's time when they were read. Held during a refresh.
    known: Arc<tokio::sync::Mutex<Option<(Tokens, SystemTime)>>>,
    secrets: Arc<Mutex<BTreeSet<String>>>,
}

impl LoginSession {
    pub fn new(logins: &Logins, server: &Url) -> Self {
        let command = format!("mcp-probe login {}", quoted(server.as_str()));
        Self { file: logins.file(server), command, known: Arc::default(), secrets: Arc::default() }
    }

    pub fn exists(&self) -> bool {
        self.file.last_change().is_some()
    }

    pub fn secrets(&self) -> Vec<String> {
        locked(&self.secrets).iter().cloned().collect()
    }

    /// The header to send, if there is a better one than `refused`. A login or logout elsewhere
    /// takes effect at once.
    pub async fn token(&self, refused: Option<HeaderValue>) -> Result<Option<HeaderValue>, Error> {
        let mut known = Arc::clone(&self.known).lock_owned().await;
        let Some(changed) = self.file.last_change() else { return Ok(None) };
        if let Some((tokens, read)) = &*known
            && *read == changed
            && refused.is_none()
            && !tokens.is_due()
        {
            return Ok(usable(tokens, None));
        }
        let (file, secrets) = (self.file.clone(), Arc::clone(&self.secrets));
        // On a thread, which a cancelled request cannot stop between the refresh and its saving.
        let work = spawn_blocking(move || -> Result<_, String> {
            let Some((login, changed)) = current(&file, refused.as_ref())? else { return Ok(None) };
            locked(&secrets).extend(login.secrets().cloned());
            let header = usable(&login.tokens, refused.as_ref());
            *known = Some((login.tokens, changed));
            Ok(header)
        });
        work.await.unwrap_or_else(|error| Err(error.to_string())).map_err(|cause| {
            let cause = format!("{cause}; if that lasts, log in again: {}", self.command);
            Error::Authorization { step: AuthStep::Token, cause }
        })
    }

    /// Waits for a refresh that is under way.
    pub async fn settled(&self) {
        drop(self.known.lock().await);
    }

    /// Adds the cure to a refusal that a login can cure. `scope` is what the last 401 named.
    pub async fn advise(&self, error: Error, scope: Option<&str>) -> Error {
        let command = &self.command;
        match error {
            Error::Unauthorized { status: 401, detail } => {
                let flag = scope.map(|scope| format!(" --scope={}", quoted(scope)));
                let flag = flag.unwrap_or_default();
                let detail = format!("{detail}; to log in, run: {command}{flag}");
                Error::Unauthorized { status: 401, detail }
            }
            Error::InsufficientScope { scope: Some(scope) } if self.exists() => {
                let detail = format!(
                    " insufficient_scope: the server wants the scope \"{scope}\"; \
                     to grant it, run: {command} --scope={}",
                    quoted(&scope)
                );
                let file = self.file.clone();
                let _ = spawn_blocking(move || remember(&file, &scope)).await;
                Error::Unauthorized { status: 403, detail }
            }
            other => other,
        }
    }
}

/// Reads under the lock, so that of two sessions one refreshes and the other finds its tokens.
fn current(
    file: &LoginFile,
    refused: Option<&HeaderValue>,
) -> Result<Option<(SavedLogin, SystemTime)>, String> {
    let locked = file.lock()?;
    let Some(mut login) = locked.read()? else { return Ok(None) };
    let is_spent = usable(&login.tokens, refused).is_none();
    if login.tokens.is_due() || (is_spent && login.tokens.refresh.is_some()) {
        match grant::refresh(&login) {
            Ok(tokens) => login.tokens = tokens,
            Err(RefreshError::Ended) => login.tokens.refresh = None,
            Err(RefreshError::Failed(cause)) if is_spent => {
                return Err(format!("the login could not be refreshed: {cause}"));
            }
            // The token still works, so the next try can wait for its end.
            Err(RefreshError::Failed(_)) => login.tokens.refresh_at = login.tokens.expires_at,
        }
        locked.update(&login)?;
    }
    Ok(file.last_change().map(|changed| (login, changed)))
}

fn remember(file: &LoginFile, scope: &str) -> Result<(), String> {
    let locked = file.lock()?;
    let Some(mut login) = locked.read()? else { return Ok(()) };
    let known = login.scopes.len();
    login.scopes.extend(saved::scopes(scope));
    if login.scopes.len() > known { locked.update(&login) } else { Ok(()) }
}

fn usable(tokens: &Tokens, refused: Option<&HeaderValue>) -> Option<HeaderValue> {
    let header = fetch::secret_header(&format!("Bearer {}", tokens.access));
    header.filter(|header| !tokens.has_expired() && Some(header) != refused)
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
