//! `audit`: collects receipts and machines' reports, and has them judged.

mod advisories;
mod fleet;
mod registry;
mod targets;

use anyhow::Result;
use mcp_probe_review::audit::{Concern, Report, releases};

pub use self::targets::AuditRequest;
use self::targets::{Collector, Material};
use crate::{Context, Ending, runtime};

pub fn audit(context: &Context, request: &AuditRequest) -> Result<Report> {
    let mut settings = request.trust.settings(context)?;
    // A silent source is a finding here, and no reason to refuse every release.
    settings.policy.max_source_age = None;
    if request.offline {
        settings.sources.clear();
    }
    let mut report = Report::new(runtime::now());
    let material = Collector {
        context,
        request,
        settings: settings.clone(),
        report: &mut report,
        material: Material::default(),
    }
    .collect()?;
    let advisories =
        advisories::Checker::new(&context.home, &settings, request.offline, &material.bundles);
    let mut judging = settings.clone();
    judging.policy.advisories = advisories.for_verdicts(&mut report);
    releases::audit(material.bundles, &judging.policy, &mut report);
    material.packages.iter().for_each(|name| registry::audit(&context.home, name, &mut report));
    fleet::audit(context, request, judging, material.machines, &mut report)?;
    advisories.add_findings(&mut report);
    report.sort();
    Ok(report)
}

/// `fail_on` lists the kinds of finding that are a failure; an empty list means any.
pub fn ending(report: &Report, fail_on: Option<&[Concern]>) -> Ending {
    match fail_on {
        Some([]) if !report.findings.is_empty() => Ending::Failure,
        Some(kinds) if kinds.iter().any(|kind| report.has(*kind)) => Ending::Failure,
        // What could not be checked must not look like a pass.
        _ if report.has(Concern::NotChecked) => Ending::Undecided,
        _ => Ending::Success,
    }
}
