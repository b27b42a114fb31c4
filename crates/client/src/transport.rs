//! What every transport has in common.

use std::fmt;

use serde_json::Value;

use crate::Error;

/// The transport that a session uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Stdio,
    /// Streamable HTTP.
    Http,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Sse => "sse",
        })
    }
}

/// What comes from a server.
#[derive(Debug)]
pub enum Event {
    /// A message, a batch, or on stdio any other line.
    Message(Vec<u8>),
    /// The request with this id will get no answer.
    Failed(Value, Error),
    /// No request will get an answer any more.
    Ended(Error),
}
