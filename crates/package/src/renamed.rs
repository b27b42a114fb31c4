//! Released paths of items that now live in another crate.

/// Now the crate `mcp-probe-sandbox`.
pub mod confine {
    pub use mcp_probe_sandbox::{Confiner, Enforcement, Protected};
}
