//! The `mcp-probe` command: arguments, wiring and rendering. The rules live in the other crates.

mod commands;
mod gate_options;
mod issuing;
mod keyless_options;
mod lookup;
mod mistyped;
mod output;
mod probe_options;
mod runtime;
mod signing;
mod trust_options;
mod verdict_report;

use std::process::ExitCode;

use clap::{CommandFactory as _, FromArgMatches as _, Parser, Subcommand};

/// The exit status of a command that could not do its job, which is neither a pass nor a refusal.
const UNDECIDED: u8 = 2;

/// Probe an MCP server, sign a receipt, and refuse to start a server that has none.
#[derive(Parser)]
#[command(name = "mcp-probe", version, args_conflicts_with_subcommands = true)]
#[command(subcommand_negates_reqs = true, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    probe: commands::probe::Args,
}

// Deferred, so that a start builds the flags of one command and not of all.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Probe a server, sign what was seen, and store the receipt
    Attest(commands::attest::Args),
    /// Say whether a server has a fresh, valid receipt; starts no local server
    Verify(commands::verify::Args),
    /// Verify a server, launch the attested bytes, and guard the session
    Exec(commands::exec::Args),
    /// Sign what `attest --unsigned` wrote, in a job where the server never runs
    Sign(commands::sign::Args),
    /// Put the gate in front of the servers in your agent hosts' configs
    Host(commands::host::Args),
    /// Make an Ed25519 key pair for signing receipts
    Keygen(commands::keygen::Args),
    /// Say which signers may vouch for which packages
    Trust(commands::trust::Args),
    /// Check receipts and keep them in this machine's store
    Import(commands::import::Args),
    /// Probe attested bytes again, and sign if nothing has changed
    Renew(commands::renew::Args),
    /// Withdraw your receipts for a server, for good
    Revoke(commands::revoke::Args),
    /// Delete installed packages and receipts that nothing needs
    Gc(commands::gc::Args),
    /// Write a config, a sidecar and a CI workflow for a server
    Init(commands::init::Args),
    /// Check a project's config, sidecar and workflow
    Doctor(commands::doctor::Args),
    /// Sum up retries over many receipts
    Trends(commands::trends::Args),
    /// Show what a receipt says
    Show(commands::show::Args),
    /// Say what changed between two receipts or releases
    Diff(commands::diff::Args),
    /// Report on a package's releases, a folder of receipts, a host or a fleet
    Audit(commands::audit::Args),
    /// Send receipts to a receipt service
    Push(commands::push::Args),
    /// Run the receipt service
    Serve(commands::serve::Args),
    /// Print a shell's completion script, or write the man pages
    Completions(commands::completions::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Attest(args) => commands::attest::run(args),
            Self::Verify(args) => commands::verify::run(args),
            Self::Exec(args) => commands::exec::run(args),
            Self::Sign(args) => commands::sign::run(args),
            Self::Host(args) => commands::host::run(args),
            Self::Keygen(args) => commands::keygen::run(args),
            Self::Trust(args) => commands::trust::run(args),
            Self::Import(args) => commands::import::run(args),
            Self::Renew(args) => commands::renew::run(args),
            Self::Revoke(args) => commands::revoke::run(args),
            Self::Gc(args) => commands::gc::run(args),
            Self::Init(args) => commands::init::run(args),
            Self::Doctor(args) => commands::doctor::run(args),
            Self::Trends(args) => commands::trends::run(args),
            Self::Show(args) => commands::show::run(args),
            Self::Diff(args) => commands::diff::run(args),
            Self::Audit(args) => commands::audit::run(args),
            Self::Push(args) => commands::push::run(args),
            Self::Serve(args) => commands::serve::run(args),
            Self::Completions(args) => commands::completions::run(args, Cli::command()),
        }
    }
}

fn main() -> ExitCode {
    let parsed = Cli::command().try_get_matches().and_then(|matches| {
        Ok((Cli::from_arg_matches(&matches)?, mistyped::hint(&matches, Cli::command)))
    });
    let cli = match parsed {
        Ok((cli, None)) => cli,
        Ok((_, Some(hint))) => {
            output::error(&anyhow::anyhow!(hint));
            return error_status();
        }
        Err(error) => {
            output::usage(&error);
            return if error.use_stderr() { error_status() } else { ExitCode::SUCCESS };
        }
    };
    let outcome = match cli.command {
        Some(command) => command.run(),
        None => commands::probe::run(cli.probe),
    };
    outcome.unwrap_or_else(|error| {
        output::error(&error);
        error_status()
    })
}

/// The commands that come from the TypeScript tool exit 1 on an error, as it does.
fn error_status() -> ExitCode {
    let name = std::env::args_os().nth(1).unwrap_or_default();
    let is_ours = name.to_str().is_some_and(|name| {
        Command::has_subcommand(name) && !["init", "doctor", "trends"].contains(&name)
    });
    if is_ours { ExitCode::from(UNDECIDED) } else { ExitCode::FAILURE }
}
