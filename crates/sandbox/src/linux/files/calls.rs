//! Sends each file call to the part that decides it.

use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs, io,
    os::unix::{ffi::OsStrExt as _, fs::MetadataExt as _},
    path::{Component, Path, PathBuf},
    sync::{Arc, Mutex},
};

use rustix::fs::{Mode, OFlags, ResolveFlags};

use super::{
    caller::Credentials,
    lookup::Lookup,
    policy::Policy,
    request::{FileCall, Named, Request, Subject},
    terminals::{Terminals, open_far_end},
};
use crate::{
    Access, Barrier, Event, Profile, Target,
    links::resolved,
    linux::{
        call::{Call, Reply, errno},
        file_rules::FileRules,
        reporter::{Reporter, locked},
    },
};

pub(in crate::linux) struct FileCalls {
    /// What Landlock grants. `None` where there is none, and calls are only watched.
    landlock: Option<FileRules>,
    pub(super) policy: Policy,
    pub(super) terminals: Terminals,
    pub(super) ours: Credentials,
    /// Held from looking a path up to changing it, so that nothing moves in between.
    pub(super) changing: Mutex<()>,
    pub(super) substitutes: HashMap<PathBuf, Vec<u8>>,
    unreported: HashSet<OsString>,
    /// Landlock lets it only list `/proc`.
    pub(super) opens_proc: bool,
    watches: bool,
    watches_reads: bool,
    reporter: Arc<Reporter>,
}

impl FileCalls {
    pub fn new(
        profile: &Profile,
        landlock: Option<FileRules>,
        reporter: Arc<Reporter>,
    ) -> io::Result<Self> {
        let spellings = profile.unreported.iter().map(|path| [path.clone(), resolved(path)]);
        // These two are full of links that lead anywhere.
        let is_plain = |real: &Path| {
            !real.starts_with("/proc")
                && !real.starts_with("/dev")
                && real.is_dir()
                && landlock.as_ref().is_none_or(|rules| rules.allows(real, Access::Read))
        };
        let unreported = spellings.filter(|[_, real]| is_plain(real)).flatten();
        let substitutes = profile.substitutes.iter();
        Ok(Self {
            substitutes: substitutes.map(|(path, bytes)| (resolved(path), bytes.clone())).collect(),
            unreported: unreported.map(PathBuf::into_os_string).collect(),
            opens_proc: landlock.as_ref().is_some_and(|it| it.listed.contains(Path::new("/proc"))),
            landlock,
            policy: Policy::new(profile),
            terminals: Terminals::default(),
            ours: Credentials::of("/proc/self".as_ref())?,
            changing: Mutex::default(),
            watches: profile.watch_files,
            watches_reads: profile.watch_files && !profile.ignores_reads,
            reporter,
        })
    }

    pub fn answer(&self, call: &Call, kind: &FileCall) -> io::Result<Reply> {
        if call.number == libc::SYS_ioctl && call.int(1) == libc::TIOCGPTPEER as i32 {
            return open_far_end(call);
        }
        let may_continue = kind.meets_landlock || self.landlock.is_none();
        let request = match (kind.read)(call) {
            Err(_) if may_continue => return Ok(Reply::Continue),
            request => request?,
        };
        // A path can be too long for us alone, since we spell it from the root.
        let is_only_ours =
            |error: &io::Error| matches!(error.raw_os_error(), None | Some(libc::ENAMETOOLONG));
        match self.carry_out(call, request) {
            Err(error) if may_continue && is_only_ours(&error) => Ok(Reply::Continue),
            reply => reply,
        }
    }

    fn carry_out(&self, call: &Call, request: Request) -> io::Result<Reply> {
        // The program must not wait for another's change in order to read.
        let _changing = match &request {
            Request::Open(named, how) if !how.changes() && self.is_unreported(&named.path) => {
                return Ok(Reply::Continue);
            }
            Request::Open(named, how)
                if !how.changes() && how.resolve == 0 && self.is_plainly_readable(call, named) =>
            {
                return Ok(Reply::Continue);
            }
            Request::Open(_, how) if !how.changes() => None,
            Request::Execute(_) => None,
            _ => Some(locked(&self.changing)),
        };
        match request {
            Request::Open(named, how) => self.open(call, &named, &how),
            Request::Execute(subject) => Ok(self.execute(call, &subject)),
            Request::Make(named, new) => self.make(call, &named, &new),
            Request::Remove(named, flags) => self.remove(call, &named, flags),
            Request::Rename(from, to, flags) => self.rename(call, &from, &to, flags),
            Request::Link(from, to) => self.link(call, &from, &to),
            Request::Set(..) if self.landlock.is_none() => Ok(Reply::Continue),
            Request::Set(subject, attribute) => self.set(call, &subject, &attribute),
        }
    }

    fn is_unreported(&self, path: &[u8]) -> bool {
        let mut ends = (1..path.len()).filter(|end| path[*end] == b'/');
        ends.any(|end| self.unreported.contains(OsStr::from_bytes(&path[..end])))
            && !path.windows(3).any(|part| part == b"/..")
    }

    /// Whether the path has no link in it, and is missing or lies where Landlock lets it be read, so that
    /// there is nothing to explain. It takes a third of the system calls of a whole look-up.
    fn is_plainly_readable(&self, call: &Call, Named { from, path }: &Named) -> bool {
        let path = Path::new(OsStr::from_bytes(path));
        if self.watches_reads || path.components().any(|part| part == Component::ParentDir) {
            return false;
        }
        let start = match *from {
            _ if path.is_absolute() => Ok(PathBuf::new()),
            libc::AT_FDCWD => fs::read_link(call.process_folder().join("cwd")),
            number => fs::read_link(call.process_folder().join(format!("fd/{number}"))),
        };
        let Some(path) = start.ok().map(|it| it.join(path)).filter(|it| it.is_absolute()) else {
            return false;
        };
        if path.starts_with("/proc") || path.starts_with("/dev") {
            return false;
        }
        let (flags, resolve) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::NO_SYMLINKS);
        match rustix::fs::openat2(rustix::fs::CWD, &path, flags, Mode::empty(), resolve) {
            Ok(_) => self.landlock_allows(&path, Access::Read),
            Err(error) => error == rustix::io::Errno::NOENT,
        }
    }

    /// Only the kernel can run a program, so only Landlock's grants count.
    fn execute(&self, call: &Call, subject: &Subject) -> Reply {
        let Ok(found) = Lookup::new(call).subject(subject) else { return Reply::Continue };
        if !found.metadata.is_file()
            || found.metadata.mode() & 0o111 == 0
            || found.is_in_no_folder()
        {
            return Reply::Continue;
        }
        if self.landlock_allows(&found.path, Access::Read) {
            self.report(Target::Program(found.path));
            return Reply::Continue;
        }
        let barrier = self.policy.may_read(&found.path, &found.metadata).err().flatten();
        Reply::Refused(Event::refused(Target::Program(found.path), barrier), None)
    }

    pub(super) fn landlock_allows(&self, path: &Path, access: Access) -> bool {
        self.landlock.as_ref().is_none_or(|rules| rules.allows(path, access))
    }

    pub(super) fn report(&self, allowed: Target) {
        if self.watches_reads || (self.watches && !matches!(allowed, Target::Read(_))) {
            self.reporter.report(Event::allowed(allowed));
        }
    }
}

pub(super) fn refused(target: Target, barrier: Option<Barrier>) -> io::Result<Reply> {
    Ok(Reply::Refused(Event::refused(target, barrier), Some(errno(libc::EACCES))))
}
