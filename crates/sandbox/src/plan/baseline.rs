//! What a server needs in order to run at all: its runtime, the programs on its `PATH`, and certificates.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use super::footprint::{Footprint, real};

const CERTIFICATE_VARIABLES: [&str; 5] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];
/// An installation's other folders, such as `etc` and `var`, may hold anything.
const INSTALLED: [&str; 7] = ["bin", "lib", "lib64", "libexec", "include", "ssl", "pyvenv.cfg"];

pub(super) fn runtime_paths(footprint: &Footprint) -> Vec<PathBuf> {
    let search_path = footprint.variables.get("PATH").map(String::as_str).unwrap_or_default();
    let mut bins: Vec<PathBuf> =
        env::split_paths(search_path).filter(|bin| bin.is_absolute()).collect();
    let program = real(&footprint.program);
    let own_bins = [&footprint.program, &program].map(|path| path.parent().map(Path::to_owned));
    bins.extend(own_bins.into_iter().flatten().filter(|folder| folder.ends_with("bin")));
    bins.extend(base_of_virtual_environment(&footprint.program));

    let mut paths = vec![program];
    for bin in bins.iter().map(|bin| real(bin)).filter(|bin| !footprint.holds_a_home(bin)) {
        let prefix =
            bin.parent().filter(|prefix| bin.ends_with("bin") && !footprint.holds_a_home(prefix));
        if let Some(prefix) = prefix {
            paths.extend(INSTALLED.map(|name| prefix.join(name)));
            // `~/.local/share` is where programs keep their users' data.
            paths.extend((!prefix.ends_with(".local")).then(|| prefix.join("share")));
            paths.extend(
                ["conf", "release"]
                    .map(|name| prefix.join(name))
                    .into_iter()
                    .filter(|_| bin.join("java").exists()),
            );
        }
        paths.push(bin);
    }
    let certificates =
        CERTIFICATE_VARIABLES.iter().filter_map(|name| footprint.variables.get(*name));
    paths.extend(certificates.filter(|path| !path.is_empty()).map(|path| footprint.path(path)));
    paths.retain(|path| !footprint.holds_a_home(path));
    paths.sort();
    paths.dedup();
    paths
}

fn base_of_virtual_environment(python: &Path) -> Option<PathBuf> {
    let settings = fs::read_to_string(python.parent()?.parent()?.join("pyvenv.cfg")).ok()?;
    let mut settings = settings.lines().filter_map(|line| line.split_once('='));
    let bin = PathBuf::from(settings.find(|(key, _)| key.trim() == "home")?.1.trim());
    // The file is the package's own, so it must not be able to name just any folder.
    (bin.ends_with("bin") && bin.join("python3").exists()).then_some(bin)
}
