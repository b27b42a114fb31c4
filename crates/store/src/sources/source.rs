//! What each kind of source must do.

use std::{
    fmt::{Debug, Display},
    panic::RefUnwindSafe,
    time::Instant,
};

use super::intake::{Failure, Intake};

pub(super) const TOO_SLOW: &str = "it did not answer in time";

/// The endings of a file of receipts.
pub(super) const FILE_ENDINGS: [&str; 5] = [".json", ".jsonl", ".ndjson", ".sigstore", ".bundle"];

/// A place that receipts come from. `Display` names it in messages, and so must show no secret.
pub(super) trait Source: Debug + Display + Send + Sync + RefUnwindSafe {
    /// Tells it from every other source, in the record of when it was asked. It is never shown.
    fn id(&self) -> String;

    /// Hands the intake all that answers its look-up. `Ok` says that no bad news was left behind.
    fn ask(&self, request: Request<'_>) -> Result<(), Failure>;

    /// Says why it could never answer.
    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    fn takes_read_token(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) intake: &'a Intake,
    pub(super) deadline: Instant,
    /// A folder for what may be lost.
    pub(super) cache: &'a std::path::Path,
    /// Whether this is the policy's first source that takes a read token.
    pub(super) is_first_service: bool,
}
