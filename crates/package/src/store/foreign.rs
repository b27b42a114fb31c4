//! Exchanges data with an installation that is not ours, such as npx's.
//!
//! Files are copied, since a host that is still open may go on using that installation. Each start
//! takes what has changed there since the last look.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Store,
    contents::make_directories,
    loadable::{Added, clear_execute_bits, could_be_run, is_code_by_name},
    placement::{fits, holds_data, in_python, in_this_python, shipped},
    stored_copy::{Manifest, StoredCopy},
    transfer::{
        JOURNAL_SUFFIXES, Moment, are_equal, database_of, is_database, last_written, move_aside,
        with_suffix,
    },
};
use crate::{
    error::{At as _, Result},
    files::{code::Code, listing::Entry, names::file_name},
};

/// Launchers go on writing these after the install.
const BOOKKEEPING: &str = "package.json package-lock.json .package-lock.json bun.lock bun.lockb \
    pyvenv.cfg .lock .gitignore CACHEDIR.TAG pipx_metadata.json pipx_expired_venv uv-receipt.toml";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Foreign {
    pub(crate) directory: PathBuf,
    /// What that directory is in a copy.
    pub(crate) prefix: PathBuf,
    /// For the paths under each folder, a file that the installer wrote after them. The first that fits counts.
    pub(crate) installed: Vec<(PathBuf, PathBuf)>,
}

/// The time and size of a file and of its journals. A copy keeps them.
type Mark = Vec<Option<(SystemTime, u64)>>;

#[derive(Default, Serialize, Deserialize)]
struct Links {
    /// The launches whose installations were looked for.
    searched: BTreeSet<String>,
    /// Each with its files as they were when both sides last had the same.
    linked: Vec<(Foreign, BTreeMap<PathBuf, Mark>)>,
    /// Those whose older files were never copied in, since another installation had newer ones.
    passed_over: BTreeSet<PathBuf>,
    /// Those that took over while a session of ours still ran, which must keep them up to date.
    successors: BTreeSet<PathBuf>,
}

fn key(package: &str) -> String {
    format!("foreign {package}")
}

impl<'a> Store<'a> {
    fn links(self, package: &str) -> Links {
        self.recall(&key(package)).unwrap_or_default()
    }

    /// Links what `find` gives, once for each launch. Of several installations, the one that was last saved to is the launch's.
    pub(crate) fn link_foreign(
        self,
        package: &str,
        launch: &str,
        find: impl FnOnce() -> Vec<Foreign>,
    ) {
        let links = || self.links(package);
        if links().searched.contains(launch) {
            return;
        }
        let (found, _lock, mut links) = (find(), self.lock_data(package), links());
        let saved = Vec::from_iter(found.iter().map(|foreign| foreign.marks(&BTreeMap::new())));
        let newest = |marks: &BTreeMap<_, Mark>| marks.values().flatten().flatten().max().copied();
        let latest = saved.iter().map(newest).max().flatten();
        for (foreign, marks) in found.into_iter().zip(saved) {
            if !links.linked.iter().any(|(known, _)| known.directory == foreign.directory) {
                let seen = if newest(&marks) == latest { BTreeMap::new() } else { marks };
                links.passed_over.extend((!seen.is_empty()).then(|| foreign.directory.clone()));
                links.linked.push((foreign, seen));
            }
        }
        links.searched.insert(launch.into());
        self.remember(&key(package), &links);
    }

    pub(super) fn has_successors(self, package: &str) -> bool {
        !self.links(package).successors.is_empty()
    }

    pub(crate) fn has_taken_foreign(self, package: &str) -> bool {
        self.links(package).linked.iter().any(|(_, seen)| !seen.is_empty())
    }

    pub(crate) fn take_foreign_news(self, package: &str) -> Result<()> {
        let Some((stored, manifest)) = self.holder(package)? else { return Ok(()) };
        stored.take_from_foreign(package, &manifest.entries, Moment::MidSession).map(drop)
    }

    /// For a session that goes on after its entry was unwrapped.
    pub(super) fn keep_successors_current(self, package: &str, moment: Moment) -> Result<()> {
        let Links { linked, successors, .. } = self.links(package);
        let mut all = linked.into_iter().map(|(foreign, _)| foreign);
        all.try_for_each(|foreign| {
            if !successors.contains(&foreign.directory) || !foreign.directory.is_dir() {
                return Ok(());
            }
            self.take_foreign_news(package)?;
            self.copy_out(package, foreign, moment).map(drop)
        })
    }

