//! What `exec` was asked to do.

use anyhow::Result;

use crate::verify::GateRequest;

#[derive(Default)]
pub struct ExecRequest {
    pub gate: GateRequest,
    pub renew: bool,
    pub warn_only: bool,
    pub lazy: bool,
    pub dev: bool,
    pub announce: bool,
}

/// Reads the flags of a wrapped entry as `exec` would. Only the command line knows how.
pub type ReadFlags = fn(&[String]) -> Result<ExecRequest>;
