//! `mcp-probe renew`, and the renewal that `exec --renew` makes.

mod choice;

use std::{collections::HashSet, path::PathBuf, process::ExitCode};

use anyhow::Result;
use mcp_probe_attest::{
    Bench, Confining, Recipe, SigningKey, Specimen, as_failure, check_renewal, launch_of,
};
use mcp_probe_gate::{Decision, Gate, Options};
use mcp_probe_probe::{Declaration, Overrides, Purpose, ServerSpec};
use mcp_probe_receipt::{Claims, Code, Evidence, Policy, Reason, Span};
use mcp_probe_store::{Home, Settings};
use serde_json::json;

use self::choice::Choice;
use super::probe::fleet;
use crate::{
    gate_options::given_evidence,
    issuing::IssueOptions,
    output::{self, BAD, Format},
    probe_options::ProbeOptions,
    trust_options::{self, PolicyOptions},
    verdict_report::reason_lines,
};

#[derive(clap::Args)]
#[command(
    after_help = "With no SERVER and no --config, it renews what was attested on this machine."
)]
pub(crate) struct Args {
    #[command(flatten)]
    probe: ProbeOptions,
    /// Renew the receipt made under this server name
    #[arg(long, value_name = "NAME", help_heading = "Receipt")]
    server: Option<String>,
    /// Renew the receipt in this file, not a stored one (repeats)
    #[arg(long = "receipt", value_name = "FILE", help_heading = "Receipt")]
    receipts: Vec<PathBuf>,
    /// Let the new receipt expire after this long [default: as long as the old one had]
    #[arg(long, value_name = "DURATION", help_heading = "Receipt")]
    valid_for: Option<Span>,
    /// Sign a failure too, which stops the server on every host that hears of it
    #[arg(long, help_heading = "Receipt")]
    record_failure: bool,
    /// Do not keep the server from the signing key, the policy and the receipts
    #[arg(long, help_heading = "Receipt")]
    no_confine: bool,
    #[command(flatten)]
    issue: IssueOptions,
    /// Trust this public key for the old receipt; the signing key is always trusted (repeats)
    #[arg(long, value_name = "PUB", help_heading = "Trust")]
    trust_key: Vec<PathBuf>,
    #[command(flatten)]
    policy: PolicyOptions,
}

/// What renewals have in common.
struct Renewer<'a> {
    home: &'a Home,
    settings: Settings,
    given: Option<Evidence>,
    key: Option<&'a SigningKey>,
    valid_for: Option<Span>,
}

enum Outcome {
    Renewed(Claims),
    /// The probe ran, and may not follow the old receipt.
    Failed(Claims, Reason),
    /// There is no receipt to follow, or the bytes have changed.
    Refused(Vec<Reason>),
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let home = Home::discover()?;
    let issuer = args.issue.issuer(&home)?;
    let trusted_root = args.issue.signing.keyless.trusted_root.clone();
    let mut settings =
        trust_options::load(&home, &args.policy.overrides(&args.trust_key, trusted_root)?)?;
    settings
        .policy
        .rules
        .extend(issuer.key().into_iter().flat_map(|key| Policy::trusting(key.as_signer()).rules));
    let given = given_evidence(&args.receipts, &settings.policy)?;
    let renewer =
        Renewer { home: &home, settings, given, key: issuer.key(), valid_for: args.valid_for };

