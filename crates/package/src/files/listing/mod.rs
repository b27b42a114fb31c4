//! The files under a directory: their digests, and the stamps that show a change cheaply.

mod format;
mod scan;

use std::{
    fs::{self, File, Metadata},
    io::{self, Read as _},
    path::Path,
};

use mcp_probe_receipt::Sha256;
use serde::{Deserialize, Serialize};
use sha2::Digest;

pub(crate) use self::{
    format::{decode, encode},
    scan::{Budget, hash_all, scan},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKind {
    File = 0,
    Directory = 1,
    Symlink = 2,
    /// A socket, a pipe or a device.
    Special = 3,
}

/// A program can set a file's size and mtime back, but not its ctime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) size: u64,
    pub(crate) inode: u64,
    modified: u64,
    changed: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    /// Relative, with forward slashes; empty for the directory itself.
    pub(crate) path: String,
    pub(crate) kind: EntryKind,
    pub(crate) stamp: Stamp,
    /// Of a file's bytes or a symlink's target.
    pub(crate) digest: Sha256,
}

pub(crate) const NO_DIGEST: Sha256 = Sha256([0; 32]);

impl EntryKind {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        match metadata.file_type() {
            kind if kind.is_file() => Self::File,
            kind if kind.is_dir() => Self::Directory,
            kind if kind.is_symlink() => Self::Symlink,
            _ => Self::Special,
        }
    }

    pub(crate) fn digest(self, path: &Path) -> io::Result<Sha256> {
        match self {
            Self::File => {
                hash_file::<sha2::Sha256>(path).map(|hash| Sha256(hash.finalize().into()))
            }
            Self::Symlink => Ok(Sha256::of(fs::read_link(path)?.as_os_str().as_encoded_bytes())),
            Self::Directory | Self::Special => Ok(NO_DIGEST),
        }
    }
}

impl Stamp {
    #[cfg(unix)]
    pub(crate) fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt as _;
        Self {
            size: metadata.len(),
            inode: metadata.ino(),
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    #[cfg(not(unix))]
    pub(crate) fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().map_or(0, nanoseconds_of);
        Self { size: metadata.len(), inode: 0, modified, changed: 0 }
    }

    /// Whether a file with this stamp is still the one that had `recorded`. Without a ctime, never.
    pub(crate) fn vouches_for(self, recorded: Self) -> bool {
        self == recorded && self.changed != 0
    }

    /// The stamp to record. A second write within one tick of the file system's clock leaves no
    /// trace, so a fresh stamp vouches for nothing.
    pub(crate) fn settled(self, seen_at: std::time::SystemTime) -> Self {
        const COARSEST_TICK: u64 = 2_000_000_000;
        const USUAL_TICK: u64 = 20_000_000;
        let tick =
            if self.changed.is_multiple_of(1_000_000_000) { COARSEST_TICK } else { USUAL_TICK };
        let is_fresh = self.changed.saturating_add(tick) > nanoseconds_of(seen_at);
        if is_fresh { Self { changed: 0, ..self } } else { self }
    }
}

#[cfg(unix)]
fn nanoseconds(whole: i64, part: i64) -> u64 {
    whole.wrapping_mul(1_000_000_000).wrapping_add(part) as u64
}

/// Tells whether an entry of `root` still has its stamp. The kernel need not walk down to `root` for each.
#[cfg(unix)]
pub(crate) fn stamp_checker(root: &Path) -> impl Fn(&Entry) -> bool + Sync + use<> {
    use rustix::fs::{AtFlags, Mode, OFlags};
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let root = rustix::fs::open(root, flags, Mode::empty());
    move |entry| {
        let found = root
            .iter()
            .flat_map(|it| rustix::fs::statat(it, &entry.path, AtFlags::SYMLINK_NOFOLLOW));
        #[allow(clippy::unnecessary_cast, reason = "the types differ by system")]
        let mut stamps = found.map(|it| Stamp {
            size: it.st_size as u64,
            inode: it.st_ino as u64,
            modified: nanoseconds(it.st_mtime as i64, it.st_mtime_nsec as i64),
            changed: nanoseconds(it.st_ctime as i64, it.st_ctime_nsec as i64),
        });
        stamps.any(|stamp| stamp.vouches_for(entry.stamp))
    }
}

#[cfg(not(unix))]
pub(crate) fn stamp_checker(_: &Path) -> impl Fn(&Entry) -> bool + Sync + use<> {
    |_| false
}

fn nanoseconds_of(time: std::time::SystemTime) -> u64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

pub(crate) fn hash_file<D: Digest>(path: &Path) -> io::Result<D> {
    let (mut file, mut hash) = (File::open(path)?, D::new());
    let mut buffer = [0; 32 * 1024];
    loop {
        match file.read(&mut buffer) {
            Ok(0) => return Ok(hash),
            Ok(count) => hash.update(&buffer[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// The digest of a set of files, which receipts store. Items must be added in order of path.
#[derive(Default)]
pub(crate) struct SetDigest(sha2::Sha256);

impl SetDigest {
    /// No path holds a NUL, and the other parts have fixed lengths, so no two sets read alike.
    pub(crate) fn add(&mut self, tag: u8, path: &str, digest: Sha256) {
        for part in [&[tag], path.as_bytes(), &[0], &digest.0] {
            self.0.update(part);
        }
    }

    pub(crate) fn add_entry(&mut self, path: &str, entry: &Entry) {
        match entry.kind {
            EntryKind::File => self.add(b'f', path, entry.digest),
            EntryKind::Symlink => self.add(b'l', path, entry.digest),
            EntryKind::Special => self.add(b's', path, NO_DIGEST),
            // Git and tar do not keep empty directories.
            EntryKind::Directory => {}
        }
    }

    pub(crate) fn finish(self) -> Sha256 {
        Sha256(self.0.finalize().into())
    }
}

/// `entries` is in order of path.
pub(crate) fn find<'a>(entries: &'a [Entry], path: &str) -> Option<&'a Entry> {
    entries
        .binary_search_by(|entry| entry.path.as_str().cmp(path))
        .ok()
        .map(|index| &entries[index])
}

pub(crate) fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.to_owned() } else { format!("{directory}/{name}") }
}

/// Whether joining `path` to a directory stays inside it, on any system.
pub(crate) fn is_contained(path: &str) -> bool {
    let mut parts = path.as_bytes().split(|byte| *byte == b'/');
    parts.all(|part| !matches!(part, b"" | b"." | b".."))
        && !path.contains('\0')
        && !(cfg!(windows) && path.contains(['\\', ':']))
}
