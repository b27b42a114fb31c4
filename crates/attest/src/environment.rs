//! Where servers are probed: the package store, and what must be kept from them.

use std::{
    env, io,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use mcp_probe_package::{
    Packages,
    confine::{Confiner, Enforcement, Protected},
};
use mcp_probe_receipt::{Binding, Confinement};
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
    packages_dir: PathBuf,
    protected: Protected,
    confining: Confining,
    /// A signing key in the working directory. Hiding it would stop the server from making files there.
    exposed_key: Option<PathBuf>,
}

impl ProbeEnvironment {
    pub fn new(home: &Home, key: Option<&SigningKey>, confining: Confining) -> Self {
        // Of the store, a server gets only its own copy, and the bytecode of projects.
        let readable = vec![home.packages_dir().join("bytecode")];
        let mut protected = Protected { readable, ..Protected::default() };
        protected.hidden.extend(home.roots().map(PathBuf::from));
        // Each of these may be a link to somewhere else.
        protected.hidden.extend([home.policy_file(), home.keys_dir(), home.packages_dir()]);
        protected.hidden.extend(Settings::system_policy_files());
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
        Self { packages_dir: home.packages_dir(), protected, confining, exposed_key }
    }

    /// The store, with install scripts confined like the server itself.
    pub fn packages(&self) -> Packages {
        // Made on first use: most starts install nothing.
        let (environment, confiner) = (self.clone(), OnceLock::new());
        Packages::new(&self.packages_dir).confining(move |command, writable| {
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
    pub(crate) fn account(&self, confiner: &Confiner) -> (Confinement, Option<String>) {
        let mut record = confiner.record();
        let warning = match (&self.exposed_key, &record.note) {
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
