//! `mcp-probe doctor`: checks a project's set-up, without starting its servers.

mod contract;
mod node;
mod workflow;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use mcp_probe_probe::{Config, DEFAULT_SIDECAR, Sidecar};
use mcp_probe_receipt::{Redacted, Status};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    init::scaffold::{self, DEFAULT_CONFIG, DEFAULT_WORKFLOW, Existing},
    probe::terminal,
};
use crate::output::{self, Format};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The config to check
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config_file: PathBuf,
    /// The sidecar of servers that name none
    #[arg(long, value_name = "FILE", default_value = DEFAULT_SIDECAR)]
    tools_file: PathBuf,
    /// The workflow to check [default: each one in .github/workflows that runs mcp-probe]
    #[arg(long, value_name = "FILE")]
    workflow_file: Option<PathBuf>,
    /// Write the files that are missing
    #[arg(long)]
    fix: bool,
    /// With --fix, the server of a new config
    #[arg(long)]
    target: Option<String>,
    /// With --fix, also replace files that do not pass
    #[arg(long)]
    force: bool,
    /// Exit 1 on a warning too
    #[arg(long)]
    fail_on_warn: bool,
    /// How to report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    message: Redacted,
}

impl Check {
    fn new(name: &'static str, status: Status, message: impl AsRef<str>) -> Self {
        Self { name, status, message: Redacted::scrub(message.as_ref().replace('\n', "; ")) }
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    if args.fix {
        fix(&args)?;
    }
    let config = Config::read(&args.config_file);
    let mut checks = vec![node::check(config.as_ref().ok())];
    checks.extend(contract::checks(&config, &args.config_file, &args.tools_file));
    checks.extend(workflow::checks(args.workflow_file.as_deref(), &args.config_file));
    checks.extend(workflow::foreign_package(args.workflow_file.as_deref()));
    let status = checks.iter().map(|check| check.status).max().unwrap_or(Status::Fail);
    if args.output == Format::Json {
        output::json(&json!({ "overallStatus": status, "checks": checks }))?;
    } else {
        output::line(format_args!("{}  mcp-probe doctor", terminal::verdict(status)));
        for Check { name, status, message } in &checks {
            terminal::show(format!("  {} {name:23}  {message}", terminal::mark(*status)));
        }
    }
    let failing_from = if args.fail_on_warn { Status::Warn } else { Status::Fail };
    Ok(if status >= failing_from { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn fix(args: &Args) -> Result<()> {
    let existing = if args.force { Existing::Replace } else { Existing::Keep };
    let save = |path: &PathBuf, text: String| {
        match scaffold::save(path, &text, existing)? {
            true => output::notice(format_args!("wrote {}", path.display())),
            false => output::notice(format_args!("kept {}; --force replaces it", path.display())),
        }
        anyhow::Ok(())
    };
    match (Config::read(&args.config_file), &args.target) {
        (Ok(_), _) => {}
        (Err(_), None) => output::notice("--fix needs --target to write a config"),
        (Err(_), Some(target)) => {
            let server = scaffold::server(Some(target), &[], &args.config_file, &args.tools_file)?;
            save(&args.config_file, scaffold::config(&server)?)?;
        }
    }
    let config = Config::read(&args.config_file).ok();
    for (path, usage) in contract::sidecars(config.as_ref(), &args.tools_file) {
        if Sidecar::read(&path).is_err() {
            let entry = json!({ "skip": "needs real values: edit the input, then remove this skip", "input": {} });
            let tools: Value = usage.expected.iter().map(|tool| (*tool, entry.clone())).collect();
            let tools =
                if usage.expected.is_empty() { scaffold::placeholder_sidecar() } else { tools };
            save(&path, scaffold::sidecar(tools)?)?;
        }
    }
    let checks = workflow::checks(args.workflow_file.as_deref(), &args.config_file);
    let path = args.workflow_file.clone().unwrap_or(DEFAULT_WORKFLOW.into());
    if checks.iter().any(|check| check.status != Status::Pass)
        || workflow::names_foreign_package(&path)
    {
        save(&path, scaffold::workflow(&args.config_file))?;
    }
    Ok(())
}
