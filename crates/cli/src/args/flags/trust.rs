//! The flags that say whom to trust.

use std::path::PathBuf;

use mcp_probe_receipt::Span;
use mcp_probe_tasks::trust::TrustChoice;

// Every flag but `--key`, which names a private key in the commands that sign.
#[derive(clap::Args, Default)]
#[group(skip)]
#[command(next_help_heading = "Trust")]
pub(crate) struct PolicyOptions {
    /// Trust this keyless identity (with --certificate-oidc-issuer), in place of the policy's signers
    #[arg(long, value_name = "IDENTITY", requires = "certificate_oidc_issuer")]
    certificate_identity: Option<String>,
    /// The issuer of that identity
    #[arg(long, value_name = "URL", requires = "certificate_identity")]
    certificate_oidc_issuer: Option<String>,
    /// Use this policy file in place of your own
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Refuse receipts older than this, such as 12h or 7d [default: the policy's, or 30d]
    #[arg(long, value_name = "DURATION")]
    max_age: Option<Span>,
}

#[derive(clap::Args, Default)]
#[group(skip)]
#[command(next_help_heading = "Trust")]
pub(crate) struct TrustOptions {
    /// Trust this public key, a file or env://NAME, in place of the policy's signers (repeats)
    #[arg(long = "key", value_name = "PUB")]
    keys: Vec<PathBuf>,
    /// Check keyless receipts against this Sigstore trusted_root.json
    #[arg(long, value_name = "FILE")]
    trusted_root: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyOptions,
}

impl TrustOptions {
    pub(crate) fn choice(self) -> TrustChoice {
        self.policy.choice(self.keys, self.trusted_root)
    }
}

impl PolicyOptions {
    pub(crate) fn choice(self, keys: Vec<PathBuf>, trusted_root: Option<PathBuf>) -> TrustChoice {
        let Self { certificate_identity, certificate_oidc_issuer, policy, max_age } = self;
        TrustChoice {
            keys,
            certificate_identity,
            certificate_oidc_issuer,
            policy,
            max_age,
            trusted_root,
            advisories: None,
        }
    }
}
