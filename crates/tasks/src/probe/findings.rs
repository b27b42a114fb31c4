//! The reports of one run, and the files that can be made of them.

use std::path::PathBuf;

use mcp_probe_files::Access;
use mcp_probe_probe::Report;
use mcp_probe_receipt::{Redacted, Status, Time};
use serde::Serialize;
use serde_json::json;

use super::{github, junit, request::ProbeRequest};
use crate::{Ending, User, runtime, text::json_text};

/// It serialises as the one report, or with a config as the report of them all.
pub struct Findings<'a> {
    pub(crate) request: &'a ProbeRequest,
    pub reports: Vec<Report>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FleetReport<'a> {
    target: Redacted,
    timestamp: Time,
    overall_status: Status,
    servers: Vec<NamedReport<'a>>,
    total_latency_ms: i64,
}

#[derive(Serialize)]
struct NamedReport<'a> {
    name: &'a Redacted,
    report: &'a Report,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct UnsignedReceipt<'a> {
    format_version: u32,
    generated_by: serde_json::Value,
    generated_at: Time,
    receipt_type: &'static str,
    report: &'a Findings<'a>,
}

impl Findings<'_> {
    pub fn status(&self) -> Status {
        self.reports.iter().map(|report| report.overall_status).max().unwrap_or(Status::Fail)
    }

    pub fn ending(&self) -> Ending {
        Ending::success_if(self.status() < self.request.failing_from)
    }

    /// The workflow commands for GitHub's runner, if they were asked for.
    pub fn annotations(&self) -> Vec<String> {
        let reports = self.reports.iter().filter(|_| self.request.files.github_summary);
        reports.flat_map(github::annotations).collect()
    }

    /// Writes the receipt, badge, JUnit file and summary that were asked for. One that cannot be
    /// written does not cost the others.
    pub fn write(&self, user: &dyn User) -> anyhow::Result<()> {
        let ProbeRequest { files, failing_from, .. } = self.request;
        let outcomes = [
            write_file(&files.receipt, || self.unsigned_receipt()),
            write_file(&files.badge, || self.badge()),
            write_file(&files.junit, || Ok(junit::document(&self.reports, *failing_from))),
            if files.github_summary { github::append_summary(&self.reports, user) } else { Ok(()) },
        ];
        outcomes.into_iter().collect()
    }

    fn unsigned_receipt(&self) -> serde_json::Result<String> {
        let receipt = UnsignedReceipt {
            format_version: 1,
            generated_by: json!({ "name": "mcp-probe", "version": env!("CARGO_PKG_VERSION") }),
            generated_at: runtime::now(),
            receipt_type: "mcp-readiness",
            report: self,
        };
        Ok(json_text(&receipt)? + "\n")
    }

    fn badge(&self) -> serde_json::Result<String> {
        let badge = json!({
            "schemaVersion": 1,
            "label": if self.request.config.is_some() { "mcp fleet" } else { "mcp probe" },
            "message": self.status(),
            "color": match self.status() {
                Status::Pass => "brightgreen",
                Status::Warn => "yellow",
                Status::Fail => "red",
            },
        });
        Ok(json_text(&badge)? + "\n")
    }
}

impl Serialize for Findings<'_> {
    fn serialize<S: serde::Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        let config = match (&self.request.config, &self.reports[..]) {
            (None, [report]) => return report.serialize(writer),
            (config, _) => config.clone().unwrap_or_default(),
        };
        let start =
            self.reports.iter().map(|report| report.timestamp).min().unwrap_or_else(runtime::now);
        let ends = self
            .reports
            .iter()
            .map(|report| report.timestamp.as_millis() + i64::from(report.total_latency_ms));
        let servers = self.reports.iter();
        let servers = servers.map(|report| NamedReport {
            name: report.name.as_ref().unwrap_or(&report.target),
            report,
        });
        let fleet = FleetReport {
            target: Redacted::scrub(config.to_string_lossy()),
            timestamp: start,
            overall_status: self.status(),
            servers: servers.collect(),
            total_latency_ms: ends.max().map_or(0, |end| end - start.as_millis()),
        };
        fleet.serialize(writer)
    }
}

fn write_file(
    path: &Option<PathBuf>,
    text: impl FnOnce() -> serde_json::Result<String>,
) -> anyhow::Result<()> {
    let Some(path) = path else { return Ok(()) };
    Ok(mcp_probe_files::replace(path, text()?.as_bytes(), Access::Ordinary)?)
}
