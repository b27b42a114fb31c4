//! `doctor`: checks a project's set-up, without starting its servers.

mod check;
mod contract;
mod node;
mod workflow;

use std::path::PathBuf;

use anyhow::Result;
use mcp_probe_probe::{Config, Sidecar};
use mcp_probe_receipt::Status;
use serde_json::{Value, json};

pub use self::check::Check;
use super::scaffold::{self, DEFAULT_WORKFLOW, Existing};
use crate::User;

pub struct DoctorRequest {
    pub config_file: PathBuf,
    pub tools_file: PathBuf,
    pub workflow_file: Option<PathBuf>,
    pub fix: bool,
    pub target: Option<String>,
    pub force: bool,
}

/// The worst status, and each check.
pub fn doctor(request: &DoctorRequest, user: &dyn User) -> Result<(Status, Vec<Check>)> {
    if request.fix {
        fix(request, user)?;
    }
    let config = Config::read(&request.config_file);
    let mut checks = vec![node::check(config.as_ref().ok())];
    checks.extend(contract::checks(&config, &request.config_file, &request.tools_file));
    checks.extend(workflow::checks(request.workflow_file.as_deref(), &request.config_file));
    checks.extend(workflow::foreign_package(request.workflow_file.as_deref()));
    let status = checks.iter().map(|check| check.status).max().unwrap_or(Status::Fail);
    Ok((status, checks))
}

fn fix(request: &DoctorRequest, user: &dyn User) -> Result<()> {
    let existing = if request.force { Existing::Replace } else { Existing::Keep };
    let save = |path: &PathBuf, text: String| {
        match scaffold::save(path, &text, existing)? {
            true => user.notice(&format_args!("wrote {}", path.display())),
            false => user.notice(&format_args!("kept {}; --force replaces it", path.display())),
        }
        anyhow::Ok(())
    };
    match (Config::read(&request.config_file), &request.target) {
        (Ok(_), _) => {}
        (Err(_), None) => user.notice(&"--fix needs --target to write a config"),
        (Err(_), Some(target)) => {
            let server =
                scaffold::server(Some(target), &[], &request.config_file, &request.tools_file)?;
            save(&request.config_file, scaffold::config(&server)?)?;
        }
    }
    let config = Config::read(&request.config_file).ok();
    for (path, usage) in contract::sidecars(config.as_ref(), &request.tools_file) {
        if Sidecar::read(&path).is_err() {
            let entry = json!({ "skip": "needs real values: edit the input, then remove this skip", "input": {} });
            let tools: Value = usage.expected.iter().map(|tool| (*tool, entry.clone())).collect();
            let tools =
                if usage.expected.is_empty() { scaffold::placeholder_sidecar() } else { tools };
            save(&path, scaffold::sidecar(tools)?)?;
        }
    }
    let checks = workflow::checks(request.workflow_file.as_deref(), &request.config_file);
    let path = request.workflow_file.clone().unwrap_or(DEFAULT_WORKFLOW.into());
    if checks.iter().any(|check| check.status != Status::Pass)
        || workflow::names_foreign_package(&path)
    {
        save(&path, scaffold::workflow(&request.config_file))?;
    }
    Ok(())
}
