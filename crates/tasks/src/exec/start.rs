//! From the request to the end of the session.

use std::{
    process::ExitStatus,
    sync::{Arc, LazyLock, mpsc},
    thread,
    time::Duration,
};

use anyhow::Result;
use mcp_probe_attest::{Confining, ProbeEnvironment, any_launch_of};
use mcp_probe_client::Server;
use mcp_probe_gate::{
    self as gate, Admission, Admitted, Decision, Gate, WarnOnly,
    guard::{Extras, Notices, Tape, Upstream},
};
use mcp_probe_package::Launch;
use mcp_probe_probe::{ServerSpec, Target};
use mcp_probe_receipt::{Verdict, Verified};
use mcp_probe_store::EventKind;

use super::{
    entry::Entry,
    lazy::{self, Wait},
    log::Log,
    refresh::Refresh,
    request::ExecRequest,
};
use crate::{
    Context,
    probe::launch,
    text::{redacted, shell_words},
};

/// A short session must not end before the sources have had a chance to bring bad news.
const LAST_WAIT_FOR_SOURCES: Duration = Duration::from_secs(1);

pub enum Session {
    Ended(ExitStatus),
    /// A request is still unread, so the host can be told why.
    Refused(Box<Decision>),
}

struct Start<'a> {
    context: &'a Context,
    request: &'a ExecRequest,
    spec: ServerSpec,
    gate: Gate,
    log: Log,
}

/// `on_refusal` hears of a refusal at once, since with `warn_only` a whole session follows it.
pub fn exec(
    context: &Context,
    request: &ExecRequest,
    on_refusal: impl Fn(&Decision),
) -> Result<Session> {
    let tape = match request.lazy.then(|| lazy::wait(context, request)).transpose()? {
        Some(Wait::HostLeft) => return Ok(Session::Ended(ExitStatus::default())),
        Some(Wait::Over(tape)) => tape.map(|tape| *tape),
        None => None,
    };
    let (user, spec, gate) = (context.user, request.gate.spec()?, request.gate.gate(context)?);
    if let Some(path) = &gate.settings().locked_by {
        let flags = [("--warn-only", request.warn_only), ("--dev", request.dev)]
            .into_iter()
            .filter(|(_, is_given)| *is_given);
        flags.for_each(|(flag, _)| {
            user.notice(&format!("{flag} is ignored: {} is locked", path.display()))
        });
    }
    let warn_only = gate.warn_only().ok().filter(|_| request.warn_only);
    // Allowed install scripts ran confined for the probe, and must give the same files now.
    let packages = ProbeEnvironment::new(&context.home, None, Confining::On).packages();
    let log = Log::new(&context.home, request.gate.server.as_deref(), &spec);
    let start = Start { context, request, spec, gate: gate.with_packages(packages), log };
    let decided = start.decide().map_err(|error| redacted(&error, start.spec.redactor()));
    match (decided, &warn_only) {
        (Ok((Admission::Admitted(admitted), sources_asked)), _) => {
            let status = start.admitted(admitted, warn_only.as_ref(), tape);
            let _ = sources_asked.map(|done| done.recv_timeout(LAST_WAIT_FOR_SOURCES));
            status
        }
        (Ok((Admission::Refused(mut decision), _)), _) => {
            start.explain(&mut decision);
            on_refusal(&decision);
            match &warn_only {
                Some(leave) => start.unverified(leave, tape),
                None => return Ok(Session::Refused(Box::new(decision))),
            }
        }
        (Err(error), Some(leave)) => {
            user.error(&error);
            start.unverified(leave, tape)
        }
        (Err(error), None) => Err(error),
    }
    .inspect_err(|error| {
        start.log.add(EventKind::Refusal, None, &format!("{error:#}").replace('\n', "; "))
    })
    .map(Session::Ended)
}

