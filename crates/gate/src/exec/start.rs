//! From the request to the end of the session. Nothing else starts a verified server.

use std::{
    process::{Command, ExitStatus},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Context as _, Result};
use mcp_probe_client::{Target, hiding_home};
use mcp_probe_package::{Options, Packages, Runnable};
use mcp_probe_receipt::{Narrowing, Reason, Verified};
use mcp_probe_store::{Home, Settings, journal::Happening, sources::READ_TOKEN_VARIABLE};

use super::{
    entry::Entry,
    inquiry::Inquiry,
    keys,
    lazy::{self, Waited},
    renewal::{self, Due},
    report::Reporter,
    request::ExecRequest,
    sessions,
};
use crate::{
    Admission, Admitted, Caller, Decision, Filling, Gate, NamedServer, Notice, WarnOnly,
    admission::Watch,
    confined_packages,
    fix::{self, Grantor},
    guard::{self, HowToAccept, Mode, Terms, Upstream},
    redacted,
    sandboxing::is_by_local_key,
};

/// A host starts all its servers at once, and work for later starts must not slow those.
const AFTER_THE_START: Duration = Duration::from_secs(3);

pub enum Session {
    Ended(ExitStatus),
    /// A request is still unread, so the host can be told why.
    Refused(Vec<Reason>),
}

struct Start<'a, C> {
    request: &'a ExecRequest,
    server: NamedServer,
    entry: Option<Entry>,
    gate: Gate,
    reporter: Reporter<C>,
    waited: Waited,
    filling: Filling,
}

/// Call it while this process has one thread.
pub fn exec(caller: &impl Caller, request: &ExecRequest) -> Result<Session> {
    let (entry, mut request) = (Entry::find(caller.home(), &request.gate), request.clone());
    let (filling, request) = (keys::fill(caller.home(), &mut request.gate.launch), &request);
    let mut server = request.gate.named_server()?;
    filling.values().for_each(|key| server.redactor.add_secret(key));
    let open_gate = || {
        let gate = request.gate.gate(caller)?;
        anyhow::Ok(entry.iter().fold(gate, |gate, entry| gate.for_entry(&entry.variables)))
    };
    let mut gate = open_gate()?;
    let reporter = Reporter::new(caller, request.gate.server.as_deref(), &server);
    let grants = entry
        .iter()
        .try_for_each(|it| it.check_lock(caller.home(), None).and(it.check_grants(caller.home())));
    if let Err(reason) = grants.and_then(|()| keys::check(&filling, &server, entry.as_ref())) {
        reporter.tell(Notice::Refused { subject: None, reasons: vec![reason.clone()] });
        return Ok(Session::Refused(vec![reason]));
    }
    let mut waited = Waited::default();
    if request.lazy {
        let Some(over) = lazy::wait(request, &server, &gate, &reporter) else {
            return Ok(Session::Ended(ExitStatus::default()));
        };
        // The policy may have changed meanwhile.
        (waited, gate) = (over, open_gate()?);
    }
    let gate = gate.with_packages(packages(caller.home()));
    let mut start = Start { request, server, entry, gate, reporter, waited, filling };
    let session = start.run().map_err(|error| redacted(&error, &start.server.redactor));
    if let Err(error) = &session {
        let cause = start.reporter.text(format!("{error:#}").replace('\n', "; "));
        start.reporter.log(Happening::NotStarted { cause });
    }
    start.waited.inquiry.iter().for_each(Inquiry::finish);
    session
}

