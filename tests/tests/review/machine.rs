//! An auditor's machine, whose npm knows only a registry on loopback.

use std::{fs, ops::Deref, process::Command};

use mcp_probe_tests::{Run, Sandbox, receipts::key, run};

use crate::registry::Registry;

pub struct Machine {
    sandbox: Sandbox,
    pub registry: Registry,
}

impl Deref for Machine {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Machine {
    pub fn new() -> Self {
        Self { sandbox: Sandbox::new(), registry: Registry::start() }
    }

    pub fn line(&self, line: &str) -> Command {
        self.with_npm(self.sandbox.command(&Vec::from_iter(line.split_whitespace())))
    }

    pub fn with_npm(&self, mut command: Command) -> Command {
        command
            .env("npm_config_registry", &self.registry.url)
            .env("npm_config_userconfig", self.home().join(".npmrc"))
            .env("npm_config_cache", self.path("npm-cache"));
        command
    }

    pub fn does(&self, line: &str) -> Run {
        run(&mut self.line(line))
    }

    /// A policy with these top-level lines, which trusts the key `ci`, and the local key if there is one.
    pub fn set_policy(&self, top: &str) {
        fs::create_dir_all(self.state()).unwrap();
        fs::write(self.state().join("ci.pub"), key("ci").public().to_pem().unwrap()).unwrap();
        let local = if self.state().join("keys/local.pub").exists() {
            r#", { key = "keys/local.pub" }"#
        } else {
            ""
        };
        let trust =
            format!("[[trust]]\npackages = [\"*\"]\nsigners = [{{ key = \"ci.pub\" }}{local}]");
        fs::write(self.state().join("policy.toml"), format!("{top}\n{trust}\n")).unwrap();
    }
}
