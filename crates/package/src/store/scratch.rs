//! The copy that a probe runs in. Nothing that it writes reaches the store.

use std::{collections::BTreeSet, fs, io, path::Path};

use rayon::prelude::*;

use super::{
    Staging,
    loadable::{clear_execute_bits, is_program},
    placement::{fits, in_this_python},
    stored_copy::{Manifest, StoredCopy},
};
use crate::{
    error::{At as _, Result},
    files::listing::{Entry, EntryKind},
};

/// A server may need its data to pass a probe, such as a login that it saved.
#[derive(Clone, Copy)]
pub(crate) enum ProbeData<'a> {
    /// Only what this copy holds, so a release that nobody has accepted sees none.
    OfThisCopy,
    OfPackage(&'a str),
}

impl StoredCopy<'_> {
    /// Every byte is copied: through a hard link, a probe would write to the original.
    pub(crate) fn scratch_copy(&self, manifest: &Manifest, data: ProbeData<'_>) -> Result<Staging> {
        let staging = self.store.stage()?;
        let (from, to, entries) = (self.files(), staging.files(), &manifest.entries);
        for directory in entries.iter().filter(|entry| entry.kind == EntryKind::Directory) {
            fs::create_dir_all(to.join(&directory.path)).at(&to)?;
        }
        entries.par_iter().try_for_each(|entry| copy_entry(&from, &to, entry).at(&to))?;
        manifest.write(&staging.path().join("copy"))?;

        let (_lock, mut ids) = match data {
            ProbeData::OfThisCopy => (None, BTreeSet::new()),
            ProbeData::OfPackage(package) => {
                (Some(self.store.lock_data(package)?), self.store.holders(package).ids)
            }
        };
        ids.remove(&self.id);
        for id in [&self.id].into_iter().chain(&ids) {
            for (path, file) in self.store.contents(id).files {
                let path = in_this_python(&path, entries);
                if fits(&to, &path, entries) && !to.join(&path).exists() {
                    match copy_data(&file, &to.join(&path), *id == self.id) {
                        // A running session removed it.
                        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                        copied => copied.at(&to.join(path))?,
                    }
                }
            }
        }
        Ok(staging)
    }
}

fn copy_entry(from: &Path, to: &Path, entry: &Entry) -> io::Result<()> {
    let (from, to) = (from.join(&entry.path), to.join(&entry.path));
    match entry.kind {
        EntryKind::Directory | EntryKind::Special => Ok(()),
        #[cfg(unix)]
        EntryKind::Symlink => std::os::unix::fs::symlink(fs::read_link(from)?, to),
        _ => fs::copy(from, to).map(drop),
    }
}

fn copy_data(file: &Path, to: &Path, is_own: bool) -> io::Result<()> {
    let metadata = file.symlink_metadata()?;
    if !is_own && is_program(file, &metadata) {
        return Ok(());
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(file, to)?;
    if is_own { Ok(()) } else { clear_execute_bits(to, &metadata) }
}
