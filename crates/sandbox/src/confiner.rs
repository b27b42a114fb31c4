//! Applies one confinement to a command, and records what was really enforced.

use std::{io, path::Path, process::Command};

use mcp_probe_receipt::{Confinement, Redacted};
use tempfile::TempDir;

#[cfg(target_os = "linux")]
use crate::linux as platform;
#[cfg(not(target_os = "linux"))]
use crate::unsupported as platform;
use crate::{Protected, credentials};

/// Whether to ask the kernel for help. Credentials are withheld either way.
#[derive(Clone, Debug)]
pub enum Enforcement {
    Kernel,
    /// Off, for this reason.
    Off(&'static str),
}

/// Confines each process of one probe in the same way.
pub struct Confiner {
    protected: Protected,
    /// The Landlock version in use, or why there is none.
    abi: Result<u8, &'static str>,
    /// Nothing new can be made in a directory above a hidden one, and `/tmp` may be such a one.
    scratch: TempDir,
}

impl Confiner {
    pub fn new(protected: Protected, enforcement: Enforcement) -> io::Result<Self> {
        let abi = match enforcement {
            Enforcement::Off(why) => Err(why),
            Enforcement::Kernel => platform::abi(),
        };
        Ok(Self {
            protected,
            abi,
            scratch: tempfile::Builder::new().prefix("mcp-probe-").tempdir()?,
        })
    }

    /// Confines `command`, which may still write to `own_directory` and inherit the variables in `named`.
    pub fn apply(
        &self,
        command: &mut Command,
        own_directory: Option<&Path>,
        named: &[String],
    ) -> io::Result<()> {
        credentials::withhold(command, named, &self.protected.signing_secrets);
        let Ok(abi) = self.abi else {
            return Ok(());
        };
        if !command.get_envs().any(|(name, _)| name == "TMPDIR") {
            command.env("TMPDIR", self.scratch.path());
        }
        let writable: Vec<&Path> = own_directory.into_iter().chain([self.scratch.path()]).collect();
        platform::confine(command, abi, &self.protected, &writable)
    }

    /// The tokens in our environment that a server might have wanted, and that `named` does not name.
    pub fn withheld_tokens(named: &[String]) -> Vec<&'static str> {
        credentials::withheld_tokens(named)
    }

    pub fn is_enforcing(&self) -> bool {
        self.abi.is_ok()
    }

    /// What is really enforced, for the receipt. A process that cannot be confined does not start.
    pub fn record(&self) -> Confinement {
        let (enforced, note): (&[&'static str], _) = match self.abi {
            Err(why) => (&[], Some(why)),
            Ok(..=2) => {
                (&["process"], Some("this kernel's Landlock cannot stop a file from being emptied"))
            }
            Ok(3..=5) => (&["files", "process"], None),
            Ok(6..) => (&["files", "process", "signals"], None),
        };
        Confinement {
            mechanism: if self.is_enforcing() { "landlock" } else { "none" }.into(),
            enforced: enforced.iter().copied().map(Redacted::from).collect(),
            note: note.map(Redacted::from),
        }
    }
}
