//! `mcp-probe attest`.

use std::{io, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::Result;
use mcp_probe_attest::{Bench, Confining, Error, Recipe, SigningKey, Specimen};
use mcp_probe_client::Server;
use mcp_probe_package::Options;
use mcp_probe_probe::{Purpose, ServerSpec};
use mcp_probe_receipt::{Evidence, Policy, Question, Receipt, Role, Span, Verdict, decide};
use mcp_probe_store::{Home, Overrides, Reach, Settings};
use serde::Serialize;
use serde_json::Value;

use super::probe::Findings;
use crate::{
    issuing::IssueOptions,
    output::{self, Format},
    probe_options::ProbeOptions,
    runtime,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    probe: ProbeOptions,
    /// The name of this way of running the server; with --config, attest only that server
    #[arg(long, value_name = "NAME", help_heading = "Receipt")]
    server: Option<String>,
    /// Let the receipt expire after this long, such as 7d, even where a policy allows more
    #[arg(long, value_name = "DURATION", help_heading = "Receipt")]
    valid_for: Option<Span>,
    /// Bind this directory or file, in place of the script's nearest project
    #[arg(long, value_name = "PATH", help_heading = "Receipt")]
    subject: Option<PathBuf>,
    /// Leave these files out of a project tree's digest (repeats)
    #[arg(long, value_name = "GLOB", help_heading = "Receipt")]
    exclude: Vec<String>,
    /// Run this npm package's install scripts, now and at each install (repeats)
    #[arg(long, value_name = "PACKAGE", help_heading = "Receipt")]
    allow_scripts: Vec<String>,
    /// Do not keep the server from the signing key, the policy and the receipts
    #[arg(long, help_heading = "Receipt")]
    no_confine: bool,
    #[command(flatten)]
    issue: IssueOptions,
}

/// The probe's JSON, with the receipts added.
#[derive(Serialize)]
struct Attested<'a> {
    #[serde(flatten)]
    findings: &'a Findings<'a>,
    receipts: Vec<Value>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let mut specs = args.probe.specs(Purpose::Attest, args.server.as_deref())?;
    for spec in &mut specs {
        spec.server.subject = args.subject.clone().or(spec.server.subject.take());
    }
    let home = Home::discover()?;
    let issuer = args.issue.issuer(&home)?;
    let bench = Bench::new(
        &home,
        issuer.key(),
        if args.no_confine { Confining::Off } else { Confining::On },
    );
    let options = args.package_options();
    let specimens: Vec<_> = specs.iter().map(|spec| prepare(&bench, spec, &options)).collect();

    let servers = specs.iter().zip(&specimens).map(|(spec, specimen)| match specimen {
        Ok(specimen) => (specimen.spec(), specimen.server()),
        Err(error) => (spec, never_starting(error)),
    });
    let reports = args.probe.probe_all(servers.collect())?;
    let mut statements = Vec::new();
    for (specimen, report) in specimens.iter().zip(&reports) {
        let Ok(specimen) = specimen else { continue };
        let claims = specimen.claims(report, args.valid_for);
        specimen.change_during_probe().iter().for_each(output::notice);
        if let Err(error) =
            Recipe::keep(&home, specimen, args.probe.config.as_deref(), &claims.statement)
        {
            output::notice(format!("renew will need this server named again: {error}"));
        }
        statements.push(claims);
    }

    let findings = args.probe.findings(&reports);
    if args.probe.output == Format::Terminal && !statements.is_empty() {
        findings.print()?;
        output::line("");
    }
    // The report's files are wanted most when something fails, signing included.
    let written = findings.write();
    let issued = issuer.issue(statements)?;
    match args.probe.output {
        Format::Json => {
            let mut receipts = issued.as_json();
            for (receipt, specimen) in receipts.iter_mut().zip(specimens.iter().flatten()) {
                let not_bound = specimen.not_bound();
                if !not_bound.is_empty() {
                    receipt["notBound"] = serde_json::json!(not_bound);
                }
            }
            output::json(&Attested { findings: &findings, receipts })?
        }
        Format::Terminal => issued.print("attested"),
    }
    issued.receipts.iter().for_each(|receipt| warn_if_refused(&home, receipt, issuer.key()));
    let is_pushed = issuer.push(&issued)?;
    written?;
    Ok(match specimens.iter().any(|specimen| !matches!(specimen, Ok(_) | Err(Error::Refused(_)))) {
        true => ExitCode::from(crate::UNDECIDED),
        false if findings.is_failure() || !is_pushed => ExitCode::FAILURE,
        false => ExitCode::SUCCESS,
    })
}

impl Args {
    fn package_options(&self) -> Options {
        let ProbeOptions { receipt_file, badge_file, junit_file, .. } = &self.probe;
        let reports = [receipt_file, badge_file, junit_file].into_iter().flatten().cloned();
        Options {
            exclude: self.exclude.clone(),
            outputs: reports.chain(self.issue.file().map(PathBuf::from)).collect(),
            allow_scripts: self.allow_scripts.clone(),
        }
    }
}

fn prepare(bench: &Bench, spec: &ServerSpec, options: &Options) -> Result<Specimen, Error> {
    let specimen = Specimen::prepare(bench, spec.clone(), options);
    match &specimen {
        Ok(specimen) => specimen.notices().iter().for_each(output::notice),
        Err(error) => {
            let error = anyhow::anyhow!("no receipt for {}: {error}", spec.label());
            output::error(&output::redacted(&error, spec.redactor()));
        }
    }
    specimen
}

/// A server with no subject gets no receipt, and still gets its failure into the report.
fn never_starting(error: &Error) -> Server {
    let cause = error.to_string().replace('\n', "; ");
    Server::Stdio(Arc::new(move || Err(io::Error::new(io::ErrorKind::NotFound, cause.clone()))))
}

/// Says now what a host would say later, when a probe that did not fail will not verify.
fn warn_if_refused(home: &Home, receipt: &Receipt, key: Option<&SigningKey>) {
    let statement = receipt.statement();
    let (Some(subject), Some(readiness), false) =
        (statement.subject(), statement.readiness(), receipt.is_bad_news())
    else {
        return;
    };
    let Ok(settings) = Settings::load(home, &Overrides::default()) else { return };
    let is_trusted_here = settings.policy.check_trusts(receipt.signer(), &statement.name).is_ok();
    let policy = match (key, &settings.locked_by) {
        _ if is_trusted_here => settings.policy,
        (_, Some(path)) => {
            return output::notice(format!(
                "this signer is not trusted here: {} is locked",
                path.display()
            ));
        }
        (Some(key), None) => Policy::trusting(key.as_signer()),
        (None, None) => return,
    };
    let mut evidence = Evidence::default();
    evidence.set_sources_answered_at(runtime::now());
    if home
        .receipts()
        .gather(&statement.digest, Reach::Current, Role::MayPass, &policy, &mut evidence)
        .is_ok()
    {
        let question = Question::new(&subject).for_server(Some(readiness.server.raw()));
        if let Verdict::Refused(reasons) = decide(&evidence, question, &policy, runtime::now())
            && let Some(reason) = reasons.first()
        {
            output::notice(format!(
                "verify will refuse this receipt. {}: {reason}\n{}",
                reason.code, reason.hint
            ));
        }
    }
}
