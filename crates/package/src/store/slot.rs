//! The place of one copy, which is either absent or whole.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use mcp_probe_files::Access;
use mcp_probe_receipt::{Digests, Literal, LockedPackage, Sha256};
use serde::{Deserialize, Serialize};

use super::{Lease, Staging, Store, check, modules_above};
use crate::{
    Depth,
    error::{At as _, Error, Result},
    installer,
    listing::{self, Entry},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header {
    pub(crate) lock: Sha256,
    /// Of the archive that the root package came from.
    pub(crate) root: Digests,
    /// As installed, before any script ran.
    pub(crate) packages: Vec<LockedPackage>,
    pub(crate) with_scripts: Vec<Literal>,
}

pub(crate) struct Manifest {
    pub(crate) header: Header,
    pub(crate) entries: Vec<Entry>,
}

pub(crate) struct Slot<'a> {
    pub(super) store: Store<'a>,
    pub(super) id: String,
    pub(super) directory: PathBuf,
    lease: Arc<Lease>,
}

impl<'a> Store<'a> {
    /// Holds off `gc` until the slot and every `Runnable` made from it are dropped.
    pub(crate) fn slot(self, id: String) -> Result<Slot<'a>> {
        let file = self.lock_file(&format!("{id}.use"))?;
        file.lock_shared().at(self.root)?;
        self.slot_under(id, Lease { file })
    }

    /// `None` while a session or an install uses it.
    pub(super) fn idle_slot(self, id: String) -> Result<Option<Slot<'a>>> {
        let file = self.lock_file(&format!("{id}.use"))?;
        file.try_lock().ok().map(|()| self.slot_under(id, Lease { file })).transpose()
    }

    fn slot_under(self, id: String, lease: Lease) -> Result<Slot<'a>> {
        let directory = self.directory("copies")?.join(&id);
        Ok(Slot { store: self, id, directory, lease: Arc::new(lease) })
    }
}

/// `files` is a copy's, as a `Runnable` names it.
pub(crate) fn damage_in(files: &Path) -> Option<String> {
    match files.parent().and_then(Manifest::read) {
        Some(manifest) => check::compare(files, &manifest.entries, Depth::Quick).damage(),
        None => Some("its manifest was removed".into()),
    }
}

impl Manifest {
    pub(super) fn read(copy: &Path) -> Option<Self> {
        let (header, entries) = listing::decode(&fs::read(copy.join("manifest")).ok()?)?;
        Some(Self { header, entries })
    }

    pub(super) fn write(&self, copy: &Path) -> Result<()> {
        let bytes = listing::encode(&self.header, &self.entries);
        mcp_probe_files::replace(&copy.join("manifest"), &bytes, Access::Ordinary)
            .map_err(|error| Error::undecided(error.to_string(), "check that the disk has room"))
    }
}

impl Slot<'_> {
    pub(crate) fn files(&self) -> PathBuf {
        self.directory.join("files")
    }

    pub(crate) fn lease(&self) -> (PathBuf, Arc<Lease>) {
        (self.files(), Arc::clone(&self.lease))
    }

    /// `None` when nothing is installed, or when nothing says what is.
    pub(crate) fn manifest(&self) -> Option<Manifest> {
        Manifest::read(&self.directory)
    }

    /// Waits for whoever else is changing this copy. Their installers have deadlines.
    pub(crate) fn exclusive(&self) -> Result<Lease> {
        let file = self.store.lock_file(&format!("{}.change", self.id))?;
        if file.try_lock().is_err() {
            installer::progress("waiting for another install of this package");
            file.lock().at(&self.directory)?;
        }
        Ok(Lease { file })
    }

    /// Refuses a copy whose code was edited, added to or removed.
    pub(crate) fn check(&self, manifest: &mut Manifest, depth: Depth) -> Result<()> {
        let findings = check::compare(&self.files(), &manifest.entries, depth);
        if let Some(damage) = findings.damage() {
            return Err(self.damaged(&damage));
        }
        if !findings.restamped.is_empty() {
            for (index, stamp) in findings.restamped {
                manifest.entries[index].stamp = stamp;
            }
            // This only saves time at the next start.
            let lock = self.store.lock_file(&format!("{}.change", self.id));
            if lock.as_ref().is_ok_and(|lock| lock.try_lock().is_ok()) {
                let _ = manifest.write(&self.directory);
            }
        }
        Ok(())
    }

    pub(crate) fn damaged(&self, damage: &str) -> Error {
        Error::mismatch(
            format!("the installed copy in {} was changed: {damage}", self.files().display()),
            "find out what changed it, then run mcp-probe gc: it sets the changed files aside, \
             the next start installs it again, and the server keeps its data",
        )
    }

    pub(crate) fn check_no_modules_above(&self) -> Result<()> {
        modules_above(&self.files()).map_or(Ok(()), |modules| {
            Err(Error::mismatch(
                format!(
                    "Node would also load packages from {}, above the store",
                    modules.display()
                ),
                "remove that directory, or set MCP_PROBE_HOME to a place outside its parent",
            ))
        })
    }

    /// Moves a finished install into place, in one rename. The caller holds `exclusive`.
    pub(crate) fn commit(&self, staging: &Staging, manifest: &Manifest) -> Result<()> {
        let staged = staging.path().join("copy");
        manifest.write(&staged)?;
        if self.directory.symlink_metadata().is_ok() {
            let aside = self.retire(&self.manifest().as_ref().unwrap_or(manifest).entries)?;
            if let Some(aside) = aside {
                let aside = aside.display();
                installer::progress(&format!("kept the old copy's changed files in {aside}"));
            }
        }
        fs::rename(&staged, &self.directory).at(&self.directory)?;
        self.restore_data(&manifest.entries)
    }
}