impl Start<'_> {
    /// The decision, and a channel that closes once the sources that were due have been asked.
    fn decide(&self) -> Result<(Admission, Option<mpsc::Receiver<()>>)> {
        let Self { context, request, spec, gate, log } = self;
        let launch = match any_launch_of(&spec.server) {
            Ok(launch) => launch,
            Err(error) => {
                return Ok((Admission::Refused(Decision::from_package_error(error)?), None));
            }
        };
        let admission = Refresh { context, request, spec, gate, log }.admission(&launch)?;
        let sources_asked = match &admission {
            Admission::Admitted(admitted) => {
                self.ask_sources_meanwhile(&launch, admitted.verified())
            }
            Admission::Refused(_) => None,
        };
        Ok((admission, sources_asked))
    }

    fn explain(&self, refusal: &mut Decision) {
        if let Some(entry) =
            Entry::find(&self.context.home, self.request.gate.server.as_deref(), &self.spec.server)
        {
            refusal.verdict = Verdict::refused(
                refusal.reasons().iter().map(|reason| entry.cured(reason)).collect(),
            );
        }
        refusal.notices.iter().for_each(|notice| self.context.user.notice(notice));
        refusal
            .reasons()
            .iter()
            .take(1)
            .for_each(|reason| self.log.reason(EventKind::Refusal, reason));
    }

    fn ask_sources_meanwhile(
        &self,
        launch: &Launch,
        verified: &Verified,
    ) -> Option<mpsc::Receiver<()>> {
        let (ask, user) = (self.gate.asking_after(launch, verified)?, self.context.user);
        let (asking, done) = mpsc::channel();
        let started = thread::Builder::new().spawn(move || {
            match ask() {
                Ok(notices) => notices.iter().for_each(|notice| user.notice(&notice)),
                Err(error) => user.notice(&error),
            }
            drop(asking);
        });
        started.ok().map(|_| done)
    }

    fn admitted(
        &self,
        admitted: Admitted,
        warn_only: Option<&WarnOnly>,
        tape: Option<Tape>,
    ) -> Result<ExitStatus> {
        let (user, verified) = (self.context.user, admitted.verified());
        admitted.notices().iter().for_each(|notice| user.notice(notice));
        admitted.not_bound().iter().for_each(|what| user.notice(&format!("not bound: {what}")));
        self.warn_of_expiry(verified);
        let endpoint = match admitted.runnable() {
            Some(runnable) => {
                runnable.notices().iter().for_each(|notice| user.notice(notice));
                None
            }
            None => self.spec.http_server()?.map(|server| self.context.with_logins(server)),
        };
        let sandboxed =
            if self.gate.sandbox_for(verified).is_some() { " in the sandbox" } else { "" };
        self.log.add(
            EventKind::Start,
            None,
            &format!("started {}{sandboxed}", verified.subject().name),
        );

        let ((recall, recalled), log, is_enforced) =
            (mpsc::channel(), self.log.clone(), warn_only.is_none());
        let watch = self.gate.watch(verified, move |reason| {
            log.reason(EventKind::Refusal, &reason);
            user.notice(&format!(
                "{}. {}: {reason}",
                if is_enforced { "the session ends" } else { "the session would end" },
                reason.code
            ));
            let _ = is_enforced.then(|| recall.send(reason));
        });
        let extras = Extras { recall: watch.as_ref().map(|_| recalled), ..self.extras(tape) };
        Ok(match warn_only {
            Some(leave) => leave.start(admitted, endpoint, self.notices(), extras)?,
            None => gate::start(admitted, endpoint, self.notices(), extras)?,
        })
    }

    fn unverified(&self, leave: &WarnOnly, tape: Option<Tape>) -> Result<ExitStatus> {
        let warning = "--warn-only: starting the server as written, unverified";
        self.context.user.notice(&warning);
        self.log.add(EventKind::Start, None, warning);
        let server = match launch::server(&self.spec, self.context.user)? {
            Server::Stdio(command) => Upstream::Process(command()?),
            Server::Http(server) => Upstream::Url(server),
        };
        Ok(leave.start_unverified(server, self.notices(), self.extras(tape))?)
    }

    fn warn_of_expiry(&self, verified: &Verified) {
        let (gate, user) = (&self.gate, self.context.user);
        if verified.is_near_expiry(gate.now()) {
            let signer = gate.settings().policy.label(verified.receipt().signer());
            let (name, left) = (&verified.subject().name, verified.fresh_until().since(gate.now()));
            user.notice(&format!(
                "the receipt of {name} from {signer} expires in {left}; get a new one before then"
            ));
        }
    }

    fn extras(&self, tape: Option<Tape>) -> Extras {
        let (home, series, server) =
            (self.context.home.clone(), self.request.gate.server.clone(), self.spec.server.clone());
        let cure = LazyLock::new(move || {
            Entry::find(&home, series.as_deref(), &server).map(|entry| entry.how_to_accept())
        });
        Extras {
            announces: self.request.announce,
            cure: Some(Arc::new(move || cure.clone())),
            tape,
            recall: None,
        }
    }

    fn notices(&self) -> Notices {
        let (user, log) = (self.context.user, self.log.clone());
        Notices {
            // So that a report of drift compares `~` with `~`.
            redactor: self.spec.receipt_redactor(),
            how_to_accept: how_to_accept(&self.spec, self.request.gate.server.as_deref()),
            notify: Box::new(move |text| {
                log.notice(text);
                user.notice(&text);
            }),
        }
    }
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
    let attest = shell_words(&words, spec.redactor());
    format!(
        "to review and accept the change, run mcp-probe host attest, or {attest} and then mcp-probe diff"
    )
}
