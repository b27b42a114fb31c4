//! The flags that describe a probe, shared by the unsigned probe, `attest` and `renew`.

use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::Result;
use mcp_probe_probe::{Overrides, Transport};
use mcp_probe_receipt::Status;
use mcp_probe_tasks::probe::{ProbeRequest, ReportFiles, ServerWords, split_header};

use crate::render::output::Format;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct ProbeOptions {
    /// An npm package, a script, a URL, a .tgz or .whl file, or a purl; then the server's arguments
    #[arg(value_name = "SERVER")]
    words: Vec<String>,
    /// Any command that starts a server; after a SERVER, more of its arguments
    #[arg(last = true, value_name = "COMMAND")]
    after_dashes: Vec<String>,
    /// Probe every server of this config; attest and renew hold a packed SERVER to its contract
    #[arg(short, long, value_name = "FILE", conflicts_with = "after_dashes")]
    config: Option<PathBuf>,
    /// How many of a config's servers to probe at once [default: 4 to 8, by the machine's cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How to print the report
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: Format,
    /// Milliseconds allowed for each connect, list and call [default: 10000]
    #[arg(short, long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..=86_400_000))]
    timeout: Option<u64>,
    /// The transport, which is otherwise found automatically
    #[arg(long, value_enum)]
    transport: Option<TransportName>,
    /// Send this HTTP header
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Do not require that a server which is given credentials refuses calls without them
    #[arg(long)]
    allow_anonymous: bool,
    /// Never give a line of stderr that matches as the cause of a failure
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    stderr_allow: Vec<String>,
    /// Fail on a line of stderr that matches
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    stderr_fatal: Vec<String>,
    /// Fail unless this tool is listed
    #[arg(long, value_name = "NAME")]
    expect_tool: Vec<String>,
    /// Fail if any tool but these is listed
    #[arg(long, value_name = "NAME")]
    allow_tool: Vec<String>,
    /// Fail if this tool is listed
    #[arg(long, value_name = "NAME")]
    forbid_tool: Vec<String>,
    /// Make the calls of .mcp-probe.json, or else call the safe tools with generated inputs
    #[arg(long)]
    probe_tools: bool,
    /// Make the calls of this sidecar
    #[arg(long, value_name = "FILE")]
    tools_file: Option<PathBuf>,
    /// With no sidecar, call every tool, even those that delete or write
    #[arg(long)]
    call_all: bool,
    /// Write GitHub Actions annotations and a job summary
    #[arg(long)]
    github_summary: bool,
    /// Write a shields.io endpoint badge
    #[arg(long, value_name = "FILE")]
    badge_file: Option<PathBuf>,
    /// Write the report as an unsigned receipt
    #[arg(long, value_name = "FILE")]
    receipt_file: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit_file: Option<PathBuf>,
    /// Exit 1 on a warning too
    #[arg(long)]
    fail_on_warn: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum TransportName {
    Stdio,
    Http,
    Sse,
}

impl From<TransportName> for Transport {
    fn from(name: TransportName) -> Self {
        match name {
            TransportName::Stdio => Self::Stdio,
            TransportName::Http => Self::Http,
            TransportName::Sse => Self::Sse,
        }
    }
}

impl ProbeOptions {
    pub(crate) fn request(self) -> Result<ProbeRequest> {
        let overrides = Overrides {
            timeout_ms: self.timeout,
            transport: self.transport.map(Into::into),
            headers: self
                .header
                .iter()
                .map(|header| split_header(header))
                .collect::<Result<_>>()?,
            stderr_allow: self.stderr_allow,
            stderr_fatal: self.stderr_fatal,
            expected_tools: self.expect_tool,
            allowed_tools: self.allow_tool,
            forbidden_tools: self.forbid_tool,
            probe_tools: self.probe_tools,
            tools_file: self.tools_file,
            call_all: self.call_all,
            allow_anonymous: self.allow_anonymous,
        };
        Ok(ProbeRequest {
            server: ServerWords { words: self.words, after_dashes: self.after_dashes },
            config: self.config,
            jobs: self.jobs,
            overrides,
            files: ReportFiles {
                receipt: self.receipt_file,
                badge: self.badge_file,
                junit: self.junit_file,
                github_summary: self.github_summary,
            },
            failing_from: if self.fail_on_warn { Status::Warn } else { Status::Fail },
        })
    }
}
