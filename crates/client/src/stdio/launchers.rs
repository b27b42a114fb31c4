//! The programs that may download a server before they start it.

use std::{ffi::OsStr, path::Path, process::Command};

pub(super) fn may_download(command: &Command) -> bool {
    let has = |words: &[&str]| {
        command.get_args().any(|argument| words.iter().any(|word| argument == *word))
    };
    match Path::new(command.get_program()).file_stem().and_then(OsStr::to_str) {
        Some("npx" | "pnpx" | "bunx" | "uvx") => true,
        Some("npm" | "pnpm" | "yarn" | "bun") => has(&["exec", "dlx", "x"]),
        Some("uv" | "pipx" | "deno" | "go" | "docker" | "podman") => has(&["run"]),
        _ => false,
    }
}
