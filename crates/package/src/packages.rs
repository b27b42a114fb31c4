//! The four things done with a launch: identify it, prepare it for a probe, open it, inspect it.

use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use mcp_probe_receipt::{Literal, Lock, Redacted, Sha256, Statement, Subject, Verified};

use crate::{
    Collected, Launch, Release, Runnable, closure,
    environment::Environment,
    error::{At as _, Error, Result},
    launch::Kind,
    programs::Programs,
    store::Store,
};

/// How files on disk are compared with what was recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    /// Rehashes the files whose size, inode, mtime or ctime changed.
    #[default]
    Quick,
    /// Rehashes every file.
    Deep,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    #[default]
    Online,
    Offline,
}

/// What `attest` may ask for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Globs to leave out of a tree.
    pub exclude: Vec<String>,
    /// Files that this run writes; those inside a tree are left out of it.
    pub outputs: Vec<PathBuf>,
    /// npm packages whose install scripts run.
    pub allow_scripts: Vec<String>,
}

/// A subject, and the copy of it to probe.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prepared {
    /// Its entry point is always named.
    pub subject: Subject,
    pub entry_point_is_default: bool,
    pub lock: Option<Lock>,
    /// `None` for an endpoint.
    pub runnable: Option<Runnable>,
}

type Confine = dyn Fn(&mut Command, &Path) -> io::Result<()> + Send + Sync;

/// The package store, and the installers that fill it.
#[derive(Clone)]
pub struct Packages {
    root: PathBuf,
    confine: Option<Arc<Confine>>,
    is_for_probes: bool,
}

/// One launch's use of the store.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    packages: &'a Packages,
    pub(crate) environment: &'a Environment,
    pub(crate) arguments: &'a [String],
}

