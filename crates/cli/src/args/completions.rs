//! `mcp-probe completions`: a shell's completion script, or the man pages.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Command, ValueHint};
use clap_complete::Shell;
use clap_mangen::Man;
use mcp_probe_files::Access;
use mcp_probe_tasks::Ending;

use crate::render::output;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The shell whose script to print
    #[arg(required_unless_present = "man")]
    shell: Option<Shell>,
    /// Write a man page for each command into this folder instead
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "shell")]
    man: Option<PathBuf>,
}

pub(crate) fn run(args: Args, mut program: Command) -> Result<Ending> {
    if let Some(shell) = args.shell {
        // Into memory first: the generator panics on a closed pipe.
        let (name, mut script) = (program.get_name().to_owned(), Vec::new());
        clap_complete::generate(shell, &mut program, name, &mut script);
        // clap_complete spells the hyphen in our name in two ways, so bash would never find a subcommand.
        let script = String::from_utf8_lossy(&script).replace("mcp__subcmd__probe", "mcp__probe");
        output::line(script.trim_end());
    } else if let Some(folder) = args.man {
        let source = program.render_version();
        let mut program = program.disable_help_subcommand(true);
        program.build();
        write_pages(&program, source.trim(), &folder)?;
    }
    Ok(Ending::Success)
}

fn write_pages(command: &Command, source: &str, folder: &Path) -> Result<()> {
    let (page, mut roff) = (Man::new(command.clone()).source(source), Vec::new());
    page.render(&mut roff)?;
    mcp_probe_files::replace(&folder.join(page.get_filename()), &roff, Access::Ordinary)?;
    let mut visible = command.get_subcommands().filter(|command| !command.is_hide_set());
    visible.try_for_each(|command| write_pages(command, source, folder))
}
