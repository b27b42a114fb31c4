//! `mcp-probe show`.

use anyhow::Result;
use mcp_probe_tasks::{
    Context, Ending,
    show::{sbom, show},
};
use serde_json::json;

use super::flags::TrustOptions;
use crate::render::{
    self,
    output::{self, Format},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A receipt file, or a stored receipt's id, digest or package (its newest receipt is shown)
    #[arg(value_name = "RECEIPT")]
    reference: String,
    /// How to report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    /// Print the receipt's lock as a CycloneDX bill of materials
    #[arg(long)]
    sbom: bool,
    #[command(flatten)]
    trust: TrustOptions,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<Ending> {
    let policy = args.trust.choice().settings(context)?.policy;
    let receipts = show(context, &args.reference, &policy)?;
    match args.output {
        _ if args.sbom => output::json(&sbom(context, &receipts)?)?,
        Format::Json => {
            let receipts =
                receipts.iter().map(render::show::as_json).collect::<Result<Vec<_>>>()?;
            output::json(&json!({ "receipts": receipts }))?;
        }
        Format::Terminal => receipts.iter().for_each(|shown| render::show::print(shown, &policy)),
    }
    Ok(Ending::Success)
}
