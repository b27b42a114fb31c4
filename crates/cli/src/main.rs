//! The `mcp-probe` command: arguments and rendering. The rules live in the other crates.

mod args;
mod render;

use std::{collections::BTreeSet, process::ExitCode, sync::Mutex};

use mcp_probe_receipt::Redacted;
use mcp_probe_tasks::Ending;

use self::render::output;

/// Once glibc has freed one large buffer it keeps all later ones, and a large config costs a copy more.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn give_large_buffers_back() {
    for limit in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // SAFETY: it only sets a number, and no other thread has started.
        unsafe { libc::mallopt(limit, 8 << 20) };
    }
}

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    give_large_buffers_back();
    mcp_probe_package::report_progress_to(|text| {
        // A package is installed for its probe, for its review and for its start.
        static SAID: Mutex<BTreeSet<Redacted>> = Mutex::new(BTreeSet::new());
        if SAID.lock().is_ok_and(|mut said| said.insert(text.clone())) {
            output::error_line(format_args!("mcp-probe: {text}"));
        }
    });
    let ending = match args::command().try_get_matches() {
        Ok(matches) => args::run(&matches).unwrap_or_else(|error| {
            output::error(&error);
            args::ending_of_error()
        }),
        Err(error) => {
            output::usage(&error);
            if error.use_stderr() { args::ending_of_error() } else { Ending::Success }
        }
    };
    ExitCode::from(ending as u8)
}
