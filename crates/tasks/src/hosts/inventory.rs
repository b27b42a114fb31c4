//! The servers that a command is about, each with the name that its receipts go under.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use mcp_probe_client::{HttpServer, HttpTransport, Logins};
use mcp_probe_gate::hosts::{self, ConfigFile, Configured, Server, Target};
use mcp_probe_probe::{self as probe, Declaration, SidecarChoice, listed};
use mcp_probe_receipt::{Redacted, Redactor};
use mcp_probe_store::Home;

use crate::{Ending, User, exec::ReadFlags};

/// The entries that a command is about.
pub struct Selection {
    /// Empty means all.
    pub names: Vec<String>,
    /// `None` means every host's user config.
    pub file: Option<PathBuf>,
    pub read_flags: ReadFlags,
}

pub(super) struct Inventory {
    pub(super) items: Vec<Item>,
    /// Files that were found but could not be read.
    pub(super) problems: Vec<Redacted>,
    /// The file named with `--file`, as words to add to a suggested command.
    file_flag: String,
}

pub(super) struct Item {
    pub(super) server: Server,
    /// The error is a clause about the entry.
    pub(super) launch: Result<Configured, String>,
    /// The `--server` of its receipts.
    pub(super) series: String,
    /// Whether the user asked for it by name.
    was_named: bool,
    /// As in its inventory.
    file_flag: String,
}

impl Inventory {
    pub(super) fn take(selection: &Selection, user: &dyn User) -> Result<Self> {
        let (file, names) = (selection.file.as_deref(), &selection.names);
        let (mut found, mut problems) = (Vec::new(), Vec::new());
        for servers in ConfigFile::discover().into_iter().map(|file| file?.servers()) {
            match servers {
                Ok(servers) => found.extend(servers),
                Err(_) if file.is_some() => {}
                Err(empty @ hosts::Error::Empty(_)) => user.notice(&empty),
                Err(error) => problems.push(Redacted::scrub(error.to_string())),
            }
        }
        problems.iter().for_each(|problem| user.error(&anyhow::anyhow!("{problem}")));
        // The user's own servers come first even with `--file`, so that they keep their series.
        let skipped = if file.is_some() { found.len() } else { 0 };
        if let Some(path) = file {
            found.extend(ConfigFile::open(path)?.servers()?);
        }
        let mut items = with_series(found).split_off(skipped);
        let is_known = |name: &&String| items.iter().any(|item| item.server.name().raw() == *name);
        if let Some(unknown) = names.iter().find(|name| !is_known(name)) {
            let known = Vec::from_iter(items.iter().map(|item| item.server.name().to_string()));
            match known.is_empty() {
                true => bail!("there is no server called {unknown}, nor any other"),
                false => {
                    bail!("there is no server called {unknown}; there are {}", listed(&known, ", "))
                }
            }
        }
        items.iter_mut().for_each(|item| {
            item.was_named = names.iter().any(|name| item.server.name().raw() == name)
        });
        items.retain(|item| names.is_empty() || item.was_named);
        if items.is_empty() && problems.is_empty() {
            user.notice(&match file {
                Some(path) => format!("{} has no servers", path.display()),
                None => "no host has any servers; for a project's own config, pass --file".into(),
            });
        }
        let quoted = |path: &Path| {
            shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
        };
        let file_flag = file.map(|path| format!(" --file {}", quoted(path))).unwrap_or_default();
        items.iter_mut().for_each(|item| item.file_flag.clone_from(&file_flag));
        Ok(Self { items, problems, file_flag })
    }

    /// `mcp-probe host ACTION` for the same files.
    pub(super) fn command(&self, action: &str) -> Redacted {
        Redacted::scrub(format!("mcp-probe host {action}{}", self.file_flag))
    }

    /// A file that could not be read outweighs whatever became of the others.
    pub(super) fn ending(&self, otherwise: Ending) -> Ending {
        if self.problems.is_empty() { otherwise } else { Ending::Undecided }
    }
}

