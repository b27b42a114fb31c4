//! The files of an installed copy that came from the package itself, so that a review can compare them.

use std::path::{Path, PathBuf};

use mcp_probe_receipt::{Lock, Purl};

use super::{npm, pypi};
use crate::{
    error::Result,
    files::listing::{self, EntryKind},
};

pub(crate) fn own_files(lock: &Lock, files: &Path) -> Result<Vec<(String, PathBuf)>> {
    let name = Purl::parse(lock.root.raw()).map_or("", Purl::name);
    if lock.format.raw() != npm::FORMAT {
        return pypi::own_files(name, files);
    }
    let own = format!("node_modules/{name}/");
    // What npm nested there has a digest of its own. What the tarball bundles has none.
    let installed = lock.packages.iter().filter(|package| package.files.is_some());
    let nested = Vec::from_iter(
        installed.filter_map(|package| package.path.as_ref()?.raw().strip_prefix(&own)),
    );
    let root = files.join(&own);
    let entries = listing::scan(&root, &|path| nested.contains(&path))?;
    let regular = entries.into_iter().filter(|entry| {
        ![EntryKind::Directory, EntryKind::Symlink, EntryKind::Special].contains(&entry.kind)
    });
    Ok(regular.map(|entry| (entry.path.clone(), root.join(entry.path))).collect())
}
