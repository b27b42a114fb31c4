//! `mcp-probe host`.

use std::path::PathBuf;

use anyhow::Result;
use mcp_probe_attest::Confining;
use mcp_probe_tasks::{
    Context, Ending,
    hosts::{self, AttestChoice, Outcomes},
};

use super::exec::read_flags;
use crate::render::{
    self,
    output::{self, Format},
};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List every configured server, wrapped or not, with its verdict; starts nothing
    Status(Selection),
    /// Probe each server as it is configured, and sign a receipt with the local key
    Attest(AttestArgs),
    /// Put `mcp-probe exec` in front of each server that would be allowed to start
    Wrap(EditArgs),
    /// Take `mcp-probe exec` out again, keeping any other edits
    Unwrap(EditArgs),
}

#[derive(clap::Args)]
#[group(skip)]
struct Selection {
    /// Only the servers with these names
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Use only this config file, such as a project's own [default: every host's user config]
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// How to report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(clap::Args)]
#[group(skip)]
struct EditArgs {
    #[command(flatten)]
    selection: Selection,
    /// Say what would change, and neither edit nor install anything
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
#[group(skip)]
struct AttestArgs {
    #[command(flatten)]
    selection: Selection,
    /// Sign without asking, even when a server has changed since its last receipt
    #[arg(short, long)]
    yes: bool,
    /// Milliseconds for each connect, list and call [default: 10000]
    #[arg(short, long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// Leave matching files out of a project's digest (repeats) [default: as in its last receipt]
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Run this npm package's install scripts (repeats) [default: as in its last receipt]
    #[arg(long, value_name = "PACKAGE")]
    allow_scripts: Vec<String>,
    /// Do not confine the servers while they are probed
    #[arg(long)]
    no_confine: bool,
}

impl Selection {
    fn entries(&self) -> hosts::Selection {
        hosts::Selection { names: self.names.clone(), file: self.file.clone(), read_flags }
    }

    fn report(&self, outcomes: &Outcomes) -> Result<Ending> {
        match self.output {
            Format::Json => output::json(&outcomes.to_json())?,
            Format::Terminal => render::hosts::outcomes(outcomes),
        }
        Ok(outcomes.ending())
    }
}

pub(crate) fn run(args: Args, context: &Context) -> Result<Ending> {
    match args.action {
        Action::Status(selection) => {
            let status = hosts::status(context, &selection.entries())?;
            match selection.output {
                Format::Json => output::json(&status.to_json())?,
                Format::Terminal => render::hosts::status(&status),
            }
            Ok(status.ending())
        }
        Action::Attest(AttestArgs {
            selection,
            yes,
            timeout,
            exclude,
            allow_scripts,
            no_confine,
        }) => {
            let confining = if no_confine { Confining::Off } else { Confining::On };
            let choice = AttestChoice { yes, timeout, exclude, allow_scripts, confining };
            selection.report(&hosts::attest(context, &selection.entries(), &choice)?)
        }
        Action::Wrap(EditArgs { selection, dry_run }) => {
            selection.report(&hosts::wrap(context, &selection.entries(), dry_run)?)
        }
        Action::Unwrap(EditArgs { selection, dry_run }) => {
            selection.report(&hosts::unwrap(context, &selection.entries(), dry_run)?)
        }
    }
}
