//! What a login leaves behind. This is a stored format. It holds secrets, so it has no `Debug`.

use std::{
    collections::BTreeSet,
    time::{SystemTime, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SavedLogin {
    pub terms: Terms,
    pub tokens: Tokens,
    /// Those asked for so far, and those that the server has demanded since. The next login asks for all.
    pub scopes: BTreeSet<String>,
}

/// Who issues the tokens, to whom, and for what. Fixed at the login, so that a server cannot
/// point a refresh token elsewhere.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Terms {
    pub issuer: String,
    pub resource: String,
    pub token_endpoint: String,
    pub revocation_endpoint: Option<String>,
    pub client: Registration,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Registration {
    pub id: String,
    pub secret: Option<String>,
    /// Whether the secret goes in the form, and not in a header.
    pub posts_secret: bool,
    /// Whether we registered it ourselves. Providers forget those, so each login makes a new one.
    pub is_dynamic: bool,
    /// The one that the user chose, if any.
    pub redirect_uri: Option<String>,
}

/// Times are in seconds since 1970.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    pub refresh_at: Option<u64>,
    pub expires_at: Option<u64>,
}

impl SavedLogin {
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        [&self.tokens.access]
            .into_iter()
            .chain(&self.tokens.refresh)
            .chain(&self.terms.client.secret)
    }
}

impl Tokens {
    pub fn is_due(&self) -> bool {
        self.refresh.is_some() && self.refresh_at.is_some_and(|time| time <= now())
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|time| time <= now())
    }
}

pub(super) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

pub(super) fn scopes(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(str::to_owned)
}
