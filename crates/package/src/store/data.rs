//! Brings a server's one set of data to the copy that is about to use it.
//!
//! Servers write beside their code, so the data must lie there. It moves from places that were
//! recorded first, so whatever a crash leaves, the next start finishes. While sessions of several
//! copies run, each gathers again before every request, and so sees what the others saved.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use super::{
    Lease, RecordsMark, Session, Store,
    holders::Holders,
    loadable::may_be_login,
    stored_copy::{Manifest, StoredCopy},
    transfer::{Moment, Place, Transfer, Use},
};
use crate::{
    error::{Error, Result},
    files::listing::{Entry, NO_DIGEST},
    options::Depth,
    progress,
};

/// A host that restarts its server does not wait for the old one, which `exec` ends within 4 s.
const WAIT_FOR_OLD_SESSION: Duration = Duration::from_secs(5);

/// A running session's share in its package's data.
pub(crate) struct HeldData {
    store: PathBuf,
    package: String,
    id: String,
    pub(crate) lease: Arc<Lease>,
    /// The store's records as they were when they last showed nobody to share with.
    alone_at: Mutex<Option<RecordsMark>>,
}

impl HeldData {
    /// Exchanges what was saved with the other sessions of its package. With none, it is one `stat`.
    pub(crate) fn refresh(&self) -> Result<()> {
        let store = Store::new(&self.store);
        let alone_at = || self.alone_at.lock().unwrap_or_else(PoisonError::into_inner);
        if alone_at().as_ref().is_some_and(RecordsMark::holds) {
            return Ok(());
        }
        let (mark, known) = (store.mark_records(), store.holders(&self.package));
        if known.ids.iter().all(|id| *id == self.id || known.parked.contains(id)) {
            if !store.has_successors(&self.package) {
                *alone_at() = mark;
            }
        } else {
            let stored = store.stored_copy(self.id.clone())?;
            let gather =
                |it: Manifest| stored.gather(&self.package, &it.entries, Moment::MidSession);
            stored.manifest().map(gather).transpose()?;
        }
        store.keep_successors_current(&self.package, Moment::MidSession)
    }
}

impl Drop for HeldData {
    fn drop(&mut self) {
        // Its server has ended, so a database may move too.
        if let Err(error) =
            Store::new(&self.store).keep_successors_current(&self.package, Moment::Start)
        {
            progress::report(&error.to_string());
        }
    }
}

impl StoredCopy<'_> {
    /// Makes this copy the one that holds `package`'s data. Gives what the user must be told.
    pub(crate) fn take_data(&self, package: &str, entries: &[Entry]) -> Result<Vec<String>> {
        let known = self.store.holders(package);
        let is_alone = known.ids.iter().eq([&self.id]) && !self.kept_data().exists();
        let mut notices =
            if is_alone { Vec::new() } else { self.gather(package, entries, Moment::Start)? };
        self.store.note_session(&self.id);
        self.store.record_if_unrecorded(package);
        notices.extend(self.take_from_foreign(package, entries, Moment::Start)?);
        Ok(notices)
    }

    pub(crate) fn held_data(&self, package: &str) -> HeldData {
        HeldData {
            store: self.store.root.to_owned(),
            package: package.into(),
            id: self.id.clone(),
            lease: self.lease().1,
            alone_at: Mutex::default(),
        }
    }

    pub(crate) fn begin_session(&self, entries: Vec<Entry>) -> Session {
        let (store, files) = (self.store.root.to_owned(), self.files());
        self.store.ledger(&files).begin_session(NO_DIGEST, move || {
            Store::new(&store).compare(&files, &entries, Depth::Quick);
        })
    }

    /// Whether a probe could spend a token that this copy's server has saved.
    pub(crate) fn may_hold_login(&self) -> bool {
        self.contents().files.iter().any(|(_, file)| may_be_login(file))
    }

    fn gather(&self, package: &str, entries: &[Entry], moment: Moment) -> Result<Vec<String>> {
        let deadline = Instant::now() + WAIT_FOR_OLD_SESSION;
        loop {
            let lock = self.store.lock_data(package);
            let mut known = self.store.holders(package);
            known.ids.insert(self.id.clone());
            let places: Vec<_> =
                known.ids.iter().map(|id| self.place(id)).collect::<Result<_>>()?;
            let database = places.iter().find_map(Place::open_database);
            if let Some(database) = database.filter(|_| moment == Moment::Start) {
                if Instant::now() >= deadline {
                    return Err(database_in_use(package, database));
                }
                drop((places, lock));
                thread::sleep(Duration::from_millis(100));
                continue;
            }
            // With no record of sharing, a file that a crash left half moved is not taken for deleted.
            let all =
                Holders { ids: known.ids.clone(), shared: BTreeMap::new(), ..Holders::default() };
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
            let mut transfer = Transfer::to(self, entries, moment);
            // An error may come after a file was set aside, and that must still be said.
            let finished = transfer.run(&places, &known.shared);
            self.store.note_left_behind(package, &self.id, &transfer.left);
            let left = self.store.describe(&transfer.left);
            let notices = Vec::from_iter(
                transfer.summary().into_iter().chain(left.iter().map(ToString::to_string)),
            );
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
        let change = stored.exclusive().ok().map(Arc::new);
        let contents = stored.contents();
        let _locks = Vec::from_iter(change.into_iter().chain(other.map(|it| it.lease().1)));
        let has_had_session = self.store.has_had_session(id);
        Ok(Place { id: id.into(), usage, has_had_session, contents, _locks })
    }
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
