//! Programs whose job is to start other code. None of them is ever the subject.

use crate::error::Error;

pub(crate) const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash"];

/// They download what they run.
const FETCHERS: &str = "npx npm pnpm pnpx yarn bunx corepack uv uvx pipx pip docker podman nerdctl \
    docker-compose podman-compose podman-remote finch apptainer singularity pkgx jbang dnx nix nix-shell pixi";

const INTERPRETERS: &str = "node nodejs bun deno ruby perl php java javaw dotnet mono lua luajit \
    julia rscript tclsh guile racket elixir erl escript scala kotlin groovy clojure bb swift dart \
    wasmtime wasmer osascript pwsh powershell cscript wscript fish csh tcsh nu awk gawk ipython \
    electron qjs";

const WRAPPERS: &str = "env cmd sudo doas su runuser nice ionice nohup setsid stdbuf timeout time \
    xargs chroot unshare nsenter flock taskset strace busybox script ssh wsl wine flatpak snap \
    firejail bwrap sandbox-exec systemd-run kubectl arch caffeinate xvfb-run open start go cargo \
    make just mvn gradle gradlew bundle poetry pdm hatch pipenv rye conda mamba micromamba mise asdf \
    volta fnm nvm pyenv direnv dotenv dotenvx cross-env op doppler infisical aws-vault nodemon pm2 \
    uvicorn gunicorn socat nc ncat ld.so mcp-probe ddev lando vagrant devcontainer distrobox devbox \
    guix limactl colima multipass lxc incus crictl runc crun thv rustup rbenv nodenv aqua-proxy \
    composer sbt lein pkexec setpriv chrt watchexec sops envchain";

/// They run the script that they are given, so in a project both make up the entry point.
const SCRIPT_RUNNERS: &str = "tsx ts-node ts-node-esm vite-node jiti";
/// The same, as `mcp run server.py`. A server may itself be called `mcp`.
const RUN_COMMANDS: &str = "mcp fastmcp";

fn has(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

/// `npx`, for `npx`, `/usr/bin/npx` and `C:\nodejs\NPX.CMD`.
pub(crate) fn of_program(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_ascii_lowercase();
    let bare = [".exe", ".cmd", ".bat"].iter().find_map(|suffix| name.strip_suffix(suffix));
    bare.unwrap_or(&name).to_owned()
}

fn without_version(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c))
}

pub(crate) fn is_python(name: &str) -> bool {
    let name = name.strip_suffix('t').filter(|name| name.contains('.')).unwrap_or(name);
    ["python", "pythonw", "pypy", "py"].contains(&without_version(name))
}

pub(crate) fn is_fetcher(name: &str) -> bool {
    has(FETCHERS, without_version(name))
}

pub(crate) fn is_interpreter(name: &str) -> bool {
    is_python(name) || SHELLS.contains(&name) || has(INTERPRETERS, without_version(name))
}

pub(crate) fn starts_other_code(name: &str) -> bool {
    is_fetcher(name) || is_interpreter(name) || has(WRAPPERS, name) || name.starts_with("ld-linux")
}

/// How many of `arguments` come before the script, if `name` is a runner that is given one.
pub(crate) fn runner_words(name: &str, arguments: &[String]) -> Option<usize> {
    let is_run = arguments.first().is_some_and(|word| word == "run" || word == "dev");
    match () {
        () if has(SCRIPT_RUNNERS, name) => Some(0),
        () if has(RUN_COMMANDS, name) && is_run => Some(1),
        () => None,
    }
}

pub(crate) fn not_a_subject(name: &str) -> Error {
    Error::unbound(
        format!("{name} starts other code, and which code cannot be read from this command"),
        "launch the server itself: its package (npx, uvx), image (docker run), script (node FILE, \
         python FILE, uv run FILE) or built executable",
    )
}
