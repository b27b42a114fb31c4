//! A package with every dependency pinned: the `closure` binding.
//!
//! An installer's exit status proves little. What it wrote is hashed and compared with the lock
//! before it enters the store, and with its manifest at every start.

mod checked_lock;
mod fetch;
mod install_dir;
mod installation;
mod newest;
mod npm;
mod own_files;
mod pypi;
mod receipt_lock;
mod releases;
mod runtime;
mod selection;
mod signing_key;
mod wrapper;

use std::path::Path;

use mcp_probe_files::RealPath as _;
use mcp_probe_receipt::{
    AttestedRelease, Binding, Literal, Lock, Redacted, Statement, Subject, Verified,
};

use self::{
    install_dir::InstallDir,
    installation::{Installation, copy_name},
    receipt_lock::{Attested, given_lock, read_lock},
};
pub(crate) use self::{
    npm::sha512_in,
    own_files::own_files,
    releases::{dates, publication, releases},
};
use super::{
    arguments,
    invocation::Invocation,
    kind::Kind,
    launcher_cache::{HandedBack, LauncherCache},
};
use crate::{
    error::{Error, Result},
    files::digests::{both_digests, sha256_of},
    options::{Depth, Network, Options},
    process::{dotenv, environment::Environment, names, words::Flag},
    runnable::{Prepared, Runnable},
    spec::{Ecosystem, Request, Requirement},
};

impl Request {
    /// Reads the package file, and makes the launch's paths absolute.
    fn located(mut self, environment: &Environment, arguments: &[String]) -> Result<Self> {
        if self.ecosystem == Ecosystem::Npm {
            dotenv::check_node_arguments(arguments, &environment.cwd)?;
        }
        if let Some(file) = &mut self.file {
            *file = environment.cwd.join(&file);
            self.roots.push(match self.ecosystem {
                Ecosystem::Npm => npm::read_tarball(file)?,
                Ecosystem::Pypi => pypi::read_wheel_name(file)?,
            });
        }
        // Installers run in the store, and these paths are relative to the launch.
        for Flag { name, value } in &mut self.settings {
            let Some(value) = value else { continue };
            let path = environment.cwd.join(&value);
            if name == "--cache" || name == "--userconfig" || path.is_dir() {
                *value = path.to_string_lossy().into_owned();
            }
        }
        Ok(self)
    }

    /// The same, and refuses a package that only runs other code.
    pub(super) fn settled(self, environment: &Environment, arguments: &[String]) -> Result<Self> {
        let request = self.located(environment, arguments)?;
        let started = request.command.as_ref().or(request.roots.first().map(|root| &root.name));
        match started {
            Some(name) if names::starts_other_code(name) => Err(names::not_a_subject(name)),
            Some(name) if names::runner_words(name, arguments).is_some() => Err(Error::unbound(
                format!("{name} only runs the script that it is given"),
                format!("install {name} in the script's project, and start it from there"),
            )),
            _ => Ok(request),
        }
    }

    fn launcher_cache<'a>(
        &'a self,
        invocation: Invocation<'a>,
        package: &'a str,
    ) -> LauncherCache<'a> {
        let name = package.split_once('/').map_or("", |(_, name)| name);
        LauncherCache { invocation, request: self, name }
    }
}

impl Kind for Request {
    fn binding(&self) -> Binding {
        Binding::Closure
    }

    fn names(&self) -> Vec<Literal> {
        self.roots.iter().map(|root| Literal::new(self.ecosystem.package(&root.name))).collect()
    }

    fn is_from_registry(&self) -> bool {
        self.file.is_none()
    }

