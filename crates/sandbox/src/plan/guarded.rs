//! What only the user can grant: credentials, and files through which one program steers others.

use std::path::PathBuf;

use super::footprint::{Footprint, real};

const IN_HOME: &str = "\
    .ssh .gnupg .aws .azure .oci .kube .docker .terraform.d .vault-token .netrc .pgpass .my.cnf \
    .git-credentials .npmrc .yarnrc.yml .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials \
    .m2/settings.xml .password-store .pki .local/share/keyrings .local/share/kwalletd .mcp-auth \
    .mozilla .thunderbird snap/firefox snap/chromium .var/app \
    .claude .claude.json .codex .cursor .gemini .codeium .copilot .opencode .local/share/opencode \
    .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .bash_history \
    .zshrc .zshenv .zprofile .zlogin .zlogout .zsh_history .cshrc .tcshrc .kshrc .xprofile .xinitrc .xsessionrc \
    .pam_environment .local/share/systemd .local/share/applications";

const IN_CONFIG: &str = "\
    gcloud gh glab-cli hub helm containers doctl op rclone sops git/credentials \
    google-chrome chromium BraveSoftware microsoft-edge vivaldi opera mozilla \
    Claude Code Cursor zed opencode devin fish autostart systemd environment.d";

const ON_THE_SYSTEM: &str = "\
    /run/docker.sock /run/docker /run/podman /run/containerd /run/crio /run/dbus /run/user /run/secrets \
    /etc/ssh /etc/kubernetes /etc/rancher";

/// Each names one of the above that the user has moved.
const VARIABLES: &str = "\
    SSH_AUTH_SOCK GNUPGHOME KUBECONFIG DOCKER_CONFIG AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE \
    AZURE_CONFIG_DIR CLOUDSDK_CONFIG GH_CONFIG_DIR CLAUDE_CONFIG_DIR CODEX_HOME COPILOT_HOME XDG_RUNTIME_DIR";

/// A declaration may ask to read these. Changing one runs a command of the writer's choice later.
const STEERING: &str = ".gitconfig .config/git .config/pip .config/uv .cargo/config.toml .vimrc .config/nvim bin .local/bin .cargo/bin";

pub(super) fn hidden(footprint: &Footprint) -> Vec<PathBuf> {
    let variable =
        |name| Some(PathBuf::from(std::env::var_os(name)?)).filter(|path| path.is_absolute());
    let homes = footprint.homes();
    let configs = homes.iter().map(|home| home.join(".config")).chain(variable("XDG_CONFIG_HOME"));
    let moved = VARIABLES.split_whitespace().filter_map(variable).map(|path| real(&path));
    (under(homes.clone(), IN_HOME))
        .chain(under(configs.collect(), IN_CONFIG))
        .chain(ON_THE_SYSTEM.split_whitespace().map(PathBuf::from))
        .chain(moved.filter(|path| !footprint.holds_a_home(path)))
        .collect()
}

pub(super) fn read_only(footprint: &Footprint) -> Vec<PathBuf> {
    // A server that could replace this program would be outside the gate at its next start.
    let gate = std::env::current_exe().ok();
    let is_in_project = |gate: &PathBuf| {
        gate.starts_with(&footprint.cwd) && !footprint.holds_a_home(&footprint.cwd)
    };
    under(footprint.homes(), STEERING).chain(gate.filter(|gate| !is_in_project(gate))).collect()
}

fn under(folders: Vec<PathBuf>, names: &'static str) -> impl Iterator<Item = PathBuf> {
    folders
        .into_iter()
        .flat_map(move |folder| names.split_whitespace().map(move |name| folder.join(name)))
}
