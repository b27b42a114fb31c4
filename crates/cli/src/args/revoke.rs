//! `mcp-probe revoke`.

use anyhow::Result;
use mcp_probe_tasks::{
    Context, Ending,
    revoke::{reach, revoke},
};
use serde_json::json;

use super::flags::{IssueOptions, ServerWords};
use crate::render::{
    self,
    output::{self, Format},
};

#[derive(clap::Args)]
#[command(after_help = "SERVER may also be a receipt file, or a stored receipt's id or digest, \
    or a dependency of a stored receipt, such as pkg:npm/left-pad@1.3.0. \
    A revocation cannot be undone: no later receipt of this signer for the same bytes will verify.")]
pub(crate) struct Args {
    #[command(flatten)]
    launch: ServerWords,
    /// Why; hosts show it when they refuse
    #[arg(long, value_name = "TEXT", default_value = "no reason was given")]
    reason: String,
    /// How to report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    issue: IssueOptions,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<Ending> {
    let issued = revoke(context, &args.launch.into(), &args.reason, &args.issue.choice())?;
    match args.output {
        Format::Json => output::json(&json!({ "receipts": issued.as_json() }))?,
        Format::Terminal => render::receipts::issued(&issued, "revoked"),
    }
    output::notice(reach(context, &issued));
    render::receipts::push_issued(&issued)
}
