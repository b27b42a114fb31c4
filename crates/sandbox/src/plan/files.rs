//! The files that a sandboxed server gets.

use std::{
    fs::File,
    io::Read as _,
    path::{Path, PathBuf},
};

use mcp_probe_receipt::{Literal, Permissions};

use super::{
    allowed::{Right, Why},
    baseline,
    footprint::{entries, is_under},
    git,
    guarded::own_credentials,
    mentions,
    paths::SHARED,
    references::is_data_file,
    rules::Plan,
};
use crate::{Access, ProtectedNames, links::resolved, system_paths};

impl Plan {
    pub(super) fn allow_baseline(&mut self) {
        let settings = git::UserSettings::read(self.paths());
        let mut from_before = self.home().data_from_before();
        if let Some(place) = own_credentials(self.paths()) {
            self.profile.exceptions.push((place.clone(), Access::Write));
            from_before.push(place);
        }
        let Self { profile, footprint, surroundings, guarded, ordinary, .. } = self;
        surroundings.own_folders.extend(from_before);
        ordinary.extend_from_slice(&settings.readable);
        profile.read.clone_from(ordinary);
        profile.write.clear();
        let devices = if surroundings.is_only_shown { Vec::new() } else { system_paths().1 };
        profile.own = [devices, footprint.own.clone()].concat();
        profile.shared = SHARED.map(PathBuf::from).into();
        profile.hidden.extend_from_slice(&guarded.hidden);
        profile.read_only = [&guarded.read_only[..], &settings.configs].concat();
        profile.protected =
            Some(ProtectedNames { names: guarded.names.clone(), git_configs: settings.configs });
        profile.substitutes = settings.without_credentials;

        for place in self.surroundings.own_folders.clone() {
            // It may have put a link there since.
            if !place.is_symlink() {
                let list = match (is_a_file(&place), self.home().is_in_sight(&place)) {
                    (true, _) => &mut self.profile.files,
                    (false, true) => &mut self.profile.write,
                    (false, false) => &mut self.profile.own,
                };
                list.push(place.clone());
                self.note_path(&place, Access::Write, Why::OwnFolder);
            }
        }
        self.footprint.code.clone().into_iter().for_each(|code| self.allow_own(code, Access::Read));
        match self.footprint.local.clone() {
            Some(project) if project.is_dir() => {
                let is_users_too = self.footprint.cwd.starts_with(&project);
                self.allow_own(
                    project,
                    if is_users_too { self.at_most(Access::Write) } else { Access::Write },
                );
            }
            Some(script) => {
                self.allow_beside(&script);
                self.allow_own(script, Access::Read);
            }
            None => {}
        }
    }

    /// A plugin's server lies inside its host's folder.
    fn allow_own(&mut self, path: PathBuf, access: Access) {
        let is_inside_guarded =
            self.guarded.place_of(&path).is_some_and(|place| resolved(place) != path)
                || path.parent().is_some_and(|above| self.guarded.has_protected_name(above));
        if is_inside_guarded && !is_under(&path, &self.surroundings.private) {
            self.profile.exceptions.push((path.clone(), access));
        }
        self.profile.write.extend((access == Access::Write).then_some(path));
    }

