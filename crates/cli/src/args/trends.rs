//! `mcp-probe trends`.

use std::path::PathBuf;

use anyhow::Result;
use mcp_probe_review::trends::tables;
use mcp_probe_tasks::{
    Ending,
    trends::{trends, write_dashboard},
};

use crate::render::{
    self, Terminal,
    output::{self, DocumentFormat},
};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// Receipts, signed or not, and folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Write a page of HTML too
    #[arg(long, value_name = "FILE")]
    dashboard_file: Option<PathBuf>,
    /// How to report
    #[arg(short, long, value_enum, default_value = "terminal")]
    output: DocumentFormat,
}

pub(crate) fn run(args: Args) -> Result<Ending> {
    let trends = trends(&args.paths, &Terminal)?;
    match args.output {
        DocumentFormat::Terminal => render::reviews::trends(&trends),
        DocumentFormat::Json => output::json(&trends)?,
        DocumentFormat::Markdown => output::line(tables::markdown(&trends).trim_end()),
    }
    args.dashboard_file.iter().try_for_each(|path| write_dashboard(&trends, path))?;
    Ok(Ending::Success)
}