impl Packages {
    /// Nothing is created until something is installed.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self {
            root: std::path::absolute(&root).unwrap_or(root),
            confine: None,
            is_for_probes: false,
        }
    }

    /// Applies `confine` to each installer that runs a package's own code, with the directory that
    /// it must be able to write.
    pub fn confining(
        self,
        confine: impl Fn(&mut Command, &Path) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { confine: Some(Arc::new(confine)), ..self }
    }

    /// Makes `open` give a scratch copy, as `prepare` does, and leave the server's data alone.
    pub fn for_probes(self) -> Self {
        Self { is_for_probes: true, ..self }
    }

    /// What the launcher would run now. Never empty, and the usual reading comes first.
    ///
    /// A tree is read once for each root and list of exclusions among `statements`. These need no
    /// trust, since the digest covers the exclusions.
    pub fn identify(
        &self,
        launch: &Launch,
        statements: &[&Statement],
        depth: Depth,
        network: Network,
    ) -> Result<Vec<Subject>> {
        if network == Network::Offline && launch.is_from_registry() {
            return Err(Error::undecided(
                "only the registry can say what this launch would run",
                "leave out --offline, or name the package file",
            ));
        }
        let job = self.job(launch);
        match &launch.kind {
            Kind::Closure(request) => closure::identify(job, request),
            Kind::Image(image) => image.identify(job).map(|subject| vec![subject]),
            Kind::Local(local) => local.identify(job, statements, depth),
            Kind::Endpoint { subject, .. } => Ok(vec![subject.clone()]),
        }
    }

    /// Resolves, installs and hashes a launch for a probe. A damaged copy is replaced.
    /// A package is probed in a scratch copy.
    pub fn prepare(&self, launch: &Launch, options: &Options) -> Result<Prepared> {
        let job = self.job(launch);
        match &launch.kind {
            Kind::Closure(request) => closure::prepare(job, request, options),
            Kind::Image(image) => image.prepare(job),
            Kind::Local(local) => local.prepare(job, options),
            Kind::Endpoint { subject, .. } => {
                let mut subject = subject.clone();
                subject.entry_point = Some(Literal::new("default"));
                Ok(Prepared { subject, entry_point_is_default: true, lock: None, runnable: None })
            }
        }
    }

    /// The verified bytes, installed from the receipt's lock if need be, and checked.
    /// The server's data moves to them.
    pub fn open(
        &self,
        launch: &Launch,
        verified: &Verified,
        depth: Depth,
        network: Network,
    ) -> Result<Runnable> {
        let job = self.job(launch);
        match &launch.kind {
            Kind::Closure(request) => closure::open(job, request, verified, depth, network),
            Kind::Image(image) => image.open(job, verified.subject(), network),
            Kind::Local(local) => local.open(job, verified.subject(), depth),
            Kind::Endpoint { .. } => {
                Err(Error::undecided("an endpoint has no program to start", "connect to its URL"))
            }
        }
    }

    /// Checks what `open` would start, installing nothing. `None` when that is not on this machine.
    pub fn inspect(
        &self,
        launch: &Launch,
        verified: &Verified,
        depth: Depth,
    ) -> Result<Option<Runnable>> {
        match &launch.kind {
            Kind::Closure(request) => closure::inspect(self.job(launch), request, verified, depth),
            Kind::Endpoint { .. } => Ok(None),
            Kind::Image(_) | Kind::Local(_) => {
                match self.open(launch, verified, depth, Network::Online) {
                    Err(Error::Undecided { .. }) => Ok(None),
                    opened => opened.map(Some),
                }
            }
        }
    }

    /// After a probe: refuses if the server changed what was hashed, as `verify` then would.
    pub fn recheck(&self, launch: &Launch, prepared: &Subject, ran: &Runnable) -> Result<()> {
        let damage = match (&launch.kind, ran.directory()) {
            (_, Some(files)) => crate::store::damage_in(files),
            (Kind::Local(local), _) => match local.open(self.job(launch), prepared, Depth::Quick) {
                Ok(_) => None,
                Err(error) => Some(local.changes(self.job(launch)).ok_or(error)?),
            },
            _ => None,
        };
        damage.map_or(Ok(()), |damage| {
            Err(Error::mismatch(
                format!("{} changed while it was probed: {damage}", prepared.name),
                match ran.directory() {
                    Some(_) => "a server that changes its own code cannot be pinned; have it write elsewhere",
                    None => "if the server writes data or logs there, leave them out with --exclude GLOB",
                },
            ))
        })
    }

    /// What `runnable` runs on, such as `node 20.20.2`.
    pub fn runtime(&self, launch: &Launch, runnable: &Runnable) -> Option<Redacted> {
        match &launch.kind {
            Kind::Local(local) => local.runtime(self.job(launch), runnable),
            _ => runnable.runtime.clone(),
        }
    }

    /// How a tree differs from when it was last attested on this machine, to explain a refusal.
    pub fn changes(&self, launch: &Launch) -> Option<Redacted> {
        let Kind::Local(local) = &launch.kind else {
            return None;
        };
        let changes = local.changes(self.job(launch))?;
        Some(Redacted::scrub(format!("since it was last attested here, {changes}")))
    }

    /// The published versions of `pkg:npm/NAME` or `pkg:pypi/NAME`, oldest first.
    pub fn releases(&self, package: &str) -> Result<Vec<Release>> {
        let mut environment = Environment::new(std::env::current_dir().at(Path::new("."))?);
        environment.drop_loaders();
        closure::releases(
            Job { packages: self, environment: &environment, arguments: &[] },
            package,
        )
    }

    /// Removes damaged copies, and those of locks not in `keep`. Servers' data stays.
    pub fn gc(&self, keep: &[Sha256]) -> Result<Collected> {
        Store::new(&self.root).collect(keep)
    }

    /// The files that the server `package`, a purl without a version, has saved in the store.
    pub fn data_files(&self, package: &str) -> Vec<PathBuf> {
        Store::new(&self.root).data_files(package)
    }

    fn job<'a>(&'a self, launch: &'a Launch) -> Job<'a> {
        Job { packages: self, environment: &launch.environment, arguments: &launch.arguments }
    }
}

impl<'a> Job<'a> {
    pub(crate) fn store(self) -> Store<'a> {
        Store::new(&self.packages.root)
    }

    pub(crate) fn is_probe(self) -> bool {
        self.packages.is_for_probes
    }

    pub(crate) fn programs(self) -> Programs<'a> {
        Programs { store: self.store(), environment: self.environment }
    }

    pub(crate) fn confine(self, command: &mut Command, writable: &Path) -> Result<()> {
        self.packages.confine.iter().try_for_each(|confine| confine(command, writable)).at(writable)
    }
}
