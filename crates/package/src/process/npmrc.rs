//! npm's settings, read as npm reads them, since starting npm to ask takes a third of a second.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use mcp_probe_files::RealPath as _;

use super::{environment::Environment, words::Flag};

use crate::files::manifests;

pub(crate) struct Npmrc {
    values: HashMap<String, String>,
    home: PathBuf,
    cwd: PathBuf,
    /// Where global packages go.
    pub(crate) prefix: PathBuf,
    pub(crate) global_file: PathBuf,
}

/// The folder whose `.npmrc` npm takes for the project's.
pub(crate) fn project_of(cwd: &Path) -> &Path {
    let is_project =
        |place: &&Path| ["package.json", "node_modules"].iter().any(|n| place.join(n).exists());
    cwd.ancestors().find(is_project).unwrap_or(cwd)
}

impl Npmrc {
    /// Flags come first, then variables, and the project's, the user's, the global and npm's own file.
    pub(crate) fn read(environment: &Environment, flags: &[Flag], node: &Path) -> Self {
        let (builtin, node) =
            (builtin_file(environment, node), node.real_path().unwrap_or_else(|_| node.to_owned()));
        let beside_node = node.ancestors().nth(if cfg!(windows) { 1 } else { 2 });
        let usual_prefix = environment.get("APPDATA").filter(|_| cfg!(windows));
        let usual_prefix = usual_prefix.map(|folder| Path::new(&folder).join("npm"));
        let usual_prefix =
            usual_prefix.or(environment.get("PREFIX").filter(|it| !it.is_empty()).map(Into::into));
        let mut settings = Self {
            global_file: PathBuf::new(),
            values: HashMap::new(),
            home: environment.home(),
            cwd: environment.cwd.clone(),
            prefix: usual_prefix.or(beside_node.map(Path::to_owned)).unwrap_or_default(),
        };
        for Flag { name, value } in flags.iter().rev() {
            settings.add(name.trim_start_matches('-'), value.as_deref().unwrap_or("true"));
        }
        for (name, value) in environment.variables() {
            let key = name.get(..11).filter(|start| start.eq_ignore_ascii_case("npm_config_"));
            match key.map(|_| &name[11..]).filter(|_| !value.is_empty()) {
                Some(key) if key.starts_with("//") => settings.add(key, &value),
                Some(key) => settings.add(&dashed(key), &value),
                None => {}
            }
        }
        let given = settings.values.clone();
        settings.add_file(environment, &project_of(&environment.cwd).join(".npmrc"));
        // A checkout must not lead npm to a file of its own, which could name programs.
        settings.values.retain(|key, _| {
            given.contains_key(key)
                || !["prefix", "userconfig", "globalconfig"].contains(&key.as_str())
        });
        let own = settings.path("userconfig").unwrap_or_else(|| settings.home.join(".npmrc"));
        settings.add_file(environment, &own);
        // npm's own file comes last, but can say where the global one is, as Homebrew's does.
        let nearer = settings.values.clone();
        builtin.iter().for_each(|file| settings.add_file(environment, file));
        settings.prefix = settings.path("prefix").unwrap_or(settings.prefix);
        settings.global_file =
            settings.path("globalconfig").unwrap_or_else(|| settings.prefix.join("etc/npmrc"));
        settings.values = nearer;
        for file in [settings.global_file.clone()].into_iter().chain(builtin) {
            settings.add_file(environment, &file);
        }
        settings
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub(crate) fn path(&self, key: &str) -> Option<PathBuf> {
        let text = self.get(key)?;
        Some(
            text.strip_prefix("~/")
                .map_or_else(|| self.cwd.join(text), |rest| self.home.join(rest)),
        )
    }

    pub(crate) fn cache(&self, environment: &Environment) -> PathBuf {
        self.path("cache").unwrap_or_else(|| match cfg!(windows) {
            true => environment.folder("LOCALAPPDATA", "AppData/Local").join("npm-cache"),
            false => self.home.join(".npm"),
        })
    }

    fn add(&mut self, key: &str, value: &str) {
        self.values.entry(key.into()).or_insert_with(|| value.into());
    }

    fn add_file(&mut self, environment: &Environment, file: &Path) {
        let text = manifests::text(file).unwrap_or_default();
        // A later line of one file wins.
        for line in
            text.split(['\r', '\n']).rev().map(str::trim).filter(|it| !it.starts_with(['#', ';']))
        {
            let Some((key, value)) = line.split_once('=') else { continue };
            let value = value.trim();
            let quoted = ['"', '\''].iter().find_map(|q| value.strip_prefix(*q)?.strip_suffix(*q));
            let value =
                quoted.unwrap_or_else(|| value.split(['#', ';']).next().unwrap_or(value).trim());
            self.add(&expanded(key.trim(), environment), &expanded(value, environment));
        }
    }
}

fn builtin_file(environment: &Environment, node: &Path) -> Option<PathBuf> {
    let folders = node.parent().map(Path::to_owned).into_iter().chain(environment.path());
    let npm = folders.flat_map(|it| it.join("npm").real_path()).next()?;
    npm.ancestors()
        .nth(2)
        .filter(|_| npm.ends_with("bin/npm-cli.js"))
        .map(|root| root.join("npmrc"))
}

/// `npm_config__auth` keeps its first underscore.
fn dashed(key: &str) -> String {
    let (first, rest) = key.split_at_checked(1).unwrap_or((key, ""));
    (first.to_owned() + &rest.replace('_', "-")).to_lowercase()
}

/// `${NAME}` stays as it is if that is not set, and `${NAME?}` is then empty.
fn expanded(text: &str, environment: &Environment) -> String {
    let mut parts = text.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let filled = part.split_once('}').and_then(|(name, rest)| {
            let value = environment.get(name.trim_end_matches('?'));
            let value = value.or(name.ends_with('?').then(Default::default))?;
            Some(value.to_string_lossy().into_owned() + rest)
        });
        text + &filled.unwrap_or_else(|| format!("${{{part}"))
    })
}
