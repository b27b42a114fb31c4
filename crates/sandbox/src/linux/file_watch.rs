//! Reports the files that a program reaches for. Landlock decides; this only says what it will do.

use std::{
    fs::Metadata,
    io,
    os::unix::fs::PermissionsExt as _,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    call::{Call, Found},
    file_rules::FileRules,
    reporter::Reporter,
};
use crate::{Access, Target};

/// Which arguments hold a path: the folder that it starts from, if any, and its text.
#[derive(Clone, Copy)]
pub(super) struct PathAt(Option<usize>, usize);

#[derive(Clone, Copy)]
pub(super) enum Operation {
    /// The flags follow the path.
    Open(PathAt),
    /// A structure that begins with the flags follows the path.
    OpenHow(PathAt),
    Overwrite(PathAt),
    Execute(PathAt),
    MakeFolder(PathAt),
    Make(PathAt),
    Remove(PathAt),
    Move(PathAt, PathAt),
}

const FIRST: PathAt = PathAt(None, 0);
const FIRST_AT: PathAt = PathAt(Some(0), 1);

pub(super) const WATCHED: &[(libc::c_long, Operation)] = &[
    (libc::SYS_openat, Operation::Open(FIRST_AT)),
    (libc::SYS_openat2, Operation::OpenHow(FIRST_AT)),
    (libc::SYS_truncate, Operation::Overwrite(FIRST)),
    (libc::SYS_execve, Operation::Execute(FIRST)),
    (libc::SYS_execveat, Operation::Execute(FIRST_AT)),
    (libc::SYS_mkdirat, Operation::MakeFolder(FIRST_AT)),
    (libc::SYS_mknodat, Operation::Make(FIRST_AT)),
    (libc::SYS_symlinkat, Operation::Make(PathAt(Some(1), 2))),
    (libc::SYS_unlinkat, Operation::Remove(FIRST_AT)),
    (libc::SYS_linkat, Operation::Move(FIRST_AT, PathAt(Some(2), 3))),
    (libc::SYS_renameat2, Operation::Move(FIRST_AT, PathAt(Some(2), 3))),
    // `renameat`, which the libc crate does not name on this processor.
    #[cfg(target_arch = "aarch64")]
    (38, Operation::Move(FIRST_AT, PathAt(Some(2), 3))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_renameat, Operation::Move(FIRST_AT, PathAt(Some(2), 3))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Operation::Open(FIRST)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Operation::Overwrite(FIRST)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Operation::MakeFolder(FIRST)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, Operation::Make(FIRST)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Operation::Make(PathAt(None, 1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Operation::Remove(FIRST)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, Operation::Remove(FIRST)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Operation::Move(FIRST, PathAt(None, 1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Operation::Move(FIRST, PathAt(None, 1))),
];

pub(super) struct FileWatch {
    /// None where the kernel enforces none.
    pub rules: Option<Arc<FileRules>>,
    pub reporter: Arc<Reporter>,
}

impl FileWatch {
    /// An error means that the call names no file, so there is nothing to report.
    pub fn observe(&self, call: &Call, operation: Operation) -> io::Result<()> {
        let path = |PathAt(folder, text)| {
            let folder = folder.map_or(libc::AT_FDCWD, |folder| call.int(folder));
            call.read_path(call.args[text]).map(|path| call.locate(folder, &path))
        };
        match operation {
            Operation::Open(at) => self.open(call, &path(at)?, call.int(at.1 + 1))?,
            Operation::OpenHow(at) => {
                self.open(call, &path(at)?, call.read_word(call.args[at.1 + 1])? as i32)?;
            }
            Operation::Overwrite(at) => {
                self.open(call, &path(at)?, libc::O_WRONLY | libc::O_CREAT)?
            }
            Operation::Execute(at) => {
                let (path, metadata) = existing(call, &path(at)?)?;
                if metadata.is_file() && metadata.permissions().mode() & 0o111 != 0 {
                    let is_refused = self.refuses(|rules| rules.allows(&path, Access::Read));
                    self.reporter.report(Target::Program(path), is_refused);
                }
            }
            Operation::MakeFolder(at) => self.make(&path(at)?, Target::MakeFolder)?,
            Operation::Make(at) => self.make(&path(at)?, Target::Write)?,
            Operation::Remove(at) => self.remove(&path(at)?)?,
            Operation::Move(from, to) => {
                self.remove(&path(from)?)?;
                self.change_entry(&path(to)?, Target::Write)?;
            }
        }
        Ok(())
    }

    fn open(&self, call: &Call, path: &Path, flags: i32) -> io::Result<()> {
        if flags & libc::O_PATH != 0 {
            return Ok(());
        }
        let (path, metadata) = match existing(call, path) {
            Err(_) if flags & libc::O_CREAT != 0 => return self.change_entry(path, Target::Write),
            found => found?,
        };
        if flags & (libc::O_ACCMODE | libc::O_TRUNC) != 0 {
            let is_refused = self.refuses(|rules| rules.allows(&path, Access::Write));
            self.reporter.report(Target::Write(path), is_refused);
        } else if metadata.is_dir() {
            let is_refused = self.refuses(|rules| rules.allows_listing(&path));
            self.reporter.report(Target::Read(path), is_refused);
        } else if flags & libc::O_DIRECTORY == 0 {
            let is_refused = self.refuses(|rules| rules.allows(&path, Access::Read));
            self.reporter.report(Target::Read(path), is_refused);
        }
        Ok(())
    }

    fn make(&self, path: &Path, target: fn(PathBuf) -> Target) -> io::Result<()> {
        if path.symlink_metadata().is_ok() { Ok(()) } else { self.change_entry(path, target) }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        path.symlink_metadata()?;
        self.change_entry(path, Target::Write)
    }

    /// Making or removing an entry takes a right on its folder.
    fn change_entry(&self, path: &Path, target: fn(PathBuf) -> Target) -> io::Result<()> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::NotFound)?;
        let folder = Found::at(folder)?.path;
        let is_refused = self.refuses(|rules| rules.allows(&folder, Access::Write));
        self.reporter.report(target(folder.join(name)), is_refused);
        Ok(())
    }

    fn refuses(&self, allows: impl FnOnce(&FileRules) -> bool) -> bool {
        self.rules.as_deref().is_some_and(|rules| !allows(rules))
    }
}

fn existing(call: &Call, path: &Path) -> io::Result<(PathBuf, Metadata)> {
    let Found { path, metadata, .. } = Found::at(path)?;
    // So that the event is the same in each run.
    let own =
        path.strip_prefix(call.process_folder()).map(|rest| Path::new("/proc/self").join(rest));
    Ok((own.unwrap_or(path), metadata))
}
