//! `mcp-probe sign`: signs statements that another job made, and starts no server.

pub(crate) mod workflow;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context as _, Result, bail};
use mcp_probe_receipt::{Claims, Receipt, Span, Status, limits};
use mcp_probe_store::Home;
use serde_json::{Value, value::RawValue};

use crate::{
    output::{self, BAD, FAINT, GOOD},
    runtime,
    signing::SigningOptions,
};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// What `attest --unsigned` or `renew --unsigned` wrote
    file: PathBuf,
    #[command(flatten)]
    signing: SigningOptions,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let statements = read_statements(&args.file)?;
    let home = Home::discover()?;
    let notary = args.signing.notary(&home)?;
    args.signing.sign_all(&home, &notary, &statements)?.iter().for_each(report);
    Ok(ExitCode::SUCCESS)
}

/// All of them or none, so that a damaged file is found before anything reaches a public log.
fn read_statements(path: &Path) -> Result<Vec<Claims>> {
    let text = mcp_probe_files::read_text(path, limits::RECEIPT_FILE_BYTES)?.text;
    // Joining files saved on Windows leaves a BOM at the start of a line.
    let text = text.replace("\n\u{feff}", "\n");
    let mut statements = Vec::new();
    for document in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let place = || format!("{}: statement {}", path.display(), statements.len() + 1);
        let document = document.context("it is not valid JSON").with_context(place)?;
        statements.push(statement(document.get()).with_context(place)?);
    }
    if statements.is_empty() {
        bail!("{} is empty; write a statement with mcp-probe attest --unsigned", path.display());
    }
    Ok(statements)
}

fn statement(document: &str) -> Result<Claims> {
    let claims = Claims::parse(document.as_bytes()).or_else(|reason| {
        let has = |key| serde_json::from_str::<Value>(document).is_ok_and(|v| v.get(key).is_some());
        if has("dsseEnvelope") {
            bail!("it is already signed; a signer vouches only for what attest --unsigned wrote");
        } else if has("receiptType") {
            bail!("it is the report that --receipt-file writes; use attest --unsigned --out FILE");
        }
        Err(reason.into())
    })?;
    let statement = &claims.statement;
    if statement.time() > runtime::now().plus(Span::from_secs(limits::CLOCK_SKEW_SECONDS)) {
        bail!("it is dated {}, in the future; check the clock of the prober", statement.time());
    }
    Ok(claims)
}

fn report(receipt: &Receipt) {
    let statement = receipt.statement();
    let (style, what) = match statement.readiness().map(|probe| probe.observation.outcome()) {
        None => (BAD, "a revocation of"),
        Some(Status::Fail) => (BAD, "a failing probe of"),
        Some(_) => (GOOD, "a probe of"),
    };
    output::line(format_args!("{style}✓ signed{style:#}  {what} {}", statement.name));
    output::line(format_args!("  {FAINT}dated{FAINT:#}   {}", statement.time()));
    output::line(format_args!("  {FAINT}signer{FAINT:#}  {}", receipt.signer()));
    output::line(format_args!("  {FAINT}id{FAINT:#}      {}", receipt.id()));
}
