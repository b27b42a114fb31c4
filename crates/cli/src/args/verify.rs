//! `mcp-probe verify`.

use anyhow::{Context as _, Result};
use mcp_probe_tasks::{
    Context, Ending,
    verify::{Verification, verify},
};

use super::flags::GateOptions;
use crate::render::{
    output::{self, Format},
    verdict,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How to report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    gate: GateOptions,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<Ending> {
    let Verification { decision, gate, redactor } =
        verify(context, &args.gate.request()).context("nothing was verified")?;
    match args.output {
        Format::Json => output::json(&verdict::as_json(&decision, &redactor))?,
        Format::Terminal => {
            let lines =
                verdict::as_lines(&decision, &gate.settings().policy, &redactor, gate.now());
            lines.iter().for_each(output::line);
        }
    }
    decision.notices.iter().for_each(output::notice);
    Ok(Ending::success_if(decision.verified().is_some()))
}
