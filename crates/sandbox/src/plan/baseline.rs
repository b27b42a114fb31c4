//! What honest tools read in order to run at all: programs, their installations, certificates and browsers.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use super::{
    footprint::{entries, is_under, within},
    paths::Paths,
};
use crate::links::resolved;

pub(super) const CERTIFICATE_VARIABLES: &str = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO";
/// An installation's other folders, such as `etc` and `var`, may hold anything.
const INSTALLED: &str = "bin lib lib64 libexec include ssl pyvenv.cfg";
/// Homebrew's programs load libraries through `opt`, which links into `Cellar`.
const OF_HOMEBREW: &str = "Cellar opt etc/openssl@3 etc/ca-certificates etc/gitconfig";
/// Beside the `shims` of asdf, mise, pyenv and their kin.
const OF_A_VERSION_MANAGER: &str =
    "bin lib libexec installs plugins version versions pyenv.d rbenv.d asdf.sh defaults";
const TOOLCHAINS_IN_HOME: &str = "\
    .tool-versions .asdfrc .nvmrc .node-version .python-version .ruby-version \
    .rustup .volta/tools .volta/layout.v3 .volta/layout.v4";
const FONTS_IN_HOME: &str = ".fonts .fonts.conf .local/share/fonts .config/fontconfig";
const BROWSERS: &str =
    "/opt/google /opt/microsoft/msedge /opt/brave.com /opt/chromium /opt/firefox /ms-playwright";
/// Playwright keeps users' profiles beside these.
const PLAYWRIGHT_BROWSERS: [&str; 4] = ["chromium", "firefox", "webkit", "ffmpeg"];

/// All with no link in them, and none inside `system`.
pub(super) fn runtime_paths(paths: Paths<'_>, system: &[PathBuf]) -> Vec<PathBuf> {
    let footprint = paths.footprint;
    let runtime = resolved(&footprint.program);
    let mut bins =
        BTreeSet::from_iter(footprint.search_path().iter().filter_map(|bin| paths.followed(bin)));
    bins.retain(|bin| !footprint.holds_a_home(bin));
    let linked = bins.iter().flat_map(|bin| links_out_of(bin, system));
    let linked = linked.filter_map(|link| paths.followed(&link)).filter(|it| it.is_file());
    let programs = BTreeSet::from_iter(linked.chain([footprint.program.clone(), runtime.clone()]));

    let mut found = BTreeSet::from_iter(bins.iter().flat_map(|bin| installation_of(bin, paths)));
    found.extend(
        programs.iter().filter(|it| !is_under(it, system)).flat_map(|it| needed_by(it, paths)),
    );
    let certificates =
        CERTIFICATE_VARIABLES.split(' ').filter_map(|name| footprint.variables.get(name));
    found.extend(certificates.filter(|path| !path.is_empty()).map(|path| footprint.absolute(path)));
    for names in [TOOLCHAINS_IN_HOME, FONTS_IN_HOME] {
        found.extend(footprint.home().into_iter().flat_map(|home| within(home, names)));
    }
    found.extend(footprint.folder_in("RUSTUP_HOME").into_iter().chain(browsers(paths)));

    let existing = found.iter().filter(|path| !is_under(path, system) && path.exists());
    let mut real =
        BTreeSet::from_iter(existing.filter_map(|path| paths.followed(path)).chain([runtime]));
    real.retain(|path| !footprint.holds_a_home(path) && !is_under(path, system));
    real.into_iter().collect()
}

/// The program, and the rest of what was installed with it.
pub(super) fn needed_by(program: &Path, paths: Paths<'_>) -> Vec<PathBuf> {
    let Some(folder) = program.parent() else { return Vec::new() };
    let in_home = is_under(program, &paths.footprint.homes);
    match program.ancestors().filter(|up| up.ends_with("node_modules")).last() {
        Some(packages) => vec![packages.to_owned()],
        None if folder.ends_with("bin") => installation_of(folder, paths),
        None if !in_home && folder.starts_with("/opt") && folder != Path::new("/opt") => {
            vec![folder.to_owned()]
        }
        None => vec![program.to_owned()],
    }
}

