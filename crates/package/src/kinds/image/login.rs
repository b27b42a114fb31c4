//! The credentials that `docker login` or `podman login` saved.

use std::{
    io::{Seek as _, Write as _},
    path::PathBuf,
};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use mcp_probe_receipt::limits::SETTINGS_BYTES;
use serde_json::Value;

use crate::{
    process::{environment::Environment, installer, programs},
    spec::DOCKER_HUB,
};

/// An `Authorization` header's value.
pub(super) fn basic(registry: &str, environment: &Environment) -> Option<String> {
    let under =
        |variable, rest| environment.get(variable).map(|base| PathBuf::from(base).join(rest));
    let docker = under("DOCKER_CONFIG", "config.json")
        .or_else(|| Some(std::env::home_dir()?.join(".docker/config.json")));
    let podman = (environment.get("REGISTRY_AUTH_FILE").map(PathBuf::from))
        .or_else(|| under("XDG_RUNTIME_DIR", "containers/auth.json"));
    let key = if registry == DOCKER_HUB { "https://index.docker.io/v1/" } else { registry };
    let encoded = [docker, podman].into_iter().flatten().find_map(|file| {
        let text = mcp_probe_files::read_text(&file, SETTINGS_BYTES).ok()?.text;
        let config: Value = serde_json::from_str(&text).ok()?;
        let saved =
            [key, registry].into_iter().find_map(|key| config["auths"][key]["auth"].as_str());
        let helper = config["credHelpers"][key].as_str().or(config["credsStore"].as_str());
        saved.map(str::to_owned).or_else(|| ask_helper(helper?, key, environment))
    });
    encoded.map(|encoded| format!("Basic {encoded}"))
}

fn ask_helper(helper: &str, registry: &str, environment: &Environment) -> Option<String> {
    let program = programs::locate(&format!("docker-credential-{helper}"), environment)?;
    let mut question = tempfile::tempfile().ok()?;
    question.write_all(registry.as_bytes()).and_then(|()| question.rewind()).ok()?;
    let mut command = environment.command(program);
    let answer =
        installer::run_with(command.arg("get"), question.into(), "reading a login").ok()?;
    let answer: Value = serde_json::from_str(&answer.stdout).ok()?;
    Some(STANDARD.encode(format!(
        "{}:{}",
        answer["Username"].as_str()?,
        answer["Secret"].as_str()?
    )))
}
