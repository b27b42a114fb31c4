//! `host attest`: probes each server as it is configured, and signs with the local key.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::Result;
use mcp_probe_attest::{
    Confining, PreparedServer, ProbeEnvironment, SavedLaunch, SigningKey, any_launch_of,
};
use mcp_probe_gate::hosts::{Configured, Target};
use mcp_probe_package as package;
use mcp_probe_probe::{Overrides, Purpose, Report, ServerSpec, counted, listed};
use mcp_probe_receipt::{Receipt, Redacted, Statement, Status};
use mcp_probe_store::Home;

use super::{
    entry_status::EntryChecker,
    inventory::{Inventory, Item, Selection},
    logins,
    outcome::{Mark, Outcome, Outcomes},
};
use crate::{Context, User, history, probe::watched, readings};

/// Time for a person to log in on the page that a bridge such as mcp-remote opens.
const LOGIN_WAIT: Duration = Duration::from_secs(120);
const NOT_SIGNED: &str = "not signed";

pub struct AttestChoice {
    /// Sign without asking, even when a server has changed.
    pub yes: bool,
    pub timeout: Option<u64>,
    pub exclude: Vec<String>,
    pub allow_scripts: Vec<String>,
    pub confining: Confining,
}

/// A server that is installed and ready to be probed.
struct Candidate {
    index: usize,
    prepared: PreparedServer,
    earlier: Option<Receipt>,
}

struct Attester<'a> {
    home: &'a Home,
    user: &'static dyn User,
    choice: &'a AttestChoice,
    key: SigningKey,
    environment: ProbeEnvironment,
    checker: EntryChecker<'a>,
}

pub fn attest(context: &Context, selection: &Selection, choice: &AttestChoice) -> Result<Outcomes> {
    let (home, user) = (&context.home, context.user);
    let inventory = Inventory::take(selection, user)?;
    let items = &inventory.items;
    if items.is_empty() {
        return Ok(Outcomes::new(inventory, Vec::new()));
    }
    let key = SigningKey::local(home, |text| user.notice(&text))?;
    let environment = ProbeEnvironment::new(home, Some(&key), choice.confining);
    let checker = EntryChecker::new(context, selection.read_flags)?;
    let attester = Attester { home, user, choice, key, environment, checker };

    // A server that several hosts start in the same way is probed once.
    let mut first_of_series = HashMap::new();
    let mut origin_of = |(index, item): (usize, &'_ Item)| {
        let first =
            *first_of_series.entry((item.series.clone(), item.exemption())).or_insert(index);
        if items[first].is_same_launch(item) { first } else { index }
    };
    let origins: Vec<usize> = items.iter().enumerate().map(&mut origin_of).collect();
    let (mut outcomes, mut candidates) = (HashMap::new(), Vec::new());
    for (index, item) in items.iter().enumerate().filter(|(index, _)| origins[*index] == *index) {
        match attester.prepare(item) {
            Ok((prepared, earlier)) => candidates.push(Candidate { index, prepared, earlier }),
            Err(outcome) => drop(outcomes.insert(index, outcome)),
        }
    }
    let servers = Vec::from_iter(candidates.iter().map(|each| &each.prepared));
    for (candidate, report) in candidates.iter().zip(watched::probe_all(&servers, None, user)?) {
        outcomes.insert(
            candidate.index,
            attester.conclude(&items[candidate.index], candidate, &report)?,
        );
    }

    let outcomes: Vec<Outcome> =
        origins.iter().filter_map(|origin| outcomes.get(origin).cloned()).collect();
    let awaits_wrap = |(item, outcome): (&Item, &Outcome)| {
        outcome.mark == Mark::Good && !item.server.is_wrapped()
    };
    let next = items.iter().zip(&outcomes).any(awaits_wrap).then(|| inventory.command("wrap"));
    Ok(Outcomes { next, ..Outcomes::new(inventory, outcomes) })
}

