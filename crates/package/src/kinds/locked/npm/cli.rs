//! Calls npm with the user's registry settings, and with none that change what a lock means.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use mcp_probe_files::RealPath as _;
use mcp_probe_receipt::wording::listed;
use serde_json::Value;

use super::{
    document,
    installed::Scripts,
    registry::{self, Registry},
};
use crate::{
    error::{At as _, Error, Result},
    files::manifests,
    kinds::invocation::Logins,
    kinds::locked::{checked_lock::other_bytes, install_dir::InstallDir},
    process::{
        installer,
        npmrc::{self, Npmrc},
        words::Flag,
    },
    progress,
};

const FIXED: &str = "--global=false --location=project --workspaces=false --dry-run=false \
    --force=false --package-lock=true --lockfile-version=3 --install-strategy=hoisted \
    --legacy-peer-deps=false --strict-peer-deps=false --prefer-dedupe=false --engine-strict=false \
    --include=optional --include=peer --bin-links=true --save=true --audit=false --fund=false \
    --update-notifier=false --progress=false --color=false --loglevel=error";

/// No setting of the user's may add a script, replace its shell, or hide that it ran.
const FOR_SCRIPTS: &str = "--ignore-scripts=false --rebuild-bundle=false --script-shell= \
    --foreground-scripts=false --loglevel=info";

/// The keys of a project's `.npmrc` that say where packages come from. Others can name programs.
const PROJECT_KEYS: &[&str] = &[
    "registry",
    "_auth",
    "_authtoken",
    "_password",
    "username",
    "email",
    "ca",
    "ca[]",
    "cafile",
    "certfile",
    "keyfile",
    "strict-ssl",
    "proxy",
    "https-proxy",
    "noproxy",
];

const PATH_KEYS: [&str; 3] = ["cafile", "cache", "userconfig"];

const REGISTRY_HINT: &str =
    "check the name, the network and your npm registry settings (npm view NAME)";

pub(super) struct Npm<'a> {
    install_dir: &'a InstallDir<'a>,
    program: PathBuf,
    node: &'a Path,
    project: &'a Path,
}

impl<'a> Npm<'a> {
    pub(super) fn new(
        install_dir: &'a InstallDir<'a>,
        node: &'a Path,
        project: &'a Path,
    ) -> Result<Self> {
        let programs = install_dir.invocation.programs();
        let program = (programs.find_beside(&install_dir.request.launcher, "npm"))
            .or_else(|_| programs.find_beside(&node.to_string_lossy(), "npm"))?;
        if let Some(settings) = project_settings(&install_dir.invocation.environment.cwd) {
            fs::write(project.join(".npmrc"), settings).at(project)?;
        }
        Ok(Self { install_dir, program, node, project })
    }

    /// The tarball that npm picks for `spec`, and its version.
    pub(super) fn download(&self, spec: &str) -> Result<(PathBuf, String)> {
        let (file, _, version) =
            self.download_all(&[spec.to_owned()])?.pop().ok_or_else(unknown_answer)?;
        Ok((file, version))
    }

    /// Each tarball, with its package's name and version.
    pub(super) fn download_all(&self, specs: &[String]) -> Result<Vec<(PathBuf, String, String)>> {
        let directory = self.install_dir.staging.path();
        let (mut npm, settings) = (self.command("pack"), self.settings());
        npm.envs(specs.iter().filter_map(|spec| registry::login_for_host(&settings, spec)));
        npm.args(["--json", "--prefer-online", "--pack-destination"])
            .arg(directory)
            .arg("--")
            .args(specs);
        let answer = self.run(npm, &format!("fetching {}", listed(specs, ", ")))?;
        // A list, or since npm 12 an object by name.
        let packed = match serde_json::from_str(&answer) {
            Ok(Value::Array(all)) => all,
            Ok(Value::Object(all)) => all.into_values().collect(),
            _ => return Err(unknown_answer()),
        };
        let described = |packed: &Value| {
            let text = |key: &str| packed[key].as_str().map(str::to_owned);
            let file = text("filename")?.trim_start_matches('@').replace(['/', '\\'], "-");
            Some((directory.join(file), text("name")?, text("version")?))
        };
        packed.iter().map(|packed| described(packed).ok_or_else(unknown_answer)).collect()
    }

