//! What other programs run or obey, inside a folder that the program may write.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use super::{
    change::{Change, Kind},
    git,
    spelling::{folded, folded_name},
};
use crate::{ProtectedNames, links::Links, linux::reporter::locked};

/// Only the user can change where a repository points, so it is read again after this long.
const POINTERS_LAST: Duration = Duration::from_secs(1);
const MOST_REPOSITORIES: usize = 1_000;
/// How far a protected folder is searched for links: `.claude/skills/NAME/SKILL.md`.
const DEEPEST_LINK: usize = 3;
const MOST_ENTRIES_SEARCHED: usize = 2_000;

pub(super) struct Names {
    given: ProtectedNames,
    folded: Vec<PathBuf>,
    /// Every part of those. Most paths have none, which is quick to see.
    parts: HashSet<OsString>,
    /// Those of the granted folders, which may point into each other.
    from_the_start: Vec<Pointers>,
    by_repository: Mutex<HashMap<PathBuf, (Instant, Arc<Pointers>)>>,
}

/// Places that have no protected name, but that a link or a git config leads to.
#[derive(Default)]
struct Pointers {
    /// Folded, and as it is spelled.
    ends: HashMap<PathBuf, PathBuf>,
    /// Each folded step on the way, and where that way ends.
    steps: HashMap<PathBuf, PathBuf>,
}

impl Names {
    pub fn new(given: &ProtectedNames, granted: &[PathBuf]) -> Self {
        let checkouts =
            granted.iter().flat_map(|it| it.ancestors()).filter(|it| git::is_checkout(it));
        let granted = granted.iter().map(PathBuf::as_path).filter(|it| it.is_dir());
        let roots: HashSet<&Path> = granted.chain(checkouts).collect();
        Self {
            given: given.clone(),
            folded: given.names.iter().map(|name| folded(name)).collect(),
            parts: given.names.iter().flatten().map(|part| folded_name(part).into()).collect(),
            from_the_start: roots.into_iter().map(|root| Pointers::of(root, given)).collect(),
            by_repository: Mutex::default(),
        }
    }

    /// The protected place that this change touches. `granted` is the nearest grant that covers
    /// `path`, and `opened` the nearest exception.
    pub fn touched_by(
        &self,
        path: &Path,
        change: Change,
        granted: Option<&Path>,
        opened: Option<&Path>,
    ) -> Option<PathBuf> {
        let is_opened = |place: &Path| opened.is_some_and(|opened| opened.starts_with(place));
        let git_folder = path.ancestors().find(|folder| git::is_git_folder(folder));
        let folded = folded(path);
        if git_folder.is_some() && opened.is_some_and(|it| it.ancestors().any(git::is_git_folder)) {
            return self.matched(path, &folded, change, is_opened);
        }
        if let Some(folder) = git::completed_by(path).filter(|_| matches!(change, Change::Make(_)))
        {
            // A grant of a project does not say that it may become a repository. One of `x.git` does.
            let is_named_so = folder.extension().is_some_and(|end| end == "git");
            let place = if is_named_so { folder } else { path };
            if opened != Some(place) {
                return Some(place.to_owned());
            }
        }
        // The lock of a branch can have any name.
        let is_gits_lock = git_folder.is_some() && path.extension().is_some_and(|it| it == "lock");
        let by_name = (git_folder.and_then(|folder| git::protected_in(folder, path, change)))
            .or_else(|| self.matched(path, &folded, change, is_opened).filter(|_| !is_gits_lock));
        by_name.or_else(|| {
            let roots = path.ancestors().skip(1);
            let roots = roots
                .filter(|it| [git_folder, granted].contains(&Some(it)) || git::is_checkout(it));
            let nearby = Vec::from_iter(roots.map(|root| self.pointers(root)));
            let pointers = self.from_the_start.iter().chain(nearby.iter().map(Arc::as_ref));
            let mut places = pointers.flat_map(|pointers| pointers.touched_by(&folded, change));
            places.find(|place| !is_opened(place)).cloned()
        })
    }

    /// Whether an entry of this name can be protected though the folder that holds it is not.
    pub fn may_end_in(&self, path: &Path) -> bool {
        let name = folded_name(path.file_name().unwrap_or_default());
        name == ".git" || self.folded.iter().any(|protected| protected.ends_with(&name))
    }

    fn matched(
        &self,
        path: &Path,
        folded: &Path,
        change: Change,
        is_opened: impl Fn(&Path) -> bool,
    ) -> Option<PathBuf> {
        folded.iter().find(|part| self.parts.contains(*part))?;
        let is_link = matches!(change, Change::Make(Kind::Symlink(_)));
        path.ancestors().zip(folded.ancestors()).find_map(|(place, folded)| {
            // A link named `.vscode` would bring its own `tasks.json`.
            let most_steps = if is_link && place == path { usize::MAX } else { 1 };
            let mut names = self.folded.iter().flat_map(|name| name.ancestors().take(most_steps));
            let is_protected = names.any(|name| {
                let start = || place.ancestors().nth(name.iter().count() - 1);
                name.file_name().is_some()
                    && folded.ends_with(name)
                    && !start().is_some_and(&is_opened)
            });
            is_protected.then(|| place.to_owned())
        })
    }

    fn pointers(&self, root: &Path) -> Arc<Pointers> {
        let mut known = locked(&self.by_repository);
        if let Some((_, pointers)) = known.get(root).filter(|it| it.0.elapsed() < POINTERS_LAST) {
            return Arc::clone(pointers);
        }
        if known.len() >= MOST_REPOSITORIES {
            known.clear();
        }
        let pointers = Arc::new(Pointers::of(root, &self.given));
        known.insert(root.to_owned(), (Instant::now(), Arc::clone(&pointers)));
        pointers
    }
}

impl Pointers {
    fn of(root: &Path, given: &ProtectedNames) -> Self {
        let (mut pointers, mut links) = (Self::default(), Links::default());
        let mut places = git::obeyed_from(root, &given.git_configs);
        places.extend(given.names.iter().map(|name| root.join(name)));
        let mut room = MOST_ENTRIES_SEARCHED;
        let mut inside = Vec::new();
        places.iter().for_each(|place| find_links(place, DEEPEST_LINK, &mut room, &mut inside));
        for place in places.iter().chain(&inside) {
            let way = links.way_to(place);
            // A protected name needs no more than its name, and its folder stays free to go.
            if way.links.is_empty() && given.names.iter().any(|name| place.ends_with(name)) {
                continue;
            }
            let steps = way.through.iter().chain(&way.links);
            pointers.steps.extend(steps.map(|step| (folded(step), way.end.clone())));
            pointers.ends.insert(folded(&way.end), way.end);
        }
        pointers
    }

    fn touched_by<'a>(
        &'a self,
        folded: &'a Path,
        change: Change,
    ) -> impl Iterator<Item = &'a PathBuf> {
        let step = self.steps.get(folded).filter(|_| change.alters_the_way());
        folded.ancestors().filter_map(|place| self.ends.get(place)).chain(step)
    }
}

fn find_links(folder: &Path, depth: usize, room: &mut usize, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Some(left) = room.checked_sub(1) else { return };
        *room = left;
        match entry.file_type() {
            Ok(kind) if kind.is_symlink() => found.push(entry.path()),
            // A checkout in here, such as an agent's worktree, has links that nobody obeys.
            Ok(kind) if kind.is_dir() && depth > 1 && !git::is_checkout(&entry.path()) => {
                find_links(&entry.path(), depth - 1, room, found);
            }
            _ => {}
        }
    }
}
