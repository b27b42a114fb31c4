//! Checkouts and bundles. They lie in the store as projects do on disk, and keep their data in place.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mcp_probe_receipt::Sha256;

use super::{Store, check};
use crate::{
    error::{At as _, Result},
    files::listing,
    options::Depth,
};

impl Store<'_> {
    /// The folder for all that was unpacked from `origin`.
    pub(crate) fn unpacked(self, origin: &str) -> PathBuf {
        let root = self.root.canonicalize().unwrap_or_else(|_| self.root.to_owned());
        root.join("unpacked").join(format!("{:.32}", Sha256::of(origin)))
    }

    /// Moves `staged` to `place`, unless that is there already.
    pub(crate) fn settle(self, staged: &Path, place: &Path) -> Result<()> {
        place.parent().map_or(Ok(()), fs::create_dir_all).at(place)?;
        match fs::rename(staged, place) {
            Err(_) if place.is_dir() => Ok(()),
            moved => moved.at(place),
        }
    }

    /// Has `unpack` fill `place` if it is not there, and says how its code differs from what `unpack` writes.
    pub(crate) fn unpack_once(
        self,
        place: &Path,
        depth: Depth,
        unpack: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Option<String>> {
        let key = format!("unpacked {}", place.display());
        let entries = match self.recall_listing(&key).filter(|_| place.is_dir()) {
            Some((_, entries)) => entries,
            None => {
                let staging = self.stage()?;
                unpack(&staging.files())?;
                let mut entries = listing::scan(&staging.files(), &|_| false)?;
                listing::hash_all(&staging.files(), &mut entries, &[])?;
                self.settle(&staging.files(), place)?;
                self.remember_listing(&key, &[], &entries);
                entries
            }
        };
        Ok(check::compare(place, &entries, depth).damage())
    }
}
