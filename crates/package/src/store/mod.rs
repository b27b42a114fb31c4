//! The package store. It knows files and locks, and nothing of npm or uv.
//!
//! ```text
//! copies/ID/manifest   what was installed
//! copies/ID/files/     the installation, and the data that its server added
//! data/ID/             that data, while there is no copy
//! set-aside/           code that a repair took out, and the older side of data that forked
//! unpacked/ID/         a checkout for each commit
//! ledgers/ID/          what a copy's or a project's server has saved over, and its sessions
//! staging/  locks/  memory/  bytecode/  archives/
//! ```

mod check;
mod compiled;
mod contents;
mod data;
mod foreign;
mod gc;
mod holders;
mod ledger;
mod loadable;
mod out_of_reach;
mod placement;
mod programs;
mod scratch;
mod snapshots;
mod stored_copy;
#[cfg(test)]
mod tests;
mod transfer;
mod unpacked;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    time::SystemTime,
};

use mcp_probe_files::{Access, RealPath as _};
use mcp_probe_receipt::{Literal, Sha256};
use serde::{Serialize, de::DeserializeOwned};
use tempfile::TempDir;

pub(crate) use self::{
    compiled::digests_in,
    data::HeldData,
    foreign::Foreign,
    holders::id_stem,
    ledger::Session,
    loadable::{Added, is_loadable, modules_above},
    programs::Programs,
    snapshots::Snapshot,
    stored_copy::{Header, Manifest, StoredCopy, damage_in},
};
pub use self::{gc::Collected, out_of_reach::OutOfReach};
use crate::{
    error::{At as _, Result},
    files::{
        listing::{self, Entry, Stamp},
        names::children,
    },
};

#[derive(Clone, Copy)]
pub(crate) struct Store<'a> {
    root: &'a Path,
}

/// A lock on a file, which the system releases however the process ends.
pub(crate) struct Lease {
    file: File,
}

impl Lease {
    /// Lets `command`'s process hold it too, since a server may outlive an `exec` that was killed.
    pub(crate) fn pass_to(self: &Arc<Self>, command: &mut Command) {
        #[cfg(unix)]
        {
            use std::os::unix::process::CommandExt as _;
            let lease = Arc::clone(self);
            let inherit =
                move || Ok(rustix::io::fcntl_setfd(&lease.file, rustix::io::FdFlags::empty())?);
            #[allow(unsafe_code)]
            // SAFETY: the closure runs between fork and exec, and makes one system call.
            unsafe {
                command.pre_exec(inherit);
            }
        }
        #[cfg(not(unix))]
        let _ = (&self.file, command);
    }
}

/// Tells cheaply whether any record was written since it was made: each is renamed into the folder.
struct RecordsMark {
    folder: File,
    stamp: Stamp,
}

impl RecordsMark {
    fn holds(&self) -> bool {
        self.folder.metadata().is_ok_and(|it| Stamp::of(&it).vouches_for(self.stamp))
    }
}

/// A private directory, removed when dropped or, after a crash, by the next install or `gc`.
pub(crate) struct Staging {
    directory: TempDir,
    _lease: Lease,
}

impl Staging {
    pub(crate) fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Where to install or to probe. Its parent becomes the copy.
    pub(crate) fn files(&self) -> PathBuf {
        self.path().join("copy/files")
    }
}

impl<'a> Store<'a> {
    pub(crate) fn new(root: &'a Path) -> Self {
        Self { root }
    }

    pub(crate) fn stage(self) -> Result<Staging> {
        self.sweep_staging()?;
        let lock = self.lock_file("staging")?;
        lock.lock_shared().at(self.root)?;
        // There, what is made in it inherits its access.
        #[cfg(windows)]
        mcp_probe_files::create_private_folder(&self.root.join("staging")).at(self.root)?;
        let parent = self.directory("staging")?;
        let mut builder = tempfile::Builder::new();
        // It may hold a project's registry token.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.prefix("install-").tempdir_in(&parent).at(&parent)?;
        let staging = Staging { directory, _lease: Lease { file: lock } };
        fs::create_dir_all(staging.files()).at(staging.path())?;
        Ok(staging)
    }

