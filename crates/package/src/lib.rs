//! Turns a launch command into a subject and the command that runs it.
//!
//! A [`Launch`] is a command line that was read with certainty. [`Packages`] hashes, installs and
//! checks what it names, and gives a [`Runnable`]. This crate does not speak MCP, and knows nothing
//! of signatures or policy: it starts a server only for a probe, or on the verdict's word.
//!
//! Each module uses only those before it: `error`, `options`, `progress`, `files`, `process`, `spec`,
//! `command`, `store`, `compile_cache`, `runnable`, `kinds`, `launch`, `sandboxed`, `packages`.

mod command;
mod compile_cache;
mod error;
mod files;
mod kinds;
mod launch;
mod options;
mod packages;
mod process;
mod progress;
mod runnable;
mod sandboxed;
mod spec;
mod store;

pub use self::{
    command::{Outline, Starts, pin::pinned},
    compile_cache::CompileCache,
    error::Error,
    kinds::{invocation::Logins, launcher_cache::HandedBack},
    launch::{Context, Launch},
    options::{Depth, Network, Options},
    packages::Packages,
    progress::report_progress_to,
    runnable::{Prepared, Runnable},
    sandboxed::{Bytecode, Sandboxed},
    spec::{Publication, Release},
    store::{Collected, OutOfReach},
};

/// Reads a command line without touching the disk, for fuzzing.
pub fn read_command(words: &[String]) -> Result<(), Error> {
    command::parse(words).map(drop)
}
