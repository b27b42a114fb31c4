//! Makes one call, with its retries, and records what came of it.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use mcp_probe_client::{Error, Session};
use mcp_probe_receipt::{Assertion, Attempt, CallSource, CallStatus, Redacted, Status};
use serde_json::{Map, Value, json};

use super::{
    judgement::{Judgement, Origin, Terms, call_status, judge},
    outcome::{Answer, Outcome, payload_of},
    plan::{Phase, Step, Target},
    withheld::Withheld,
};
use crate::{
    Call,
    contract::{Case, Method, Saved, as_text},
    deadline::{SCHEMA_WORK, within},
    error_text,
    issue::Code,
    report::millis_since,
    report_builder::{ReportBuilder, brief},
    safety,
};

const ERROR_CHARACTERS: usize = 500;
/// After this many timeouts in a row, the server must show that it is still there.
const TIMEOUTS_BEFORE_A_PING: usize = 2;
/// Tools called again without credentials; one refusal among them is enough.
const REPEATED_TOOLS: usize = 5;

/// What later steps need to know of the calls, unredacted.
#[derive(Default)]
pub(crate) struct CallInputs {
    /// Safe calls that passed: the tool and its input.
    pub(crate) repeatable: Vec<(String, Value)>,
    /// By tool.
    pub(crate) generated_inputs: HashMap<String, Value>,
}