    fn choose(&self, releases: &[AttestedRelease<'_>]) -> Vec<Subject> {
        if self.is_from_registry() { self.candidates(releases) } else { Vec::new() }
    }

    fn tags(&self, subject: &Subject) -> Option<Vec<String>> {
        self.tags_of(&subject.name.package())
    }

    fn can_install(&self, lock: &Lock) -> bool {
        given_lock(self, lock).is_ok()
    }

    fn dates(
        &self,
        invocation: Invocation<'_>,
        package: &Literal,
    ) -> Result<Vec<(String, Option<mcp_probe_receipt::Time>)>> {
        releases::dates_for(invocation, self, package.raw())
    }

    fn newest(&self, invocation: Invocation<'_>, package: &Literal) -> Result<Option<Literal>> {
        newest::newest(invocation, self, package)
    }

    fn first_choices<'a>(&self, releases: &[&'a Literal]) -> Vec<&'a Literal> {
        self.best_ranked(releases)
    }

    fn check_lock(&self, lock: &Lock) -> Result<(), String> {
        let is_plain = self.companions.is_empty()
            && matches!(self.roots.as_slice(), [root] if root.extras.is_empty());
        if is_plain {
            return Ok(());
        }
        let pinned = read_lock(self.ecosystem, lock).map_err(|error| error.to_string())?;
        match self.roots.iter().chain(&self.companions).find(|wanted| !pinned.provides(wanted)) {
            None => Ok(()),
            Some(wanted) => Err(format!("the launch asks for {wanted}, which the lock lacks")),
        }
    }

    fn notices(&self, environment: &Environment) -> Vec<Redacted> {
        let is_installed_nearby = |root: &&Requirement| {
            let mut places = environment.cwd.ancestors();
            places.any(|place| place.join("node_modules").join(&root.name).exists())
        };
        let roots = self.roots.iter().filter(|_| self.ecosystem == Ecosystem::Npm);
        let shadowed = roots.filter(is_installed_nearby).map(|root| {
            Redacted::scrub(format!(
                "without exec, npx may run this project's own copy of {}, which is not checked",
                root.name
            ))
        });
        shadowed.collect()
    }

    fn not_bound(&self, _subject: &Subject, arguments: &[String], cwd: &Path) -> Vec<String> {
        arguments::code(arguments, cwd, |_| false)
    }

    fn identify(
        &self,
        invocation: Invocation<'_>,
        statements: &[&Statement],
        _depth: Depth,
    ) -> Result<Vec<Subject>> {
        let found = match (&self.file, self.ecosystem) {
            (Some(file), Ecosystem::Npm) => vec![(npm::purl_of(file)?, both_digests(file)?)],
            (Some(file), Ecosystem::Pypi) => vec![(pypi::purl_of(file)?, sha256_of(file)?.into())],
            (None, Ecosystem::Npm) => npm::identify(&InstallDir::new(invocation, self)?)?,
            (None, Ecosystem::Pypi) => {
                vec![pypi::identify(&InstallDir::new(invocation, self)?, statements)?]
            }
        };
        Ok(found.iter().map(|(purl, digest)| self.subject(purl, *digest)).collect())
    }

    fn prepare(&self, invocation: Invocation<'_>, options: &Options) -> Result<Prepared> {
        let install_dir = InstallDir::new(invocation, self)?;

        let (pinned, runtime) = match (&options.locked, self.ecosystem) {
            (Some(given), _) => {
                let pinned = given_lock(self, given)?;
                let runtime = pinned.find_runtime(invocation, self, "")?;
                (pinned, runtime)
            }
            (None, Ecosystem::Npm) => npm::resolve(&install_dir)?,
            (None, Ecosystem::Pypi) => pypi::resolve(&install_dir)?,
        };
        let mut lock = pinned.lock();
        lock.allowed_scripts = allowed_scripts(&lock, &options.allow_scripts);
        let copy = Installation::new(invocation, &*pinned, &lock, runtime)?;
        let manifest = {
            let _exclusive = copy.stored.exclusive()?;
            let is_sound = |mut found| copy.check(&mut found, Depth::Deep).is_ok().then_some(found);
            match copy
                .stored
                .manifest()
                .filter(|found| !copy.may_lack_scripts(found))
                .and_then(is_sound)
            {
                Some(manifest) => manifest,
                None => copy.install(&install_dir, None)?,
            }
        };
        copy.runtime.remember(invocation, self, &lock.root);

        let (commands, default) = pinned.commands(&copy.stored.files())?;
        let command = self.command.clone().or(default.clone());
        let Some(command) = command.filter(|command| commands.contains(command)) else {
            return Err(no_such_command(self, &lock.root, &commands));
        };
        let mut runnable = copy.for_probe(&manifest, &command)?;
        let mut subject = self.subject(&lock.root, manifest.header.root);
        subject.entry_point = Some(Literal::new(&command));
        drop(copy);
        lock.packages = manifest.header.packages;
        lock.skipped_scripts = manifest.header.with_scripts;
        lock.skipped_scripts.retain(|purl| !lock.allowed_scripts.contains(purl));
        runnable.notices.extend(skipped_notice(&lock.skipped_scripts));
        Ok(Prepared {
            subject,
            entry_point_is_default: default == Some(command),
            lock: Some(lock),
            runnable: Some(runnable),
        })
    }

    fn open(
        &self,
        invocation: Invocation<'_>,
        verified: &Verified,
        depth: Depth,
        network: Network,
    ) -> Result<Runnable> {
        let attested = Attested::of(verified)?;
        let pinned = attested.checked_lock(self)?;
        let copy = Installation::of(invocation, self, &*pinned, attested)?;
        let mut manifest = copy.installed(self, attested.subject, depth, network)?;
        let mut runnable = copy.checked(&mut manifest, attested.subject, depth)?;
        // A deep check takes no manifest's word, and nothing else vouches for the cache.
        if let Some(cache) = copy.compile_cache(&runnable).filter(|_| depth == Depth::Quick) {
            runnable.use_cache(cache);
        }
        let package = attested.lock.root.package();
        self.launcher_cache(invocation, package.raw()).link(package.raw(), |it| it);
        runnable.take_data(&copy.stored, package.raw(), &manifest.entries)?;
        Ok(runnable)
    }

    fn data_owners(&self) -> Vec<String> {
        self.roots.iter().map(|root| self.ecosystem.package(&root.name)).collect()
    }

    /// A file may claim any package's name. The next release's file has another name, in the same folder.
    fn identity(&self) -> Option<String> {
        let package = self.data_owners().into_iter().next()?;
        let folder = self.file.as_ref().and_then(|file| file.parent()?.real_path().ok());
        Some(folder.map_or(package.clone(), |folder| format!("{package} in {}", folder.display())))
    }

    fn hand_back(&self, invocation: Invocation<'_>, package: &str) -> Result<Option<HandedBack>> {
        self.launcher_cache(invocation, package).hand_back(package, |it| it)
    }

    fn inspect(
        &self,
        invocation: Invocation<'_>,
        verified: &Verified,
        depth: Depth,
    ) -> Result<Option<Runnable>> {
        let attested = Attested::of(verified)?;
        let pinned = attested.checked_lock(self)?;
        if !invocation.store.has_copy_starting(&copy_name(attested.lock)) {
            return Ok(None);
        }
        let copy = Installation::of(invocation, self, &*pinned, attested)?;
        let checked = |mut found| copy.checked(&mut found, attested.subject, depth);
        copy.stored.manifest().map(checked).transpose()
    }

    fn check_holds_no_signing_key(&self, prepared: &Prepared) -> Result<()> {
        signing_key::check(self, prepared)
    }
}

