//! Landlock can only allow. So a path is hidden by granting everything beside the way down to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{self, Component, Path, PathBuf},
};

use crate::{Access, Profile};

/// The kernel's own limit on links in one path.
const MOST_LINKS: usize = 40;

/// What is granted, by paths that have no link in them.
#[derive(Default)]
pub(super) struct FileRules {
    pub granted: BTreeMap<PathBuf, Access>,
    /// Folders that are granted entry by entry. They, and all beneath them, can still be listed.
    pub listed: BTreeSet<PathBuf>,
}

impl FileRules {
    pub fn new(profile: &Profile) -> Self {
        let unreadable: Vec<Way> = profile.hidden.iter().map(|path| Way::to(path)).collect();
        let read_only: Vec<Way> = profile.read_only.iter().map(|path| Way::to(path)).collect();
        let carved = |access| {
            unreadable.iter().chain(read_only.iter().filter(move |_| access == Access::Write))
        };
        let mut rules = Self::default();
        let readable = profile.read.iter().chain(&profile.write);
        for (access, paths) in [
            (Access::Read, readable.collect::<Vec<_>>()),
            (Access::Write, profile.write.iter().collect()),
        ] {
            let carving = Carving::new(carved(access));
            for path in paths {
                rules.grant_around(resolved(path), access, &carving);
            }
        }
        for (path, most) in &profile.exceptions {
            let path = resolved(path);
            for access in [Access::Read, *most] {
                let others = carved(access).filter(|way| !path.starts_with(&way.end));
                rules.grant_around(path.clone(), access, &Carving::new(others));
            }
        }
        rules
    }

    /// Grants all of `path`, whatever is hidden.
    pub fn grant(&mut self, path: PathBuf, access: Access) {
        let granted = self.granted.entry(path).or_insert(access);
        *granted = access.max(*granted);
    }

    fn grant_around(&mut self, path: PathBuf, access: Access, carving: &Carving) {
        if carving.ends.iter().any(|end| path.starts_with(end)) {
            return;
        }
        let Ok(metadata) = path.symlink_metadata() else { return };
        if metadata.is_dir() && carving.above.contains(path.as_path()) {
            for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
                self.grant_around(entry.path(), access, carving);
            }
            self.listed.insert(path);
        } else if !metadata.is_symlink() {
            self.grant(path, access);
        }
    }

    pub fn allows(&self, path: &Path, access: Access) -> bool {
        path.ancestors().any(|path| self.granted.get(path).is_some_and(|most| *most >= access))
    }

    pub fn allows_listing(&self, folder: &Path) -> bool {
        self.allows(folder, Access::Read) || folder.ancestors().any(|up| self.listed.contains(up))
    }
}

struct Carving<'a> {
    ends: Vec<&'a Path>,
    above: BTreeSet<&'a Path>,
}

impl<'a> Carving<'a> {
    fn new(ways: impl Iterator<Item = &'a Way>) -> Self {
        // Devices are granted one by one, which leaves out the disks.
        let mut carving = Self { ends: Vec::new(), above: ["/", "/dev"].map(Path::new).into() };
        for way in ways {
            carving.ends.push(&way.end);
            carving.above.extend(way.through.iter().map(PathBuf::as_path));
        }
        carving
    }
}

/// Where a path leads, and every folder on the way: in any of those a link could be swapped.
struct Way {
    end: PathBuf,
    through: Vec<PathBuf>,
}

impl Way {
    fn to(path: &Path) -> Self {
        let mut way = Self { end: "/".into(), through: Vec::new() };
        way.follow(&path::absolute(path).unwrap_or_else(|_| path.to_owned()), &mut 0);
        way
    }

    fn follow(&mut self, path: &Path, links: &mut usize) {
        for component in path.components() {
            match component {
                Component::RootDir => self.end = "/".into(),
                Component::ParentDir => drop(self.end.pop()),
                Component::Normal(name) => {
                    self.through.push(self.end.clone());
                    self.end.push(name);
                    if *links < MOST_LINKS
                        && let Ok(target) = fs::read_link(&self.end)
                    {
                        *links += 1;
                        self.end.pop();
                        self.follow(&target, links);
                    }
                }
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
    }
}

/// The path with no link in it, also when its end does not exist yet.
pub(super) fn resolved(path: &Path) -> PathBuf {
    Way::to(path).end
}
