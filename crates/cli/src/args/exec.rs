//! `mcp-probe exec`. Stdout belongs to the session, so everything of ours goes to stderr.

use anyhow::{Result, anyhow};
use clap::{Args as _, Command, FromArgMatches as _};
use mcp_probe_gate::{Decision, guard};
use mcp_probe_tasks::{
    Context, Ending,
    exec::{ExecRequest, Session, exec},
};

use super::flags::GateOptions;
use crate::render::{Terminal, output, verdict};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// First probe again if the local key's receipt is near or past its age
    #[arg(long)]
    renew: bool,
    /// Report a refusal or drift, and start the server all the same
    #[arg(long)]
    warn_only: bool,
    /// Answer the handshake and the lists as this launch last did, and start the server only when it is needed
    #[arg(long)]
    lazy: bool,
    /// For a project that you edit: probe and sign changed bytes again, unless its catalog has changed too
    #[arg(long)]
    dev: bool,
    /// While changed tools are withheld, list one tool that says so, for the host to show
    #[arg(long)]
    announce: bool,
    #[command(flatten)]
    gate: GateOptions,
}

impl Args {
    fn request(self) -> ExecRequest {
        let Self { renew, warn_only, lazy, dev, announce, gate } = self;
        ExecRequest { gate: gate.request(), renew, warn_only, lazy, dev, announce }
    }
}

pub(crate) fn run(args: Args) -> Result<Ending> {
    let report =
        |refusal: &Decision| verdict::refusal_lines(refusal).iter().for_each(output::error_line);
    match Context::discover(&Terminal).and_then(|context| exec(&context, &args.request(), report)) {
        Ok(Session::Ended(status)) => guard::exit_like(status),
        Ok(Session::Refused(decision)) => {
            guard::refuse(decision.reasons());
            Ok(Ending::Failure)
        }
        Err(error) => {
            let error = error.context("the server was not started");
            output::error(&error);
            guard::refuse_undecided(
                output::command_line_secrets().text(format!("{error:#}")).as_str(),
            );
            Ok(Ending::Undecided)
        }
    }
}

/// Reads the flags of a wrapped entry.
pub(crate) fn read_flags(flags: &[String]) -> Result<ExecRequest> {
    let words =
        ["exec"].into_iter().chain(flags.iter().map(String::as_str)).chain(["--", "server"]);
    let matches = Args::augment_args(Command::new("exec")).try_get_matches_from(words);
    let args = matches.and_then(|matches| Args::from_arg_matches(&matches));
    args.map(Args::request)
        .map_err(|error| anyhow!("exec would not accept its flags: {}", error.kind()))
}
