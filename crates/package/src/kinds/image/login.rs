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
        // As in Docker, a helper comes first: the file may keep an entry from before it was set up.
        let answer = helper
            .filter(|name| !name.is_empty())
            .and_then(|name| ask_helper(name, key, environment));
        answer.or(saved.filter(|saved| !saved.is_empty()).map(str::to_owned))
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

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt as _};

    use super::*;

    #[test]
    fn a_helper_comes_before_a_saved_login() {
        let place = tempfile::tempdir().unwrap();
        let helper = place.path().join("docker-credential-test");
        let script = r#"#!/bin/sh
read -r registry; [ "$registry" = r.example ] && echo '{"Username": "me", "Secret": "new"}'"#;
        fs::write(&helper, script).unwrap();
        fs::set_permissions(&helper, fs::Permissions::from_mode(0o755)).unwrap();
        let mut environment = Environment::new(place.path().into());
        for name in ["PATH", "DOCKER_CONFIG", "REGISTRY_AUTH_FILE"] {
            environment.set(name, place.path());
        }
        let login = |registry: &str, helper: &str, saved: &str| {
            let config = serde_json::json!({ "credsStore": helper, "auths": { registry: { "auth": saved } } });
            fs::write(place.path().join("config.json"), config.to_string()).unwrap();
            basic(registry, &environment)
        };
        let new = Some(format!("Basic {}", STANDARD.encode("me:new")));
        assert_eq!(login("r.example", "test", ""), new);
        assert_eq!(login("r.example", "test", "b2xk"), new);
        assert_eq!(login("r.example", "", "b2xk").unwrap(), "Basic b2xk");
        assert_eq!(login("other.example", "test", "b2xk").unwrap(), "Basic b2xk");
        assert_eq!(login("other.example", "test", ""), None);
    }
}