    /// Whether it is npm itself, or a version manager's link to it. A wrapper may screen what is
    /// installed, or name another registry, so it is never passed by.
    pub(super) fn is_plain(&self) -> bool {
        let is_own = |real: PathBuf| {
            ["npm-cli.js", "npm.cmd", "volta-shim"].iter().any(|it| real.ends_with(it))
        };
        self.program.real_path().is_ok_and(is_own)
            || self.program.parent().is_some_and(|it| it.ends_with("shims"))
    }

    pub(super) fn registry(&self) -> Option<Registry> {
        Registry::of(self.settings()).filter(|_| self.is_plain())
    }

    pub(super) fn settings(&self) -> Npmrc {
        Npmrc::read(
            self.install_dir.invocation.environment,
            &self.install_dir.request.settings,
            self.node,
        )
    }

    /// Fields of the registry's description of `spec`.
    pub(super) fn view(&self, spec: &str, fields: &[&str]) -> Result<Vec<Value>> {
        let mut npm = self.command("view");
        // Someone is waiting, and npm's own retries take over a minute.
        npm.args(["--json", "--fetch-retries=0", "--fetch-timeout=20000", "--", spec]).args(fields);
        Ok(match serde_json::from_str(&self.run(npm, &format!("listing {spec}"))?) {
            Ok(Value::Array(items)) => items,
            one => one.into_iter().collect(),
        })
    }

    /// npm says nothing of a package with no tag `latest`, unless it is asked about releases.
    pub(super) fn view_of_package(&self, name: &str, fields: &[&str]) -> Result<Vec<Value>> {
        match self.view(name, fields)? {
            answer if answer.is_empty() => self.view(&format!("{name}@>=0.0.0-0"), fields),
            answer => Ok(answer),
        }
    }

    pub(super) fn resolve(&self) -> Result<()> {
        let is_legacy = self.settings().get("legacy-peer-deps") == Some("true");
        self.run_with_peers(["install", "--package-lock-only"], "resolving dependencies", is_legacy)
    }

    /// The lock decides what is installed, whatever this user's npm would have chosen.
    pub(super) fn install_from_lock(&self) -> Result<()> {
        self.run_with_peers(["ci", "--package-lock-only=false"], "installing from the lock", true)
    }

    /// With `may_drop`, peers that cannot be met are left out, as under `legacy-peer-deps`.
    fn run_with_peers(&self, [verb, flag]: [&str; 2], task: &str, may_drop: bool) -> Result<()> {
        let command = |more: &[&str]| {
            let mut npm = self.command(verb);
            npm.arg(flag).args(more);
            npm
        };
        let finished = installer::run(&mut command(&[]), task)?;
        let is_about_peers =
            ["ERESOLVE", "ETARGET", "EUSAGE"].iter().any(|it| finished.stderr.contains(it));
        match may_drop && !finished.succeeded && is_about_peers {
            true => self.run(command(&["--legacy-peer-deps=true"]), task),
            false => outcome(finished),
        }
        .map(drop)
    }

