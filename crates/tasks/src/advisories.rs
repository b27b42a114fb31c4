//! Advisories for a command that a person waits for.

use std::{sync::Arc, time::Duration};

use mcp_probe_package::Network;
use mcp_probe_receipt::{Advisory, Redacted};
use mcp_probe_store::{Advisories, Home, Releases, Settings};

use crate::runtime;

/// A long history has hundreds of records, and each is one request.
const PATIENCE: Duration = Duration::from_secs(60);

/// The records about `locks`, and a line for each thing that could not be checked.
pub(crate) fn about(
    home: &Home,
    settings: &Settings,
    locks: &[Releases],
    network: Network,
) -> (Vec<Arc<Advisory>>, Vec<Redacted>) {
    let advisories = Advisories::new(home, settings);
    let mut unchecked = match network {
        Network::Online => advisories.ask(locks, runtime::now(), PATIENCE),
        Network::Offline => {
            Vec::from_iter(locks.iter().find_map(|lock| advisories.unchecked(lock)))
        }
    };
    let records = advisories.read(locks).unwrap_or_else(|error| {
        unchecked.push(Redacted::scrub(error.to_string().replace('\n', "; ")));
        Vec::new()
    });
    (records, unchecked)
}
