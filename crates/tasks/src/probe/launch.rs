//! Starts a server for the unsigned probe as a host would: unconfined, with the whole environment.

use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use mcp_probe_attest as attest;
use mcp_probe_client::{Logins, Server};
use mcp_probe_package::{Context, Launch, Options, Packages, Runnable};
use mcp_probe_probe::{Declaration, ServerSpec, Target};
use mcp_probe_store::Home;

use crate::User;

pub(crate) fn server(spec: &ServerSpec, user: &dyn User) -> anyhow::Result<Server> {
    if let Some(server) = spec.http_server()? {
        // A probe needs no home.
        return Ok(Server::Http(match Home::discover() {
            Ok(home) => server.with_logins(&Logins::at(home.logins_dir())),
            Err(_) => server,
        }));
    }
    let server = spec.server.clone();
    Ok(Server::Stdio(match &spec.server.target {
        Target::Named(package) if server.target.needs_installing() => {
            // A package that cannot be installed is a finding, so that CI still gets its report.
            let runnable = install(package, &server, user)
                .map_err(|error| error.to_string().replace('\n', "; "));
            Arc::new(move || {
                runnable
                    .as_ref()
                    .map(Runnable::command)
                    .map_err(|cause| io::Error::other(cause.clone()))
            })
        }
        _ => Arc::new(move || command(&server)),
    }))
}

/// Into the store that `attest` uses, so that a later `attest` finds it there.
fn install(
    package: &str,
    server: &Declaration,
    user: &dyn User,
) -> Result<Runnable, attest::Error> {
    let cwd = server.cwd.clone().unwrap_or_default();
    let context = Context { cwd, env: server.env.clone().into_iter().collect(), subject: None };
    let launch = Launch::from_target(package, &server.server_args, context)?;
    let prepared =
        Packages::new(Home::discover()?.packages_dir()).prepare(&launch, &Options::default())?;
    let runnable = prepared.runnable.ok_or(attest::Error::Undecided("it is no package".into()))?;
    runnable.notices().iter().for_each(|notice| user.notice(&notice));
    Ok(runnable)
}

fn command(server: &Declaration) -> io::Result<Command> {
    let missing = |what: String| io::Error::new(io::ErrorKind::NotFound, what);
    let directory = server.cwd.as_deref().unwrap_or(Path::new("."));
    if !directory.is_dir() {
        return Err(missing(format!("there is no directory {}", directory.display())));
    }
    let words: Vec<&str> = match &server.target {
        Target::Command(words) => words.iter().map(String::as_str).collect(),
        Target::Named(path) if path.starts_with('.') || Path::new(path).is_absolute() => {
            // Node also finds `./server` as `./server.js`.
            let file = directory.join(path);
            if !file.exists() && !file.with_added_extension("js").exists() {
                return Err(missing(format!("there is no file {path}")));
            }
            interpreter(&file).into_iter().chain([path.as_str()]).collect()
        }
        Target::Named(package) => vec!["npx", "--yes", "--", package],
    };
    let (name, arguments) =
        words.split_first().ok_or_else(|| missing("the command is empty".into()))?;
    let mut command = Command::new(program(name, directory)?);
    command.args(arguments).args(&server.server_args).envs(&server.env).current_dir(directory);
    Ok(command)
}

/// A script runs under Node, unless it is plainly something else.
fn interpreter(file: &Path) -> Option<&'static str> {
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("py") => Some(if cfg!(windows) { "python" } else { "python3" }),
        Some("js" | "mjs" | "cjs" | "ts" | "mts") => Some("node"),
        _ if std::path::absolute(file).is_ok_and(|file| which::which(file).is_ok()) => None,
        _ => Some("node"),
    }
}

fn program(name: &str, directory: &Path) -> io::Result<PathBuf> {
    match Path::new(name).components().count() {
        // On Windows `npx` is `npx.cmd`, which only a search finds.
        0 | 1 if cfg!(windows) => Ok(which::which(name).unwrap_or_else(|_| name.into())),
        0 | 1 => Ok(name.into()),
        _ => std::path::absolute(directory.join(name)),
    }
}
