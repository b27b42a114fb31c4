//! Where a launcher keeps a package that it runs without us, and so where its server saved data.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use mcp_probe_files::RealPath as _;
use mcp_probe_receipt::Sha512;

use super::invocation::Invocation;
use crate::{
    error::{Error, Result},
    files::{
        manifests::package_json,
        names::{children, file_name},
    },
    process::{
        installer,
        npmrc::{self, Npmrc},
        words::Flag,
    },
    spec::{Request, Through, pypi},
    store::Foreign,
};

/// One package of a launch, as its launcher would install it.
pub(super) struct LauncherCache<'a> {
    pub(super) invocation: Invocation<'a>,
    pub(super) request: &'a Request,
    pub(super) name: &'a str,
}

/// Where an unwrapped server finds its data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HandedBack {
    pub installations: Vec<PathBuf>,
    /// Files in the store that have no place there.
    pub left: Vec<PathBuf>,
}

impl LauncherCache<'_> {
    /// From now on, each start of `package` takes in what was saved under the launcher.
    /// `placed` says where an installation's files lie in our copy.
    pub(super) fn link(&self, package: &str, placed: impl Fn(Foreign) -> Foreign) {
        let find = || self.installations().into_iter().map(placed).collect();
        self.invocation.store.link_foreign(package, &self.key(), find);
    }

    /// `None` if the server has never had any data here.
    pub(super) fn hand_back(
        &self,
        package: &str,
        placed: impl Fn(Foreign) -> Foreign,
    ) -> Result<Option<HandedBack>> {
        let store = self.invocation.store;
        if store.data_files(package).is_empty() && !store.has_taken_foreign(package) {
            return Ok(None);
        }
        let mut handed = HandedBack { installations: Vec::new(), left: Vec::new() };
        // The launcher may be about to replace what a host that is still open has saved to.
        store.take_foreign_news(package)?;
        for foreign in self.install()?.into_iter().map(placed) {
            handed.installations.push(foreign.directory.clone());
            handed.left = store.hand_to(package, foreign)?;
        }
        Ok(Some(handed))
    }

    /// Tells this launch from those that have other installations.
    fn key(&self) -> String {
        let launcher = match self.request.through {
            Through::Npx => "npx",
            Through::Pnpm => "pnpm",
            Through::Bun => "bunx",
            Through::Uvx => "uvx",
            Through::Pipx => "pipx",
        };
        let written = mcp_probe_receipt::Sha256::of(self.request.written.join("\n"));
        format!("{launcher} {written:.16}")
    }

    /// Every installation that this launch may have run from.
    fn installations(&self) -> Vec<Foreign> {
        match self.request.through {
            Through::Npx => self.of_npx(),
            Through::Pnpm => {
                self.of_pnpm().iter().filter_map(|root| self.lone_package(root)).collect()
            }
            Through::Bun => {
                Vec::from_iter(self.bun_folder().and_then(|root| self.node_tree(&root)))
            }
            Through::Uvx | Through::Pipx => {
                self.environments().iter().filter_map(|venv| self.environment(venv)).collect()
            }
        }
    }

    /// Has the launcher install what its next start would, and gives what that start may run from.
    /// A launcher that replaced an older release later would delete the data with it.
    fn install(&self) -> Result<Vec<Foreign>> {
        let task = format!("having its launcher install {}", self.name);
        let finished =
            self.command_that_installs().and_then(|mut it| installer::run(&mut it, &task));
        let python = finished.as_ref().ok().map(|it| PathBuf::from(it.stdout.trim()));
        let venv =
            python.as_deref().and_then(|python| self.environment(python.parent()?.parent()?));
        let mut found = venv.map_or_else(|| self.installations(), |venv| vec![venv]);
        if self.request.through != Through::Npx {
            let installed = |it: &Foreign| it.installed.first().and_then(|(_, by)| modified(by));
            found = Vec::from_iter(found.into_iter().max_by_key(installed));
        }
        if found.is_empty() {
            let hint = "start it once without mcp-probe, then wrap and unwrap it again";
            finished?.output(hint)?;
            return Err(Error::undecided(
                format!("its launcher's copy of {} was not found", self.name),
                hint,
            ));
        }
        Ok(found)
    }

    /// It runs Node or Python in place of the server.
    fn command_that_installs(&self) -> Result<Command> {
        let Request { through, launcher, written, settings, python, companions, cache, .. } =
            self.request;
        let (program, before, package, after): (_, &[&str], _, &[&str]) = match through {
            Through::Npx => ("npm", &["exec", "--yes"], "--package", &["--", "node", "--version"]),
            Through::Pnpm => ("pnpm", &[], "--package", &["dlx", "node", "--version"]),
            // bunx runs only the package's own commands, and looks for one after it has installed.
            Through::Bun => ("bun", &["x"], "--package", &["no-such-command"]),
            Through::Uvx => ("uv", &["tool", "run"], "--from", &PRINT_PYTHON),
            Through::Pipx => ("pipx", &["run"], "--spec", &PRINT_PYTHON),
        };
        let program = self.invocation.programs().find_beside(launcher, program)?;
        let mut command = self.invocation.environment.command(program);
        command.args(before).args(settings.iter().map(Flag::joined));
        command.args(python.iter().map(|python| format!("--python={python}")));
        command.args(cache.iter().map(|cache| format!("--cache-dir={cache}")));
        command.args(companions.iter().map(|companion| format!("--with={companion}")));
        command.args(written.iter().map(|spec| format!("{package}={spec}"))).args(after);
        Ok(command)
    }

    /// npx runs the project's or the global installation if that fits, and else its own.
    fn of_npx(&self) -> Vec<Foreign> {
        let (environment, request) = (self.invocation.environment, self.request);
        let node = self.invocation.programs().find_beside(&request.launcher, "node");
        let settings = Npmrc::read(environment, &request.settings, &node.unwrap_or_default());
        let cache = settings.cache(environment);
        let mut specs = request.written.clone();
        specs.sort();
        let own = cache.join("_npx").join(hex::encode(&Sha512::of(specs.join("\n")).0[..8]));
        let (library, commands) = match cfg!(windows) {
            true => (settings.prefix.clone(), settings.prefix.clone()),
            false => (settings.prefix.join("lib"), settings.prefix.join("bin")),
        };
        let global = self.package_in(&library, &commands);
        let project = self.lone_package(npmrc::project_of(&environment.cwd));
        [self.node_tree(&own), project, global].into_iter().flatten().collect()
    }

    fn of_pnpm(&self) -> Vec<PathBuf> {
        let environment = self.invocation.environment;
        let usual = match std::env::consts::OS {
            "windows" => environment.folder("LOCALAPPDATA", "AppData/Local").join("pnpm-cache"),
            "macos" => environment.folder("XDG_CACHE_HOME", "Library/Caches").join("pnpm"),
            _ => environment.folder("XDG_CACHE_HOME", ".cache").join("pnpm"),
        };
        let cache = Npmrc::read(environment, &[], Path::new("")).path("cache-dir").unwrap_or(usual);
        children(&cache.join("dlx")).iter().map(|launch| launch.join("pkg")).collect()
    }

    fn bun_folder(&self) -> Option<PathBuf> {
        let named =
            ["BUN_TMPDIR", "TMPDIR"].iter().find_map(|it| self.invocation.environment.get(it));
        let temporary = named.map_or_else(std::env::temp_dir, PathBuf::from);
        let spec = self.request.written.first()?;
        let tag = if spec.get(1..)?.contains('@') { "" } else { "@latest" };
        #[cfg(unix)]
        // Some releases of Bun ignore both variables.
        let folders = [temporary, "/tmp".into()]
            .map(|it| it.join(format!("bunx-{}-{spec}{tag}", rustix::process::getuid().as_raw())));
        #[cfg(not(unix))]
        let folders = {
            let wanted = format!("{spec}{tag}");
            let (first, rest) = wanted.split_once('/').unwrap_or((&wanted, ""));
            let is_it =
                |it: &PathBuf| file_name(it).starts_with("bunx-") && file_name(it).ends_with(first);
            Vec::from_iter(children(&temporary).into_iter().filter(is_it).map(|it| it.join(rest)))
        };
        folders.into_iter().find(|folder| is_ours(folder))
    }

    /// An installation of this package alone, with its dependencies.
    fn node_tree(&self, root: &Path) -> Option<Foreign> {
        let (own, modules) = (Path::new("node_modules").join(self.name), root.join("node_modules"));
        let command = self.lone_package(root)?.installed.pop()?.1;
        // Install scripts run after the commands are linked, and before npm writes its lock.
        let last = Some(modules.join(".package-lock.json")).filter(|lock| lock.exists());
        let installed = vec![(own, command.clone()), (PathBuf::new(), last.unwrap_or(command))];
        Some(Foreign { directory: root.to_owned(), prefix: PathBuf::new(), installed })
    }

    /// The package's own folder, among others or behind a link.
    fn lone_package(&self, root: &Path) -> Option<Foreign> {
        self.package_in(root, &root.join("node_modules/.bin"))
    }

    /// Installers link its command into `commands` once every file is there.
    fn package_in(&self, root: &Path, commands: &Path) -> Option<Foreign> {
        let prefix = Path::new("node_modules").join(self.name);
        // A link may lead to the author's own checkout, which is no installation.
        let directory = root.join(&prefix).real_path().ok().filter(|it| it.ends_with(&prefix))?;
        let manifest = package_json(&directory)?;
        let named = manifest["bin"].as_object().and_then(|all| all.keys().next());
        let command = commands.join(named.map_or(self.name, String::as_str).rsplit('/').next()?);
        let command = [command.with_added_extension("exe"), command]
            .into_iter()
            .find(|it| modified(it).is_some())?;
        Some(Foreign { directory, prefix, installed: vec![(PathBuf::new(), command)] })
    }

    fn environments(&self) -> Vec<PathBuf> {
        let environment = self.invocation.environment;
        if self.request.through == Through::Pipx {
            let caches = [
                environment.folder("PIPX_HOME", ".local/pipx").join(".cache"),
                environment.folder("XDG_CACHE_HOME", ".cache").join("pipx"),
                environment.home().join("Library/Caches/pipx"),
                environment.folder("LOCALAPPDATA", "AppData/Local").join("pipx/pipx/Cache"),
            ];
            return caches.iter().flat_map(|cache| children(cache)).collect();
        }
        let ask = |what: &str| {
            let uv = self.invocation.programs().find_beside(&self.request.launcher, "uv").ok()?;
            let mut uv = environment.command(uv);
            uv.args([what, "dir", "--color=never"]);
            uv.args(self.request.cache.iter().map(|cache| format!("--cache-dir={cache}")));
            let answer =
                installer::run(&mut uv, "asking uv for its folders").ok()?.output("").ok()?;
            Some(environment.cwd.join(answer.trim()))
        };
        let buckets = ask("cache").iter().flat_map(|cache| children(cache)).collect::<Vec<_>>();
        let archives = buckets.iter().filter(|bucket| file_name(bucket).starts_with("archive-"));
        let tool = ask("tool").map(|tools| tools.join(self.name));
        archives.flat_map(|archive| children(archive)).chain(tool).collect()
    }

    /// `venv`, if it has this package.
    fn environment(&self, venv: &Path) -> Option<Foreign> {
        venv.join("pyvenv.cfg").metadata().ok()?;
        let libraries = children(&venv.join("lib")).into_iter().chain([venv.join("Lib")]);
        let mut metadata =
            Vec::from_iter(libraries.flat_map(|it| children(&it.join("site-packages"))));
        metadata.retain(|folder| file_name(folder).ends_with(".dist-info"));
        let name_of = |folder: &PathBuf| {
            pypi::normalised(file_name(folder).split('-').next().unwrap_or_default())
        };
        metadata.iter().find(|folder| name_of(folder) == self.name)?;
        let last =
            metadata.iter().map(|folder| folder.join("RECORD")).max_by_key(|it| modified(it))?;
        let directory = venv.real_path().ok()?;
        Some(Foreign { directory, prefix: PathBuf::new(), installed: vec![(PathBuf::new(), last)] })
    }
}

const PRINT_PYTHON: [&str; 5] = ["python", "-I", "-S", "-c", "import sys; print(sys.executable)"];

fn modified(file: &Path) -> Option<std::time::SystemTime> {
    fs::symlink_metadata(file).and_then(|it| it.modified()).ok()
}

/// Anyone may make a folder of that name in the temporary directory.
fn is_ours(folder: &Path) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt as _;
        folder.symlink_metadata().is_ok_and(|it| it.uid() == rustix::process::getuid().as_raw())
    }
    #[cfg(not(unix))]
    folder.is_dir()
}
