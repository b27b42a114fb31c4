//! `mcp-probe revoke`.

use std::{collections::BTreeMap, path::Path, process::ExitCode};

use anyhow::{Context as _, Result, bail};
use mcp_probe_attest::launch_of;
use mcp_probe_package::{Depth, Network, Packages};
use mcp_probe_receipt::{Bundle, Digests, Literal, Predicate, Redacted, Revocation, Statement};
use mcp_probe_store::{Home, Reach};
use serde_json::json;

use crate::{
    gate_options::ServerWords,
    issuing::IssueOptions,
    lookup,
    output::{self, Format},
    runtime,
};

#[derive(clap::Args)]
#[command(after_help = "SERVER may also be a receipt file, or a stored receipt's id or digest. \
    A revocation cannot be undone: no later receipt of this signer for the same bytes will verify.")]
pub(crate) struct Args {
    #[command(flatten)]
    launch: ServerWords,
    /// Why; hosts show it when they refuse
    #[arg(long, value_name = "TEXT", default_value = "no reason was given")]
    reason: String,
    /// How to report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    issue: IssueOptions,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let home = Home::discover()?;
    let issuer = args.issue.issuer(&home)?;
    let (name, digest) = match by_receipt(&home, &args.launch)? {
        Some(subject) => subject,
        None => by_launch(&home, &args.launch)?,
    };
    let revocation =
        Revocation { revoked_at: runtime::now(), reason: Redacted::scrub(&args.reason) };
    let issued = issuer.issue(vec![
        Statement { name, digest, predicate: Predicate::Revocation(revocation) }.into(),
    ])?;
    match args.output {
        Format::Json => output::json(&json!({ "receipts": issued.as_json() }))?,
        Format::Terminal => issued.print("revoked"),
    }
    output::notice(
        "this withdraws only this signer's receipts, and reaches other hosts by import or a source",
    );
    Ok(if issuer.push(&issued)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The subject of the receipts that a single word names, if it names any.
fn by_receipt(home: &Home, launch: &ServerWords) -> Result<Option<(Literal, Digests)>> {
    let ([word], []) = (&launch.words[..], &launch.after_dashes[..]) else {
        return Ok(None);
    };
    let is_receipt_file =
        Path::new(word).extension().is_some_and(|end| end == "json" || end == "jsonl");
    let bundles = match lookup::bundles(home, word) {
        Ok(bundles) => bundles,
        Err(error) if is_receipt_file => return Err(error),
        Err(_) => return Ok(None),
    };
    let statements =
        bundles.iter().map(Bundle::unverified_statement).collect::<Result<Vec<_>, _>>()?;
    let subjects: BTreeMap<String, _> =
        statements.into_iter().map(|s| (s.digest.to_string(), (s.name, s.digest))).collect();
    if subjects.len() > 1 {
        let listed: String =
            subjects.iter().map(|(digest, (name, _))| format!("\n{digest}  {name}")).collect();
        bail!(
            "{word} names {} subjects; give the version or the digest of one{listed}",
            subjects.len()
        );
    }
    Ok(subjects.into_values().next())
}

/// What the launch would run today.
fn by_launch(home: &Home, launch: &ServerWords) -> Result<(Literal, Digests)> {
    let launch = launch_of(&launch.declaration()?).map_err(mcp_probe_attest::Error::from)?;
    let mut known = Vec::new();
    for name in launch.names() {
        for listing in home.receipts().listings(&name)? {
            let stored = home.receipts().by_digest(&listing.digest, Reach::Current)?;
            known.extend(
                stored.iter().filter_map(|stored| stored.read().ok()?.unverified_statement().ok()),
            );
        }
    }
    let subjects = Packages::new(home.packages_dir())
        .identify(&launch, &Vec::from_iter(&known), Depth::Deep, Network::Online)
        .map_err(mcp_probe_attest::Error::from)?;
    // A receipt has both digests, and knows which way of hashing a tree was attested.
    let attested = known
        .iter()
        .find(|known| subjects.iter().any(|subject| subject.digest.matches(&known.digest)));
    let attested = attested.map(|statement| (statement.name.clone(), statement.digest));
    attested
        .or(subjects.first().map(|subject| (subject.name.clone(), subject.digest)))
        .context("the launch names no subject")
}
