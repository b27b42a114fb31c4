//! A server may have a folder in home that it makes itself. Landlock cannot grant what is not there
//! yet, so the folder is made for it, and granted from its next start on.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{footprint::is_under, guarded, rules::Plan};
use crate::{Event, Target};

/// Where programs keep their own folders. These are made when needed, and never granted.
const SHARED: [&str; 6] = ["", ".config", ".cache", ".local", ".local/share", ".local/state"];
const MOST_FOLDERS: usize = 8;

impl Plan {
    /// Makes the server's own folder on the way to `wanted`, if that is new and free to take.
    /// A shared folder, such as `~/.cache`, is made but is nobody's own.
    pub fn make_own_folder(&self, wanted: &Path) -> Option<MadeFolder> {
        let home = self.footprint.home()?;
        let shared = SHARED.map(|name| home.join(name));
        if shared.iter().any(|folder| folder == wanted) {
            return (!wanted.exists() && fs::create_dir_all(wanted).is_ok())
                .then_some(MadeFolder::Shared);
        }
        let folder = self.free_folder(wanted)?;
        let make =
            || fs::create_dir_all(folder.parent()?).and_then(|()| fs::create_dir(folder)).ok();
        make().map(|()| MadeFolder::Own(folder.to_owned()))
    }

    /// The folders of its own that the server was free to make by itself, and did.
    pub fn folders_made(&self, events: &[Event]) -> Vec<PathBuf> {
        let made = events.iter().filter(|event| !event.is_refused).filter_map(|event| match &event
            .target
        {
            Target::MakeFolder(made) => {
                self.free_folder(made).filter(|folder| folder == made && made.is_dir())
            }
            _ => None,
        });
        let room = MOST_FOLDERS.saturating_sub(self.surroundings.own_folders.len());
        made.take(room).map(Path::to_owned).collect()
    }

    /// The folder on the way to `wanted` that could be the server's own.
    pub(super) fn free_folder<'a>(&self, wanted: &'a Path) -> Option<&'a Path> {
        let home = self.footprint.home()?;
        let shared = SHARED.map(|name| home.join(name));
        let is_in_shared =
            |folder: &&Path| folder.parent().is_some_and(|above| shared.iter().any(|s| s == above));
        let folder = wanted.ancestors().find(is_in_shared)?;
        let protected = [
            self.guarded.clone(),
            guarded::read_only(&self.footprint),
            self.surroundings.private.clone(),
        ]
        .concat();
        let is_free = !shared.iter().any(|it| it == folder)
            && !is_under(folder, &protected)
            && !protected.iter().any(|path| path.starts_with(folder))
            && !folder.starts_with(home.join(".local/lib"))
            && !folder.ends_with("node_modules")
            && self.surroundings.own_folders.len() < MOST_FOLDERS;
        is_free.then_some(folder)
    }

    /// Makes the folder that a receipt says the server made, such as `~/.acme`, if it is not there.
    pub fn make_observed_folder(&self, written: &str) -> Option<MadeFolder> {
        self.make_own_folder(&self.footprint.path(written))
    }

    /// Lets the server have a folder that was made for it, in sandboxes that are made from now on.
    pub fn add_own_folder(&mut self, folder: &Path) {
        self.surroundings.own_folders.push(folder.to_owned());
        self.profile.write.push(folder.to_owned());
    }

    pub fn is_sandboxed(&self) -> bool {
        self.is_sandboxed
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MadeFolder {
    Own(PathBuf),
    Shared,
}
