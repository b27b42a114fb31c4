//! Brings a server's one set of data to the copy that is about to start.
//!
//! Servers write beside their code, so the data must lie there. It moves by rename, one file at a
//! time, from places that were recorded first. So whatever a crash leaves, the next start finishes.
//! While another copy's session runs, its files stay where they are and are shared by hard link.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Read as _},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::{Duration, Instant, SystemTime},
};

use super::{
    Lease,
    contents::{Contents, make_directories, move_file},
    holders::{Holders, Shared},
    loadable::{clear_execute_bits, is_program},
    placement::{fits, in_this_python, is_free},
    stored_copy::StoredCopy,
};
use crate::{
    error::{At as _, Error, Result},
    files::listing::{Entry, EntryKind},
    progress,
};

/// A host that restarts its server does not wait for the old one, which `exec` ends within 4 s.
const WAIT_FOR_OLD_SESSION: Duration = Duration::from_secs(5);
const SQLITE_MAGIC: &[u8; 16] = b"SQLite format 3\0";
/// These belong to one version of their database, and would corrupt another.
const JOURNAL_SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// In the order in which equal files are preferred, the last first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Idle,
    /// By a session of another copy, so nothing there may be touched.
    Running,
    /// The copy that is about to start.
    Destination,
}

struct Place {
    id: String,
    usage: Use,
    /// Version 0.1.0 probed in the copy itself, and a probe's files must not displace the user's.
    has_had_session: bool,
    contents: Contents,
    _change: Option<Lease>,
    _lease: Option<Arc<Lease>>,
}

/// One place's file for a path of the destination.
struct Version<'a> {
    place: &'a Place,
    file: PathBuf,
    metadata: Metadata,
}

struct Transfer<'a> {
    files: PathBuf,
    entries: &'a [Entry],
    aside: PathBuf,
    holders: Holders,
    displaced: BTreeSet<PathBuf>,
    programs: Vec<PathBuf>,
    misfits: Vec<PathBuf>,
    brought: usize,
}

impl StoredCopy<'_> {
    /// Makes this copy the one that holds `package`'s data. Gives what the user must be told.
    pub(crate) fn take_data(&self, package: &str, entries: &[Entry]) -> Result<Vec<String>> {
        let known = self.store.holders(package);
        let is_alone = known.ids.iter().eq([&self.id]) && !self.kept_data().exists();
        let notices = if is_alone { Vec::new() } else { self.gather(package, entries)? };
        self.store.note_session(&self.id);
        Ok(notices)
    }

    fn gather(&self, package: &str, entries: &[Entry]) -> Result<Vec<String>> {
        let deadline = Instant::now() + WAIT_FOR_OLD_SESSION;
        loop {
            let lock = self.store.lock_data(package);
            let mut known = self.store.holders(package);
            known.ids.insert(self.id.clone());
            let places: Vec<_> =
                known.ids.iter().map(|id| self.place(id)).collect::<Result<_>>()?;
            if let Some(database) = places.iter().find_map(Place::open_database) {
                if Instant::now() >= deadline {
                    return Err(database_in_use(package, database));
                }
                drop((places, lock));
                thread::sleep(Duration::from_millis(100));
                continue;
            }
            // With no record of sharing, a file that a crash left half moved is not taken for deleted.
            let all = Holders { ids: known.ids.clone(), shared: BTreeMap::new() };
            let recorded = lock.and_then(|lock| self.store.record(package, &all).map(|()| lock));
            let is_needed = |place: &Place| {
                place.contents.files.iter().any(|(_, file)| !file.starts_with(self.files()))
            };
            let _lock = match recorded {
                Ok(lock) => lock,
                Err(error) if places.iter().any(is_needed) => return Err(error),
                // A full or read-only disk does not stop a server that has nothing to fetch.
                Err(_) => {
                    self.store.forget_holders(package);
                    return Ok(Vec::new());
                }
            };
            let mut transfer = Transfer {
                files: self.files(),
                entries,
                aside: self.new_place("set-aside"),
                holders: Holders::default(),
                displaced: BTreeSet::new(),
                programs: Vec::new(),
                misfits: Vec::new(),
                brought: 0,
            };
            // An error may come after a file was set aside, and that must still be said.
            let finished = transfer.run(&places, &known.shared);
            let notices = transfer.notices(&places);
            if finished.is_err() {
                notices.iter().for_each(|notice| progress::report(notice));
            }
            finished?;
            // If this fails, the longer list stands, which only costs time.
            let _ = self.store.record(package, &transfer.holders);
            return Ok(notices);
        }
    }

    fn place(&self, id: &str) -> Result<Place> {
        let (usage, other) = if id == self.id {
            (Use::Destination, None)
        } else if let Some(idle) = self.store.idle_copy(id.into())? {
            (Use::Idle, Some(idle))
        } else {
            // This waits if it is `gc` that holds it.
            (Use::Running, Some(self.store.stored_copy(id.into())?))
        };
        let stored = other.as_ref().unwrap_or(self);
        // Where no lock file can be made, no install is running either.
        let _change = stored.exclusive().ok();
        let contents = stored.contents();
        let _lease = other.map(|stored| stored.lease().1);
        let has_had_session = self.store.has_had_session(id);
        Ok(Place { id: id.into(), usage, has_had_session, contents, _change, _lease })
    }
}

