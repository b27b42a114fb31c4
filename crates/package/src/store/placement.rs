//! Where a data file may lie in a copy.

use std::path::{Path, PathBuf};

use super::loadable::is_loadable;
use crate::files::listing::{self, Entry, EntryKind};

/// Whether a data file may lie at `path` in the copy `files`, whose code is `entries`.
pub(super) fn fits(files: &Path, path: &Path, entries: &[Entry]) -> bool {
    let is_shipped = listing::find(entries, &path.to_string_lossy().replace('\\', "/")).is_some();
    !is_shipped && !is_loadable(path, entries) && is_free(files, path, EntryKind::File)
}

/// Nothing of another kind is at `path`, and the way to it leads through no file or link.
pub(super) fn is_free(files: &Path, path: &Path, kind: EntryKind) -> bool {
    let allows = |path: &Path, kind| {
        files.join(path).symlink_metadata().ok().is_none_or(|found| EntryKind::of(&found) == kind)
    };
    allows(path, kind)
        && path.ancestors().skip(1).all(|parent| allows(parent, EntryKind::Directory))
}

/// `lib/python3.11/…` becomes `lib/python3.12/…`.
pub(super) fn in_this_python(path: &Path, entries: &[Entry]) -> PathBuf {
    let first = entries.partition_point(|entry| entry.path.as_str() < "lib/py");
    let library = entries.get(first).filter(|entry| entry.path.starts_with("lib/py"));
    let is_versioned = |inside: &Path| {
        inside.iter().count() > 1 && inside.as_os_str().as_encoded_bytes().starts_with(b"py")
    };
    match (path.strip_prefix("lib"), library) {
        (Ok(inside), Some(library)) if is_versioned(inside) => {
            Path::new(&library.path).iter().chain(inside.iter().skip(1)).collect()
        }
        _ => path.to_owned(),
    }
}
