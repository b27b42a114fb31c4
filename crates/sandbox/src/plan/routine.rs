//! What runtimes and browsers try as a matter of course, and do without.

use std::path::{Path, PathBuf};

use super::{
    footprint::{is_under, within},
    rules::Plan,
};
use crate::Target;

/// Runtimes look for these in every folder up to the root.
const SOUGHT_ABOVE: [&str; 6] = [
    "package.json",
    "node_modules",
    "pyvenv.cfg",
    "pyproject.toml",
    "tsconfig.json",
    ".editorconfig",
];
/// No grant of these would mean anything at the next start.
const OF_THE_KERNEL: &str = "/proc /sys /dev/pts /dev/tty /dev/dri /dev/fd /dev/log /run/udev";
const CACHES_IN_HOME: &str = "\
    .cache/fontconfig .fontconfig .cache/mesa_shader_cache .cache/mesa_shader_cache_db .cache/dconf .config/dconf \
    .config/user-dirs.dirs .config/pulse .node_repl_history .python_history";
/// A browser looks for the desktop's services and its user's certificates.
const FOR_A_BROWSER: &str = "/run/dbus /run/user /var/lib/dbus /var/cache/fontconfig /dev";
const FOR_A_BROWSER_IN_HOME: &str =
    ".pki .local/share/pki .local/share/applications .config/mimeapps.list";
const CRASH_REPORTS: [&str; 2] = ["Crash Reports", "Crashpad"];

impl Plan {
    pub(super) fn is_routine(&self, target: &Target) -> bool {
        let footprint = &self.footprint;
        let is_near_the_start = |folder: &Path| {
            let starts = [&footprint.own[..], &footprint.code, footprint.local.as_slice()].concat();
            starts.iter().chain([&footprint.cwd]).any(|start| start.starts_with(folder))
        };
        let is_among = |path: &Path, system: &str, in_home: &str| {
            let in_home = footprint.homes.iter().flat_map(|home| within(home, in_home));
            is_under(path, &Vec::from_iter(system.split(' ').map(PathBuf::from).chain(in_home)))
        };
        let (Target::Read(path)
        | Target::Write(path)
        | Target::MakeFolder(path)
        | Target::Socket(path)) = target
        else {
            return false;
        };
        let is_browsers = || {
            let is_its_folder = self.guarded.place_of(path) == Some(path)
                && matches!(target, Target::MakeFolder(_));
            is_among(path, FOR_A_BROWSER, FOR_A_BROWSER_IN_HOME)
                || is_its_folder
                || path.iter().any(|part| CRASH_REPORTS.iter().any(|name| part == *name))
        };
        let is_by_kind = match target {
            Target::Read(_) if SOUGHT_ABOVE.iter().any(|name| path.ends_with(name)) => {
                path.parent().is_some_and(is_near_the_start)
            }
            // `mkdir -p` opens each folder on its way.
            Target::Read(_) => {
                is_near_the_start(path) || self.home().shared_folders().contains(path)
            }
            Target::Socket(_) => path.ends_with("nscd/socket"),
            _ => path.iter().any(|part| part == "__pycache__") || self.is_bytecode(path),
        };
        is_by_kind
            || is_among(path, OF_THE_KERNEL, CACHES_IN_HOME)
            || path.to_string_lossy().starts_with("/memfd:")
            || (self.session().runs_a_browser && is_browsers())
    }

    /// A cache that we name to its runtime, and that it may not write.
    fn is_bytecode(&self, path: &Path) -> bool {
        let cache =
            self.footprint.folder_in("PYTHONPYCACHEPREFIX").map(|it| crate::links::resolved(&it));
        cache
            .iter()
            .chain(&self.footprint.compile_cache)
            .any(|cache| path.starts_with(cache) || cache.starts_with(path))
    }
}
