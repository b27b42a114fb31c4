//! `mcp-probe exec`. Stdout belongs to the session, so everything of ours goes to stderr.

use std::{
    process::{ExitCode, ExitStatus},
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::{Context as _, Result};
use mcp_probe_attest::{Bench, Confining, launch_of};
use mcp_probe_client::Server;
use mcp_probe_gate::{
    Decision, Gate,
    guard::{self, Mode, Notices, Upstream},
};
use mcp_probe_package::Launch;
use mcp_probe_probe::{ServerSpec, Target};
use mcp_probe_receipt::{Allowed, Code, Verified};
use mcp_probe_store::{Home, sources::READ_TOKEN_VARIABLE};

use super::{probe::launch, renew};
use crate::{gate_options::GateOptions, output, verdict_report};

/// A short session must not end before the sources have had a chance to bring bad news.
const LAST_WAIT_FOR_SOURCES: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// First probe again if the local key's receipt is near or past its age
    #[arg(long)]
    renew: bool,
    /// Report a refusal or drift, and start the server all the same
    #[arg(long)]
    warn_only: bool,
    #[command(flatten)]
    gate: GateOptions,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    match session(&args) {
        Ok(Some(status)) => guard::exit_like(status),
        Ok(None) => Ok(ExitCode::FAILURE),
        Err(error) => {
            let error = error.context("the server was not started");
            output::error(&error);
            guard::refuse_undecided(
                output::command_line_secrets().text(format!("{error:#}")).as_str(),
            );
            Ok(ExitCode::from(crate::UNDECIDED))
        }
    }
}

/// The server's exit status, or `None` if it was refused.
fn session(args: &Args) -> Result<Option<ExitStatus>> {
    let home = Home::discover()?;
    let spec = args.gate.spec()?;
    let gate = args.gate.gate(&home)?;
    let locked_by = gate.settings().locked_by.as_ref();
    if let Some(path) = locked_by.filter(|_| args.warn_only) {
        output::notice(format!("--warn-only is ignored: {} is locked", path.display()));
    }
    let only_warns = args.warn_only && locked_by.is_none();

    let (decision, sources_asked) = match decide(args, &home, &gate, &spec) {
        Ok(decided) => decided,
        Err(error) if only_warns => {
            output::error(&output::redacted(&error, spec.redactor()));
            return start_unverified(&spec, args).map(Some);
        }
        Err(error) => return Err(output::redacted(&error, spec.redactor())),
    };
    decision.notices.iter().for_each(output::notice);
    let Some(verified) = decision.verified() else {
        verdict_report::refusal_lines(&decision).iter().for_each(output::error_line);
        if only_warns {
            return start_unverified(&spec, args).map(Some);
        }
        guard::refuse(decision.reasons());
        return Ok(None);
    };
    decision.not_bound.iter().for_each(|what| output::notice(format!("not bound: {what}")));
    warn_of_expiry(verified, &gate);
    let upstream = match &decision.runnable {
        Some(runnable) => {
            runnable.notices().iter().for_each(output::notice);
            Upstream::Process(runnable.command())
        }
        None => Upstream::Url(spec.http_server()?.context("give a URL as the target, without --")?),
    };
    let allowed = verified.allowed().clone();
    let status = relay(
        upstream,
        if only_warns { Mode::Warn(allowed) } else { Mode::Enforce(allowed) },
        &spec,
        args,
    );
    let _ = sources_asked.map(|done| done.recv_timeout(LAST_WAIT_FOR_SOURCES));
    status.map(Some)
}

/// The decision, and a channel that closes once the sources that were due have been asked.
fn decide(
    args: &Args,
    home: &Home,
    gate: &Gate,
    spec: &ServerSpec,
) -> Result<(Decision, Option<mpsc::Receiver<()>>)> {
    let launch = match launch_of(&spec.server) {
        Ok(launch) => launch,
        Err(error) => return Ok((Decision::from_package_error(error)?, None)),
    };
    // Allowed install scripts ran confined for the probe, and must give the same files now.
    let gate = &gate.clone().with_packages(Bench::new(home, None, Confining::On).packages());
    let mut decision = gate.admit(&launch)?;
    let is_due = match decision.verified() {
        Some(verified) => verified.is_near_expiry(gate.now()),
        None => decision.reasons().iter().any(|reason| reason.code == Code::Expired),
    };
    // With `--receipt`, a renewed receipt in the store could not supply the pass.
    if args.renew && is_due && args.gate.receipts.is_empty() {
        match renew::before_launch(home, gate.settings(), &spec.server, args.gate.server.as_deref())
        {
            Ok(true) => decision = gate.admit(&launch)?,
            Ok(false) => {}
            Err(error) => output::notice(format!(
                "not renewed: {:#}",
                output::redacted(&error, spec.redactor())
            )),
        }
    }
    let sources_asked = ask_sources_meanwhile(gate, &launch, &decision);
    Ok((decision, sources_asked))
}

fn ask_sources_meanwhile(
    gate: &Gate,
    launch: &Launch,
    decision: &Decision,
) -> Option<mpsc::Receiver<()>> {
    let ask = decision.verified().and(gate.later_asking(launch, decision))?;
    let (asking, done) = mpsc::channel();
    let started = thread::Builder::new().spawn(move || {
        match ask() {
            Ok(notices) => notices.iter().for_each(output::notice),
            Err(error) => output::notice(error),
        }
        drop(asking);
    });
    started.ok().map(|_| done)
}

fn warn_of_expiry(verified: &Verified, gate: &Gate) {
    if verified.is_near_expiry(gate.now()) {
        let signer = gate.settings().policy.label(verified.receipt().signer());
        let (name, left) = (&verified.subject().name, verified.fresh_until().since(gate.now()));
        output::notice(format!(
            "the receipt of {name} from {signer} expires in {left}; get a new one before then"
        ));
    }
}

fn start_unverified(spec: &ServerSpec, args: &Args) -> Result<ExitStatus> {
    output::notice("--warn-only: starting the server as written, unverified");
    let upstream = match launch::server(spec)? {
        Server::Stdio(command) => Upstream::Process(command()?),
        Server::Http(server) => Upstream::Url(server),
    };
    relay(upstream, Mode::Unchecked, spec, args)
}

fn relay(
    mut upstream: Upstream,
    mode: Mode<Allowed>,
    spec: &ServerSpec,
    args: &Args,
) -> Result<ExitStatus> {
    if let Upstream::Process(command) = &mut upstream {
        command.env_remove(READ_TOKEN_VARIABLE);
    }
    let notices = Notices {
        // So that a report of drift compares `~` with `~`.
        redactor: spec.receipt_redactor(),
        how_to_accept: how_to_accept(spec, args.gate.server.as_deref()),
        notify: Box::new(|text| output::notice(text)),
    };
    Ok(guard::run(upstream, mode, notices)?)
}

fn how_to_accept(spec: &ServerSpec, server: Option<&str>) -> String {
    let mut words: Vec<String> = ["mcp-probe", "attest"].map(Into::into).into();
    words.extend(server.into_iter().flat_map(|name| ["--server".into(), name.into()]));
    match &spec.server.target {
        Target::Named(target) => words.extend([target.clone(), "--".into()]),
        Target::Command(command) => {
            words.extend(["--".into()].into_iter().chain(command.iter().cloned()))
        }
    }
    words.extend_from_slice(&spec.server.server_args);
    words.pop_if(|word| word == "--");
    let attest = verdict_report::shell_words(&words, spec.redactor());
    format!(
        "to review and accept the change, run mcp-probe host attest, or {attest} and then mcp-probe diff"
    )
}
