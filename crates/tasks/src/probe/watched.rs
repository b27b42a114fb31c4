//! Probes servers for receipts: confined, watched, and held to what they declare.

use std::num::NonZeroUsize;

use anyhow::Result;
use mcp_probe_attest::PreparedServer;
use mcp_probe_probe::Report;

use super::fleet;
use crate::User;

/// `~/.local`, `~/.local/share` and `~/.local/share/NAME` may each take a start to ask for.
const MOST_ROUNDS: usize = 4;
const MOST_REFUSALS_TOLD: usize = 10;

/// The reports keep the order of `servers`.
pub(crate) fn probe_all_untold(
    servers: &[&PreparedServer],
    jobs: Option<NonZeroUsize>,
    user: &dyn User,
) -> Result<Vec<Report>> {
    let probe = |servers: &[&PreparedServer]| {
        fleet::probe_all(servers.iter().map(|it| (it.spec(), it.server())).collect(), jobs, user)
    };
    let mut reports = probe(servers)?;
    for (server, report) in servers.iter().zip(&mut reports) {
        for _ in 1..MOST_ROUNDS {
            if !server.make_room()? {
                break;
            }
            *report = probe(&[server])?.remove(0);
        }
        server.hold_to_declaration(report);
    }
    Ok(reports)
}

/// The same, and tells the user what the sandbox stopped and what is not bound.
pub(crate) fn probe_all(
    servers: &[&PreparedServer],
    jobs: Option<NonZeroUsize>,
    user: &dyn User,
) -> Result<Vec<Report>> {
    let reports = probe_all_untold(servers, jobs, user)?;
    for (server, report) in servers.iter().zip(&reports) {
        let tell = |text: String| {
            let name =
                report.name.as_ref().filter(|_| servers.len() > 1).map(|name| format!("{name}: "));
            user.notice(&server.spec().redactor().text(name.unwrap_or_default() + &text));
        };
        server
            .refusals()
            .iter()
            .take(MOST_REFUSALS_TOLD)
            .for_each(|refusal| tell(refusal.to_string()));
        server
            .observed()
            .and_then(|it| it.not_bound())
            .iter()
            .for_each(|what| tell(format!("not bound: {what}")));
    }
    Ok(reports)
}
