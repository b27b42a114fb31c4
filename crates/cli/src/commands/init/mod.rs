//! `mcp-probe init`: a config, a sidecar and a workflow for one server.

pub(crate) mod scaffold;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context as _, Result, bail};
use mcp_probe_probe::{
    Config, DEFAULT_SIDECAR, Draft, Overrides, Purpose, counted, discover, listed,
};
use mcp_probe_receipt::{Redacted, Redactor, Status};
use serde_json::{Value, json};

use self::scaffold::{DEFAULT_CONFIG, DEFAULT_WORKFLOW, Existing};
use super::probe::{launch, terminal};
use crate::{output, probe_options::TransportName, runtime};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// An npm package, a script, a URL, a .tgz or .whl file, or a purl
    #[arg(long, required_unless_present = "after_dashes")]
    target: Option<String>,
    /// Any command that starts a server; with --target, the server's arguments
    #[arg(last = true, value_name = "COMMAND")]
    after_dashes: Vec<String>,
    /// The server's name in reports and receipts [default: taken from the target]
    #[arg(long)]
    name: Option<String>,
    /// Where to write the config
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config_file: PathBuf,
    /// Where to write the sidecar
    #[arg(long, value_name = "FILE", default_value = DEFAULT_SIDECAR)]
    sidecar_file: PathBuf,
    /// The transport, which is otherwise found automatically
    #[arg(long, value_enum)]
    transport: Option<TransportName>,
    /// Milliseconds allowed for each connect, list and call [default: 10000]
    #[arg(short, long, value_name = "MS")]
    timeout: Option<u64>,
    /// Send this variable as a bearer token
    #[arg(long, value_name = "NAME")]
    header_env: Option<String>,
    /// Hand this variable to the server, and to the workflow from a secret
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Start the server, list its tools, and try the safe ones
    #[arg(long)]
    discover: bool,
    /// With --discover, allow no tools but those found
    #[arg(long)]
    lock_tools: bool,
    /// Write a GitHub Actions workflow too
    #[arg(long)]
    github_actions: bool,
    /// Where to write the workflow
    #[arg(long, value_name = "FILE", default_value = DEFAULT_WORKFLOW)]
    workflow_file: PathBuf,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let mut server = args.server()?;
    let config = Config::parse(&args.config_file, scaffold::config(&server)?)
        .context("these flags make no valid config, so nothing was written")?;
    let mut sidecar = scaffold::placeholder_sidecar();
    let mut drafts = Vec::new();
    if args.discover {
        drafts = find_tools(&config)?;
        let names: Value = drafts.iter().map(|draft| draft.tool.as_str()).collect();
        server["expectedTools"] = names.clone();
        if args.lock_tools {
            server["allowedTools"] = names;
        }
        sidecar = drafts.iter().map(|draft| (draft.tool.as_str(), draft.entry.clone())).collect();
    } else if args.lock_tools {
        output::notice("--lock-tools needs --discover, so no tools were locked");
    }
    let existing = if args.force { Existing::Replace } else { Existing::Keep };
    let save = |path: &PathBuf, text: String| {
        let is_written = scaffold::save(path, &text, existing)?;
        let path = Redacted::scrub(path.to_string_lossy());
        match is_written {
            true => output::line(format_args!("{} created {path}", terminal::mark(Status::Pass))),
            false => {
                output::line(format_args!("- skipped {path}, which exists; --force replaces it"))
            }
        }
        anyhow::Ok(is_written)
    };
    if save(&args.config_file, scaffold::config(&server)?)? {
        args.warn_of_secrets();
    }
    let has_new_sidecar = save(&args.sidecar_file, scaffold::sidecar(sidecar)?)?;
    if args.github_actions && save(&args.workflow_file, scaffold::workflow(&args.config_file))? {
        scaffold::say_what_the_workflow_lacks(&args.workflow_file);
    }
    if has_new_sidecar {
        args.say_what_to_edit(&drafts);
    }
    let config_file = Redacted::scrub(args.config_file.to_string_lossy());
    output::line(format_args!(
        "next: mcp-probe --config {config_file} --github-summary --fail-on-warn"
    ));
    Ok(ExitCode::SUCCESS)
}

fn find_tools(config: &Config) -> Result<Vec<Draft>> {
    let specs = config.specs(&Overrides::default(), Purpose::Report, None);
    let specs = specs.context("discovery cannot start, so nothing was written")?;
    let spec = specs.first().context("the config has no server")?;
    let (report, drafts) = runtime::until_interrupted(discover(spec, launch::server(spec)?))?;
    let Some(drafts) = drafts else {
        terminal::print(&report);
        bail!("discovery failed, so nothing was written");
    };
    // The warnings of calls became skips. Any other will be there in the first CI run.
    let is_of_calls = |name: &str| name == "Tool call dry-run";
    for check in report
        .checks
        .iter()
        .filter(|check| check.status != Status::Pass && !is_of_calls(check.name))
    {
        output::notice(format_args!("{}: {}", check.name, check.message));
    }
    Ok(drafts)
}

impl Args {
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
            ("transport", json!(self.transport)),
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

    fn warn_of_secrets(&self) {
        let words: Vec<&str> =
            self.target.iter().chain(&self.after_dashes).map(String::as_str).collect();
        let mut redactor = Redactor::default();
        words.iter().for_each(|word| redactor.add_url(word));
        if redactor.text(words.join("=")).as_str().contains("[REDACTED]") {
            output::notice(
                "the config holds what looks like a secret; before you commit it, use ${NAME} in headers, env or serverArgs",
            );
        }
    }

    fn say_what_to_edit(&self, drafts: &[Draft]) {
        let sidecar = Redacted::scrub(self.sidecar_file.to_string_lossy());
        if !self.discover {
            output::line(format_args!(
                "edit {sidecar}: name a real tool and its input, or run init again with --discover --force"
            ));
            return;
        }
        let unready = drafts.iter().filter(|draft| draft.needs_values);
        let unready: Vec<String> =
            unready.map(|draft| Redacted::scrub(&draft.tool).to_string()).collect();
        let working = drafts.iter().filter(|draft| draft.entry.get("skip").is_none()).count();
        output::line(format_args!(
            "found {}: {working} called, {} in need of real values, {} left alone",
            counted(drafts.len(), "tool"),
            unready.len(),
            drafts.len() - working - unready.len(),
        ));
        if !unready.is_empty() {
            terminal::show(format!(
                "edit {sidecar}: give real values to {}",
                listed(&unready, ", ")
            ));
        }
    }
}