impl Attester<'_> {
    fn prepare(&self, item: &Item) -> Result<(PreparedServer, Option<Receipt>), Outcome> {
        if let Some(why) = item.exemption() {
            return Err(Outcome::left_alone(why));
        }
        let configured =
            item.launch.as_ref().map_err(|why| Outcome::failed(NOT_SIGNED, item, why))?;
        if !configured.missing.is_empty() {
            let missing = listed(&Vec::from_iter(&configured.missing), ", ");
            let why = format!(
                "it needs {missing}\nprovide that here, as its host would, and attest again"
            );
            return Err(Outcome::failed(NOT_SIGNED, item, why));
        }
        self.prepared(item, configured)
            .map_err(|error| Outcome::failed(NOT_SIGNED, item, format!("{error:#}")))
    }

    fn prepared(
        &self,
        item: &Item,
        configured: &Configured,
    ) -> Result<(PreparedServer, Option<Receipt>)> {
        let declaration = item.declaration(configured);
        let launch = any_launch_of(&declaration).map_err(mcp_probe_attest::Error::from)?;
        let earlier =
            history::earlier(self.home, &self.checker.settings.policy, &launch, &item.series)?;
        let overrides = Overrides { timeout_ms: self.choice.timeout, ..Overrides::default() };
        let mut spec = ServerSpec::new(declaration, &overrides, Purpose::Attest)?;
        configured.secrets.iter().for_each(|secret| spec.add_secret(secret));
        if self.user.is_present() {
            let (name, user) = (Redacted::scrub(item.server.name().raw()), self.user);
            spec.connect_timeout = Some(LOGIN_WAIT).filter(|_| self.choice.timeout.is_none());
            spec.stderr_echo = Some(Arc::new(move |line| user.hears(&name, &line)));
        }
        // Only the user's own earlier choice lets a command be pinned by its words.
        let was_catalog_only =
            earlier.as_ref().zip(launch.catalog_only_subject()).is_some_and(|(receipt, words)| {
                receipt.statement().digest.matches(&words.digest)
                    && self.checker.is_local(receipt.signer())
            });
        let prepared = PreparedServer::prepare(
            &self.environment.clone().allowing_catalog_only(was_catalog_only),
            spec,
            &self.package_options(item, earlier.as_ref()),
        )?;
        prepared
            .notices()
            .iter()
            .for_each(|notice| self.user.notice(&format!("{}: {notice}", item.server.name())));
        Ok((prepared, earlier))
    }

    fn package_options(&self, item: &Item, earlier: Option<&Receipt>) -> package::Options {
        // What another signer chose to leave out or to run is not the user's choice.
        let is_own = |receipt: &&Receipt| {
            history::is_of_series(receipt, &item.series) && self.checker.is_local(receipt.signer())
        };
        let earlier = earlier.filter(is_own).and_then(|receipt| receipt.statement().readiness());
        let or_earlier =
            |given: &[String], earlier: Option<&Vec<mcp_probe_receipt::Literal>>| match given {
                [] => earlier.into_iter().flatten().map(|text| text.raw().to_owned()).collect(),
                given => given.to_vec(),
            };
        package::Options {
            exclude: or_earlier(&self.choice.exclude, earlier.map(|earlier| &earlier.excluded)),
            allow_scripts: or_earlier(
                &self.choice.allow_scripts,
                earlier.and_then(|earlier| Some(&earlier.lock.as_ref()?.allowed_scripts)),
            ),
            // A project's config may lie in the tree that it starts, and `wrap` is about to edit it.
            outputs: vec![item.server.file().to_owned()],
        }
    }

    fn is_accepted(&self, item: &Item, changes: &[Redacted]) -> bool {
        let (name, host) = (item.server.name(), item.server.host());
        let heading =
            Redacted::scrub(format!("{name} ({host}) has changed since its last receipt:"));
        self.user.confirms(&heading, changes, "Sign a receipt for it as it is now?")
    }

    /// A failure is not signed: a passing outage would then stop a server that worked until now.
    fn conclude(&self, item: &Item, candidate: &Candidate, report: &Report) -> Result<Outcome> {
        let claims = candidate.prepared.claims(report, None);
        let statement = &claims.statement;
        if report.overall_status == Status::Fail {
            return Ok(failure(item, report));
        } else if let Some(why) = candidate.prepared.change_during_probe() {
            return Ok(Outcome::failed(NOT_SIGNED, item, why));
        }
        let changes =
            candidate.earlier.as_ref().map(|earlier| history::changes(earlier.claims(), &claims));
        let mut details = changes.unwrap_or_default();
        if !details.is_empty() && !self.choice.yes {
            if !self.user.is_present() {
                let why = "it has changed since its last receipt; to accept that, pass --yes";
                return Ok(Outcome { details, ..Outcome::new(Mark::Bad, NOT_SIGNED, why) });
            } else if !self.is_accepted(item, &details) {
                return Ok(Outcome::new(Mark::Bad, NOT_SIGNED, "you did not accept its changes"));
            }
            details.clear();
        }
        self.home.receipts().put(&self.key.sign_claims(&claims)?)?;
        readings::link(self.home, &candidate.prepared.spec().server);
        SavedLaunch::keep(self.home, &candidate.prepared, None, statement)?;
        let mut outcome = match self.checker.as_it_is(item) {
            Ok(status) => match status.decision.reasons().first() {
                None => Outcome::new(Mark::Good, "signed", summary(statement)),
                Some(reason) => Outcome::refused("signed, but refused", item, reason),
            },
            Err(error) => Outcome::failed("signed, but refused", item, format!("{error:#}")),
        };
        outcome.details.extend(details);
        outcome.details.extend(logins::optional_login(item, &candidate.prepared.server()));
        Ok(outcome)
    }
}

fn summary(statement: &Statement) -> String {
    let Some(observation) = statement.readiness().map(|readiness| &readiness.observation) else {
        return statement.name.to_string();
    };
    let calls = match observation.passed_calls().count() {
        0 => "listed only".into(),
        passed => format!("{} passed", counted(passed, "call")),
    };
    format!("{} ({}, {calls})", statement.name, counted(observation.catalog.tools.len(), "tool"))
}

fn failure(item: &Item, report: &Report) -> Outcome {
    let issue = report
        .checks
        .iter()
        .find(|check| check.status == Status::Fail)
        .and_then(|check| check.issue.as_ref());
    let has_no_credentials = matches!(&item.launch, Ok(Configured { target: Target::Url { headers, .. }, .. }) if headers.is_empty());
    if has_no_credentials
        && report
            .observation()
            .checks
            .iter()
            .any(|check| check.code.as_ref().is_some_and(|code| code.as_str() == "HANDSHAKE_AUTH"))
    {
        return Outcome::left_alone(format!(
            "it asks for a login; to protect it, first run {}",
            item.login_command()
        ));
    }
    let why = report.observation().first_failure().unwrap_or_else(|| "the probe failed".into());
    let mut outcome = Outcome::failed(NOT_SIGNED, item, why);
    let last_words = &report.stderr[report.stderr.len().saturating_sub(5)..];
    outcome
        .details
        .extend(last_words.iter().map(|line| Redacted::scrub(format!("stderr: {line}"))));
    outcome.details.extend(issue.map(|issue| issue.hint.clone()));
    outcome
}
