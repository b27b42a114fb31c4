//! The flags of the commands that sign.

use std::path::PathBuf;

use mcp_probe_tasks::signing::{IssueChoice, Keyless, SignerChoice};

#[derive(clap::Args, Default)]
#[group(skip)]
#[command(next_help_heading = "Signing")]
pub(crate) struct SigningOptions {
    /// Sign with this private key, a file or env://NAME [default: the local key, made on first use]
    #[arg(long, value_name = "FILE", conflicts_with = "keyless")]
    key: Option<PathBuf>,
    /// Sign as this CI workflow, through Sigstore; the identity goes into a public log
    #[arg(long)]
    keyless: bool,
    /// An OpenID Connect token, or a file with one [default: SIGSTORE_ID_TOKEN, then GitHub Actions]
    #[arg(long, value_name = "TOKEN|FILE", requires = "keyless")]
    identity_token: Option<String>,
    /// The signing config of a private Sigstore instance
    #[arg(long, value_name = "FILE", requires = "keyless")]
    signing_config: Option<PathBuf>,
    /// The trusted root of a private Sigstore instance
    #[arg(long, value_name = "FILE")]
    pub(crate) trusted_root: Option<PathBuf>,
    /// Also write the receipts to this file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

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

impl SigningOptions {
    pub(crate) fn choice(self) -> SignerChoice {
        let Self { key, keyless, identity_token, signing_config, trusted_root, out } = self;
        let keyless = keyless.then_some(Keyless { identity_token, signing_config, trusted_root });
        SignerChoice { key, keyless, out }
    }
}

impl IssueOptions {
    pub(crate) fn choice(self) -> IssueChoice {
        IssueChoice { signing: self.signing.choice(), unsigned: self.unsigned, push: self.push }
    }
}