impl Place {
    /// SQLite finds its journal by path, so two paths to one database can corrupt it.
    fn open_database(&self) -> Option<&Path> {
        let is_database = |file: &&Path| {
            let mut magic = [0; 16];
            File::open(file).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
                && magic == *SQLITE_MAGIC
        };
        let files = Some(&self.contents.files).filter(|_| self.usage == Use::Running)?;
        files.iter().map(|(_, file)| file.as_path()).find(is_database)
    }
}

impl Transfer<'_> {
    fn run(&mut self, places: &[Place], shared: &BTreeMap<PathBuf, Shared>) -> Result<()> {
        let mut versions: BTreeMap<PathBuf, Vec<Version<'_>>> = BTreeMap::new();
        for place in places {
            if place.usage != Use::Idle || place.contents.unlisted.is_some() {
                self.holders.ids.insert(place.id.clone());
            }
            for (path, directory) in &place.contents.directories {
                let path = in_this_python(path, self.entries);
                if is_free(&self.files, &path, EntryKind::Directory) {
                    make_directories(&self.files.join(path), directory)?;
                }
            }
            for (path, file) in &place.contents.files {
                let path = in_this_python(path, self.entries);
                // A running server may have removed it since.
                let Ok(metadata) = file.symlink_metadata() else { continue };
                if place.usage != Use::Destination && is_program(file, &metadata) {
                    self.programs.push(file.clone());
                } else {
                    let version = Version { place, file: file.clone(), metadata };
                    versions.entry(path).or_default().push(version);
                }
            }
        }
        for (path, versions) in versions {
            let has = |id: &String| versions.iter().any(|version| version.place.id == *id);
            let lacks = |place: &Place, ids: &BTreeSet<String>| {
                ids.contains(&place.id) && place.contents.is_known && !has(&place.id)
            };
            let deleted = shared.get(&path).filter(|shared| {
                places.iter().any(|place| lacks(place, &shared.ids))
                    && versions.iter().all(|version| version.modified() == shared.modified)
            });
            match deleted {
                Some(shared) => self.follow_deletion(path, &versions, shared)?,
                None => self.bring(path, versions)?,
            }
        }
        for place in places.iter().filter(|place| place.usage != Use::Running) {
            place.contents.remove_empty_directories(&self.files);
        }
        Ok(())
    }

    /// One session deleted a file that it shared with another, and it must not come back.
    fn follow_deletion(&mut self, path: PathBuf, left: &[Version<'_>], by: &Shared) -> Result<()> {
        for version in left {
            if version.place.usage == Use::Running {
                self.holders.shared.insert(path.clone(), by.clone());
            } else {
                self.set_aside(&path, version)?;
            }
        }
        Ok(())
    }

    fn bring(&mut self, path: PathBuf, mut versions: Vec<Version<'_>>) -> Result<()> {
        let target = self.files.join(&path);
        if !fits(&self.files, &path, self.entries) {
            for version in versions.into_iter().filter(|version| version.file != target) {
                self.holders.ids.insert(version.place.id.clone());
                self.misfits.push(version.file);
            }
            return Ok(());
        }
        for stray in Vec::from_iter(versions.extract_if(.., |v| self.is_displaced_journal(v))) {
            self.set_aside(&path, &stray)?;
        }
        let Some(newest) = versions.iter().max_by_key(|version| version.age()) else {
            return Ok(());
        };
        let (equal, older): (Vec<_>, Vec<_>) = versions.iter().partition(|v| v.equals(newest));
        let preference = |v: &&Version<'_>| (v.file == target, v.place.usage);
        let chosen = equal.iter().copied().max_by_key(preference).unwrap_or(newest);
        for version in older {
            self.set_aside(&path, version)?;
        }
        if chosen.file != target {
            self.put(chosen, &target)?;
        }
        let mut sharers = BTreeSet::new();
        for version in equal {
            if version.place.usage == Use::Running {
                sharers.insert(version.place.id.clone());
            } else if version.file != chosen.file {
                fs::remove_file(&version.file).at(&version.file)?;
            }
        }
        // The record is JSON, which holds only Unicode.
        if !sharers.is_empty() && path.to_str().is_some() {
            sharers.extend(self.destination_id());
            self.holders.shared.insert(path, Shared { modified: chosen.modified(), ids: sharers });
        }
        Ok(())
    }

    fn put(&mut self, version: &Version<'_>, target: &Path) -> Result<()> {
        self.brought += 1;
        if version.place.usage != Use::Destination {
            clear_execute_bits(&version.file, &version.metadata).at(&version.file)?;
        }
        if version.place.usage != Use::Running {
            return move_file(&version.file, target);
        }
        let parent: io::Result<()> = target.parent().map_or(Ok(()), fs::create_dir_all);
        match parent.and_then(|()| fs::hard_link(&version.file, target)) {
            // A running session removed the one or made the other just now.
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => Ok(()),
            linked => linked.at(target),
        }
    }

    /// A running session keeps its version, and the first start after it decides again.
    fn set_aside(&mut self, path: &Path, version: &Version<'_>) -> Result<()> {
        self.displaced.insert(version.file.clone());
        if version.place.usage == Use::Running {
            return Ok(());
        }
        let mut kept = self.aside.join(&version.place.id).join(path);
        while kept.symlink_metadata().is_ok() {
            kept.add_extension("other");
        }
        // Journals go first, so that no crash leaves one behind for another database.
        for suffix in JOURNAL_SUFFIXES {
            move_file(&with_suffix(&version.file, suffix), &with_suffix(&kept, suffix))?;
        }
        move_file(&version.file, &kept)
    }

    /// A database sorts before its journals, so its fate is known by now.
    fn is_displaced_journal(&self, version: &Version<'_>) -> bool {
        let name = version.file.to_string_lossy();
        let mut databases = JOURNAL_SUFFIXES.iter().filter_map(|suffix| name.strip_suffix(suffix));
        databases.any(|database| self.displaced.contains(Path::new(database)))
    }

    fn destination_id(&self) -> Option<String> {
        Some(self.files.parent()?.file_name()?.to_str()?.into())
    }

    fn notices(&self, places: &[Place]) -> Vec<String> {
        let mut notices = Vec::new();
        let is_sharing = !self.holders.shared.is_empty();
        match self.brought {
            0 => {}
            count if is_sharing => notices.push(format!(
                "shares the server's data with a running session of another copy ({count} files); \
                 restart that session too"
            )),
            count => notices
                .push(format!("moved the server's data from its previous copy ({count} files)")),
        }
        if self.aside.exists() {
            notices.push(format!(
                "copies of the server differed in their data: it has the newest of each file, \
                 and the others are kept in {}",
                self.aside.display()
            ));
        }
        let groups = [
            (&self.programs, "a program that another copy of the server wrote stays there"),
            (&self.misfits, "this release's own files leave no place for some data, which stays"),
        ];
        for (files, what) in groups {
            notices.extend(files.first().map(|first| match files.len() - 1 {
                0 => format!("{what}: {}", first.display()),
                more => format!("{what}: {} (and {more} more)", first.display()),
            }));
        }
        notices.extend(places.iter().filter_map(|place| {
            let files = place.contents.unlisted.as_ref()?.display();
            Some(format!(
                "{files} has lost its manifest, so any data there stays there; \
                 start that release once to recover it"
            ))
        }));
        notices
    }
}

impl Version<'_> {
    fn modified(&self) -> SystemTime {
        self.metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// Greater is newer. A database's last writes may be only in its log.
    fn age(&self) -> (bool, SystemTime, Use) {
        let log = with_suffix(&self.file, JOURNAL_SUFFIXES[0]);
        let logged = fs::metadata(log).and_then(|log| log.modified()).unwrap_or(self.modified());
        (self.place.has_had_session, self.modified().max(logged), self.place.usage)
    }

    fn equals(&self, other: &Self) -> bool {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt as _;
            if self.metadata.ino() == other.metadata.ino() {
                return true;
            }
        }
        let digest = |version: &Self| EntryKind::File.digest(&version.file).ok();
        self.file == other.file
            || (self.metadata.len() == other.metadata.len()
                && digest(self).is_some_and(|own| Some(own) == digest(other)))
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn database_in_use(package: &str, database: &Path) -> Error {
    Error::undecided(
        format!(
            "a session of another copy of {package} is still using the database {}",
            database.display()
        ),
        "end that session, or restart its host, and start this one again",
    )
}