    /// Makes `foreign` hold the package's data, which stays here too. Gives the files that have no place there.
    pub(crate) fn hand_to(self, package: &str, foreign: Foreign) -> Result<Vec<PathBuf>> {
        self.copy_out(package, foreign, Moment::Start)
    }

    fn copy_out(self, package: &str, foreign: Foreign, moment: Moment) -> Result<Vec<PathBuf>> {
        let (holder, _lock) = (self.holder(package)?, self.lock_data(package)?);
        let mut links = self.links(package);
        let known = links.linked.iter().position(|(it, _)| it.directory == foreign.directory);
        let mut seen = known.map(|index| links.linked.remove(index).1).unwrap_or_default();
        let (mut theirs, mut left) = (foreign.marks(&seen), Vec::new());
        let aside = self.new_place("set-aside", "launcher");
        for (path, file) in self.newest_data(package) {
            let Some(their_path) = foreign.path_of(&path).filter(|path| path.to_str().is_some())
            else {
                left.push(file);
                continue;
            };
            let (target, their_mark) =
                (foreign.directory.join(&their_path), theirs.remove(&their_path));
            let is_program =
                file.metadata().is_ok_and(|it| Added::of(&file, &it) == Added::Program);
            if is_program || (moment == Moment::MidSession && is_database(&file)) {
                continue;
            }
            if their_mark != Some(mark(&file)) {
                let is_unknown = links.passed_over.contains(&foreign.directory)
                    || their_mark.as_ref() != seen.get(&their_path);
                if their_mark.is_some() && is_unknown {
                    copy_with_journals(&target, &aside.join(&path))?;
                    self.note_set_aside(package, aside.clone());
                }
                copy_with_journals(&file, &target)?;
            }
            seen.insert(their_path, mark(&target));
        }
        // What was copied in, and is gone now, the server has deleted.
        for (their_path, _) in theirs.iter().filter(|(path, mark)| seen.get(*path) == Some(mark)) {
            let Some((stored, manifest)) = &holder else { break };
            let (file, code) = (foreign.directory.join(their_path), stored.code(&manifest.entries));
            let path = in_this_python(&foreign.prefix.join(their_path), code.entries);
            let is_data = file.metadata().is_ok_and(|it| !could_be_run(&file, &it, &code));
            if is_data && fits(code, &path, false) {
                if links.passed_over.contains(&foreign.directory) {
                    copy_with_journals(&file, &aside.join(&path))?;
                    self.note_set_aside(package, aside.clone());
                }
                remove_with_journals(&file)?;
            }
        }
        if self.has_running_session(package) {
            links.successors.insert(foreign.directory.clone());
        }
        links.passed_over.remove(&foreign.directory);
        links.linked.push((foreign, seen));
        links.searched.clear();
        self.record_under(&key(package), &links).map(|()| left)
    }

    fn has_running_session(self, package: &str) -> bool {
        let ids = self.holders(package).ids;
        ids.iter().any(|id| self.ledger(&self.location(id).1).has_running_session())
    }

    /// A copy that holds the package's data, and is still installed.
    fn holder(self, package: &str) -> Result<Option<(StoredCopy<'a>, Manifest)>> {
        let holders = self.holders(package);
        let Some(id) = holders.ids.difference(&holders.parked).last() else { return Ok(None) };
        let stored = self.stored_copy(id.clone())?;
        Ok(stored.manifest().map(|manifest| (stored, manifest)))
    }

    /// Each path of the package's data, with its newest file. Journals are left out.
    fn newest_data(self, package: &str) -> BTreeMap<PathBuf, PathBuf> {
        let ids = self.holders(package).ids;
        let mut files = Vec::from_iter(ids.iter().flat_map(|id| self.contents(id).files));
        files.retain(|(path, _)| database_of(path).is_none());
        files.sort_by_cached_key(|(_, file)| last_written(file));
        files.into_iter().collect()
    }

    /// The server may have run without us since the last search.
    pub(crate) fn search_foreign_again(self, package: &str) {
        if !self.links(package).searched.is_empty() {
            let _lock = self.lock_data(package);
            self.remember(
                &key(package),
                &Links { searched: BTreeSet::new(), ..self.links(package) },
            );
        }
    }
}

impl Foreign {
    /// The files that were saved there, with no journals.
    fn marks(&self, seen: &BTreeMap<PathBuf, Mark>) -> BTreeMap<PathBuf, Mark> {
        self.marks_but(seen, |_| false)
    }