    /// What a lone script names in its folder, and its namesakes there, such as `notes.json` for `notes.js`.
    fn allow_beside(&mut self, script: &Path) {
        let Some(folder) = script.parent() else { return };
        let (names, is_home) = (mentions::file_names(script), self.footprint.holds_a_home(folder));
        let namesakes = ["json", "log", "db"].map(|end| script.with_extension(end));
        let data = names.iter().map(|name| folder.join(name)).filter(|path| is_data_file(path));
        let is_module = |path: &Path| {
            path.extension()
                .is_some_and(|end| ["py", "js", "mjs", "cjs", "ts"].iter().any(|it| end == *it))
        };
        let is_named = |path: &PathBuf| {
            let has = |name: Option<&std::ffi::OsStr>| {
                name.and_then(|it| it.to_str()).is_some_and(|it| names.contains(it))
            };
            has(path.file_name()) || (is_module(path) && has(path.file_stem()))
        };
        let named = entries(folder).map(|entry| entry.path()).filter(is_named);
        for path in Vec::from_iter(data.chain(namesakes).chain(named)) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_users = is_home && (path.is_dir() || name.starts_with('.'));
            if path == script || path.is_symlink() || is_users {
                continue;
            }
            // A manifest would change how the script itself runs.
            let is_data = is_data_file(&path)
                && !name.starts_with("package")
                && !name.ends_with("config.json");
            let (list, access) = match is_data {
                true => (&mut self.profile.files, Access::Write),
                false => (&mut self.profile.read, Access::Read),
            };
            list.push(path.clone());
            if path.exists() {
                self.note_path(&path, access, Why::OwnCode);
            }
        }
    }

    pub(super) fn allow_files(&mut self, permissions: &Permissions) {
        for (entries, access) in
            [(&permissions.read, Access::Read), (&permissions.write, Access::Write)]
        {
            let access = self.at_most(access);
            for entry in entries.iter().map(Literal::raw) {
                self.in_project = (entry == "@cwd").then_some(access).or(self.in_project);
                for path in self.paths().of_entry(entry) {
                    let repository = match entry {
                        "@cwd" => git::repository_around(&path, self.paths()),
                        _ => git::repository_at(&path),
                    };
                    // An agent keeps its worktrees among its own settings.
                    let top =
                        repository.first().filter(|top| path.starts_with(top)).unwrap_or(&path);
                    if entry == "@cwd"
                        && self.guarded.place_of(top).is_some()
                        && top.join(".git").is_file()
                    {
                        self.allow_own(top.clone(), access);
                    }
                    self.allow(path, access, Why::of_entry(entry));
                    repository
                        .into_iter()
                        .for_each(|path| self.allow(path, access, Why::Repository));
                }
            }
        }
    }

    /// A launch names programs in order to run them, and the system's files in order to read them.
    fn allow(&mut self, path: PathBuf, mut access: Access, why: Why) {
        let is_chosen = matches!(why, Why::Declared | Why::Granted);
        if !is_chosen && is_a_program(&path) {
            self.profile.read.extend(baseline::needed_by(&path, self.paths()));
            access = Access::Read;
        } else if !is_chosen && path.starts_with("/etc") {
            access = Access::Read;
        }
        if self.guarded.place_of(&path).is_none() || why == Why::Granted {
            self.note_path(&path, access, why);
        }
        match access {
            Access::Read => self.profile.read.push(path),
            Access::Write if path.is_file() => self.profile.files.push(path),
            Access::Write => {
                self.profile.files.extend(is_a_file(&path).then(|| path.clone()));
                self.profile.write.push(path);
            }
        }
    }

    /// A guarded place opens only to a grant that names it, and not to one of a folder above it.
    pub(super) fn grant(&mut self, written: &str, access: Access) -> Result<(), String> {
        let access = self.at_most(access);
        if written.is_empty() {
            return Err("a granted path is empty; name a file or a folder".into());
        }
        // The refusal that follows names the place that the link leads to.
        let Some(path) = self.paths().written(written) else { return Ok(()) };
        if is_under(&path, &self.surroundings.private) {
            return Err(format!(
                "{written} is mcp-probe's own state, which cannot be granted; remove that grant"
            ));
        }
        let is_guarded = self.guarded.place_of(&path).is_some()
            || (access == Access::Write && self.guarded.is_read_only(&path));
        if is_guarded && self.surroundings.private.iter().any(|ours| ours.starts_with(&path)) {
            return Err(format!("{written} holds mcp-probe's own state; grant a part of it"));
        }
        if is_guarded || access == Access::Write {
            self.profile.exceptions.push((path.clone(), access));
        }
        self.allow(path, access, Why::Granted);
        Ok(())
    }

    /// Libraries read a project's `.env` unasked, and some end the program if they may not.
    pub(super) fn empty_project_settings(&mut self) {
        let (file, profile) = (self.footprint.cwd.join(".env"), &mut self.profile);
        if file.is_file()
            && [&profile.read, &profile.write, &profile.own, &profile.files]
                .iter()
                .all(|it| !is_under(&file, it))
        {
            profile.substitutes.push((resolved(&file), Vec::new()));
        }
    }

    /// A project's settings may hold the very key that it has a stand-in for. It reads a copy with that in its place.
    pub(super) fn disguise_project_settings(&mut self) {
        let is_settings = |path: &PathBuf| {
            path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".env"))
        };
        let files = entries(&self.footprint.cwd).map(|it| it.path()).filter(is_settings);
        let named = self.guarded.names.iter().map(|name| self.footprint.cwd.join(name));
        for file in Vec::from_iter(files.chain(named).filter(|it| it.is_file())) {
            let Ok(saved) =
                mcp_probe_files::read_text(&file, mcp_probe_receipt::limits::SETTINGS_BYTES)
            else {
                continue;
            };
            if let Some(shown) = Some(self.disguised(&saved.text)).filter(|it| *it != saved.text) {
                self.profile.substitutes.push((resolved(&file), shown.into()));
                self.profile.hidden.push(file);
            }
        }
    }

    fn at_most(&self, access: Access) -> Access {
        if self.footprint.is_read_only { Access::Read } else { access }
    }

    fn note_path(&mut self, path: &Path, access: Access, why: Why) {
        let right = if access == Access::Write { Right::Write } else { Right::Read };
        self.note(right, self.footprint.with_tilde(path), why);
    }
}

/// Of a path that is not there yet, its name must tell.
pub(super) fn is_a_file(path: &Path) -> bool {
    path.metadata().map_or(path.extension().is_some(), |found| found.is_file())
}

/// By its first bytes, since on some disks every file is executable.
fn is_a_program(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && (start.starts_with(b"#!") || start == *b"\x7fELF")
}