    /// Fails unless npm's log shows each script running: it exits 0 after skipping one.
    pub(super) fn run_scripts(&self, packages: &[Scripts<'_>]) -> Result<()> {
        let names: Vec<_> = packages.iter().map(Scripts::name).collect();
        let task = format!("running the install scripts of {}", names.join(", "));
        progress::report(&task);
        let mut npm = self.command("rebuild");
        // By folder, since a name misses a package that is installed under an alias.
        npm.args(FOR_SCRIPTS.split_whitespace()).arg("--");
        npm.args(packages.iter().map(|package| format!("./{}", package.path)));
        // Without this npm 12 skips them. "All" is only the packages that are named here.
        npm.env("npm_config_dangerously_allow_all_scripts", "true");
        self.install_dir.invocation.confine(
            &mut npm,
            self.install_dir.staging.path(),
            Logins::None,
        )?;
        let finished = installer::run(&mut npm, &task)?;
        let log = finished.stderr.clone();
        finished.output("install what the script needs to build")?;
        for package in packages {
            if let Some(event) =
                package.events.iter().find(|event| !shows_run(&log, event, package.path))
            {
                return Err(Error::undecided(
                    format!("npm skipped the {event} script of {}", package.name()),
                    "look for an npm setting or wrapper that blocks scripts, or attest without --allow-scripts",
                ));
            }
        }
        Ok(())
    }

    fn command(&self, verb: &str) -> Command {
        let mut environment = self.install_dir.invocation.environment.clone();
        self.node.parent().into_iter().for_each(|bin| environment.prepend_to_path(bin));
        let mut npm = environment.command(&self.program);
        npm.current_dir(self.project).arg(verb);
        // On Windows npm takes a prefix for its global folder too, and would install the project into itself.
        if !(cfg!(windows) && verb == "install") {
            npm.arg("--prefix").arg(self.project);
        }
        // npm runs in the store, and a relative path is meant from the launch.
        let (settings, given) = (self.settings(), &self.install_dir.request.settings);
        let is_relative =
            |key: &&&str| settings.get(key).is_some_and(|it| Path::new(it).is_relative());
        let paths =
            PATH_KEYS.iter().filter(is_relative).filter_map(|key| Some((key, settings.path(key)?)));
        npm.args(FIXED.split_whitespace()).args(given.iter().map(Flag::joined));
        npm.args(paths.map(|(key, path)| format!("--{key}={}", path.display())));
        // Our prefix would move it, and a scope's registry with it. With no file, npm reads none.
        npm.arg(format!("--globalconfig={}", settings.global_file.display()));
        // Preparing a git dependency runs its code. Older releases ignore this variable.
        npm.arg("--ignore-scripts=true").env("npm_config_allow_git", "none");
        npm
    }

    fn run(&self, mut npm: Command, task: &str) -> Result<String> {
        outcome(installer::run(&mut npm, task)?)
    }
}

fn outcome(finished: installer::Finished) -> Result<String> {
    let says = |code| !finished.succeeded && finished.stderr.contains(code);
    if says("EINTEGRITY") && !finished.found_the_disk_full() {
        Err(other_bytes(&finished.complaint()))
    } else if says("EALLOWGIT") {
        Err(document::not_from_registry(&finished.complaint()))
    } else {
        finished.output(REGISTRY_HINT)
    }
}

fn unknown_answer() -> Error {
    Error::undecided("npm pack gave an answer of an unknown form", "use npm 9 or later")
}

/// npm logs `npm info run NAME@VERSION EVENT FOLDER COMMAND` as it starts a script.
fn shows_run(log: &str, event: &str, path: &str) -> bool {
    log.lines().any(|line| {
        let line = line.replace(std::path::MAIN_SEPARATOR, "/");
        let words: Vec<&str> = line.split_whitespace().collect();
        words.windows(5).any(|w| [w[0], w[1], w[3], w[4]] == ["info", "run", event, path])
    })
}

/// npm runs in the store, so it would not see the `.npmrc` that npx sees.
fn project_settings(cwd: &Path) -> Option<String> {
    let file = npmrc::project_of(cwd).join(".npmrc");
    let text = manifests::text(&file)?;
    let is_about_registries = |line: &&str| {
        let key = line.split('=').next().and_then(|key| key.trim().rsplit(':').next());
        key.is_some_and(|key| PROJECT_KEYS.contains(&key.to_ascii_lowercase().as_str()))
    };
    Some(text.split(['\r', '\n']).filter(is_about_registries).collect::<Vec<_>>().join("\n"))
}