/// The links in `bin` that may lead out of the system. Most of `/usr/bin`'s plainly do not.
fn links_out_of(bin: &Path, system: &[PathBuf]) -> Vec<PathBuf> {
    let is_systems = is_under(bin, system);
    let links = entries(bin).filter(|entry| entry.file_type().is_ok_and(|it| it.is_symlink()));
    let leads_out = |link: &Path| {
        fs::read_link(link).ok().filter(|to| to.is_absolute() && !to.starts_with("/usr"))
    };
    let may_leave = |link: &PathBuf| {
        !is_systems
            || leads_out(link)
                .is_some_and(|to| !to.starts_with("/etc/alternatives") || leads_out(&to).is_some())
    };
    links.map(|entry| entry.path()).filter(may_leave).collect()
}

fn installation_of(bin: &Path, paths: Paths<'_>) -> Vec<PathBuf> {
    let mut found = vec![bin.to_owned()];
    let Some(prefix) = bin.parent().filter(|prefix| !paths.footprint.holds_a_home(prefix)) else {
        return found;
    };
    if bin.ends_with("shims") {
        found.extend(within(prefix, OF_A_VERSION_MANAGER));
    } else if bin.ends_with("bin") {
        found.extend(within(prefix, INSTALLED));
        // `~/.local/share` is where programs keep their users' data.
        found.extend((!prefix.ends_with(".local")).then(|| prefix.join("share")));
        found.extend(within(prefix, "conf release").filter(|_| bin.join("java").exists()));
        found.extend(
            within(prefix, "pkg src go.env VERSION").filter(|_| bin.join("gofmt").exists()),
        );
        found.extend(within(prefix, OF_HOMEBREW).filter(|_| prefix.join("Cellar").is_dir()));
        let base = base_of_virtual_environment(prefix);
        found.extend(base.iter().flat_map(|base| within(base, INSTALLED)));
        // A server can aim its environment at an installation of its own making, full of links.
        let tops = Vec::from_iter(base.into_iter().chain([resolved(prefix)]));
        found.retain(|part| part == bin || !part.is_symlink() || is_under(&resolved(part), &tops));
    }
    found
}

fn base_of_virtual_environment(environment: &Path) -> Option<PathBuf> {
    let file = Some(environment.join("pyvenv.cfg")).filter(|file| file.is_file())?;
    let settings = fs::read_to_string(file).ok()?;
    let mut settings = settings.lines().filter_map(|line| line.split_once('='));
    let bin = resolved(Path::new(settings.find(|(key, _)| key.trim() == "home")?.1.trim()));
    // The file is the package's own, so it must not be able to name just any folder.
    (bin.ends_with("bin") && bin.join("python3").exists()).then(|| bin.with_file_name(""))
}

fn browsers(paths: Paths<'_>) -> Vec<PathBuf> {
    let footprint = paths.footprint;
    let in_cache = |name| Some(footprint.base_folder("XDG_CACHE_HOME", ".cache")?.join(name));
    let playwright =
        footprint.folder_in("PLAYWRIGHT_BROWSERS_PATH").or_else(|| in_cache("ms-playwright"));
    let is_browser = |entry: &fs::DirEntry| {
        PLAYWRIGHT_BROWSERS.iter().any(|name| entry.file_name().to_string_lossy().starts_with(name))
    };
    let playwright = playwright.iter().flat_map(|folder| entries(folder)).filter(is_browser);
    (playwright.map(|entry| entry.path()))
        .chain(footprint.folder_in("PUPPETEER_CACHE_DIR").or_else(|| in_cache("puppeteer")))
        .chain(in_cache("selenium"))
        .chain(BROWSERS.split(' ').map(PathBuf::from))
        .collect()
}
