//! Landlock can only allow. So a path is hidden by granting everything beside the way down to it.

use std::{
    collections::BTreeSet,
    fs, io,
    os::{fd::OwnedFd, unix::process::CommandExt as _},
    path::{self, Path, PathBuf},
    process::Command,
};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible as _, PathBeneath, Ruleset,
    RulesetAttr as _, RulesetCreated, RulesetCreatedAttr as _, RulesetError, RulesetStatus, Scope,
};
use rustix::{
    fs::{FileType, Mode, OFlags},
    thread::{CapabilitySet, capabilities, set_capabilities},
};

use crate::Protected;

/// With any of these, root reads another process or a disk without asking Landlock.
const OVERRIDING: CapabilitySet = CapabilitySet::SYS_ADMIN
    .union(CapabilitySet::PERFMON)
    .union(CapabilitySet::BPF)
    .union(CapabilitySet::SYS_PTRACE)
    .union(CapabilitySet::SYS_RAWIO)
    .union(CapabilitySet::SYS_MODULE)
    .union(CapabilitySet::DAC_READ_SEARCH)
    .union(CapabilitySet::MKNOD);

/// The newest version that we use and this kernel has. Version 1 forbids every move between
/// directories, which ordinary servers do.
pub(crate) fn abi() -> Result<u8, &'static str> {
    let has = |abi: &u8| empty_ruleset(*abi).is_ok();
    [6, 3, 2]
        .into_iter()
        .find(has)
        .ok_or("this kernel has no usable Landlock; it needs Linux 5.19 or later")
}

pub(crate) fn confine(
    command: &mut Command,
    abi: u8,
    protected: &Protected,
    writable: &[&Path],
) -> io::Result<()> {
    let mut ruleset = Some(ruleset(abi, protected, writable).map_err(io::Error::other)?);
    let restrict = move || {
        let mut sets = capabilities(None)?;
        if sets.permitted.intersects(OVERRIDING) {
            sets.effective -= OVERRIDING;
            sets.permitted -= OVERRIDING;
            sets.inheritable -= OVERRIDING;
            set_capabilities(None, sets)?;
        }
        // This also sets no_new_privs, so that exec does not hand root its capabilities back.
        match ruleset.take().map(RulesetCreated::restrict_self) {
            Some(Ok(status)) if status.ruleset == RulesetStatus::FullyEnforced => Ok(()),
            _ => Err(io::ErrorKind::PermissionDenied.into()),
        }
    };
    #[allow(unsafe_code)]
    // SAFETY: the closure runs between fork and exec. It makes only system calls: it takes no
    // lock and allocates nothing, since the ruleset was built before the fork.
    unsafe {
        command.pre_exec(restrict);
    }
    Ok(())
}

fn file_abi(abi: u8) -> ABI {
    if abi >= 3 { ABI::V3 } else { ABI::V2 }
}

fn empty_ruleset(abi: u8) -> Result<RulesetCreated, RulesetError> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = ruleset.handle_access(AccessFs::from_all(file_abi(abi)))?;
    if abi >= 6 { ruleset.scope(Scope::Signal)?.create() } else { ruleset.create() }
}

fn ruleset(
    abi: u8,
    protected: &Protected,
    writable: &[&Path],
) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = empty_ruleset(abi)?;
    let abi = file_abi(abi);
    let mut grant = |path: &Path, access: BitFlags<AccessFs>| match open_without_following(path) {
        Some((fd, FileType::Directory)) => {
            (&mut ruleset).add_rule(PathBeneath::new(fd, access)).map(drop)
        }
        // A disk holds the hidden files too.
        None | Some((_, FileType::Symlink | FileType::BlockDevice)) => Ok(()),
        Some((fd, _)) => (&mut ruleset)
            .add_rule(PathBeneath::new(fd, access & AccessFs::from_file(abi)))
            .map(drop),
    };
    grant(Path::new("/"), AccessFs::ReadDir.into())?;
    for path in
        beside(&protected.hidden).iter().map(PathBuf::as_path).chain(writable.iter().copied())
    {
        grant(path, AccessFs::from_all(abi))?;
    }
    for path in &protected.readable {
        grant(&resolved(path), AccessFs::from_read(abi))?;
    }
    Ok(ruleset)
}

fn open_without_following(path: &Path) -> Option<(OwnedFd, FileType)> {
    let fd =
        rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
            .ok()?;
    let file_type = FileType::from_raw_mode(rustix::fs::fstat(&fd).ok()?.st_mode);
    Some((fd, file_type))
}

/// Every entry of every directory above a hidden path, other than those on the way to one.
fn beside(hidden: &[PathBuf]) -> Vec<PathBuf> {
    let targets: Vec<PathBuf> = hidden.iter().map(|path| resolved(path)).collect();
    // Devices are granted one by one, which leaves out the disks.
    let mut above = BTreeSet::from([PathBuf::from("/"), PathBuf::from("/dev")]);
    for path in
        hidden.iter().filter_map(|path| path::absolute(path).ok()).chain(targets.iter().cloned())
    {
        // Both the way as spelled and the way as resolved, or a link on it could be pointed elsewhere.
        for parent in path.ancestors().skip(1) {
            above.extend(resolved(parent).ancestors().map(Path::to_owned));
        }
    }
    let is_hidden = |path: &Path| targets.iter().any(|target| path.starts_with(target));
    let entries =
        above.iter().filter_map(|directory| fs::read_dir(directory).ok()).flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| !above.contains(path) && !is_hidden(path))
        .collect()
}

/// The path with no symlink in it, also when its end does not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let through =
        |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(through).unwrap_or_else(|| path.clone()).components().collect()
}