    let (mut statements, mut problems, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let mut is_undecided = false;
    for choice in choice::choose(&args, &renewer)? {
        let label = choice.spec.label();
        let redactor = choice.spec.redactor().clone();
        let reasons = match renewer.renew(choice, &mut seen) {
            Ok(None) => continue,
            Ok(Some(Outcome::Renewed(statement))) => {
                statements.push(statement);
                continue;
            }
            Ok(Some(Outcome::Failed(mut claims, reason))) => {
                claims.statement = as_failure(claims.statement, &reason);
                statements.extend(args.record_failure.then_some(claims));
                vec![reason]
            }
            Ok(Some(Outcome::Refused(reasons))) => reasons,
            Err(error) => {
                output::error(
                    &output::redacted(&error, &redactor)
                        .context(format!("{label} was not renewed")),
                );
                is_undecided = true;
                continue;
            }
        };
        if args.probe.output == Format::Terminal {
            output::line(format_args!("{BAD}✗ not renewed{BAD:#}  {label}"));
            reason_lines(&reasons).iter().for_each(output::line);
        }
        problems.push(json!({ "target": label, "reasons": reasons }));
    }

    let is_idle = statements.is_empty() && problems.is_empty() && !is_undecided;
    let issued = issuer.issue(statements)?;
    match args.probe.output {
        Format::Json => {
            output::json(&json!({ "receipts": issued.as_json(), "notRenewed": problems }))?
        }
        Format::Terminal if is_idle => output::line("nothing to renew"),
        Format::Terminal => issued.print(if problems.is_empty() { "renewed" } else { "signed" }),
    }
    Ok(match (issuer.push(&issued)? && problems.is_empty(), is_undecided) {
        (_, true) => ExitCode::from(crate::UNDECIDED),
        (true, false) => ExitCode::SUCCESS,
        (false, false) => ExitCode::FAILURE,
    })
}

/// Renews the local key's receipt for `server`, and says whether it did. It prints only on stderr.
pub(crate) fn before_launch(
    home: &Home,
    settings: &Settings,
    server: &Declaration,
    name: Option<&str>,
) -> Result<bool> {
    let Some(key) = SigningKey::existing_local(home)? else {
        return Ok(false);
    };
    let mut settings = settings.clone();
    settings.policy.only_signers = Some(vec![key.as_signer()]);
    let renewer = Renewer { home, settings, given: None, key: Some(&key), valid_for: None };
    let server = Declaration { name: name.map(Into::into), ..server.clone() };
    let spec = ServerSpec::new(server, &Overrides::default(), Purpose::Attest)?;
    match renewer.renew(Choice::named(spec, Confining::On), &mut HashSet::new())? {
        Some(Outcome::Renewed(claims)) => {
            home.receipts().put(&key.sign_claims(&claims)?)?;
            output::notice(format!("renewed the receipt of {}", claims.statement.name));
            Ok(true)
        }
        Some(Outcome::Failed(_, reason)) => {
            output::notice(format!("not renewed. {}: {reason}\n{}", reason.code, reason.hint));
            Ok(false)
        }
        Some(Outcome::Refused(_)) | None => Ok(false),
    }
}

impl Renewer<'_> {
    /// `None` when there is nothing to do: its receipt is in `seen`, or it was only a guess.
    fn renew(
        &self,
        choice: Choice,
        seen: &mut HashSet<mcp_probe_receipt::Sha256>,
    ) -> Result<Option<Outcome>> {
        let Choice { mut spec, mut confining, is_optional } = choice;
        let mut options = Options::default();
        options.given.clone_from(&self.given);
        options.server.clone_from(&spec.server.name);
        let gate = Gate::new(self.home.clone(), self.settings.clone(), options)?;
        let refused = |decision: &Decision| {
            let is_unknown =
                |reason: &Reason| matches!(reason.code, Code::NoReceipt | Code::UntrustedSigner);
            let is_excused = is_optional && decision.reasons().iter().all(is_unknown);
            Ok((!is_excused).then(|| Outcome::Refused(decision.reasons().to_vec())))
        };
        let launch = match launch_of(&spec.server) {
            Ok(launch) => launch,
            Err(error) => return refused(&Decision::from_package_error(error)?),
        };
        let decision = gate.find_renewable(&launch)?;
        let Some(earlier) = decision.verified().cloned() else { return refused(&decision) };
        if !seen.insert(earlier.receipt().id()) {
            return Ok(None);
        }
        if let Some(recipe) = Recipe::of(self.home, earlier.receipt().statement()) {
            spec = recipe.complete(spec)?;
            confining = confining.max(recipe.confining());
        }
        let before = earlier.readiness();
        spec.server.name = Some(before.server.raw().into());

        let bench = Bench::new(self.home, self.key, confining);
        let decision =
            gate.with_packages(bench.packages().for_probes()).opened(&launch, decision)?;
        if decision.verified().is_none() {
            return refused(&decision);
        }
        let specimen = Specimen::reopen(&bench, spec, &earlier, decision.runnable)?;
        specimen.notices().iter().for_each(output::notice);
        let reports = fleet::probe_all(vec![(specimen.spec(), specimen.server())], None)?;
        let valid_for = self.valid_for.or(before.expires_at.map(|end| end.since(before.probed_at)));
        Ok(reports.first().map(|report| {
            let statement = specimen.claims(report, valid_for);
            match check_renewal(&before.observation, &report.observation()) {
                Ok(()) => Outcome::Renewed(statement),
                Err(reason) => Outcome::Failed(statement, reason),
            }
        }))
    }
}
