//! Agent hosts' config files: finding their servers, and putting `exec` in front of them.
//!
//! Nothing here decides whether a server may start. To add a host, add a file to `known/` and a line to its list.

mod allowlist;
mod arguments;
mod backups;
mod bulk;
mod entry;
mod file;
mod flags;
mod folders;
mod hook;
mod host;
mod keys;
mod known;
mod launcher_data;
mod lock;
mod note;
mod oauth;
mod places;
mod precedence;
mod rules;
mod server;
mod syntax;
#[cfg(test)]
mod tests;
mod unwrap;
mod unwrapped;
mod variables;
mod wrap;
mod wrappable;

pub use self::{
    allowlist::{Allowed, Allowlist},
    arguments::KeylessArguments,
    backups::Backups,
    file::{ConfigFile, Edit},
    flags::{EntryFlags, HandFlags},
    hook::Hook,
    known::{allowlist, hosts_with_allowlist, hosts_with_hooks},
    launcher_data::data_in_launcher_cache,
    lock::{
        Acceptances, Demand, Difference, Hold, LockFault, LockFile, Locked, LockedEntry, Offered,
    },
    oauth::OAuthClient,
    places::{LOCK_FILE, project_places, user_places},
    server::{Configured, EntryId, Server, Target},
    wrap::Wrapping,
};

/// Claude Code keeps its history in its config, which can reach tens of MiB.
const CONFIG_BYTES: usize = 128 << 20;

/// A config file that cannot be used. Its message names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] mcp_probe_files::Error),
    #[error("{}: it is empty, so it has no servers", .0.display())]
    Empty(std::path::PathBuf),
    #[error("{}: only its host can read the servers in it", .0.display())]
    Uneditable(std::path::PathBuf),
    /// It points at a line.
    #[error("{0}")]
    Malformed(String),
    #[error("{path}: {cause}", path = .0.display(), cause = .1)]
    Invalid(std::path::PathBuf, String),
}
