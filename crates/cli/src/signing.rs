//! Who signs, and where receipts go: shared by `attest`, `sign`, `renew` and `revoke`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mcp_probe_attest::{SigningKey, keyless::KeylessSigner};
use mcp_probe_files::{self as files, Access};
use mcp_probe_receipt::{Claims, Receipt};
use mcp_probe_store::Home;

use crate::{
    keyless_options::{KeylessOptions, sign_or_keep},
    output,
};

#[derive(clap::Args, Default)]
#[group(skip)]
#[command(next_help_heading = "Signing")]
pub(crate) struct SigningOptions {
    /// Sign with this private key, a file or env://NAME [default: the local key, made on first use]
    #[arg(long, value_name = "FILE", conflicts_with = "keyless")]
    key: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) keyless: KeylessOptions,
    /// Also write the receipts to this file
    #[arg(long, value_name = "FILE")]
    pub(crate) out: Option<PathBuf>,
}

/// What signs.
pub(crate) enum Notary {
    Key(Box<SigningKey>),
    Keyless(Box<KeylessSigner>),
}

impl SigningOptions {
    /// Call it before a long probe, so that a bad key is found first.
    pub(crate) fn notary(&self, home: &Home) -> Result<Notary> {
        if let Some(signer) = self.keyless.signer(home)? {
            return Ok(Notary::Keyless(Box::new(signer)));
        }
        let key = match &self.key {
            Some(location) => SigningKey::read(location)?,
            None => SigningKey::local(home, output::notice)?,
        };
        Ok(Notary::Key(Box::new(key)))
    }

    /// Signs each statement, keeps the receipts in the store, and writes `--out`.
    pub(crate) fn sign_all(
        &self,
        home: &Home,
        notary: &Notary,
        statements: &[Claims],
    ) -> Result<Vec<Receipt>> {
        let receipts = match notary {
            Notary::Key(key) => {
                statements.iter().map(|claims| key.sign_claims(claims)).collect::<Result<_, _>>()?
            }
            Notary::Keyless(signer) => sign_or_keep(signer, statements, home, self.out.as_deref())?,
        };
        // Each is tried whatever became of the other, so that a signature is not lost.
        let stored = receipts.iter().try_for_each(|receipt| home.receipts().put(receipt).map(drop));
        if let Some(path) = &self.out {
            write_lines(
                path,
                receipts.iter().map(|receipt| receipt.bundle().as_line().as_bytes()),
            )?;
        }
        stored?;
        Ok(receipts)
    }
}

/// Writes JSON Lines.
pub(crate) fn write_lines<'a>(path: &Path, lines: impl Iterator<Item = &'a [u8]>) -> Result<()> {
    let bytes: Vec<u8> = lines.flat_map(|line| [line, b"\n"]).flatten().copied().collect();
    Ok(files::replace(path, &bytes, Access::Ordinary)?)
}
