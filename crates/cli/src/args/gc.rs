//! `mcp-probe gc`.

use anyhow::Result;
use mcp_probe_tasks::{Context, Ending, gc::gc};

use super::flags::TrustOptions;
use crate::render::{self, output::Format};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How to report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    trust: TrustOptions,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<Ending> {
    let (collected, receipts) = gc(context, &args.trust.choice())?;
    render::receipts::collected(&collected, receipts, args.output)?;
    Ok(Ending::Success)
}
