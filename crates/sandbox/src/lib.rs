//! Confines a server: holds it to a profile of files, hosts and sockets, reports what it reaches
//! for, and keeps it from what could sign or vouch for it.
//!
//! Each platform has a folder. This crate knows nothing of packages or MCP.

mod credentials;
mod detour;
mod enforced;
mod event;
mod git_config;
#[cfg(unix)]
mod git_folder;
mod host_rule;
mod late_grants;
mod links;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "macos", all(test, unix)))]
mod macos;
mod plan;
mod profile;
mod sandbox;
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod unsupported;

pub use credentials::{withheld_tokens, withhold_credentials};
pub use detour::Detour;
pub use enforced::Enforced;
pub use event::{Barrier, Event, Target};
pub use host_rule::{HostRule, HostRuleError};
pub use late_grants::{Grant, LateGrants};
#[cfg(target_os = "linux")]
pub use linux::answer_with_no_host_allowed;
pub use plan::{
    Allowed, COMPILE_CACHE_VARIABLE, Confined, Footprint, HostPlaces, KeyState, KeyUse, Keying,
    Mentions, Plan, Refusal, Right, Signs, Surroundings, Why, enforced_here, gaps_here,
};
pub use profile::{Access, Network, Profile, ProtectedNames, Sockets};
pub use sandbox::{Sandbox, system_paths};
