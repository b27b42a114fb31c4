//! `mcp-probe host`: the servers in the configs of the user's agent hosts.

mod attest;
mod history;
mod inventory;
mod outcome;
mod program;
mod saved_data;
mod standing;
mod status;
mod table;
mod wrap;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use mcp_probe_store::Home;

use self::inventory::Inventory;
pub(crate) use self::status::status_report;
use crate::output::Format;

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
    Attest(attest::Args),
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

impl Selection {
    fn inventory(&self) -> Result<Inventory> {
        Inventory::take(self.file.as_deref(), &self.names)
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let home = Home::discover()?;
    match args.action {
        Action::Status(selection) => status::run(&home, &selection),
        Action::Attest(args) => attest::run(&home, &args),
        Action::Wrap(args) => wrap::wrap(&home, &args),
        Action::Unwrap(args) => wrap::unwrap(&home, &args),
    }
}
