//! Are the config and its sidecars there, valid and complete?

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use mcp_probe_probe::{Config, Error, PLACEHOLDER_TOOL, Sidecar, SidecarChoice, counted, listed};
use mcp_probe_receipt::Status;

use super::check::Check;

const CONFIG: &str = "Config file";
const SIDECAR: &str = "Sidecar";
const COVERAGE: &str = "Expected tool coverage";

/// What the servers that use one sidecar need of it.
#[derive(Default)]
pub(super) struct Usage<'a> {
    /// A server names it, so the probe fails without it.
    is_named: bool,
    pub(super) expected: BTreeSet<&'a String>,
}

pub(super) fn sidecars<'a>(
    config: Option<&'a Config>,
    default: &Path,
) -> BTreeMap<PathBuf, Usage<'a>> {
    let mut sidecars: BTreeMap<PathBuf, Usage<'_>> = BTreeMap::new();
    for server in config.into_iter().flat_map(Config::servers) {
        let (path, is_named) = match &server.sidecar {
            SidecarChoice::File(path) => (path.as_path(), true),
            SidecarChoice::FromWorkingDirectory if server.probe_tools => (default, false),
            _ => continue,
        };
        let usage = sidecars.entry(path.to_owned()).or_default();
        usage.is_named |= is_named;
        usage.expected.extend(&server.expected_tools);
    }
    if sidecars.is_empty() {
        let servers = config.into_iter().flat_map(Config::servers);
        let expected = servers.flat_map(|server| &server.expected_tools).collect();
        sidecars.insert(default.to_owned(), Usage { is_named: false, expected });
    }
    sidecars
}

pub(super) fn checks(
    config: &Result<Config, Error>,
    config_file: &Path,
    default_sidecar: &Path,
) -> Vec<Check> {
    let mut checks = vec![match config {
        Ok(config) => {
            let servers = counted(config.servers().len(), "server");
            Check::new(CONFIG, Status::Pass, format!("{} has {servers}", config_file.display()))
        }
        Err(error) => unusable(CONFIG, error, Status::Warn),
    }];
    let (mut expected, mut gaps) = (0, Vec::new());
    for (path, usage) in sidecars(config.as_ref().ok(), default_sidecar) {
        let sidecar = Sidecar::read(&path);
        let wanted = usage.expected.iter().copied();
        let uncovered = match &sidecar {
            Ok(sidecar) => sidecar.uncovered(wanted),
            Err(_) => wanted.map(String::as_str).collect(),
        };
        expected += usage.expected.len();
        if !uncovered.is_empty() {
            // With no sidecar at all, the probe generates its inputs and asks for no coverage.
            let status =
                if sidecar.is_ok() || usage.is_named { Status::Fail } else { Status::Warn };
            gaps.push((
                status,
                format!("{} has no entry for {}", path.display(), listed(&uncovered, ", ")),
            ));
        }
        checks.push(match &sidecar {
            Ok(sidecar) => readiness(sidecar, &path),
            Err(error) => {
                unusable(SIDECAR, error, if usage.is_named { Status::Fail } else { Status::Warn })
            }
        });
    }
    let messages: Vec<&String> = gaps.iter().map(|(_, message)| message).collect();
    checks.push(match (gaps.iter().map(|(status, _)| *status).max(), expected) {
        (Some(status), _) => Check::new(COVERAGE, status, listed(&messages, "; ")),
        (None, 0) => Check::new(COVERAGE, Status::Pass, "no tools are expected"),
        (None, _) => Check::new(
            COVERAGE,
            Status::Pass,
            format!("{} covered", counted(expected, "expected tool")),
        ),
    });
    checks
}

fn readiness(sidecar: &Sidecar, path: &Path) -> Check {
    let path = path.display();
    let (status, state) = match sidecar.tools().count() {
        0 if sidecar.calls() == 0 => (Status::Warn, "names no tool, so nothing is called".into()),
        _ if sidecar.tools().any(|tool| tool == PLACEHOLDER_TOOL) => {
            (Status::Warn, format!("still has the placeholder {PLACEHOLDER_TOOL}"))
        }
        tools => (
            Status::Pass,
            format!(
                "has {} and makes {}",
                counted(tools, "tool"),
                counted(sidecar.calls(), "call")
            ),
        ),
    };
    Check::new(SIDECAR, status, format!("{path} {state}"))
}

fn unusable(name: &'static str, error: &Error, if_missing: Status) -> Check {
    match error {
        Error::File(cause) if cause.is_missing() => {
            Check::new(name, if_missing, format!("{error}; mcp-probe init writes one"))
        }
        _ => Check::new(name, Status::Fail, error.on_one_line()),
    }
}