fn allowed_scripts(lock: &Lock, names: &[String]) -> Vec<Literal> {
    let is_named = |purl: &Literal| {
        let mut named =
            names.iter().map(|name| Ecosystem::Npm.package(name.trim_start_matches("pkg:npm/")));
        named.any(|name| name == purl.raw() || name == purl.package().raw())
    };
    let mut purls: Vec<_> = lock.packages.iter().map(|p| p.purl.clone()).filter(is_named).collect();
    purls.sort();
    purls.dedup();
    purls
}

fn skipped_notice(skipped: &[Literal]) -> Option<Redacted> {
    let names: Vec<_> =
        skipped.iter().map(|purl| purl.raw().trim_start_matches("pkg:npm/")).collect();
    let list = Some(names.join(", ")).filter(|list| !list.is_empty())?;
    Some(Redacted::scrub(format!(
        "install scripts did not run for {list}; if the server needs one, use --allow-scripts NAME"
    )))
}

fn no_such_command(request: &Request, root: &Literal, commands: &[String]) -> Error {
    let message = match &request.command {
        Some(command) => format!("{root} does not provide the command {command}"),
        None => format!("{root} has no default command"),
    };
    let form = if request.ecosystem == Ecosystem::Npm { "npx --package" } else { "uvx --from" };
    let hint = match commands {
        [] => "it provides no command at all; name a package that is a server".to_owned(),
        _ => format!("launch it as {form} PACKAGE COMMAND; it provides {}", commands.join(", ")),
    };
    Error::unbound(message, hint)
}
