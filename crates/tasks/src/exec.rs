//! `exec`: decides about a server, renews its receipt if that is due, and starts it behind the guard.

use std::{process::ExitStatus, sync::mpsc, thread, time::Duration};

use anyhow::Result;
use mcp_probe_attest::{Confining, ProbeEnvironment, any_launch_of};
use mcp_probe_client::Server;
use mcp_probe_gate::{
    self as gate, Admission, Admitted, Decision, Gate, WarnOnly,
    guard::{Notices, Upstream},
};
use mcp_probe_package::Launch;
use mcp_probe_probe::{ServerSpec, Target};
use mcp_probe_receipt::{Code, Verified};

use crate::{
    Context,
    probe::launch,
    renew,
    text::{redacted, shell_words},
    verify::GateRequest,
};

/// A short session must not end before the sources have had a chance to bring bad news.
const LAST_WAIT_FOR_SOURCES: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct ExecRequest {
    pub gate: GateRequest,
    pub renew: bool,
    pub warn_only: bool,
}

/// Reads the flags of a wrapped entry as `exec` would. Only the command line knows how.
pub type ReadFlags = fn(&[String]) -> Result<ExecRequest>;

pub enum Session {
    Ended(ExitStatus),
    /// Stdin is still unread, so the host can be told why.
    Refused(Box<Decision>),
}

struct Start<'a> {
    context: &'a Context,
    request: &'a ExecRequest,
    spec: ServerSpec,
    gate: Gate,
}

/// `on_refusal` hears of a refusal at once, since with `warn_only` a whole session follows it.
pub fn exec(
    context: &Context,
    request: &ExecRequest,
    on_refusal: impl Fn(&Decision),
) -> Result<Session> {
    let (user, spec, gate) = (context.user, request.gate.spec()?, request.gate.gate(context)?);
    let warn_only = request.warn_only.then(|| gate.warn_only()).and_then(|leave| {
        let ignored = |path: &std::path::Path| {
            user.notice(&format!("--warn-only is ignored: {} is locked", path.display()));
        };
        leave.map_err(ignored).ok()
    });
    // Allowed install scripts ran confined for the probe, and must give the same files now.
    let packages = ProbeEnvironment::new(&context.home, None, Confining::On).packages();
    let start = Start { context, request, spec, gate: gate.with_packages(packages) };

    let decided = start.decide().map_err(|error| redacted(&error, start.spec.redactor()));
    match (decided, &warn_only) {
        (Ok((Admission::Admitted(admitted), sources_asked)), _) => {
            let status = start.admitted(admitted, warn_only.as_ref());
            let _ = sources_asked.map(|done| done.recv_timeout(LAST_WAIT_FOR_SOURCES));
            status
        }
        (Ok((Admission::Refused(decision), _)), _) => {
            decision.notices.iter().for_each(|notice| user.notice(notice));
            on_refusal(&decision);
            match &warn_only {
                Some(leave) => start.unverified(leave),
                None => return Ok(Session::Refused(Box::new(decision))),
            }
        }
        (Err(error), Some(leave)) => {
            user.error(&error);
            start.unverified(leave)
        }
        (Err(error), None) => Err(error),
    }
    .map(Session::Ended)
}

impl Start<'_> {
    /// The decision, and a channel that closes once the sources that were due have been asked.
    fn decide(&self) -> Result<(Admission, Option<mpsc::Receiver<()>>)> {
        let Self { context, request, spec, gate } = self;
        let launch = match any_launch_of(&spec.server) {
            Ok(launch) => launch,
            Err(error) => {
                return Ok((Admission::Refused(Decision::from_package_error(error)?), None));
            }
        };
        let mut admission = gate.admission(&launch)?;
        let is_due = match &admission {
            Admission::Admitted(admitted) => admitted.verified().is_near_expiry(gate.now()),
            Admission::Refused(refusal) => {
                refusal.reasons().iter().any(|reason| reason.code == Code::Expired)
            }
        };
        // With `--receipt`, a renewed receipt in the store could not supply the pass.
        if request.renew && is_due && request.gate.receipts.is_empty() {
            let name = request.gate.server.as_deref();
            match renew::before_launch(
                context,
                gate.settings(),
                &spec.server,
                name,
                &request.gate.sandbox,
            ) {
                Ok(true) => admission = gate.admission(&launch)?,
                Ok(false) => {}
                Err(error) => {
                    let error = redacted(&error, spec.redactor());
                    context.user.notice(&format!("not renewed: {error:#}"));
                }
            }
        }
        let sources_asked = match &admission {
            Admission::Admitted(admitted) => self.ask_sources_meanwhile(&launch, admitted),
            Admission::Refused(_) => None,
        };
        Ok((admission, sources_asked))
    }

    fn ask_sources_meanwhile(
        &self,
        launch: &Launch,
        admitted: &Admitted,
    ) -> Option<mpsc::Receiver<()>> {
        let (ask, user) = (self.gate.asking_after(launch, admitted)?, self.context.user);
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

    fn admitted(&self, admitted: Admitted, warn_only: Option<&WarnOnly>) -> Result<ExitStatus> {
        let user = self.context.user;
        admitted.notices().iter().for_each(|notice| user.notice(notice));
        admitted.not_bound().iter().for_each(|what| user.notice(&format!("not bound: {what}")));
        self.warn_of_expiry(admitted.verified());
        let endpoint = match admitted.runnable() {
            Some(runnable) => {
                runnable.notices().iter().for_each(|notice| user.notice(notice));
                None
            }
            None => self.spec.http_server()?.map(|server| self.context.with_logins(server)),
        };
        Ok(match warn_only {
            Some(leave) => leave.start(admitted, endpoint, self.notices())?,
            None => gate::start(admitted, endpoint, self.notices())?,
        })
    }

    fn unverified(&self, leave: &WarnOnly) -> Result<ExitStatus> {
        self.context.user.notice(&"--warn-only: starting the server as written, unverified");
        let server = match launch::server(&self.spec, self.context.user)? {
            Server::Stdio(command) => Upstream::Process(command()?),
            Server::Http(server) => Upstream::Url(server),
        };
        Ok(leave.start_unverified(server, self.notices())?)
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

    fn notices(&self) -> Notices {
        let user = self.context.user;
        Notices {
            // So that a report of drift compares `~` with `~`.
            redactor: self.spec.receipt_redactor(),
            how_to_accept: how_to_accept(&self.spec, self.request.gate.server.as_deref()),
            notify: Box::new(move |text| user.notice(&text)),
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
