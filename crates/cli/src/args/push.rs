//! `mcp-probe push`.

use anyhow::Result;
use mcp_probe_tasks::{Context, Ending, push::push};

use crate::render::{self, output::Format};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The service's URL
    #[arg(long, value_name = "URL")]
    to: String,
    /// Receipt files, or the id, digest or package of stored receipts
    #[arg(value_name = "RECEIPT", required = true)]
    references: Vec<String>,
    /// How to report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<Ending> {
    let delivery = push(context, &args.to, &args.references)?;
    render::receipts::delivery(&delivery, args.output)?;
    Ok(delivery.ending())
}