pub(crate) struct Caller<'a, 'j> {
    pub(crate) builder: &'a mut ReportBuilder<'j>,
    pub(crate) inputs: CallInputs,
    pub(super) tools: &'a [Value],
    pub(super) session: &'a mut Session,
    /// Stands in for a lost session during the teardown.
    pub(super) spare: Option<Session>,
    pub(super) is_lost: bool,
    pub(super) has_sent: bool,
    /// In a row.
    pub(super) timeouts: usize,
    /// Why no more calls are made.
    pub(super) stop: Option<&'static str>,
    pub(super) teardown: Vec<(usize, Step<'a>)>,
    pub(super) calls: Vec<(Method, Call)>,
    pub(super) called: HashSet<&'a str>,
    /// Tools whose generated call returned no data from a service.
    pub(super) doubtful: HashSet<Redacted>,
    /// Tools, and why they were left out.
    pub(super) skipped: Vec<(&'a str, String)>,
    withheld: Withheld,
    saved: Saved,
}

impl<'a, 'j> Caller<'a, 'j> {
    pub(crate) fn new(
        builder: &'a mut ReportBuilder<'j>,
        session: &'a mut Session,
        tools: &'a [Value],
    ) -> Self {
        Self {
            withheld: Withheld::new(builder.spec.sidecar()),
            builder,
            inputs: CallInputs::default(),
            tools,
            session,
            spare: None,
            is_lost: false,
            has_sent: false,
            timeouts: 0,
            stop: None,
            teardown: Vec::new(),
            calls: Vec::new(),
            called: HashSet::new(),
            doubtful: HashSet::new(),
            skipped: Vec::new(),
            saved: Saved::default(),
        }
    }

    pub(super) async fn call(
        &mut self,
        target: Target<'a>,
        definition: &Value,
        written: &Case,
        origin: Origin,
    ) -> Call {
        let (spec, started) = (self.builder.spec, Instant::now());
        let saves = spec.sidecar().is_some_and(|sidecar| sidecar.saves);
        let case = match if saves { self.saved.fill(written) } else { Ok(written.clone()) } {
            Ok(case) => case,
            Err(missing) => {
                let judgement =
                    Judgement::not_made(format!("not made: {} was not saved", missing.join(", ")));
                return self.record(target, written, origin, judgement);
            }
        };
        self.has_sent = true;
        self.called.extend((target.method == Method::CallTool).then_some(target.name));
        let (answer, attempts) = self.try_until_settled(target, &case, origin).await;
        let latency_ms = millis_since(started);
        self.watch_health(&answer).await;

        let input = case.input.clone();
        let terms = Terms {
            origin,
            forgives_guesses: spec.forgives_guesses(),
            forgives_outages: spec.forgives_outages,
            method: target.method,
            case,
            output_schema: definition["outputSchema"].clone(),
        };
        let mut judgement =
            within(SCHEMA_WORK, move || judge(&answer, &terms)).await.unwrap_or_else(|| {
                self.stop = Some("an earlier result took too long to check");
                Judgement::failed(
                    Code::OUTPUT_SCHEMA_MISMATCH,
                    "the result takes too long to check against its schema",
                )
            });
        for (name, value) in std::mem::take(&mut judgement.saved) {
            self.builder.report.saved.add(&value);
            self.saved.0.insert(name, value);
        }
        // An assertion is named by its text as written, which holds no saved value.
        let searches =
            judgement.assertions.iter_mut().filter(|judged| judged.name.starts_with("contains."));
        searches
            .zip(&written.expect.contains)
            .for_each(|(judged, text)| judged.name = format!("contains.{text}"));

        self.doubtful.extend(judgement.shows_no_service.then(|| self.builder.name(target.name)));
        let repeatable = &mut self.inputs.repeatable;
        if (judgement.status, &judgement.error) == (CallStatus::Pass, &None)
            && (target.method, target.phase) == (Method::CallTool, Phase::Cases)
            && repeatable.len() < REPEATED_TOOLS
            && repeatable.iter().all(|(known, _)| known != target.name)
            && safety::reason_to_leave(definition).is_none()
        {
            repeatable.push((target.name.to_owned(), input.clone()));
        }
        if origin != Origin::Sidecar {
            self.inputs.generated_inputs.insert(target.name.to_owned(), input);
        }
        Call { latency_ms, attempts, ..self.record(target, written, origin, judgement) }
    }

    fn session(&mut self) -> &mut Session {
        self.spare.as_mut().unwrap_or(self.session)
    }

    /// The last answer; and the tries, if there was more than one.
    async fn try_until_settled(
        &mut self,
        target: Target<'_>,
        case: &Case,
        origin: Origin,
    ) -> (Answer, Vec<Attempt>) {
        let spec = self.builder.spec;
        let is_forgiven = origin == Origin::Guess && spec.forgives_guesses();
        let timeout = if is_forgiven { spec.forgiven_guess_timeout() } else { spec.timeout() };
        let mut attempts = Vec::new();
        let mut attempt = 0;
        loop {
            attempt += 1;
            let started = Instant::now();
            let answer = self
                .session()
                .request(target.method.as_str(), params(target, &case.input), timeout)
                .await;
            let Some(retry) = &case.retry else { return (answer, attempts) };
            let latency_ms = millis_since(started);
            let outcome = Outcome::of(
                &answer,
                payload_of(target.method, &answer).as_ref(),
                &case.expect.not_error_code,
            );
            let error = outcome.error.as_ref().map(|error| self.server_words(Some(case), error));
            attempts.push(Attempt {
                attempt,
                status: call_status(outcome.status),
                latency_ms,
                error,
            });
            let is_expected = outcome.is_answer && case.expect.status == Some(outcome.status);
            let may_pass = outcome.error.is_some_and(|error| {
                error_text::is_worth_retrying(&error, retry.retry_on.as_deref())
            });
            if attempt >= retry.attempts || is_expected || !may_pass || !self.session().is_alive() {
                return (answer, if attempt > 1 { attempts } else { Vec::new() });
            }
            tokio::time::sleep(Duration::from_millis(retry.delay_ms)).await;
        }
    }

    /// A server that has died or hung must not cost a timeout for each remaining tool.
    async fn watch_health(&mut self, answer: &Answer) {
        self.timeouts =
            if matches!(answer, Err(Error::Timeout { .. })) { self.timeouts + 1 } else { 0 };
        if self.timeouts >= TIMEOUTS_BEFORE_A_PING {
            self.ping().await;
        }
        if !self.session().is_alive() {
            (self.stop, self.is_lost) = (Some("the session with the server had ended"), true);
        }
    }

    pub(super) async fn ping(&mut self) {
        let timeout = self.builder.spec.timeout();
        if matches!(
            self.session().request("ping", json!({}), timeout).await,
            Err(Error::Timeout { .. })
        ) {
            (self.stop, self.is_lost) = (Some("the server had stopped answering"), true);
        }
    }

    pub(super) fn record(
        &mut self,
        target: Target<'_>,
        case: &Case,
        origin: Origin,
        judgement: Judgement,
    ) -> Call {
        let Judgement { status, code, complaint, error, assertions, .. } = judgement;
        let issue = code.map(|code| self.builder.issue(code, error.as_deref().unwrap_or_default()));
        let said = error
            .map(|error| self.server_words((origin == Origin::Sidecar).then_some(case), &error));
        let redactor = self.builder.redactor();
        let error = match (complaint, said) {
            (Some(complaint), Some(said)) => {
                Some(brief(redactor, &format!("{complaint}; the error was: {said}")))
            }
            (complaint, said) => said.or(complaint.map(|complaint| brief(redactor, &complaint))),
        };
        let assertions = assertions.into_iter().map(|judged| Assertion {
            name: redactor.text(judged.name),
            status: if judged.holds { Status::Pass } else { Status::Fail },
            message: brief(redactor, &judged.message),
        });
        let assertions = assertions.collect();
        let (tool, case) = match (target.method, &case.name) {
            (Method::CallTool, name) => (self.builder.name(target.name), name.clone()),
            (method, Some(name)) => {
                (method.as_str().into(), Some(format!("{}: {name}", target.name)))
            }
            (method, None) => (method.as_str().into(), Some(target.name.to_owned())),
        };
        Call {
            assertions,
            tool,
            case: case.map(|name| self.builder.name(&name)),
            status,
            latency_ms: 0,
            source: if origin == Origin::Sidecar { CallSource::Sidecar } else { CallSource::Auto },
            error,
            issue,
            attempts: Vec::new(),
        }
    }

    fn server_words(&mut self, case: Option<&Case>, error: &str) -> Redacted {
        let redactor = self.withheld.for_error(self.builder.redactor(), case, error).into_owned();
        let saved = &self.builder.report.saved;
        saved.without_short(brief(&saved.added_to(&redactor), error)).shortened(ERROR_CHARACTERS)
    }
}

fn params(target: Target<'_>, input: &Value) -> Value {
    match target.method {
        Method::CallTool => json!({ "name": target.name, "arguments": input }),
        Method::ReadResource => json!({ "uri": as_text(&input["uri"]) }),
        Method::GetPrompt => {
            // A prompt takes only strings.
            let arguments = input
                .as_object()
                .into_iter()
                .flatten()
                .map(|(key, value)| (key.clone(), as_text(value).into()));
            json!({ "name": target.name, "arguments": arguments.collect::<Map<_, _>>() })
        }
    }
}
