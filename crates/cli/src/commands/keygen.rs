//! `mcp-probe keygen`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use mcp_probe_attest::SigningKey;
use mcp_probe_receipt::Redacted;

use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write the private key to NAME.key and the public key to NAME.pub; keep them outside your project
    #[arg(long, value_name = "NAME")]
    out: PathBuf,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let key = SigningKey::generate(&args.out)?;
    let name = Redacted::scrub(args.out.to_string_lossy());
    output::line(format_args!("made {}", key.id()));
    output::line(format_args!(
        "  {name}.key  private: keep it out of version control, and sign with attest --key"
    ));
    output::line(format_args!("  {name}.pub  public: give it to those who verify"));
    if is_in_project(&args.out) {
        output::notice(format_args!(
            "{name}.key is inside a project, where it may get packed or committed; move it out, say to ~/keys"
        ));
    }
    Ok(ExitCode::SUCCESS)
}

fn is_in_project(name: &Path) -> bool {
    let key = name.with_added_extension("key").canonicalize().unwrap_or_default();
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let mut folders = key.ancestors().skip(1).take_while(|folder| Some(*folder) != home.as_deref());
    folders.any(|folder| {
        ["package.json", "pyproject.toml", ".git"].iter().any(|mark| folder.join(mark).exists())
    })
}
