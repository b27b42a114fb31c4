//! The command that starts the bytes that were hashed.

use std::{
    ffi::OsString,
    fmt,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Once, Weak},
};

use mcp_probe_receipt::{Lock, Redacted, Subject};

use crate::{
    compile_cache::CompileCache,
    error::Result,
    files::listing::Entry,
    process::environment::Environment,
    progress,
    store::{HeldData, Lease, Session, Staging, StoredCopy},
};

/// A server that is ready to start. While one exists, `gc` leaves its copy alone. Drop it once the
/// server has ended: what changed beside its code until then counts as its data.
#[derive(Clone)]
pub struct Runnable {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) environment: Environment,
    /// Whether nothing is known of `program`, which must then not be asked for a version.
    pub(crate) is_as_written: bool,
    /// A bound file that lies outside the rest of what is bound.
    pub(crate) script: Option<PathBuf>,
    pub(crate) notices: Vec<Redacted>,
    pub(crate) runtime: Option<Redacted>,
    pub(crate) compiles_at_start: bool,
    /// A stored or scratch copy.
    pub(crate) directory: Option<PathBuf>,
    /// The folders and files of a copy that are its package's own, and no dependency's.
    pub(crate) own_code: Vec<PathBuf>,
    /// Holds a copy that has no data.
    pub(crate) lease: Option<Arc<Lease>>,
    /// The files and folders of code that are bound with it, and that it must be able to read and run.
    pub(crate) beside: Vec<PathBuf>,
    pub(crate) fetched: Vec<(String, String)>,
    /// The package in front of it.
    pub(crate) wrapper: Option<Box<Self>>,
    /// A probe's copy, which is removed when the last of these is dropped.
    pub(crate) _scratch: Option<Arc<Staging>>,
    pub(crate) session: Option<Arc<Session>>,
    pub(crate) data: Option<Arc<HeldData>>,
    /// For a local server: the lone file or the project that is bound.
    pub(crate) local: Option<PathBuf>,
    pub(crate) bytecode: Option<PathBuf>,
    /// What it needs for a compile cache that is not made yet.
    pub(crate) missing_cache: Option<CompileCache>,
    /// The folder of one that is.
    pub(crate) cache: Option<PathBuf>,
    /// For an image: where the engine's own flags end among `arguments`.
    pub(crate) end_of_engine_flags: Option<usize>,
}

impl Runnable {
    pub(crate) fn new(program: PathBuf, environment: &Environment) -> Self {
        Self {
            program,
            arguments: Vec::new(),
            environment: environment.clone(),
            is_as_written: false,
            script: None,
            notices: environment.notices(),
            runtime: None,
            compiles_at_start: false,
            directory: None,
            own_code: Vec::new(),
            lease: None,
            beside: Vec::new(),
            fetched: Vec::new(),
            wrapper: None,
            _scratch: None,
            session: None,
            data: None,
            local: None,
            bytecode: None,
            missing_cache: None,
            cache: None,
            end_of_engine_flags: None,
        }
    }

    pub(crate) fn push<S: Into<OsString>>(&mut self, arguments: impl IntoIterator<Item = S>) {
        self.arguments.extend(arguments.into_iter().map(Into::into));
    }

    /// Has its program, arguments, directory and environment set, and its standard streams not.
    pub fn command(&self) -> Command {
        let mut command = self.environment.command(&self.program);
        command.args(&self.arguments);
        let leases = self
            .data
            .iter()
            .map(|data| &data.lease)
            .chain(self.wrapper.iter().flat_map(|it| &it.lease));
        leases.for_each(|lease| lease.pass_to(&mut command));
        command
    }

    /// What to call before each message to or from the server, so that all its sessions see one set of data.
    /// It does nothing once this is dropped.
    pub fn data_sharing(&self) -> impl Fn() + Send + Sync + use<> {
        let (data, complaint) = (self.data.as_ref().map(Arc::downgrade), Once::new());
        move || {
            let shared = data.as_ref().and_then(Weak::upgrade).map(|data| data.refresh());
            // The files stay where they are, and the next start decides.
            if let Some(Err(error)) = shared {
                complaint.call_once(|| progress::report(&error.to_string()));
            }
        }
    }

