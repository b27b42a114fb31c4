//! Remembers where Node, Python, npm and uv are, since a desktop host gives us `PATH=/usr/bin:/bin`.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use super::Store;
use crate::{
    error::Result,
    process::{
        environment::Environment,
        programs::{is_path, locate, missing, search, usual_places},
    },
};

/// A `PATH` of only these was not made by the user's shell.
const SYSTEM: &[&str] =
    &["/usr/bin", "/bin", "/usr/sbin", "/sbin", "/usr/local/bin", "/usr/local/sbin"];

#[derive(Clone, Copy)]
pub(crate) struct Programs<'a> {
    pub(crate) store: Store<'a>,
    pub(crate) environment: &'a Environment,
}

impl Programs<'_> {
    /// `word` is a path or a name. Where a name was found is remembered for `purpose`.
    pub(crate) fn find(self, word: &str, purpose: &str) -> Result<PathBuf> {
        if is_path(word) {
            return locate(word, self.environment).ok_or_else(|| missing(word));
        }
        let key = format!("program {word} {purpose}");
        let remembered = self.store.recall::<PathBuf>(&key).filter(|path| path.is_file());
        let path = self.environment.path();
        let is_bare =
            path.iter().all(|entry| SYSTEM.iter().any(|system| entry == Path::new(system)));
        let found = (remembered.clone().filter(|_| is_bare))
            .or_else(|| search(word, path))
            .or_else(|| remembered.clone())
            .or_else(|| search(word, usual_places()))
            .ok_or_else(|| missing(word))?;
        if remembered.as_ref() != Some(&found) {
            self.store.remember(&key, &found);
        }
        Ok(found)
    }

    pub(crate) fn remember(self, name: &str, path: &Path) {
        self.store.remember(&format!("program {name} "), &path);
    }

    /// `PATH`, then where `name` last was, then the usual places: for a program that searches itself.
    pub(crate) fn widened_path(self, name: &str) -> OsString {
        let last = self.store.recall::<PathBuf>(&format!("program {name} "));
        let last = last.and_then(|path| Some(path.parent()?.to_owned()));
        let places = self.environment.path().into_iter().chain(last).chain(usual_places());
        env::join_paths(places).unwrap_or_default()
    }

    /// Prefers the one beside a launcher that was named by its path.
    pub(crate) fn find_beside(self, launcher: &str, name: &str) -> Result<PathBuf> {
        let launcher = Some(launcher).filter(|word| is_path(word));
        let directory =
            launcher.and_then(|word| Some(self.environment.cwd.join(word).parent()?.to_owned()));
        search(name, directory).map_or_else(|| self.find(name, ""), Ok)
    }
}
