//! What becomes of the statements of `attest`, `renew` and `revoke`: signed and sent, or left unsigned.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use mcp_probe_attest::{KeyOrigin, SigningKey};
use mcp_probe_receipt::{Claims, Receipt, Redacted, Sha256, Statement};
use mcp_probe_store::Home;
use serde_json::{Value, json};

use crate::{
    commands::push,
    output::{self, FAINT},
    signing::{Notary, SigningOptions, write_lines},
    verdict_report::kind_of,
};

const DEFAULT_STATEMENT_FILE: &str = "mcp-probe.statement.json";

#[derive(clap::Args, Default)]
#[group(skip)]
pub(crate) struct IssueOptions {
    #[command(flatten)]
    pub(crate) signing: SigningOptions,
    /// Sign nothing: write the statement to --out [default: mcp-probe.statement.json], for `sign`
    #[arg(long, conflicts_with_all = ["key", "keyless", "push"])]
    unsigned: bool,
    /// Also send the receipts to this service
    #[arg(long, value_name = "URL")]
    push: Option<String>,
}

pub(crate) struct Issuer<'a> {
    options: &'a IssueOptions,
    home: &'a Home,
    /// `None` with `--unsigned`.
    notary: Option<Notary>,
}

/// Statements, and their receipts unless they were left unsigned.
pub(crate) struct Issued {
    statements: Vec<(Sha256, Statement)>,
    pub(crate) receipts: Vec<Receipt>,
    file: Option<PathBuf>,
}

impl IssueOptions {
    /// Call it before a long probe, so that a bad key is found first.
    pub(crate) fn issuer<'a>(&'a self, home: &'a Home) -> Result<Issuer<'a>> {
        let notary = if self.unsigned { None } else { Some(self.signing.notary(home)?) };
        let issuer = Issuer { options: self, home, notary };
        if let (Some(KeyOrigin::File(key)), Some(out)) =
            (issuer.key().map(SigningKey::origin), self.file())
            && out.canonicalize().is_ok_and(|out| key.canonicalize().is_ok_and(|key| key == out))
        {
            bail!("--out names the signing key, {}; choose another file", key.display());
        }
        Ok(issuer)
    }

    /// The file that will be written.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.signing.out.as_deref().or(self.unsigned.then_some(Path::new(DEFAULT_STATEMENT_FILE)))
    }
}

impl Issuer<'_> {
    pub(crate) fn key(&self) -> Option<&SigningKey> {
        match &self.notary {
            Some(Notary::Key(key)) => Some(key),
            _ => None,
        }
    }

    /// With no statement it writes nothing.
    pub(crate) fn issue(&self, statements: Vec<Claims>) -> Result<Issued> {
        let payloads = statements.iter().map(Claims::to_payload).collect::<Result<Vec<_>, _>>()?;
        let file = self.options.file().filter(|_| !statements.is_empty());
        let mut receipts = Vec::new();
        match (&self.notary, file) {
            (Some(notary), _) if !statements.is_empty() => {
                receipts = self.options.signing.sign_all(self.home, notary, &statements)?;
            }
            (None, Some(file)) => write_lines(file, payloads.iter().map(Vec::as_slice))?,
            _ => {}
        }
        let statements = statements.into_iter().map(|claims| claims.statement);
        let statements = payloads.iter().map(Sha256::of).zip(statements).collect();
        Ok(Issued { statements, receipts, file: file.map(Path::to_owned) })
    }

    /// Sends the receipts where `--push` says, and says whether all were accepted.
    pub(crate) fn push(&self, issued: &Issued) -> Result<bool> {
        let bundles: Vec<_> =
            issued.receipts.iter().map(|receipt| receipt.bundle().clone()).collect();
        match &self.options.push {
            Some(url) if !bundles.is_empty() => push::send(url, &bundles),
            _ => Ok(true),
        }
    }
}

impl Issued {
    pub(crate) fn as_json(&self) -> Vec<Value> {
        let entry = |(index, (id, statement)): (usize, &(Sha256, Statement))| {
            json!({
                "id": id,
                "signer": self.receipts.get(index).map(|receipt| receipt.signer().to_string()),
                "status": kind_of(statement),
                "subject": { "name": statement.name, "digest": statement.digest },
            })
        };
        self.statements.iter().enumerate().map(entry).collect()
    }

    /// Prints each statement after `verb`, such as "attested".
    pub(crate) fn print(&self, verb: &str) {
        let row = |label: &str, text: &dyn std::fmt::Display| {
            output::line(format_args!("  {FAINT}{label:<9}{FAINT:#}{text}"))
        };
        for (index, (id, statement)) in self.statements.iter().enumerate() {
            output::line(format_args!("{verb}  {}  ({})", statement.name, kind_of(statement)));
            row("digest", &statement.digest);
            match self.receipts.get(index) {
                Some(receipt) => {
                    row("receipt", &format_args!("{id:.12}, signed by {}", receipt.signer()))
                }
                None => row("receipt", &"not signed yet; run mcp-probe sign on the file"),
            }
        }
        self.file.iter().for_each(|file| row("file", &Redacted::scrub(file.to_string_lossy())));
    }
}
