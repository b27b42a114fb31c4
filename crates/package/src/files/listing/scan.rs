//! Walks and hashes a directory on every core, within the limits on size and files.

use std::{
    fs,
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
    time::SystemTime,
};

use mcp_probe_receipt::limits::{PACKAGE_BYTES, PACKAGE_FILES};
use rayon::prelude::*;

use super::{Entry, EntryKind, NO_DIGEST, Stamp, find, join};
use crate::error::{At as _, Error, Result};

/// Counts towards the limits on one package or tree.
#[derive(Default)]
pub(crate) struct Budget {
    files: AtomicU64,
    bytes: AtomicU64,
}

impl Budget {
    pub(crate) fn spend(&self, size: u64, whole: &Path) -> Result<()> {
        let files = self.files.fetch_add(1, Ordering::Relaxed) + 1;
        let size = size.min(PACKAGE_BYTES + 1);
        let bytes = self.bytes.fetch_add(size, Ordering::Relaxed) + size;
        let limit = match () {
            () if files > PACKAGE_FILES as u64 => format!("{PACKAGE_FILES} files"),
            () if bytes > PACKAGE_BYTES => format!("{} GiB", PACKAGE_BYTES >> 30),
            () => return Ok(()),
        };
        Err(Error::unbound(
            format!("{} is over the limit of {limit}", whole.display()),
            "make it smaller; in a project, leave out what the server never loads with --exclude",
        ))
    }
}

/// Every entry in order of path, with no digest yet. Symlinks are not followed.
pub(crate) fn scan(root: &Path, is_left_out: &(dyn Fn(&str) -> bool + Sync)) -> Result<Vec<Entry>> {
    let (budget, now) = (Budget::default(), SystemTime::now());
    let entry = |path, metadata: fs::Metadata| {
        let stamp = Stamp::of(&metadata).settled(now);
        Entry { path, kind: EntryKind::of(&metadata), stamp, digest: NO_DIGEST }
    };
    let read = |directory: &Entry| -> Result<Vec<Entry>> {
        let location = root.join(&directory.path);
        let mut found = Vec::new();
        for child in fs::read_dir(&location).at(&location)? {
            let child = child.at(&location)?;
            let name = child.file_name();
            let path = join(&directory.path, &name.to_string_lossy());
            if is_left_out(&path) {
                continue;
            }
            if name.to_str().is_none() {
                return Err(Error::unbound(
                    format!("the name of {} is not Unicode", child.path().display()),
                    "rename it, or leave it out with --exclude",
                ));
            }
            let child = entry(path, child.metadata().or_else(|e| Err(e).at(&child.path()))?);
            if child.kind != EntryKind::Directory {
                budget.spend(child.stamp.size, root)?;
            }
            found.push(child);
        }
        Ok(found)
    };

    // Level by level, so that no depth of directories can exhaust the stack.
    let mut entries = vec![entry(String::new(), fs::metadata(root).at(root)?)];
    let mut done = 0;
    while done < entries.len() {
        let directories =
            entries[done..].par_iter().filter(|entry| entry.kind == EntryKind::Directory);
        let level: Vec<Vec<Entry>> = directories.map(read).collect::<Result<_>>()?;
        done = entries.len();
        entries.extend(level.into_iter().flatten());
    }
    entries.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

/// Fills in the digests, taking from `known` those whose stamps are unchanged.
pub(crate) fn hash_all(root: &Path, entries: &mut [Entry], known: &[Entry]) -> Result<()> {
    entries.par_iter_mut().try_for_each(|entry| {
        entry.digest = match find(known, &entry.path) {
            Some(old) if old.kind == entry.kind && entry.stamp.vouches_for(old.stamp) => old.digest,
            _ => {
                let location = root.join(&entry.path);
                entry.kind.digest(&location).at(&location)?
            }
        };
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_hold_at_their_edges() {
        let (path, budget) = (Path::new("tree"), Budget::default());
        budget.spend(PACKAGE_BYTES, path).unwrap();
        (1..PACKAGE_FILES).for_each(|_| budget.spend(0, path).unwrap());
        assert!(budget.spend(0, path).unwrap_err().to_string().contains("500000 files"));
        let too_large = Budget::default().spend(PACKAGE_BYTES + 1, path);
        assert!(too_large.unwrap_err().to_string().contains("2 GiB"));
    }
}
