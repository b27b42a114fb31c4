//! `mcp-probe sign`.

use std::path::PathBuf;

use anyhow::Result;
use mcp_probe_tasks::{Context, Ending, signing::sign};

use super::flags::SigningOptions;
use crate::render;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// What `attest --unsigned` or `renew --unsigned` wrote
    file: PathBuf,
    #[command(flatten)]
    signing: SigningOptions,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<Ending> {
    sign(context, &args.file, &args.signing.choice())?.iter().for_each(render::receipts::signed);
    Ok(Ending::Success)
}
