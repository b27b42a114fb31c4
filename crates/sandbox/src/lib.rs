//! Keeps a probed server from what could sign or vouch for it: keys, policy, receipts and CI tokens.
//!
//! Each platform has a folder. This crate knows nothing of packages, MCP or policy.

mod confiner;
mod credentials;
#[cfg(target_os = "linux")]
mod linux;
mod protected;
#[cfg(not(target_os = "linux"))]
mod unsupported;

pub use confiner::{Confiner, Enforcement};
pub use protected::Protected;
