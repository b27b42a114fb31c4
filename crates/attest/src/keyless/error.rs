//! Why Sigstore could not be used.

use std::fmt::Write as _;

/// Why nothing was signed or updated. The message names the cause and the fix, and holds no token.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) String);

impl Error {
    /// HTTP clients keep the useful part, such as "connection refused", deep in the chain.
    pub(super) fn caused(what: impl std::fmt::Display, error: &dyn std::error::Error) -> Self {
        let mut text = what.to_string();
        for cause in std::iter::successors(Some(error), |error| error.source()) {
            let cause = cause.to_string();
            if !text.contains(&cause) {
                let _ = write!(text, ": {cause}");
            }
        }
        Self(text)
    }
}

impl From<mcp_probe_files::Error> for Error {
    fn from(error: mcp_probe_files::Error) -> Self {
        Self(error.to_string())
    }
}
