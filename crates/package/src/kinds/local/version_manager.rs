//! Follows a version manager's shim to the program that it would start, by asking the manager.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    files::names::file_name,
    process::{environment::Environment, installer, names, programs},
};

/// Each answers `which NAME`.
const MANAGERS: [&str; 6] = ["volta", "mise", "asdf", "pyenv", "nodenv", "rbenv"];

/// `None` if `shim` is no known manager's, or its manager names no program.
pub(super) fn program_behind(shim: &Path, environment: &Environment) -> Option<PathBuf> {
    let folder = shim.parent()?;
    let owner = file_name(folder.parent()?);
    let manager = MANAGERS.into_iter().find(|name| *name == owner.trim_start_matches('.'))?;
    let name = file_name(shim);
    let is_shim = folder.ends_with(if manager == "volta" { "bin" } else { "shims" });
    if !is_shim || name.starts_with('-') || names::starts_other_code(&name) {
        return None;
    }
    // No receipt is checked yet, so the launch chooses neither the manager nor its variables.
    let path = env::var_os("PATH").unwrap_or_default();
    let at_home = env::home_dir().map(|home| home.join(format!(".{manager}/bin")));
    let places = env::split_paths(&path).chain(at_home).chain(programs::usual_places());
    let mut which = Command::new(programs::search(manager, places)?);
    which.args(["which", &name]).current_dir(&environment.cwd);
    let answer = installer::run(&mut which, "following a shim").ok()?.output("").ok()?;
    Some(PathBuf::from(answer.trim())).filter(|program| program.is_absolute() && program.is_file())
}