    /// Removes what killed installs left, unless an install is running.
    fn sweep_staging(self) -> Result<()> {
        let lock = self.lock_file("staging")?;
        if lock.try_lock().is_ok() {
            for left in self.children("staging") {
                // An orphaned installer may still be writing there; the next sweep gets it.
                let _ = fs::remove_dir_all(left);
            }
        }
        Ok(())
    }

    pub(crate) fn has_copy_starting(self, prefix: &str) -> bool {
        let is_named = |path: PathBuf| Some(path.file_name()?.to_str()?.starts_with(prefix));
        self.children("copies").into_iter().any(|path| is_named(path) == Some(true))
    }

    /// A private place for the bytecode of the tree with this digest.
    pub(crate) fn bytecode(self, tree: Sha256) -> PathBuf {
        self.root.join("bytecode").join(format!("{tree:.32}"))
    }

    /// Downloads that packages share, each named for its address.
    pub(crate) fn archives(self) -> PathBuf {
        self.root.join("archives")
    }

    pub(crate) fn recall<T: DeserializeOwned>(self, key: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.memory("v1", key)).ok()?).ok()
    }

    /// Forgetting only costs time, so a full or read-only disk is no error.
    pub(crate) fn remember(self, key: &str, value: &impl Serialize) {
        let file = self.memory("v1", key);
        if let Ok(bytes) = serde_json::to_vec(value)
            && fs::read(&file).ok().as_ref() != Some(&bytes)
        {
            let _ = mcp_probe_files::replace(&file, &bytes, Access::Ordinary);
        }
    }

    fn mark_records(self) -> Option<RecordsMark> {
        let (now, folder) = (SystemTime::now(), File::open(self.root.join("memory/v1")).ok()?);
        Some(RecordsMark { stamp: Stamp::of(&folder.metadata().ok()?).settled(now), folder })
    }

    /// A tree's files, with the patterns that were left out.
    pub(crate) fn recall_listing(self, key: &str) -> Option<(Vec<Literal>, Vec<Entry>)> {
        listing::decode(&fs::read(self.memory("trees", key)).ok()?)
    }

    pub(crate) fn remember_listing(self, key: &str, excluded: &[Literal], entries: &[Entry]) {
        let bytes = listing::encode(&excluded, entries);
        let _ = mcp_probe_files::replace(&self.memory("trees", key), &bytes, Access::OwnerOnly);
    }

    fn memory(self, kind: &str, key: &str) -> PathBuf {
        self.root.join("memory").join(kind).join(format!("{:.32}", Sha256::of(key)))
    }

    pub(crate) fn root(self) -> &'a Path {
        self.root
    }

    fn real_root(self) -> PathBuf {
        self.root.real_path().unwrap_or_else(|_| self.root.to_owned())
    }

    /// Created if need be, and with no symlink in its path, as Node will see it.
    fn directory(self, name: &str) -> Result<PathBuf> {
        let path = self.root.join(name);
        fs::create_dir_all(&path).and_then(|()| path.real_path()).at(&path)
    }

    fn children(self, name: &str) -> Vec<PathBuf> {
        children(&self.root.join(name))
    }

    /// Never deleted, since two processes could then lock different files under one name.
    fn lock_file(self, name: &str) -> Result<File> {
        let path = self.root.join("locks").join(flat(name));
        let open = || File::options().read(true).append(true).create(true).open(&path);
        match open().or_else(|_| File::open(&path)) {
            Ok(file) => Ok(file),
            Err(_) => self.directory("locks").and_then(|_| open().at(&path)),
        }
    }
}

/// A checkout's ID is a path.
fn flat(id: &str) -> String {
    id.replace('/', "-")
}