impl<C: Caller> Start<'_, C> {
    fn run(&mut self) -> Result<Session> {
        let overridden = self.overridden();
        let status = match (self.decide(), &overridden) {
            (Ok(Admission::Admitted(admitted)), _) => {
                let (home, receipt) =
                    (self.reporter.caller.home(), admitted.verified().receipt().statement());
                if let Err(reason) =
                    self.entry.iter().try_for_each(|it| it.check_lock(home, Some(receipt)))
                {
                    self.reporter
                        .tell(Notice::Refused { subject: None, reasons: vec![reason.clone()] });
                    return Ok(Session::Refused(vec![reason]));
                }
                self.admitted(&admitted, overridden.as_ref())
            }
            (Ok(Admission::Refused(refusal)), _) => {
                let reasons = self.explain(refusal);
                match &overridden {
                    Some(overridden) => self.unverified(overridden),
                    None => return Ok(Session::Refused(reasons)),
                }
            }
            (Err(error), Some(overridden)) => {
                self.reporter.tell(Notice::Undecided(redacted(&error, &self.server.redactor)));
                self.unverified(overridden)
            }
            (Err(error), None) => Err(error),
        };
        status.map(Session::Ended)
    }

    fn overridden(&self) -> Option<WarnOnly> {
        let Self { request, gate, reporter, .. } = self;
        let tell_ignored = |policy: &&std::path::Path| {
            for (flag, is_given) in [("--warn-only", request.warn_only), ("--dev", request.dev)] {
                if is_given {
                    reporter.tell(Notice::FlagIgnored { flag, locked_policy: policy.into() });
                }
            }
        };
        gate.warn_only().inspect_err(tell_ignored).ok().filter(|_| request.warn_only)
    }

    fn decide(&mut self) -> Result<Admission> {
        let Self { request, server, gate, reporter, waited, .. } = self;
        let launch = match server.launch() {
            Ok(launch) => launch,
            Err(error) => return Ok(Admission::Refused(Decision::from_package_error(error)?)),
        };
        let is_ordered = waited.session.is_some();
        waited.session =
            waited.session.take().or_else(|| sessions::join(reporter.caller.home(), &launch));
        let admission = renewal::admission(request, gate, &launch, waited.was_overdue, reporter)?;
        let Admission::Admitted(admitted) = &admission else { return Ok(admission) };
        let verified = admitted.verified();
        if !is_ordered && renewal::is_due_soon(request, gate, verified) {
            renewal::order_aside(request, gate, Due::Soon, reporter);
        }
        waited.inquiry =
            Inquiry::begin(gate, &launch, verified, reporter).or(waited.inquiry.take());
        let Some(inquiry) = &waited.inquiry else { return Ok(admission) };
        inquiry.wait_briefly();
        let latest = gate.verdict_for_start(&launch)?;
        match latest.verified() {
            Some(latest) if latest.receipt().id() == verified.receipt().id() => Ok(admission),
            Some(_) => Ok(gate.admission(&launch)?),
            None => Ok(Admission::Refused(latest)),
        }
    }

    /// Gives the reasons, with the fixes that work for the host's entry if there is one.
    fn explain(&self, refusal: Decision) -> Vec<Reason> {
        let mut reasons = refusal.reasons().to_vec();
        if let Some(entry) = &self.entry {
            reasons = reasons
                .iter()
                .map(|it| fix::for_entry(it, &entry.name.command("attest")))
                .collect();
        }
        self.reporter.remarks(&refusal.notices);
        let subject = refusal.subject.map(|subject| subject.name);
        self.reporter.tell(Notice::Refused { subject, reasons: reasons.clone() });
        reasons
    }

    fn admitted(
        &mut self,
        admitted: &Admitted,
        overridden: Option<&WarnOnly>,
    ) -> Result<ExitStatus> {
        let (reporter, verified) = (self.reporter.clone(), admitted.verified());
        reporter.remarks(admitted.notices());
        admitted.not_bound().iter().for_each(|what| reporter.tell(Notice::NotBound(what.clone())));
        self.warn_of_expiry(verified);
        let rules = self.gate.tool_rules(&verified.subject().name);
        let patterns = rules.unmatched(&verified.readiness().observation.catalog);
        if !patterns.is_empty() {
            reporter.tell(Notice::UnmatchedRules {
                patterns: patterns.iter().map(|it| reporter.text(it)).collect(),
            });
        }
        admitted.runnable().iter().for_each(|runnable| reporter.remarks(runnable.notices()));

        for (name, value) in admitted.runnable().iter().flat_map(|it| it.fetched_variables()) {
            self.server.redactor.add_variable(name, value);
        }

        let (mut session, mut sandbox) = (None, None);
        let upstream = match (admitted.runnable(), &admitted.containment) {
            (Some(runnable), Some(containment)) => {
                let (own, redactor) = (reporter.clone(), hiding_home(self.server.redactor.clone()));
                let tell = move |it| own.tell(Notice::Logged(it));
                let entered =
                    containment.enter(runnable, self.grantor(verified), redactor, tell)?;
                sandbox = entered.1;
                process(session.insert(entered.0).sandboxed.command()?, Some(runnable))
            }
            (Some(runnable), None) => process(runnable.command(), Some(runnable)),
            (None, _) => {
                let endpoint = self.server.endpoint(reporter.caller.home())?;
                Upstream::Url(endpoint.context("give a URL as the target, without --")?)
            }
        };
        let is_sandboxed = admitted.containment.as_ref().is_some_and(|it| it.plan.is_sandboxed());
        let gaps = session.as_ref().filter(|_| is_sandboxed).map(|it| it.sandboxed.gaps());
        let sandbox_gaps =
            gaps.map(|gaps| Vec::from_iter(gaps.iter().map(|gap| reporter.text(gap))));
        if let Some(gaps) = sandbox_gaps.clone().filter(|gaps| !gaps.is_empty()) {
            reporter.tell(Notice::SandboxNotWhole { gaps });
        }
        let subject = reporter.text(verified.subject().name.raw());
        reporter.log(Happening::Started { subject, sandbox_gaps });

        if let Some(cache) = admitted.runnable().and_then(Runnable::missing_cache).cloned() {
            let private = Settings::private_paths(reporter.caller.home());
            // Without it, later starts are only slower.
            let _ = thread::Builder::new().spawn(move || {
                thread::sleep(AFTER_THE_START);
                cache.make(private)
            });
        }
        let (watch, revocation) = self.watch(verified, overridden.is_none()).unzip();
        let allowed = verified.allowed().clone();
        let mode = if overridden.is_some() { Mode::Warn(allowed) } else { Mode::Enforce(allowed) };
        let masker = keys::masker(
            &self.filling,
            &self.server,
            admitted.containment.as_ref().map(|it| &it.plan),
        );
        let status =
            guard::run(upstream, mode, Terms { revocation, sandbox, masker, ..self.terms(rules) });
        drop(watch);
        Ok(status?)
    }

    /// Starts the server as it is written, and checks nothing.
    fn unverified(&mut self, _: &WarnOnly) -> Result<ExitStatus> {
        self.reporter.tell(Notice::Logged(Happening::StartedUnverified));
        let (server, home) = (&self.server, self.reporter.caller.home());
        // Its scratch copy is removed when this is dropped.
        let runnable;
        let upstream = match server.endpoint(home)? {
            Some(endpoint) => Upstream::Url(endpoint),
            None if server.target.needs_installing() => {
                let prepared = packages(home).prepare(&server.launch()?, &Options::default())?;
                runnable = prepared.runnable.context("it is no package")?;
                process(runnable.command(), Some(&runnable))
            }
            None => process(server.target.as_written(&server.arguments, ".".as_ref())?, None),
        };
        let name = server.launch().ok().and_then(|launch| launch.names().into_iter().next());
        let rules = self.gate.tool_rules(&name.unwrap_or_default());
        Ok(guard::run(upstream, Mode::Unchecked, self.terms(rules))?)
    }

    fn watch(
        &self,
        verified: &Verified,
        ends_session: bool,
    ) -> Option<(Watch, mpsc::Receiver<Reason>)> {
        let ((end, revocation), reporter) = (mpsc::channel(), self.reporter.clone());
        let first_news =
            self.waited.inquiry.clone().map(|inquiry| move || inquiry.until_answered());
        let watch = self.gate.watch(verified, first_news, move |reason| {
            reporter.tell(Notice::Revoked { reason: reason.clone(), ends_session });
            let _ = ends_session.then(|| end.send(reason));
        });
        watch.map(|watch| (watch, revocation))
    }

    fn warn_of_expiry(&self, verified: &Verified) {
        let is_ours = is_by_local_key(self.reporter.caller.home(), verified.receipt());
        if verified.is_near_expiry(self.gate.now())
            && !(is_ours && renewal::is_allowed(self.request))
        {
            self.reporter.tell(Notice::NearExpiry {
                subject: verified.subject().name.clone(),
                signer: self.gate.settings().policy.label(verified.receipt().signer()).to_string(),
                left: verified.fresh_until().since(self.gate.now()),
            });
        }
    }

    fn terms(&mut self, rules: Narrowing) -> Terms {
        let reporter = self.reporter.clone();
        Terms {
            // So that a report of drift compares `~` with `~`.
            redactor: hiding_home(self.server.redactor.clone()),
            how_to_accept: self.how_to_accept(),
            notify: Arc::new(move |notice| reporter.tell(Notice::Guard(notice))),
            announces: self.request.announce,
            rules,
            replay: self.waited.replay.take(),
            masker: keys::masker(&self.filling, &self.server, None),
            revocation: None,
            sandbox: None,
        }
    }

    fn grantor(&self, verified: &Verified) -> Grantor {
        let is_locked =
            self.gate.sandbox_terms(verified.subject()).is_some_and(|terms| terms.is_locked);
        match (self.gate.settings().locked_by.clone().filter(|_| is_locked), &self.entry) {
            (Some(policy), _) => Grantor::LockedPolicy(policy),
            (None, Some(entry)) => Grantor::Entry(entry.name.clone()),
            (None, None) => Grantor::Flags(verified.subject().name.raw().into()),
        }
    }

    fn how_to_accept(&self) -> HowToAccept {
        let words = fix::how_to_accept(&match &self.entry {
            Some(entry) => entry.name.command("attest"),
            None => {
                let words = attest_words(&self.server, self.request.gate.server.clone());
                let attest = fix::shell_words(&words, &self.server.redactor);
                format!("mcp-probe host attest, or {attest} and then mcp-probe diff")
            }
        });
        Arc::new(move || words.clone())
    }
}

fn packages(home: &Home) -> Packages {
    confined_packages(home, Some(Settings::private_paths(home)), Vec::new())
}

fn process(mut command: Command, runnable: Option<&Runnable>) -> Upstream {
    command.env_remove(READ_TOKEN_VARIABLE);
    Upstream::Process(command, runnable.map(|it| Arc::new(it.data_sharing()) as _))
}

fn attest_words(server: &NamedServer, series: Option<String>) -> Vec<String> {
    let mut words: Vec<String> = ["mcp-probe", "attest"].map(Into::into).into();
    words.extend(series.into_iter().flat_map(|name| ["--server".into(), name]));
    match &server.target {
        Target::Named(target) => words.extend([target.clone(), "--".into()]),
        Target::Command(command) => {
            words.extend(["--".into()].into_iter().chain(command.iter().cloned()))
        }
    }
    words.extend_from_slice(&server.arguments);
    words.pop_if(|word| word == "--");
    words
}
