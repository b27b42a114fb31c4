//! Flags that several commands share.

mod gate;
mod probe;
mod signing;
mod trust;

pub(crate) use self::{
    gate::{GateOptions, ServerWords},
    probe::{ProbeOptions, TransportName},
    signing::{IssueOptions, SigningOptions},
    trust::{PolicyOptions, TrustOptions},
};
