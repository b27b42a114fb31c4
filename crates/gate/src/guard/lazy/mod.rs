//! `exec --lazy`: answers a host from a recording until it needs the server.
//!
//! [`stand_by`] plays the recording. The [`Tape`] that it leaves tells the started server what the
//! host has said so far, keeps the second answers from the host, and records for the next session.

mod envelope;
mod recording;
mod standby;
mod tape;

pub use self::{standby::stand_by, tape::Tape};
