//! Where a server is, and how to treat it.

use std::time::Duration;

use crate::{HttpServer, Launcher, StderrRule};

/// A server that can be connected to any number of times.
#[derive(Clone)]
pub enum Server {
    Stdio(Launcher),
    Http(HttpServer),
}

impl Server {
    /// Tokens and assertions that came into being while connecting. Add them to the redactor.
    pub fn obtained_secrets(&self) -> Vec<String> {
        match self {
            Self::Stdio(_) => Vec::new(),
            Self::Http(server) => server.obtained_secrets(),
        }
    }
}

#[derive(Clone)]
pub struct Options {
    /// For connecting, and for each whole list.
    pub timeout: Duration,
    /// Judges every line of stderr.
    pub stderr_rule: Option<StderrRule>,
}

impl Default for Options {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(10), stderr_rule: None }
    }
}
