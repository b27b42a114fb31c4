//! What only the user can grant: credentials, and files through which one program steers others.

use std::path::{Path, PathBuf};

use super::{
    footprint::{is_under, within},
    paths::Paths,
};
use crate::links::{Links, resolved};

const IN_HOME: &str = "\
    .ssh .gnupg .aws .azure .oci .kube .docker .terraform.d .vault-token .netrc .pgpass .my.cnf \
    .git-credentials .git-credential-cache .cache/git/credential .npmrc .yarnrc.yml .pypirc \
    .cargo/credentials .cargo/credentials.toml .gem/credentials \
    .m2/settings.xml .password-store .pki .local/share/keyrings .local/share/kwalletd .mcp-auth \
    .mozilla .thunderbird snap/firefox snap/chromium .var/app .Xauthority \
    .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .bash_history \
    .zshrc .zshenv .zprofile .zlogin .zlogout .zsh_history .cshrc .tcshrc .kshrc .xprofile .xinitrc .xsessionrc \
    .pam_environment .local/share/systemd .local/share/applications";

const IN_CONFIG: &str = "\
    gcloud gh glab-cli hub helm containers doctl op rclone sops git/credentials \
    google-chrome chromium BraveSoftware microsoft-edge vivaldi opera mozilla \
    fish autostart systemd environment.d";

const IN_A_MACS_HOME: &str = "\
    Library/Keychains Library/Cookies Library/Safari Library/Mail Library/Messages Library/LaunchAgents \
    .zsh_sessions .colima .lima .orbstack .rd";

const IN_APPLICATION_SUPPORT: &str = "\
    Google/Chrome Chromium BraveSoftware Vivaldi Firefox Arc 1Password doctl sops";

const ON_THE_SYSTEM: &str = "\
    /run/docker.sock /run/docker /run/podman /run/containerd /run/crio /run/dbus /run/user /run/secrets \
    /etc/ssh /etc/kubernetes /etc/rancher /tmp/.X11-unix";

/// Each names one of the above that the user has moved.
const VARIABLES: &str = "\
    SSH_AUTH_SOCK GNUPGHOME KUBECONFIG DOCKER_CONFIG AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE \
    AZURE_CONFIG_DIR CLOUDSDK_CONFIG GH_CONFIG_DIR XDG_RUNTIME_DIR XAUTHORITY";

/// A declaration may ask to read these. Changing one runs a command of the writer's choice later.
const STEERING: &str = "\
    .gitconfig .config/git .config/pip .config/uv .cargo/config.toml .config/direnv .direnvrc .config/mise \
    .vimrc .vim .config/nvim .emacs .emacs.d .tmux.conf .bashrc.d .bash_completion .local/share/bash-completion \
    .oh-my-zsh .node_modules .node_libraries .local/lib bin .local/bin .cargo/bin";

/// Credentials in home that one package keeps, and cannot work without.
const OF_A_PACKAGE: [(&str, &str); 1] = [("pkg:npm/mcp-remote", ".mcp-auth")];

/// In any project, beside what agent hosts obey there.
const IN_PROJECTS: [&str; 1] = [".envrc"];

#[derive(Clone, Default)]
pub(super) struct Guarded {
    pub hidden: Vec<PathBuf>,
    pub read_only: Vec<PathBuf>,
    pub names: Vec<PathBuf>,
    /// Each of `hidden` where its links lead, and as it is written.
    real: Vec<(PathBuf, PathBuf)>,
}

impl Guarded {
    pub fn around(paths: Paths<'_>) -> Self {
        let Paths { footprint, surroundings } = paths;
        let variable =
            |name| Some(PathBuf::from(std::env::var_os(name)?)).filter(|path| path.is_absolute());
        let homes = &footprint.homes;
        let configs =
            homes.iter().map(|home| home.join(".config")).chain(variable("XDG_CONFIG_HOME"));
        let configs = Vec::from_iter(configs);
        let moved = VARIABLES.split_whitespace().filter_map(variable);
        let macs = Vec::from_iter(homes.iter().filter(|_| cfg!(target_os = "macos")));
        let support = Vec::from_iter(macs.iter().map(|it| it.join("Library/Application Support")));
        let hidden = Vec::from_iter(
            (homes.iter().flat_map(|home| within(home, IN_HOME)))
                .chain(configs.iter().flat_map(|config| within(config, IN_CONFIG)))
                .chain(macs.iter().flat_map(|home| within(home, IN_A_MACS_HOME)))
                .chain(support.iter().flat_map(|it| within(it, IN_APPLICATION_SUPPORT)))
                .chain(ON_THE_SYSTEM.split_whitespace().map(PathBuf::from))
                .chain(moved.filter(|path| !footprint.holds_a_home(&resolved(path))))
                .chain(surroundings.hosts.of_user.iter().cloned()),
        );

        // A server that could replace this program, or one on `PATH`, would be outside the sandbox
        // when that next runs. A project's own programs are its sources.
        let projects = [&footprint.cwd].into_iter().filter(|cwd| !footprint.holds_a_home(cwd));
        let projects =
            Vec::from_iter(projects.chain(&footprint.local).chain(&footprint.own).cloned());
        let programs = footprint.search_path().into_iter().chain(std::env::current_exe());
        let programs = programs.filter(|path| {
            let real = resolved(path);
            !is_under(&real, &projects)
                && !footprint.holds_a_home(&real)
                && !footprint.cwd.starts_with(&real)
        });
        let names =
            surroundings.hosts.in_projects.iter().cloned().chain(IN_PROJECTS.map(PathBuf::from));
        let mut links = Links::default();
        Self {
            real: hidden.iter().map(|path| (links.way_to(path).end, path.clone())).collect(),
            hidden,
            read_only: homes
                .iter()
                .flat_map(|home| within(home, STEERING))
                .chain(programs)
                .collect(),
            names: names.collect(),
        }
    }

    /// The hidden place that `path` lies in.
    pub fn place_of(&self, path: &Path) -> Option<&Path> {
        let mut places = self.real.iter();
        let found =
            places.find(|(real, written)| path.starts_with(real) || path.starts_with(written));
        found.map(|(_, written)| written.as_path())
    }

    pub fn is_read_only(&self, path: &Path) -> bool {
        self.read_only
            .iter()
            .any(|place| path.starts_with(place) || path.starts_with(resolved(place)))
    }

    /// Whether `path` is, or lies in, a name that git, an agent or an editor obeys.
    pub fn has_protected_name(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|up| up.ends_with(".git") || self.names.iter().any(|name| up.ends_with(name)))
    }

    /// Whether `folder` is one of these places, lies in one, or holds one.
    pub fn touches(&self, folder: &Path) -> bool {
        let mut places = self.hidden.iter().chain(&self.read_only);
        places.any(|place| place.starts_with(folder) || folder.starts_with(place))
            || self.has_protected_name(folder)
    }
}

/// The hidden place that is this very server's own.
pub(super) fn own_credentials(Paths { footprint, surroundings }: Paths<'_>) -> Option<PathBuf> {
    let (_, name) = OF_A_PACKAGE.iter().find(|(package, _)| *package == surroundings.identity)?;
    Some(footprint.home()?.join(name)).filter(|place| !place.is_symlink())
}
