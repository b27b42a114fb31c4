//! `mcp-probe keygen`.

use std::path::PathBuf;

use anyhow::Result;
use mcp_probe_receipt::Redacted;
use mcp_probe_tasks::{Ending, signing::keygen};

use crate::render::{Terminal, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write the private key to NAME.key and the public key to NAME.pub; keep them outside your project
    #[arg(long, value_name = "NAME")]
    out: PathBuf,
}

pub(crate) fn run(args: Args) -> Result<Ending> {
    let id = keygen(&args.out, &Terminal)?;
    let name = Redacted::scrub(args.out.to_string_lossy());
    output::line(format_args!("made {id}"));
    output::line(format_args!(
        "  {name}.key  private: keep it out of version control, and sign with attest --key"
    ));
    output::line(format_args!("  {name}.pub  public: give it to those who verify"));
    Ok(Ending::Success)
}
