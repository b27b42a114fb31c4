//! Frees the space of copies that no receipt needs, and discards damaged ones.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use mcp_probe_receipt::Sha256;

use super::Store;
use crate::{error::Result, files::listing::EntryKind, options::Depth};

/// What `gc` did.
#[derive(Clone, Debug, Default)]
pub struct Collected {
    /// Copies that no kept lock needs.
    pub removed: usize,
    /// Copies that were changed; the next start installs them again.
    pub damaged: usize,
    /// Copies left alone because a session or an install holds them.
    pub in_use: usize,
    pub freed_bytes: u64,
    /// Where the data of removed copies now lies.
    pub kept_data: Vec<PathBuf>,
    /// Where the edited and added code of damaged copies now lies.
    pub set_aside: Vec<PathBuf>,
}

impl Store<'_> {
    pub(crate) fn collect(self, keep: &[Sha256]) -> Result<Collected> {
        let mut collected = Collected::default();
        if !self.root.exists() {
            return Ok(collected);
        }
        self.sweep_staging()?;
        // Caches, which are made again when they are needed.
        for cache in ["archives", "bytecode", "memory/trees"] {
            let _ = fs::remove_dir_all(self.root.join(cache));
        }
        let keep: HashSet<_> = keep.iter().collect();
        let mut copies = self.children("copies");
        // Keeping data takes a little room, which on a full disk the other copies must first free.
        copies.retain(|copy| self.collect_copy(copy, &keep, &mut collected).is_err());
        copies.iter().try_for_each(|copy| self.collect_copy(copy, &keep, &mut collected))?;
        Ok(collected)
    }

    fn collect_copy(
        self,
        copy: &Path,
        keep: &HashSet<&Sha256>,
        collected: &mut Collected,
    ) -> Result<()> {
        let id = copy.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some(stored) = self.idle_copy(id)? else {
            collected.in_use += 1;
            return Ok(());
        };
        // Without a manifest, data cannot be told from code. The next install can tell.
        let Some(manifest) = stored.manifest() else {
            return Ok(());
        };
        let is_needed = keep.contains(&manifest.header.lock);
        let damage = || self.compare(&stored.files(), &manifest.entries, Depth::Deep).damage();
        if is_needed && damage().is_none() {
            return Ok(());
        }
        collected.set_aside.extend(stored.retire(&manifest.entries)?);
        *(if is_needed { &mut collected.damaged } else { &mut collected.removed }) += 1;
        let files = manifest.entries.iter().filter(|entry| entry.kind == EntryKind::File);
        collected.freed_bytes += files.map(|file| file.stamp.size).sum::<u64>();
        collected.kept_data.extend(Some(stored.kept_data()).filter(|data| data.exists()));
        Ok(())
    }
}
