//! What a confined program may do.

use std::path::PathBuf;

use crate::{Detour, HostRule, LateGrants};

/// Paths need not exist yet, and the folders above a writable one may be made.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// It may read and execute beneath these.
    pub read: Vec<PathBuf>,
    /// It may read, execute and change beneath these, but for the `protected` names.
    pub write: Vec<PathBuf>,
    /// The same, with no name protected: folders that only this program uses.
    pub own: Vec<PathBuf>,
    /// It may change each of these, the names beside it that begin with its own, and temporary
    /// files that it makes there.
    pub files: Vec<PathBuf>,
    /// It may make new entries in these, such as `/dev/shm`, and use only those.
    pub shared: Vec<PathBuf>,
    /// Carved out of all of those, existing or not.
    pub hidden: Vec<PathBuf>,
    /// These can still be read.
    pub read_only: Vec<PathBuf>,
    /// Granted even inside a hidden path or a protected name. One further down still holds.
    pub exceptions: Vec<(PathBuf, Access)>,
    /// Files that it may not read, and what it gets when it tries.
    pub substitutes: Vec<(PathBuf, Vec<u8>)>,
    /// With these, what git runs is protected too.
    pub protected: Option<ProtectedNames>,
    /// Its own `TMPDIR`, which is kept. With none, it gets one that is removed with the sandbox.
    pub temporary: Option<PathBuf>,
    pub network: Network,
    pub detour: Option<Detour>,
    pub sockets: Sockets,
    pub late: LateGrants,
    /// Whether to report the files that it was allowed, and not only those that it was refused.
    pub watch_files: bool,
    /// Even then, reads that were allowed are left out, and are judged with less work.
    pub ignores_reads: bool,
    /// Readable folders in which reads are left to the kernel unseen, which is quicker.
    pub unreported: Vec<PathBuf>,
}

impl Profile {
    /// The widest sandbox: it only keeps a program from `hidden`, and from other processes.
    pub fn all_but(hidden: Vec<PathBuf>) -> Self {
        Self { write: vec!["/".into()], hidden, ..Self::default() }
    }
}

/// What other programs run or obey, in any folder that the program may write.
#[derive(Clone, Debug, Default)]
pub struct ProtectedNames {
    /// Such as `.vscode/tasks.json`. Each is matched at any depth, with all that is beneath it.
    pub names: Vec<PathBuf>,
    /// The user's own, which may name a folder of hooks for every repository.
    pub git_configs: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Network {
    #[default]
    Open,
    /// Any address that is not private, link-local or this machine's, and these hosts.
    Public { also: Vec<HostRule> },
    /// An empty list is no network.
    Only(Vec<HostRule>),
}

/// Unix sockets, by path or folder. Once these or the network are limited, a socket in a hidden
/// path is refused too, and so is every datagram socket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sockets {
    AllBut(Vec<PathBuf>),
    /// These and the program's own. No abstract socket made outside the sandbox.
    Only(Vec<PathBuf>),
}

impl Default for Sockets {
    fn default() -> Self {
        Self::AllBut(Vec::new())
    }
}