    /// Makes it the server that has `package`'s data, in `stored`.
    pub(crate) fn take_data(
        &mut self,
        stored: &StoredCopy<'_>,
        package: &str,
        entries: &[Entry],
    ) -> Result<()> {
        self.notices.extend(stored.take_data(package, entries)?.iter().map(Redacted::scrub));
        self.data = Some(Arc::new(stored.held_data(package)));
        self.session.get_or_insert_with(|| Arc::new(stored.begin_session(entries.to_vec())));
        Ok(())
    }

    pub(crate) fn use_cache(&mut self, cache: CompileCache) {
        self.cache = cache.folder();
        match &self.cache {
            Some(folder) => self.environment.set(mcp_probe_sandbox::COMPILE_CACHE_VARIABLE, folder),
            None => self.missing_cache = Some(cache),
        }
    }

    /// What would make its later starts quicker.
    pub fn missing_cache(&self) -> Option<&CompileCache> {
        self.missing_cache.as_ref()
    }

    /// The same server with another home, working directory and `variables`, and with nothing that leads back to the user's.
    pub fn moved_to(
        mut self,
        home: &Path,
        cwd: &Path,
        variables: &std::collections::BTreeMap<String, String>,
    ) -> Self {
        for (name, _) in std::env::vars_os() {
            let name = name.to_string_lossy();
            // A proxy's address may hold a password, and would hide the hosts that the server asks for.
            if name.starts_with("XDG_") || name.to_ascii_uppercase().ends_with("_PROXY") {
                self.environment.unset(&name);
            }
        }
        variables.iter().for_each(|(name, value)| self.environment.set(name, value));
        self.environment.set("HOME", home);
        self.environment.cwd = cwd.to_owned();
        self
    }

    /// The program and its arguments. The server's own are among them, and may hold secrets.
    pub fn argv(&self) -> Vec<String> {
        let words = std::iter::once(self.program.as_os_str())
            .chain(self.arguments.iter().map(OsString::as_os_str));
        words.map(|word| word.to_string_lossy().into_owned()).collect()
    }

    /// How this start differs from the command as written.
    pub fn notices(&self) -> &[Redacted] {
        &self.notices
    }

    /// Whether Python may have to compile all that it imports, which makes a start several times slower.
    pub fn compiles_at_start(&self) -> bool {
        self.compiles_at_start
    }

    /// The server's own code. Its dependencies lie elsewhere, or in a `node_modules` or a virtual environment inside.
    pub fn own_code(&self) -> Vec<PathBuf> {
        match self.own_code.is_empty() {
            true => self.local.iter().chain(&self.directory).cloned().collect(),
            false => self.own_code.clone(),
        }
    }

    /// The variables that a secret manager in front of it gave. They are secrets, and the server's own.
    pub fn fetched_variables(&self) -> &[(String, String)] {
        &self.fetched
    }

    /// Has `wrapper`, whose own arguments are in place, start this.
    pub(crate) fn behind(mut self, wrapper: Self) -> Self {
        let program = std::mem::replace(&mut self.program, wrapper.program.clone());
        let before = wrapper.arguments.iter().cloned().chain([program.clone().into()]);
        self.arguments.splice(..0, before);
        self.end_of_engine_flags.iter_mut().for_each(|end| *end += wrapper.arguments.len() + 1);
        self.beside.extend([program].into_iter().chain(wrapper.directory.clone()));
        self.notices.extend(
            wrapper
                .notices
                .iter()
                .filter(|it| !self.notices.contains(it))
                .cloned()
                .collect::<Vec<_>>(),
        );
        Self { wrapper: Some(Box::new(wrapper)), ..self }
    }

    /// Its copy, with its data: the one place in the store that the server may read or write.
    pub fn directory(&self) -> Option<&Path> {
        self.directory.as_deref()
    }
}

/// Arguments and variables may hold secrets.
impl fmt::Debug for Runnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Runnable({})", self.program.display())
    }
}

/// A subject, and the copy of it to probe.
#[derive(Clone, Debug)]
pub struct Prepared {
    /// Its entry point is always named.
    pub subject: Subject,
    pub entry_point_is_default: bool,
    pub lock: Option<Lock>,
    /// `None` for an endpoint.
    pub runnable: Option<Runnable>,
}
