//! Probes servers as a host would start them, and signs nothing.

use anyhow::Result;
use mcp_probe_probe::Purpose;

use super::{findings::Findings, fleet, launch, request::ProbeRequest};
use crate::User;

pub fn probe<'a>(request: &'a ProbeRequest, user: &dyn User) -> Result<Findings<'a>> {
    let specs = request.specs(Purpose::Report, None)?;
    let servers = specs.iter().map(|spec| Ok((spec, launch::server(spec, user)?)));
    let reports = fleet::probe_all(servers.collect::<Result<_>>()?, request.jobs, user)?;
    Ok(Findings { request, reports })
}
