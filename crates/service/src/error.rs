//! The one error of this crate.

/// Why the service could not start, export or import.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);
