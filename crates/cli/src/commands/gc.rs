//! `mcp-probe gc`.

use std::process::ExitCode;

use anyhow::Result;
use mcp_probe_gate::locks_in_use;
use mcp_probe_package::Packages;
use mcp_probe_receipt::Redacted;
use mcp_probe_store::Home;
use serde_json::json;

use crate::{
    output::{self, Format},
    runtime,
    trust_options::TrustOptions,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How to report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    trust: TrustOptions,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let home = Home::discover()?;
    let keep = locks_in_use(&home, &args.trust.settings(&home)?.policy, runtime::now())?;
    let collected =
        Packages::new(home.packages_dir()).gc(&keep).map_err(mcp_probe_attest::Error::from)?;
    let receipts = home.receipts().forget_overruled_passes()?;
    let [data, set_aside] = [&collected.kept_data, &collected.set_aside]
        .map(|paths| Vec::from_iter(paths.iter().map(|p| Redacted::scrub(p.to_string_lossy()))));
    match args.output {
        Format::Json => output::json(&json!({
            "copiesRemoved": collected.removed,
            "copiesDamaged": collected.damaged,
            "copiesInUse": collected.in_use,
            "bytesFreed": collected.freed_bytes,
            "receiptsRemoved": receipts,
            "dataKept": data,
            "setAside": set_aside,
        }))?,
        Format::Terminal => {
            let (removed, damaged, megabytes) =
                (collected.removed, collected.damaged, collected.freed_bytes / 1_000_000);
            output::line(format_args!(
                "package copies removed: {removed} ({damaged} damaged), freeing {megabytes} MB"
            ));
            output::line(format_args!(
                "package copies left for running sessions: {}",
                collected.in_use
            ));
            output::line(format_args!("overruled receipts removed: {receipts}"));
            data.iter()
                .for_each(|path| output::line(format_args!("kept a server's data in {path}")));
            for path in &set_aside {
                output::line(format_args!("kept a damaged copy's changed files in {path}"));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
