//! The path by which a wrapped entry starts `mcp-probe`, which must still work months from now.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context as _, Result};
use mcp_probe_files::{self as files, Access};
use mcp_probe_store::Home;

/// The directories in which npx and uvx unpack what they run.
const LAUNCHER_CACHES: [&str; 2] = ["_npx", "archive-v0"];

/// The path on `PATH` if that is us, since a package manager's link outlives the versioned file behind it.
pub(super) fn lasting_path(home: &Home, is_dry_run: bool) -> Result<String> {
    let running = env::current_exe().context("could not find the path of mcp-probe itself")?;
    let is_us = |path: &PathBuf| {
        path.is_absolute() && path.canonicalize().ok() == running.canonicalize().ok()
    };
    let mut path = which::which("mcp-probe").ok().filter(is_us).unwrap_or(running);
    // A wrapped entry is recognised by the program's name.
    let is_renamed = path.file_stem().is_none_or(|name| name != "mcp-probe");
    if is_renamed || path.iter().any(|part| LAUNCHER_CACHES.iter().any(|cache| part == *cache)) {
        let name = format!("mcp-probe{}", env::consts::EXE_SUFFIX);
        let copy = path::absolute(home.data_dir().join("bin").join(name))?;
        if !is_dry_run {
            keep_copy(&path, &copy).context("could not keep a lasting copy of mcp-probe")?;
        }
        path = copy;
    }
    let text = path.into_os_string().into_string().ok();
    text.context("the path of mcp-probe is not Unicode; install it somewhere else")
}

fn keep_copy(program: &Path, copy: &Path) -> Result<()> {
    let bytes = fs::read(program)?;
    // Windows cannot replace a program that is running.
    if fs::read(copy).ok().as_ref() != Some(&bytes) {
        files::replace(copy, &bytes, Access::Ordinary)?;
    }
    Ok(fs::set_permissions(copy, fs::metadata(program)?.permissions())?)
}
