//! The engine's options that change what a container runs or reaches. A receipt binds none of them.

use crate::process::words::Flag;

const MOUNTS: &str = "what the container is given by";
const POWERS: &str = "the container's reach beyond itself, by";
const CHOICES: &str = "which of the image's programs starts, which can depend on";

/// One phrase for each kind of option. It names no value, since one may be a secret.
pub(super) fn not_bound(flags: &[Flag]) -> Vec<String> {
    let phrase = |kind: &'static str| {
        let of_kind = flags.iter().filter(|flag| kind_of(flag) == Some(kind));
        let mut names: Vec<&str> = of_kind.map(|flag| flag.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        let mounts = if kind == MOUNTS { " (a mount can replace the image's files)" } else { "" };
        (!names.is_empty()).then(|| format!("{kind} {}{mounts}", names.join(", ")))
    };
    [MOUNTS, POWERS, CHOICES].into_iter().filter_map(phrase).collect()
}

fn kind_of(flag: &Flag) -> Option<&'static str> {
    let value = flag.value.as_deref().unwrap_or_default();
    let is_shared = value == "host" || value.starts_with("container:") || value.starts_with("ns:");
    match flag.name.as_str() {
        "-v" | "--volume" | "--mount" | "--secret" => Some(MOUNTS),
        "--privileged" if value != "false" => Some(POWERS),
        "--security-opt" if !value.starts_with("no-new-privileges") => Some(POWERS),
        "--cap-add" | "--device" | "--gpus" | "--group-add" => Some(POWERS),
        "--network" | "--net" | "--pid" | "--ipc" | "--userns" if is_shared => Some(POWERS),
        "-u" | "--user" if matches!(value.split(':').next(), Some("0" | "root")) => Some(POWERS),
        "-w" | "--workdir" | "--platform" => Some(CHOICES),
        "-e" | "--env" if value.split('=').next() == Some("PATH") => Some(CHOICES),
        _ => None,
    }
}
