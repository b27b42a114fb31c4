//! One executable under many names, which starts another program according to the name.

use std::path::Path;

use crate::{
    error::{Error, Result},
    files::names::file_name,
    process::names,
};

/// The name that `path` calls the executable `code` by, if that may change what it does.
pub(super) fn other_name(path: &Path, code: &Path) -> Result<Option<String>> {
    let (called, real) = (file_name(path), file_name(code));
    let is_renamed = !is_same_program(&called, &real);
    let is_known = names::of_program(&real).split(['-', '_', '.']).any(|part| part == "shim")
        || path.parent().is_some_and(|directory| directory.ends_with("shims"))
        || path.with_extension("shim").is_file();
    if is_known || has_other_names(path, &real, is_renamed) {
        return Err(Error::unbound(
            format!("{called} is a shim: its name decides which other program it starts"),
            "launch the package with npx or uvx, or name the real program by its full path",
        ));
    }
    Ok(is_renamed.then_some(called))
}

/// As `server` and `server-1.2-linux` are.
fn is_same_program(one: &str, other: &str) -> bool {
    let (one, other) = (names::of_program(one), names::of_program(other));
    let Some(rest) = one.strip_prefix(&other).or(other.strip_prefix(&one)) else {
        return false;
    };
    let rest = rest.trim_start_matches(['-', '_', '.', 'v']);
    rest.chars().next().is_none_or(|c| c.is_ascii_digit())
        || ["linux", "darwin", "macos", "x86", "amd64", "arm64", "aarch64"]
            .iter()
            .any(|p| rest.starts_with(p))
}

/// Whether another link beside `path`, hard or symbolic, gives the same file an unrelated name.
#[cfg(unix)]
fn has_other_names(path: &Path, real: &str, is_renamed: bool) -> bool {
    use std::os::unix::fs::MetadataExt as _;
    let Some(own) = path.metadata().ok().filter(|own| is_renamed || own.nlink() > 1) else {
        return false;
    };
    let called = file_name(path);
    let siblings = path.parent().and_then(|directory| directory.read_dir().ok());
    siblings.into_iter().flatten().flatten().map(|sibling| sibling.path()).any(|sibling| {
        let name = file_name(&sibling);
        name != real
            && !is_same_program(&name, &called)
            && (is_renamed || !sibling.is_symlink())
            && sibling.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (own.dev(), own.ino()))
    })
}

#[cfg(not(unix))]
fn has_other_names(_: &Path, _: &str, _: bool) -> bool {
    false
}
