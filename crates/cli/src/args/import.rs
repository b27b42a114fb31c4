//! `mcp-probe import`. It exits 1 if any receipt was refused; the others are kept all the same.

use std::path::PathBuf;

use anyhow::Result;
use mcp_probe_tasks::{Context, Ending, import::import};

use super::flags::TrustOptions;
use crate::render::{self, output::Format};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files of receipts or revocations, or their URLs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How to report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    trust: TrustOptions,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<Ending> {
    let policy = args.trust.choice().settings(context)?.policy;
    let import = import(context, &args.files, &policy)?;
    render::receipts::import(&import, &policy, args.output)?;
    Ok(Ending::success_if(import.refused.is_empty()))
}
