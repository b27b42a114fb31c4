//! `init`: a config, a sidecar and a workflow for one server.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use mcp_probe_attest::{Confining, PreparedServer, ProbeEnvironment};
use mcp_probe_probe::{Config, Draft, Overrides, Purpose, Report, ServerSpec, Transport, discover};
use mcp_probe_receipt::{Observed, Redactor, Status};
use mcp_probe_store::Home;
use serde_json::{Value, json};

use super::{
    draft,
    scaffold::{self, Existing},
};
use crate::{User, probe::launch, runtime};

pub struct InitRequest {
    pub target: Option<String>,
    pub after_dashes: Vec<String>,
    pub name: Option<String>,
    pub config_file: PathBuf,
    pub sidecar_file: PathBuf,
    pub transport: Option<Transport>,
    pub timeout: Option<u64>,
    pub header_env: Option<String>,
    pub env: Vec<String>,
    pub discover: bool,
    pub lock_tools: bool,
    pub github_actions: bool,
    pub workflow_file: PathBuf,
    pub force: bool,
}

pub enum Initialised {
    Written(Written),
    /// Nothing was written.
    DiscoveryFailed(Box<Report>),
}

pub struct Written {
    /// Each file, and whether it was written and not kept.
    pub files: Vec<(PathBuf, bool)>,
    pub has_new_sidecar: bool,
    pub drafts: Vec<Draft>,
}

pub fn init(request: &InitRequest, user: &dyn User) -> Result<Initialised> {
    let mut server = request.server()?;
    let config = Config::parse(&request.config_file, scaffold::config(&server)?)
        .context("these flags make no valid config, so nothing was written")?;
    let mut sidecar = scaffold::placeholder_sidecar();
    let mut drafts = Vec::new();
    if request.discover {
        let observed;
        (drafts, observed) = match find_tools(&config, user)? {
            Ok(found) => found,
            Err(report) => return Ok(Initialised::DiscoveryFailed(report)),
        };
        if let Some(observed) = observed {
            let is_all_seen = drafts.iter().all(|draft| draft.entry.get("skip").is_none());
            let permissions = draft::permissions(&observed, &request.env, is_all_seen);
            user.notice(&format!(
                "drafted its permissions from what it did: {}\nadd what it needs on other paths through its code, since hosts will hold it to them",
                permissions.summary()
            ));
            server["permissions"] = json!(permissions);
        }
        let names: Value = drafts.iter().map(|draft| draft.tool.as_str()).collect();
        server["expectedTools"] = names.clone();
        if request.lock_tools {
            server["allowedTools"] = names;
        }
        sidecar = drafts.iter().map(|draft| (draft.tool.as_str(), draft.entry.clone())).collect();
    } else if request.lock_tools {
        user.notice(&"--lock-tools needs --discover, so no tools were locked");
    }
    let existing = if request.force { Existing::Replace } else { Existing::Keep };
    let mut files = Vec::new();
    let mut save = |path: &PathBuf, text: String| {
        let is_written = scaffold::save(path, &text, existing)?;
        files.push((path.clone(), is_written));
        anyhow::Ok(is_written)
    };
    if save(&request.config_file, scaffold::config(&server)?)? {
        request.warn_of_secrets(user);
    }
    let has_new_sidecar = save(&request.sidecar_file, scaffold::sidecar(sidecar)?)?;
    if request.github_actions
        && save(&request.workflow_file, scaffold::workflow(&request.config_file))?
    {
        scaffold::say_what_the_workflow_lacks(&request.workflow_file, &request.config_file, user);
    }
    Ok(Initialised::Written(Written { files, has_new_sidecar, drafts }))
}

type Found = (Vec<Draft>, Option<Observed>);

/// `None` for a server that cannot be bound or does not run confined. It is then tried as it is.
fn discover_watched(spec: &ServerSpec) -> Result<Option<(Report, Found)>> {
    let Ok(home) = Home::discover() else { return Ok(None) };
    let environment = ProbeEnvironment::new(&home, None, Confining::On);
    // The sidecar is yet to be written.
    let spec = spec.without_sidecar();
    let prepared = PreparedServer::prepare(&environment, spec, &Default::default());
    let Some(prepared) = prepared.ok().filter(|it| it.observed().is_some()) else {
        return Ok(None);
    };
    loop {
        let (report, drafts) =
            runtime::until_interrupted(discover(prepared.spec(), prepared.server()))?;
        // This ends, since a server may have only so many folders.
        if !prepared.make_room()? {
            return Ok(drafts.map(|drafts| (report, (drafts, prepared.observed()))));
        }
    }
}

fn find_tools(config: &Config, user: &dyn User) -> Result<Result<Found, Box<Report>>> {
    let specs = config.specs(&Overrides::default(), Purpose::Report, None);
    let specs = specs.context("discovery cannot start, so nothing was written")?;
    let spec = specs.first().context("the config has no server")?;
    let (report, (drafts, observed)) = match discover_watched(spec)? {
        Some(found) => found,
        None => match runtime::until_interrupted(discover(spec, launch::server(spec, user)?))? {
            (report, Some(drafts)) => (report, (drafts, None)),
            (report, None) => return Ok(Err(Box::new(report))),
        },
    };
    // The warnings of calls became skips. Any other will be there in the first CI run.
    let is_of_calls = |name: &str| name == "Tool call dry-run";
    for check in report
        .checks
        .iter()
        .filter(|check| check.status != Status::Pass && !is_of_calls(check.name))
    {
        user.notice(&format_args!("{}: {}", check.name, check.message));
    }
    Ok(Ok((drafts, observed)))
}

impl InitRequest {
    /// The config's entry, before discovery.
    fn server(&self) -> Result<Value> {
        let is_name = |name: &String| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if !self.header_env.iter().chain(&self.env).all(is_name) {
            bail!(
                "--env and --header-env take a variable's name, such as API_TOKEN, and not its value"
            );
        }
        let mut server = scaffold::server(
            self.target.as_deref(),
            &self.after_dashes,
            &self.config_file,
            &self.sidecar_file,
        )?;
        let env: Value = self.env.iter().map(|name| (name, format!("${{{name}}}"))).collect();
        for (key, value) in [
            ("name", json!(self.name)),
            ("transport", json!(self.transport.map(transport_name))),
            ("timeoutMs", json!(self.timeout)),
            (
                "headers",
                json!(
                    self.header_env
                        .as_ref()
                        .map(|name| json!({ "Authorization": format!("Bearer ${{{name}}}") }))
                ),
            ),
            ("env", if self.env.is_empty() { Value::Null } else { env }),
        ] {
            if !value.is_null() {
                server[key] = value;
            }
        }
        Ok(server)
    }

    fn warn_of_secrets(&self, user: &dyn User) {
        let words: Vec<&str> =
            self.target.iter().chain(&self.after_dashes).map(String::as_str).collect();
        let mut redactor = Redactor::default();
        words.iter().for_each(|word| redactor.add_url(word));
        if redactor.text(words.join("=")).as_str().contains("[REDACTED]") {
            user.notice(&
                "the config holds what looks like a secret; before you commit it, use ${NAME} in headers, env or serverArgs",
            );
        }
    }
}

fn transport_name(transport: Transport) -> &'static str {
    match transport {
        Transport::Stdio => "stdio",
        Transport::Http => "http",
        Transport::Sse => "sse",
    }
}
