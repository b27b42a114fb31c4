//! One system call that waits for the supervisor, and the ways into the thread that made it.
#![allow(unsafe_code)]

use std::{
    ffi::OsString,
    fs::{self, File, Metadata},
    io, mem,
    os::{
        fd::{AsRawFd as _, BorrowedFd, OwnedFd, RawFd},
        unix::ffi::OsStringExt as _,
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::{
    fs::{Mode, OFlags},
    process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open},
};
use socket2::Socket;

pub(super) struct Call {
    listener: Arc<OwnedFd>,
    id: u64,
    thread: libc::pid_t,
    pub number: libc::c_long,
    pub args: [u64; 6],
}

/// The rest of a call that may wait.
pub(super) type Work = Box<dyn FnOnce(&Call) -> io::Result<Reply> + Send>;

pub(super) enum Reply {
    /// The kernel runs the call, with whatever its arguments point to by then. So this is only
    /// for a call that is harmless with any arguments.
    Continue,
    Value(i64),
    Later(Work),
}

pub(super) fn errno(number: i32) -> io::Error {
    io::Error::from_raw_os_error(number)
}

/// The result of a system call that returns -1 on failure.
pub(super) fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

impl Call {
    pub fn receive(listener: &Arc<OwnedFd>) -> io::Result<Self> {
        // SAFETY: the structure is only numbers, and is the one that this request fills.
        let notice = unsafe {
            let mut notice: libc::seccomp_notif = mem::zeroed();
            checked(libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &mut notice,
            ))?;
            notice
        };
        Ok(Self {
            listener: Arc::clone(listener),
            id: notice.id,
            thread: notice.pid as libc::pid_t,
            number: notice.data.nr.into(),
            args: notice.data.args,
        })
    }

    pub fn answer(&self, reply: io::Result<Reply>) {
        let (val, error, flags) = match reply {
            Ok(Reply::Continue) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Reply::Value(value)) => (value, 0, 0),
            Ok(Reply::Later(work)) => return self.answer(work(self)),
            Err(error) => (0, -error.raw_os_error().unwrap_or(libc::EACCES), 0),
        };
        let response = libc::seccomp_notif_resp { id: self.id, val, error, flags };
        // SAFETY: this request reads that structure. It fails only if the caller is gone.
        unsafe {
            libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response)
        };
    }

    /// While the call waits, its thread's number cannot have passed to another process.
    fn check_waiting(&self) -> io::Result<()> {
        let request = libc::SECCOMP_IOCTL_NOTIF_ID_VALID;
        // SAFETY: this request reads one number.
        checked(unsafe { libc::ioctl(self.listener.as_raw_fd(), request, &self.id) }).map(drop)
    }

    /// An argument of type `int`, of which the kernel ignores the upper half.
    pub fn int(&self, index: usize) -> i32 {
        self.args[index] as i32
    }

    pub fn read(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0_u8; length];
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: of our memory, only `bytes` is written.
        let count =
            checked(unsafe { libc::process_vm_readv(self.thread, &ours, 1, &theirs, 1, 0) })?;
        if count as usize == length { Ok(bytes) } else { Err(errno(libc::EFAULT)) }
    }

    pub fn read_word(&self, address: u64) -> io::Result<u64> {
        Ok(u64::from_ne_bytes(self.read(address, 8)?.try_into().unwrap_or_default()))
    }

    pub fn read_length(&self, address: u64) -> io::Result<usize> {
        Ok(u32::from_ne_bytes(self.read(address, 4)?.try_into().unwrap_or_default()) as usize)
    }

    pub fn read_path(&self, mut address: u64) -> io::Result<PathBuf> {
        // Aligned pieces never reach into a page that the text does not.
        const PIECE: u64 = 512;
        let mut path = Vec::new();
        while path.len() < libc::PATH_MAX as usize {
            let piece = self.read(address, (PIECE - address % PIECE) as usize)?;
            path.extend(piece.iter().take_while(|byte| **byte != 0));
            if piece.contains(&0) {
                return Ok(OsString::from_vec(path).into());
            }
            address = address.wrapping_add(piece.len() as u64);
        }
        Err(errno(libc::ENAMETOOLONG))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.check_waiting()?;
        let ours = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
        // SAFETY: of our memory, only `bytes` is read.
        checked(unsafe { libc::process_vm_writev(self.thread, &ours, 1, &theirs, 1, 0) }).map(drop)
    }

    /// The very socket that the first argument names, whatever that number names later.
    pub fn socket(&self) -> io::Result<Socket> {
        let open = |id, flags| {
            let id = Pid::from_raw(id).ok_or_else(|| errno(libc::ESRCH))?;
            io::Result::Ok(pidfd_open(id, PidfdFlags::from_bits_retain(flags))?)
        };
        // Before Linux 6.9 only a process's first thread can be opened.
        let process = open(self.thread, libc::PIDFD_THREAD)
            .or_else(|_| open(self.thread, 0))
            .or_else(|_| open(self.first_thread()?, 0))?;
        self.check_waiting()?;
        Ok(pidfd_getfd(process, self.int(0), PidfdGetfdFlags::empty())?.into())
    }

    fn first_thread(&self) -> io::Result<libc::pid_t> {
        let status = fs::read(self.process_folder().join("status"))?;
        String::from_utf8_lossy(&status)
            .lines()
            .find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())
            .ok_or_else(|| errno(libc::ESRCH))
    }

    /// Gives the caller a descriptor, in place of `replaced` if there is one. `flags` are a socket's.
    pub fn give(&self, fd: BorrowedFd, flags: i32, replaced: Option<RawFd>) -> io::Result<RawFd> {
        let gift = libc::seccomp_notif_addfd {
            id: self.id,
            flags: replaced.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: fd.as_raw_fd() as u32,
            newfd: replaced.unwrap_or(0) as u32,
            newfd_flags: (flags & libc::SOCK_CLOEXEC) as u32,
        };
        let request = libc::SECCOMP_IOCTL_NOTIF_ADDFD;
        // SAFETY: this request reads that structure.
        checked(unsafe { libc::ioctl(self.listener.as_raw_fd(), request, &gift) })
    }

    pub fn process_folder(&self) -> PathBuf {
        format!("/proc/{}", self.thread).into()
    }

    /// A path that leads us to where `path`, starting from `folder`, leads the caller.
    pub fn locate(&self, folder: RawFd, path: &Path) -> PathBuf {
        const OWN: [(&str, &str); 6] = [
            ("/proc/self", ""),
            ("/proc/thread-self", ""),
            ("/dev/fd", "fd"),
            ("/dev/stdin", "fd/0"),
            ("/dev/stdout", "fd/1"),
            ("/dev/stderr", "fd/2"),
        ];
        let own = OWN.iter().find_map(|(name, to)| Some((*to, path.strip_prefix(name).ok()?)));
        let (start, rest) = match own {
            Some((start, rest)) => (start.to_owned(), rest),
            None if path.is_absolute() => return path.to_owned(),
            None if folder == libc::AT_FDCWD => ("cwd".to_owned(), path),
            None => (format!("fd/{folder}"), path),
        };
        self.process_folder().join(start).join(rest).components().collect()
    }
}

/// A file that is held, so that what is decided about it cannot pass to another.
pub(super) struct Found {
    handle: File,
    /// With no link in it.
    pub path: PathBuf,
    pub metadata: Metadata,
}

impl Found {
    pub fn at(path: &Path) -> io::Result<Self> {
        let handle = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let handle = File::from(handle);
        let mut found = Self { metadata: handle.metadata()?, path: PathBuf::new(), handle };
        found.path = fs::read_link(found.held_path())?;
        // A pipe has no path.
        if found.path.is_absolute() { Ok(found) } else { Err(errno(libc::ENOENT)) }
    }

    /// Leads to this file for as long as it is held.
    pub fn held_path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.handle.as_raw_fd()).into()
    }
}
