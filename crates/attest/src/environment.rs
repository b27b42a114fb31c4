//! Where servers are probed: the package store, and what must be kept from them.

use std::{
    env, io,
    panic::{AssertUnwindSafe, RefUnwindSafe},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use mcp_probe_client::Logins;
use mcp_probe_package::Packages;
use mcp_probe_receipt::{Binding, Confinement, Literal, SandboxTerms};
use mcp_probe_sandbox::{Confiner, Enforcement, Protected};
use mcp_probe_store::{Home, Settings};

use crate::{Error, KeyOrigin, SigningKey};

/// Whether the kernel is asked to confine probed servers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confining {
    #[default]
    On,
    Off,
}

#[derive(Clone)]
pub struct ProbeEnvironment {
    pub(crate) home: Home,
    pub(crate) protected: Protected,
    /// What the user asks of the sandbox, for a subject of this name.
    pub(crate) sandbox: Arc<dyn Fn(&Literal) -> SandboxTerms + Send + Sync + RefUnwindSafe>,
    /// The part of that which flags asked for.
    pub(crate) flags: SandboxTerms,
    pub(crate) logins: Logins,
    confining: Confining,
    /// A signing key in the working directory. Hiding it would stop the server from making files there.
    pub(crate) exposed_key: Option<PathBuf>,
    allows_catalog_only: bool,
}

impl ProbeEnvironment {
    pub fn new(home: &Home, key: Option<&SigningKey>, confining: Confining) -> Self {
        // Of the store, a server gets only its own copy, and the bytecode of projects.
        let readable = vec![home.packages_dir().join("bytecode")];
        let mut protected = Protected { readable, ..Protected::default() };
        protected.hidden = Settings::private_paths(home);
        let mut exposed_key = None;
        match key.map(SigningKey::origin) {
            Some(KeyOrigin::Variable(name)) => protected.signing_secrets.extend(env::var_os(name)),
            Some(KeyOrigin::File(path)) => {
                let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
                let (cwd, key) = (real(&".".into()), real(path));
                let is_cwd_sealed =
                    protected.hidden.iter().any(|hidden| real(hidden).starts_with(&cwd));
                if key.starts_with(&cwd) && !is_cwd_sealed {
                    exposed_key = Some(path.clone());
                } else {
                    protected.hidden.push(path.clone());
                }
            }
            None => {}
        }
        let sandbox = Arc::new(|_: &Literal| SandboxTerms::default());
        Self {
            home: home.clone(),
            protected,
            logins: Logins::at(home.logins_dir()),
            sandbox,
            flags: SandboxTerms::default(),
            allows_catalog_only: false,
            confining,
            exposed_key,
        }
    }

    /// Probes in the sandbox where the policy or `flags` ask for it, and with their grants.
    pub fn with_sandbox(self, settings: &Settings, flags: &SandboxTerms) -> Self {
        let asked = AssertUnwindSafe((settings.clone(), flags.clone()));
        let sandbox = Arc::new(move |name: &Literal| {
            let (settings, flags) = &*asked;
            settings.sandbox_terms(name, flags)
        });
        Self { sandbox, flags: flags.clone(), ..self }
    }

    /// Whether a command that cannot be bound is attested by its words.
    pub fn allowing_catalog_only(self, allows_catalog_only: bool) -> Self {
        Self { allows_catalog_only, ..self }
    }

    /// The store, with install scripts confined like the server itself.
    pub fn packages(&self) -> Packages {
        // Made on first use: most starts install nothing.
        let (mut environment, confiner) = (self.clone(), OnceLock::new());
        // An install makes no file in the working directory, so a key there can be hidden from it.
        environment.protected.hidden.extend(self.exposed_key.clone());
        let packages = Packages::new(self.home.packages_dir());
        let packages =
            if self.allows_catalog_only { packages.allowing_catalog_only() } else { packages };
        packages.confining(move |command, writable| {
            match confiner.get_or_init(|| environment.confiner(Binding::Closure)) {
                Ok(confiner) => confiner.apply(command, Some(writable), &[]),
                Err(error) => Err(io::Error::other(error.to_string())),
            }
        })
    }

    pub(crate) fn confining(&self) -> Confining {
        self.confining
    }

    pub(crate) fn confiner(&self, binding: Binding) -> Result<Arc<Confiner>, Error> {
        let enforcement = match (self.confining, binding) {
            (Confining::Off, _) => Enforcement::Off("--no-confine was given"),
            (_, Binding::Image) => Enforcement::Off("a container engine runs it"),
            _ => Enforcement::Kernel,
        };
        let confiner = Confiner::new(self.protected.clone(), enforcement);
        confiner.map(Arc::new).map_err(|error| {
            Error::Undecided(format!("could not make a temporary directory: {error}"))
        })
    }

    /// What the receipt records, and what the user must be told if that is less than all.
    pub(crate) fn account(
        &self,
        mut record: Confinement,
        hides_the_key: bool,
    ) -> (Confinement, Option<String>) {
        let warning = match (self.exposed_key.as_ref().filter(|_| !hides_the_key), &record.note) {
            (_, Some(why)) => {
                Some(format!("the server is not confined, and could read the signing key: {why}"))
            }
            (Some(key), None) => {
                record.enforced.retain(|what| what.as_str() != "files");
                record.note = Some("the signing key lay in the working directory".into());
                let key = key.display();
                Some(format!(
                    "{key} is in the working directory and cannot be hidden from the server; move it, or use --key env://NAME"
                ))
            }
            (None, None) => None,
        };
        (record, warning)
    }
}