    /// Every start makes this look, and its cost is a `stat` of each file that is not passed over.
    fn marks_but(
        &self,
        seen: &BTreeMap<PathBuf, Mark>,
        is_passed_over: impl Fn(&Path) -> bool + Sync,
    ) -> BTreeMap<PathBuf, Mark> {
        let modified = |file: &Path| file.symlink_metadata().and_then(|it| it.modified()).ok();
        let installed = Vec::from_iter(self.installed.iter().map(|(at, by)| (at, modified(by))));
        let is_saved = |path: &Path, written: &dyn Fn() -> Option<SystemTime>| {
            let since =
                || installed.iter().find(|(at, _)| path.starts_with(at)).and_then(|it| it.1);
            let is_bookkeeping = || BOOKKEEPING.split_whitespace().any(|it| it == file_name(path));
            seen.contains_key(path)
                || (!is_built(path)
                    && !is_passed_over(path)
                    && since().is_some_and(|since| written() > Some(since))
                    && !is_bookkeeping())
        };
        let look_in = |folder: &PathBuf| {
            let all = Vec::from_iter(
                fs::read_dir(self.directory.join(folder)).into_iter().flatten().flatten(),
            );
            let has_journal = all.iter().any(|it| database_of(it.file_name().as_ref()).is_some());
            let (mut folders, mut saved) = (Vec::new(), Vec::new());
            for entry in all {
                let (path, Ok(kind)) = (folder.join(entry.file_name()), entry.file_type()) else {
                    continue;
                };
                let written = || match has_journal {
                    true => last_written(&entry.path()),
                    false => entry.metadata().and_then(|it| it.modified()).ok(),
                };
                // The record is JSON, which holds only Unicode.
                let is_file =
                    kind.is_file() && path.to_str().is_some() && database_of(&path).is_none();
                if kind.is_dir() {
                    folders.push(path);
                } else if is_file && is_saved(&path, &written) {
                    saved.push(path);
                }
            }
            (folders, saved)
        };
        let (mut level, mut saved) = (vec![PathBuf::new()], Vec::new());
        while !level.is_empty() {
            let (folders, files): (Vec<_>, Vec<_>) = level.par_iter().map(look_in).unzip();
            level = folders.concat();
            saved.extend(files.concat());
        }
        saved.into_iter().map(|path| (path.clone(), mark(&self.directory.join(path)))).collect()
    }

    /// Its own path for `path` of a copy.
    fn path_of(&self, path: &Path) -> Option<PathBuf> {
        let libraries = fs::read_dir(self.directory.join("lib")).into_iter().flatten().flatten();
        let library = libraries
            .map(|it| Path::new("lib").join(it.file_name()))
            .find(|library| self.directory.join(library).join("site-packages").is_dir());
        Some(in_python(path.strip_prefix(&self.prefix).ok()?, library.as_deref()))
    }
}

