//! Compares a copy with its manifest.

use std::{
    fs::{self, Metadata},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::SystemTime,
};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Store, loadable::is_loadable};
use crate::{
    files::listing::{self, Entry, EntryKind, Stamp},
    options::Depth,
};

/// Paths are relative to the copy.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) edited: Vec<PathBuf>,
    pub(super) removed: Vec<PathBuf>,
    pub(super) added_code: Vec<PathBuf>,
    pub(super) data: Vec<PathBuf>,
    /// Added ones, parents first.
    pub(super) directories: Vec<PathBuf>,
    /// Entries that are unchanged but for their stamps.
    pub(super) restamped: Vec<(usize, Stamp)>,
}

impl Store<'_> {
    /// As [`compare`], but a shipped file that the server has saved over counts as data.
    pub(super) fn compare(self, files: &Path, entries: &[Entry], depth: Depth) -> Findings {
        let mut findings = compare(files, entries, depth);
        let changed = findings.edited.iter().chain(&findings.removed).map(PathBuf::as_path);
        let claimed = self.ledger(files).claim(listing::NO_DIGEST, changed);
        findings.take_as_data(|path| claimed.contains(path));
        findings
    }
}

pub(super) fn compare(files: &Path, entries: &[Entry], depth: Depth) -> Findings {
    let (now, has_its_stamp) = (SystemTime::now(), listing::stamp_checker(files));
    let examine = |mut findings: Findings, (index, entry): (usize, &Entry)| {
        if depth == Depth::Quick && has_its_stamp(entry) {
            return findings;
        }
        // A trailing slash would make the look-up follow a link that replaced the copy.
        let location = if entry.path.is_empty() { files.into() } else { files.join(&entry.path) };
        let examined = fs::symlink_metadata(&location).and_then(|metadata| {
            let stamp = Stamp::of(&metadata).settled(now);
            let has_same_kind = EntryKind::of(&metadata) == entry.kind;
            if has_same_kind && depth == Depth::Quick && stamp.vouches_for(entry.stamp) {
                return Ok(());
            }
            if !has_same_kind || !has_same_content(&location, entry, &metadata)? {
                findings.edited.push(entry.path.clone().into());
                return Ok(());
            }
            // A directory that holds data keeps its old stamp, so that the data is seen each time.
            let has_more =
                entry.kind == EntryKind::Directory && findings.sort_added(files, entry, entries)?;
            if !has_more && stamp != entry.stamp && stamp.vouches_for(stamp) {
                findings.restamped.push((index, stamp));
            }
            Ok(())
        });
        match examined.map_err(|error| error.kind()) {
            Ok(()) => {}
            Err(ErrorKind::NotFound) => findings.removed.push(entry.path.clone().into()),
            Err(_) => findings.edited.push(entry.path.clone().into()),
        }
        findings
    };
    let parts = entries.par_iter().enumerate().fold(Findings::default, examine);
    parts.reduce(Findings::default, Findings::merge)
}

fn has_same_content(location: &Path, entry: &Entry, metadata: &Metadata) -> io::Result<bool> {
    let may_be_same = entry.kind != EntryKind::File || metadata.len() == entry.stamp.size;
    Ok(may_be_same && entry.kind.digest(location)? == entry.digest)
}

impl Findings {
    /// Tells code from data among what was added to `directory`, and says whether anything was.
    fn sort_added(
        &mut self,
        files: &Path,
        directory: &Entry,
        entries: &[Entry],
    ) -> io::Result<bool> {
        let mut has_more = false;
        for child in fs::read_dir(files.join(&directory.path))? {
            let name = child?.file_name();
            let path = name.to_str().map(|name| listing::join(&directory.path, name));
            if path.is_some_and(|path| listing::find(entries, &path).is_some()) {
                continue;
            }
            has_more = true;
            let top = files.join(&directory.path).join(name);
            let relative = |path: &Path| path.strip_prefix(files).unwrap_or(path).to_owned();
            for added in WalkDir::new(&top).follow_root_links(false) {
                match added {
                    Ok(added) if added.file_type().is_dir() => {
                        self.directories.push(relative(added.path()));
                    }
                    Ok(added) => {
                        let path = relative(added.path());
                        let is_code = added.path_is_symlink() || is_loadable(&path, entries);
                        if is_code { &mut self.added_code } else { &mut self.data }.push(path);
                    }
                    // A running server removed its own temporary file.
                    Err(error)
                        if error.io_error().is_some_and(|e| e.kind() == ErrorKind::NotFound) => {}
                    Err(error) => self.added_code.push(relative(error.path().unwrap_or(&top))),
                }
            }
        }
        Ok(has_more)
    }

    pub(super) fn take_as_data(&mut self, is_data: impl Fn(&Path) -> bool) {
        self.removed.retain(|path| !is_data(path));
        self.data.extend(self.edited.extract_if(.., |path| is_data(path)));
    }

    fn merge(mut self, other: Self) -> Self {
        self.edited.extend(other.edited);
        self.removed.extend(other.removed);
        self.added_code.extend(other.added_code);
        self.data.extend(other.data);
        self.directories.extend(other.directories);
        self.restamped.extend(other.restamped);
        self
    }

    /// Such as "node_modules/a/index.js was edited (and 2 more)".
    pub(super) fn damage(&self) -> Option<String> {
        let kinds =
            [(&self.edited, "edited"), (&self.added_code, "added"), (&self.removed, "removed")];
        let mut all = kinds.iter().flat_map(|(paths, verb)| paths.iter().map(move |p| (p, verb)));
        let (path, verb) = all.next()?;
        let more = match all.count() {
            0 => String::new(),
            count => format!(" (and {count} more)"),
        };
        Some(format!("{} was {verb}{more}", Path::new(".").join(path).display()))
    }
}