/// Only the newest receipt of a series speaks, so two launches that differ must not share one: the
/// later gets its host's name added. A wrapped entry keeps the series that it names.
fn with_series(servers: Vec<Server>) -> Vec<Item> {
    let item = |server: Server| Item {
        launch: server.configured(),
        server,
        series: String::new(),
        was_named: false,
        file_flag: String::new(),
    };
    let mut items: Vec<Item> = servers.into_iter().map(item).collect();
    let mut holders: HashMap<String, usize> = HashMap::new();
    for (index, item) in items.iter_mut().enumerate() {
        let flags = item.launch.as_ref().map_or(&[][..], |launch| &launch.exec_flags);
        if let Some([_, series]) = flags.windows(2).find(|pair| pair[0] == "--server") {
            item.series.clone_from(series);
            holders.entry(series.clone()).or_insert(index);
        }
    }
    for index in 0..items.len() {
        if !items[index].series.is_empty() {
            continue;
        }
        // Some hosts split an argument at its spaces, or take a `$` in it for a variable.
        let name = items[index]
            .server
            .name()
            .raw()
            .replace(|c: char| !c.is_alphanumeric() && !"-_./@:".contains(c), "-");
        let name =
            Some(name.trim_start_matches('-')).filter(|name| !name.is_empty()).unwrap_or("server");
        let at_host = format!("{name}@{}", items[index].server.host());
        let mut candidates = [name.to_owned(), at_host.clone()]
            .into_iter()
            .chain((2..).map(|n| format!("{at_host}-{n}")));
        let is_free = |series: &String| {
            holders.get(series).is_none_or(|holder| items[*holder].is_same_launch(&items[index]))
        };
        let series = candidates.find(is_free).unwrap_or_default();
        holders.entry(series.clone()).or_insert(index);
        items[index].series = series;
    }
    items
}

impl Item {
    pub(super) fn is_same_launch(&self, other: &Self) -> bool {
        let (Ok(one), Ok(other)) = (&self.launch, &other.launch) else { return false };
        one.target == other.target && one.env == other.env && one.cwd == other.cwd
    }

    /// Why `attest` and `wrap` pass over it, when that is no fault.
    pub(super) fn exemption(&self) -> Option<String> {
        if self.server.is_disabled() && !self.was_named {
            Some("it is disabled".into())
        } else if self.server.host_logs_in() && !self.has_login() {
            Some(format!(
                "its host logs in to it; to protect it, first run {}",
                self.login_command()
            ))
        } else {
            None
        }
    }

    pub(super) fn login_command(&self) -> String {
        let name = self.server.name();
        let name = shlex::try_quote(name.raw()).unwrap_or_default();
        format!("mcp-probe login {name}{}", self.file_flag)
    }

    fn has_login(&self) -> bool {
        let Ok(Configured { target: Target::Url { url, headers }, .. }) = &self.launch else {
            return false;
        };
        let server = HttpServer::new(url, headers, HttpTransport::Detect, None).ok();
        server.zip(Home::discover().ok()).is_some_and(|(server, home)| {
            server.with_logins(&Logins::at(home.logins_dir())).has_login()
        })
    }

    /// The server as a probe or the gate takes it.
    pub(super) fn declaration(&self, launch: &Configured) -> Declaration {
        let mut server = Declaration {
            name: Some(self.series.clone()),
            // A sidecar in the working directory is some author's, and is not about this server.
            sidecar: SidecarChoice::None,
            // That a key is optional is for the server's author to check.
            allow_anonymous: true,
            ..Declaration::default()
        };
        match &launch.target {
            Target::Command(words) => {
                server.target = probe::Target::Command(words.clone());
                server.env = launch.env.iter().cloned().collect();
                server.cwd = Some(launch.cwd.clone());
            }
            Target::Url { url, headers } => {
                server.target = probe::Target::Named(url.clone());
                server.headers = headers.iter().cloned().collect();
            }
        }
        server
    }

    /// Knows what the entry hands to the server.
    pub(super) fn redactor(&self) -> Redactor {
        let Ok(launch) = &self.launch else { return Redactor::default() };
        let mut redactor = self.declaration(launch).redactor();
        launch.secrets.iter().for_each(|secret| redactor.add_secret(secret));
        launch.env.iter().for_each(|(name, value)| redactor.add_variable(name, value));
        redactor
    }
}