impl StoredCopy<'_> {
    /// Copies in what was saved elsewhere since the last look. Gives what the user must be told.
    pub(super) fn take_from_foreign(
        &self,
        package: &str,
        entries: &[Entry],
        moment: Moment,
    ) -> Result<Vec<String>> {
        let links = || self.store.links(package);
        if moment == Moment::Start
            && !links().successors.is_empty()
            && !self.store.has_running_session(package)
        {
            let _lock = self.store.lock_data(package);
            self.store.remember(&key(package), &Links { successors: BTreeSet::new(), ..links() });
        }
        let has_news = |(foreign, seen): &(Foreign, BTreeMap<_, _>)| {
            let is_shipped_code = |path: &Path| {
                is_code_by_name(path)
                    && shipped(entries, &in_this_python(&foreign.prefix.join(path), entries))
                        .is_some()
            };
            foreign
                .marks_but(seen, is_shipped_code)
                .iter()
                .any(|(path, mark)| seen.get(path) != Some(mark))
        };
        if !links().linked.iter().any(has_news) {
            return Ok(Vec::new());
        }
        let (_lock, mut links) = (self.store.lock_data(package)?, links());
        let (aside, mut notices) = (self.new_place("set-aside"), Vec::new());
        let taken = links.linked.iter_mut().try_for_each(|(foreign, seen)| {
            let count = self.take_news(self.code(entries), foreign, seen, &aside, moment)?;
            let place = foreign.directory.display();
            notices.extend(
                (count > 0)
                    .then(|| format!("copied the server's data from {place} ({count} files)")),
            );
            Ok(())
        });
        if aside.exists() {
            notices.push(super::OutOfReach::SetAside(aside.clone()).to_string());
            self.store.note_set_aside(package, aside);
        }
        self.store.record_under(&key(package), &links).and(taken).map(|()| notices)
    }

    fn take_news(
        &self,
        code: Code<'_>,
        foreign: &Foreign,
        seen: &mut BTreeMap<PathBuf, Mark>,
        aside: &Path,
        moment: Moment,
    ) -> Result<usize> {
        let (ledger, mut count) = (self.store.ledger(code.root), 0);
        for (their_path, their_mark) in foreign.marks(seen) {
            let path = in_this_python(&foreign.prefix.join(&their_path), code.entries);
            let (theirs, ours) = (foreign.directory.join(&their_path), code.root.join(&path));
            let is_ours_taken = holds_data(code, &path);
            let may_be_open = moment == Moment::Start || is_database(&ours);
            // A running server may have it open, so a later start replaces it.
            if seen.get(&their_path) == Some(&their_mark)
                || (is_ours_taken && may_be_open && ledger.has_running_session())
            {
                continue;
            }
            let is_data = theirs.metadata().is_ok_and(|it| !could_be_run(&theirs, &it, &code));
            let has_journal = their_mark[1..].iter().chain(&mark(&ours)[1..]).any(Option::is_some);
            let is_new = is_data && (has_journal || !are_equal(&theirs, &ours));
            let has_forked = is_ours_taken && seen.get(&their_path) != Some(&mark(&ours));
            if is_new
                && (!fits(code, &path, true)
                    || (has_forked && last_written(&ours) > last_written(&theirs)))
            {
                copy_with_journals(&theirs, &aside.join("launcher").join(&path))?;
            } else if is_new {
                if has_forked {
                    move_aside(&ours, aside.join(&self.id).join(&path))?;
                }
                ledger.add(shipped(code.entries, &path).map(|_| path.clone()));
                copy_with_journals(&theirs, &ours)?;
                count += 1;
            }
            seen.insert(their_path, their_mark);
        }
        Ok(count)
    }
}

/// By Python, or by an install script.
fn is_built(path: &Path) -> bool {
    path.extension().is_some_and(|end| ["pyc", "node", "o", "so"].iter().any(|built| end == *built))
}

fn mark(file: &Path) -> Mark {
    // Readers write to the `-shm` file too, and SQLite makes it again.
    let of = |suffix: &str| {
        let found = with_suffix(file, suffix).metadata().ok()?;
        Some((found.modified().ok()?, found.len()))
    };
    ["", "-wal", "-journal"].map(of).into()
}

fn remove_with_journals(file: &Path) -> Result<()> {
    let all = JOURNAL_SUFFIXES.iter().chain(&[""]).map(|suffix| with_suffix(file, suffix));
    all.filter(|file| file.exists()).try_for_each(|file| fs::remove_file(&file).at(&file))
}

/// Everything is copied before anything is replaced, so a full disk changes nothing.
fn copy_with_journals(from: &Path, to: &Path) -> Result<()> {
    let folders = Vec::from_iter(to.ancestors().zip(from.ancestors()).skip(1));
    folders.iter().rev().try_for_each(|(folder, like)| make_directories(folder, like))?;
    let stage = |suffix: &str| -> io::Result<_> {
        let source = with_suffix(from, suffix);
        let Ok(metadata) = source.metadata() else { return Ok(None) };
        let mut builder = tempfile::Builder::new();
        let mut staged = builder.suffix(".tmp").tempfile_in(to.parent().unwrap_or(to))?;
        io::copy(&mut File::open(source)?, &mut staged)?;
        staged.as_file().set_modified(metadata.modified()?)?;
        staged.as_file().set_permissions(metadata.permissions())?;
        staged.as_file().sync_all()?;
        clear_execute_bits(staged.path(), &metadata)?;
        Ok(Some((staged, with_suffix(to, suffix))))
    };
    let staged =
        ["", "-wal", "-journal"].into_iter().map(stage).collect::<io::Result<Vec<_>>>().at(to)?;
    for journal in
        JOURNAL_SUFFIXES.map(|suffix| with_suffix(to, suffix)).iter().filter(|it| it.exists())
    {
        fs::remove_file(journal).at(journal)?;
    }
    for (file, target) in staged.into_iter().flatten() {
        let file = file.into_temp_path();
        mcp_probe_files::rename(&file, &target).at(&target)?;
    }
    Ok(())
}
