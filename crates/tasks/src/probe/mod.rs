//! The unsigned probe, and what `attest`, `renew` and `init` share with it.

mod findings;
pub(crate) mod fleet;
mod github;
mod junit;
pub(crate) mod launch;
pub(crate) mod released;
mod request;
mod unsigned;
pub(crate) mod watched;

pub use self::{
    findings::Findings,
    request::{ProbeRequest, ReportFiles, ServerWords, split_header},
    unsigned::probe,
};
