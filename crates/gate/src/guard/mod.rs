//! Relays a host's session with a server, and keeps from it whatever no receipt attests.
//!
//! [`Filter`] decides, and does no I/O. The other modules carry bytes to and from it.

mod bridge;
mod child;
mod filter;
mod outbox;
mod refusal;
mod relay;
mod signals;

use std::{
    io,
    process::{Command, ExitStatus},
    sync::Arc,
};

pub use filter::Mode;
#[doc(hidden)]
pub use filter::{Attested, Effects, Filter};
pub use mcp_probe_client::relay::exit_like;
use mcp_probe_client::{HttpServer, relay::locality_of};
use mcp_probe_receipt::{Allowed, Redactor};
pub use refusal::{refuse, refuse_undecided};

/// The server's side of the session.
pub enum Upstream {
    /// Started with our stderr, in a process group that ends with the session.
    Process(Command),
    Url(HttpServer),
}

/// How to tell the user what the guard did.
pub struct Notices {
    /// Applied to every notice, and to errors that the bridge passes to the host.
    pub redactor: Redactor,
    /// How to review and accept a change. It follows each report of drift.
    pub how_to_accept: String,
    /// Gets redacted text of one or more lines.
    pub notify: Box<dyn Fn(&str) + Send + Sync>,
}

/// Relays our stdin and stdout until the session ends. Call it outside any async runtime.
///
/// Returns the server's status, or 1 when drift or a lost connection ended the session. The error
/// is a server that could not be started; stdin is then still unread.
pub fn run(
    upstream: Upstream,
    mut mode: Mode<Allowed>,
    notices: Notices,
) -> io::Result<ExitStatus> {
    if let (Upstream::Process(command), Mode::Enforce(allowed) | Mode::Warn(allowed)) =
        (&upstream, &mut mode)
        && allowed.has_variations()
    {
        allowed.set_locality(locality_of(command));
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let filter = Filter::new(mode, notices.redactor.clone(), notices.how_to_accept);
    let notify = Arc::from(notices.notify);
    let status = runtime.block_on(async {
        match upstream {
            Upstream::Process(command) => child::run(command, filter, notify).await,
            Upstream::Url(server) => bridge::run(&server, filter, notices.redactor, notify).await,
        }
    });
    runtime.shutdown_background();
    status
}
