//! The flags of keyless signing, shared by every command that signs.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use mcp_probe_attest::keyless::KeylessSigner;
use mcp_probe_files::{self as files, Access};
use mcp_probe_receipt::{Claims, Receipt, Sha256};
use mcp_probe_store::Home;

use crate::output;

#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub(crate) struct KeylessOptions {
    /// Sign as this CI workflow, through Sigstore; the identity goes into a public log
    #[arg(long)]
    pub(crate) keyless: bool,
    /// An OpenID Connect token, or a file with one [default: SIGSTORE_ID_TOKEN, then GitHub Actions]
    #[arg(long, value_name = "TOKEN|FILE", requires = "keyless")]
    identity_token: Option<String>,
    /// The signing config of a private Sigstore instance
    #[arg(long, value_name = "FILE", requires = "keyless")]
    signing_config: Option<PathBuf>,
    /// The trusted root of a private Sigstore instance
    #[arg(long, value_name = "FILE")]
    pub(crate) trusted_root: Option<PathBuf>,
}

impl KeylessOptions {
    /// The signer, if `--keyless` was given. Tells the user what will become public.
    pub(crate) fn signer(&self, home: &Home) -> anyhow::Result<Option<KeylessSigner>> {
        if !self.keyless {
            return Ok(None);
        }
        let signer = KeylessSigner::new(
            home,
            self.identity_token.as_deref(),
            self.signing_config.as_deref(),
            self.trusted_root.as_deref(),
        )?;
        output::notice(signer.public_log_notice());
        Ok(Some(signer))
    }
}

/// Signs every statement. If that fails they are kept unsigned, beside `out` or else with the
/// state, so that an outage at Sigstore does not cost the probe.
pub(crate) fn sign_or_keep(
    signer: &KeylessSigner,
    statements: &[Claims],
    home: &Home,
    out: Option<&Path>,
) -> anyhow::Result<Vec<Receipt>> {
    let signed: Result<_, _> = statements.iter().map(|claims| signer.sign_claims(claims)).collect();
    signed.map_err(|error| match keep(statements, home, out) {
        Ok(path) => anyhow!(
            "{error}\nthe unsigned statement is kept; try again with mcp-probe sign {} --keyless",
            shlex::try_quote(&path.to_string_lossy()).unwrap_or_default()
        ),
        Err(also) => anyhow!("{error}\nthe unsigned statement could not be kept: {also}"),
    })
}

fn keep(statements: &[Claims], home: &Home, out: Option<&Path>) -> anyhow::Result<PathBuf> {
    let mut lines = Vec::new();
    for statement in statements {
        lines.extend(statement.to_payload()?);
        lines.push(b'\n');
    }
    let path = match out.filter(|out| out.is_file() || !out.exists()) {
        Some(out) => out.with_added_extension("unsigned"),
        None => home.data_dir().join("unsigned").join(format!("{}.jsonl", Sha256::of(&lines))),
    };
    files::replace(&path, &lines, Access::Ordinary)?;
    Ok(path)
}
