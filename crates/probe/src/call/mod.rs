//! Makes the calls, with their retries, and records what came of them.

mod assertions;
mod judgement;
mod outcome;
mod payload;
mod plan;
mod withheld;

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use mcp_probe_client::{Error, Session};
use mcp_probe_receipt::{Assertion, Attempt, CallSource, CallStatus, Redacted, Status};
use serde_json::{Value, json};

use self::{
    judgement::{Judgement, Origin, Terms, call_status, judge},
    outcome::{Answer, Outcome, payload_of},
    plan::{Action, Step},
};
pub(crate) use self::{
    outcome::{is_refusal, is_success},
    withheld::Withheld,
};
use crate::{
    Call,
    contract::Case,
    deadline::{SCHEMA_WORK, within},
    definition::name_of,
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

pub(crate) async fn make_all(
    builder: &mut ReportBuilder<'_>,
    session: &mut Session,
    tools: &[Value],
) -> (Vec<Call>, CallInputs) {
    let spec = builder.spec;
    let steps = match spec.sidecar() {
        Some(sidecar) => plan::of_sidecar(sidecar, tools, session.introduction()),
        None => plan::generated(spec, tools, session.introduction()).await,
    };
    if spec.call_all && spec.sidecar().is_some() {
        builder.advise("--call-all has no effect with a sidecar, which alone says what is called");
    }
    let mut steps: Vec<(usize, Step<'_>)> = steps.into_iter().enumerate().collect();
    // A guess may keep a server busy past its timeout, which must not fail a call that counts.
    steps
        .sort_by_key(|(_, step)| matches!(step.action, Action::Call { origin: Origin::Guess, .. }));
    let withheld = Withheld::new(spec.sidecar());
    let mut caller = Caller {
        builder,
        session,
        withheld,
        timeouts: 0,
        stop: None,
        inputs: CallInputs::default(),
    };
    let (mut calls, mut called) = (Vec::new(), HashSet::new());
    for (position, Step { tool, action }) in steps {
        match (action, caller.stop) {
            (Action::Skip(reason), _) => caller.builder.skip(tool, &reason),
            (Action::Absent(cause), _) => {
                let judgement = Judgement::failed(Code::TOOL_NOT_LISTED, cause);
                calls.push((
                    position,
                    caller.record(tool, &Case::default(), Origin::Sidecar, judgement),
                ));
            }
            (Action::Call { .. }, Some(reason)) => caller.builder.skip(tool, reason),
            (Action::Call { definition, case, origin }, None) => {
                called.insert(tool);
                calls.push((position, caller.call(definition, &case, origin).await));
            }
        }
    }
    let inputs = caller.inputs;
    calls.sort_by_key(|(position, _)| *position);
    builder.report.coverage.called = u32::try_from(called.len()).unwrap_or(u32::MAX);
    (calls.into_iter().map(|(_, call)| call).collect(), inputs)
}

struct Caller<'a, 'j> {
    builder: &'a mut ReportBuilder<'j>,
    session: &'a mut Session,
    withheld: Withheld,
    /// In a row.
    timeouts: usize,
    /// Why no more calls are made.
    stop: Option<&'static str>,
    inputs: CallInputs,
}

impl Caller<'_, '_> {
    async fn call(&mut self, definition: &Value, case: &Case, origin: Origin) -> Call {
        let (tool, started) = (name_of(definition), Instant::now());
        let (answer, attempts) = self.try_until_settled(tool, case, origin).await;
        let latency_ms = millis_since(started);
        self.watch_health(&answer).await;
        let terms = Terms {
            origin,
            forgives_guesses: self.builder.spec.forgives_guesses(),
            forgives_outages: self.builder.spec.forgives_outages,
            expect: case.expect.clone(),
            output_schema: definition["outputSchema"].clone(),
        };
        let judgement =
            within(SCHEMA_WORK, move || judge(&answer, &terms)).await.unwrap_or_else(|| {
                self.stop = Some("an earlier result took too long to check");
                Judgement::failed(
                    Code::OUTPUT_SCHEMA_MISMATCH,
                    "the result takes too long to check against its schema",
                )
            });
        let repeatable = &mut self.inputs.repeatable;
        if (judgement.status, &judgement.error) == (CallStatus::Pass, &None)
            && repeatable.len() < REPEATED_TOOLS
            && repeatable.iter().all(|(known, _)| known != tool)
            && safety::reason_to_leave(definition).is_none()
        {
            repeatable.push((tool.to_owned(), case.input.clone()));
        }
        if origin != Origin::Sidecar {
            self.inputs.generated_inputs.insert(tool.to_owned(), case.input.clone());
        }
        Call { latency_ms, attempts, ..self.record(tool, case, origin, judgement) }
    }

    /// The last answer; and the tries, if there was more than one.
    async fn try_until_settled(
        &mut self,
        tool: &str,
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
            let answer = self.session.call_tool(tool, &case.input, timeout).await;
            let Some(retry) = &case.retry else { return (answer, attempts) };
            let latency_ms = millis_since(started);
            let outcome =
                Outcome::of(&answer, payload_of(&answer).as_ref(), &case.expect.not_error_code);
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
            if attempt >= retry.attempts || is_expected || !may_pass || !self.session.is_alive() {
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
            let pong = self.session.request("ping", json!({}), self.builder.spec.timeout()).await;
            if matches!(pong, Err(Error::Timeout { .. })) {
                self.stop = Some("the server had stopped answering");
            }
        }
        if !self.session.is_alive() {
            self.stop = Some("the session with the server had ended");
        }
    }

    fn record(&mut self, tool: &str, case: &Case, origin: Origin, judgement: Judgement) -> Call {
        let Judgement { status, code, complaint, error, assertions } = judgement;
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
        Call {
            assertions: assertions.collect(),
            tool: self.builder.name(tool),
            case: case.name.as_ref().map(|name| self.builder.name(name)),
            status,
            latency_ms: 0,
            source: if origin == Origin::Sidecar { CallSource::Sidecar } else { CallSource::Auto },
            error,
            issue,
            attempts: Vec::new(),
        }
    }

    fn server_words(&mut self, case: Option<&Case>, error: &str) -> Redacted {
        let redactor = self.withheld.for_error(self.builder.redactor(), case, error);
        brief(&redactor, error).shortened(ERROR_CHARACTERS)
    }
}
