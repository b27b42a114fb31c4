//! Holds commands to a profile, and reports what they reach for.

use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

#[cfg(target_os = "linux")]
use crate::linux as platform;
#[cfg(not(target_os = "linux"))]
use crate::unsupported as platform;
use crate::{Enforced, Event, Profile};

/// Its supervisor is threads of this process. Once it is dropped, or this process dies, every
/// system call that needed the supervisor fails.
pub struct Sandbox {
    backend: platform::Backend,
    temporary: TempDir,
}

impl Sandbox {
    /// `on_event` hears each distinct event once, while the program waits.
    pub fn new(
        profile: Profile,
        on_event: impl Fn(Event) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let mut folder = tempfile::Builder::new();
        #[cfg(unix)]
        folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let temporary = folder.prefix("mcp-probe-").tempdir()?;
        let backend = platform::Backend::new(&profile, temporary.path(), Box::new(on_event))?;
        Ok(Self { backend, temporary })
    }

    pub fn enforced(&self) -> &Enforced {
        self.backend.enforced()
    }

    /// Private and writable. It is removed with the sandbox.
    pub fn temporary_folder(&self) -> &Path {
        self.temporary.path()
    }

    /// Whether there were too many events to report them all.
    pub fn has_dropped_events(&self) -> bool {
        self.backend.has_dropped_events()
    }

    /// Confines `command`, and sets its `TMPDIR` unless it has one of its own. A process that
    /// cannot be confined as [`Self::enforced`] says does not start.
    pub fn apply(&self, command: &mut Command) -> io::Result<()> {
        if !command.get_envs().any(|(name, value)| name == "TMPDIR" && value.is_some()) {
            command.env("TMPDIR", self.temporary.path());
        }
        self.backend.apply(command)
    }
}

/// What any program needs to read, and to write.
pub fn system_paths() -> (Vec<PathBuf>, Vec<PathBuf>) {
    platform::system_paths()
}
