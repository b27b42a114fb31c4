//! Turns a launch command into a subject and the command that runs it.
//!
//! A [`Launch`] is a command line that was read with certainty. [`Packages`] hashes, installs and
//! checks what it names, and gives a [`Runnable`]. This crate does not speak MCP, and knows nothing
//! of signatures or policy: it starts a server only for a probe, or on the verdict's word.

mod choice;
mod closure;
mod command;
pub mod confine;
mod endpoint;
mod environment;
mod error;
mod image;
mod installer;
mod launch;
mod listing;
mod local;
mod packages;
mod programs;
mod runnable;
mod signing_key;
mod store;

pub use closure::Release;
pub use error::Error;
pub use launch::{Context, Launch};
pub use packages::{Depth, Network, Options, Packages, Prepared};
pub use runnable::Runnable;
pub use store::Collected;

/// Reads a command line without touching the disk, for fuzzing.
#[doc(hidden)]
pub fn read_command(words: &[String]) -> Result<(), Error> {
    command::parse(words).map(drop)
}
