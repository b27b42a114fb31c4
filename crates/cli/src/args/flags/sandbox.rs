//! The flags of the sandbox, shared by `attest`, `verify` and `exec`.

use mcp_probe_receipt::{Grants, SandboxTerms};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Sandbox")]
pub(crate) struct SandboxOptions {
    /// Run the server in the sandbox, even if it declares no permissions; each grant implies this
    #[arg(long)]
    sandbox: bool,
    /// Let it reach this host, which makes an open network a list; `none` closes it (repeats)
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_net: Vec<String>,
    /// Let it read this file or folder (repeats)
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<String>,
    /// Let it read and change this file, folder or socket (repeats)
    #[arg(long, value_name = "PATH")]
    allow_write: Vec<String>,
    /// Pass it this variable (repeats)
    #[arg(long, value_name = "NAME")]
    allow_env: Vec<String>,
}

impl SandboxOptions {
    pub(crate) fn terms(self) -> SandboxTerms {
        let mut terms = SandboxTerms::default();
        let grants = &mut terms.grants;
        (grants.net, grants.read) = (self.allow_net, self.allow_read);
        (grants.write, grants.env) = (self.allow_write, self.allow_env);
        terms.is_on = self.sandbox || terms.grants != Grants::default();
        terms
    }
}
