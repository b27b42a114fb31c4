//! Code that a runtime compiled from a copy. It runs in place of the source, so it is checked as a copy is.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mcp_probe_files::{RealPath as _, rename};
use mcp_probe_receipt::Sha256;

use super::{Header, Manifest, Staging, Store, check};
use crate::{
    error::{At as _, Result},
    files::listing,
    options::Depth,
};

impl Store<'_> {
    /// Its folder, unless anything in it was changed, added or removed. `key` stands for all that it depends on.
    pub(crate) fn compiled(self, key: Sha256) -> Option<PathBuf> {
        let place = self.bytecode(key).real_path().ok()?;
        let (manifest, files) = (Manifest::read(&place)?, place.join("files"));
        let found = check::compare(&files, &manifest.entries, Depth::Quick);
        (found.damage().is_none() && found.data.is_empty()).then_some(files)
    }

    /// Takes what is in the staging's files.
    pub(crate) fn keep_compiled(self, key: Sha256, staging: &Staging) -> Result<()> {
        let (files, place) = (staging.files(), self.bytecode(key));
        let mut entries = listing::scan(&files, &|_| false)?;
        listing::hash_all(&files, &mut entries, &[])?;
        let staged = staging.path().join("copy");
        Manifest { header: Header::of_archive(key), entries }.write(&staged)?;
        self.directory("bytecode")?;
        let _ = fs::remove_dir_all(&place);
        rename(&staged, &place).at(&place)
    }
}

/// The digest that each file of a copy was installed with, by its whole path.
pub(crate) fn digests_in(files: &Path) -> impl Iterator<Item = (PathBuf, Sha256)> {
    let entries = files.parent().and_then(Manifest::read).into_iter().flat_map(|it| it.entries);
    entries.map(|entry| (files.join(entry.path), entry.digest))
}
