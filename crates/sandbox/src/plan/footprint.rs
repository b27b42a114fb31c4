//! What is known of a launch, and of the machine, before the server starts.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use super::{mentions::Mentions, name::Name};
use crate::links::resolved;

pub const COMPILE_CACHE_VARIABLE: &str = "NODE_COMPILE_CACHE";

#[derive(Clone, Default)]
pub struct Footprint {
    pub(super) program: PathBuf,
    pub(super) cwd: PathBuf,
    /// All that the server would inherit.
    pub(super) variables: BTreeMap<String, String>,
    /// The server's home, and ours if the launch gives it another.
    pub(super) homes: Vec<PathBuf>,
    pub(super) name: Name,
    /// The server's own arguments.
    pub arguments: Vec<String>,
    /// The variables that the launch, its config or its host's entry sets.
    pub configured: Vec<String>,
    /// Files of the subject that it may only read.
    pub code: Vec<PathBuf>,
    /// Its copy and its data in our store, which no other program uses.
    pub own: Vec<PathBuf>,
    /// Among `code`: what Node has compiled of its copy.
    pub compile_cache: Option<PathBuf>,
    /// The user's project or lone file that it runs from.
    pub local: Option<PathBuf>,
    /// It may change nothing but its own data.
    pub is_read_only: bool,
    /// It runs from a copy that an installer of ours has made.
    pub is_installed: bool,
}

#[derive(Clone, Default)]
pub struct Surroundings {
    /// Our key, policy, receipts and store. No grant opens these.
    pub private: Vec<PathBuf>,
    pub hosts: HostPlaces,
    pub mentions: Mentions,
    /// Its folders in home.
    pub own_folders: Vec<PathBuf>,
    /// What it is known by, such as `pkg:npm/NAME`. A file cannot take a registry's name here.
    pub identity: String,
    /// Records one more of those, unless another server has it.
    pub claim: Option<Claim>,
    /// A host has been starting it, so a folder that is named after it holds its own data.
    pub is_in_use: bool,
    /// The folders that it could write in earlier sessions, where any link may be its own work.
    pub worked_in: Vec<PathBuf>,
    /// With none recorded, a server with no declaration gets the project and the public network.
    pub needs: Option<mcp_probe_receipt::Needs>,
    pub keying: Keying,
    /// Only the policy can open a host, so a key's rule does not.
    pub is_locked: bool,
    /// Nothing will run under the plan, so the programs and the system's files need not be found.
    pub is_only_shown: bool,
}

/// What becomes of a server's keys.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Keying {
    /// It gets them all: nothing here can route its connections.
    #[default]
    Handed,
    /// It gets a stand-in for each that is bound.
    Routed,
    /// And for each that has no rule yet. Every connection is read, to see where they go.
    OnTrial,
}

type Claim = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// What agent hosts run or obey.
#[derive(Clone, Default)]
pub struct HostPlaces {
    pub of_user: Vec<PathBuf>,
    /// As paths from a project's folder.
    pub in_projects: Vec<PathBuf>,
}

impl Footprint {
    /// `subject` is its name with no version.
    pub fn of(command: &Command, subject: &str) -> Self {
        let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
        let mut variables: BTreeMap<_, _> =
            env::vars_os().map(|(k, v)| (text(&k), text(&v))).collect();
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => variables.insert(text(name), text(value)),
                None => variables.remove(&text(name)),
            };
        }
        let named = variables.get("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
        let mut homes =
            Vec::from_iter(named.into_iter().chain(env::home_dir()).map(|it| resolved(&it)));
        homes.dedup();
        let cwd = resolved(command.get_current_dir().unwrap_or(Path::new(".")));
        let (program, name) = (cwd.join(command.get_program()), Name::of(subject));
        Self { program, cwd, variables, homes, name, ..Self::default() }
    }

    pub fn homes(&self) -> &[PathBuf] {
        &self.homes
    }

    pub(super) fn home(&self) -> Option<&Path> {
        self.homes.first().map(PathBuf::as_path)
    }

    /// The absolute path in a variable.
    pub(super) fn folder_in(&self, variable: &str) -> Option<PathBuf> {
        self.variables.get(variable).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    /// Where one of the `XDG_` variables leads, set or not.
    pub(super) fn base_folder(&self, variable: &str, in_home: &str) -> Option<PathBuf> {
        self.folder_in(variable).or_else(|| Some(self.home()?.join(in_home)))
    }

    pub(super) fn search_path(&self) -> Vec<PathBuf> {
        let path = self.variables.get("PATH").map(String::as_str).unwrap_or_default();
        env::split_paths(path).filter(|bin| bin.is_absolute()).collect()
    }

    /// Whether granting `folder` would hand over a whole home.
    pub(super) fn holds_a_home(&self, folder: &Path) -> bool {
        folder.parent().is_none() || self.homes.iter().any(|home| home.starts_with(folder))
    }

    /// A path as a user or an author wrote it, with its links still in it.
    pub fn absolute(&self, written: &str) -> PathBuf {
        let in_home = Path::new(written).strip_prefix("~").ok().zip(self.home());
        in_home.map_or_else(|| self.cwd.join(written), |(rest, home)| home.join(rest))
    }

    pub(super) fn with_tilde(&self, path: &Path) -> String {
        let mut homes = self.homes.iter().filter(|home| home.parent().is_some());
        let in_home = homes.find_map(|home| path.strip_prefix(home).ok());
        let path = in_home.map_or(path.to_owned(), |rest| Path::new("~").join(rest));
        PathBuf::from_iter(path.components()).to_string_lossy().into_owned()
    }
}

pub(super) fn is_under(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// Each of the blank-separated `names` in `folder`.
pub(super) fn within<'a>(folder: &'a Path, names: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    names.split_whitespace().map(|name| folder.join(name))
}

/// What is in `folder`; nothing if it cannot be read.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}
