//! `mcp-probe.config.json`: many servers, each with its contract.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Component, Path, PathBuf},
};

use mcp_probe_receipt::Permissions;

use super::{
    DEFAULT_SIDECAR, Declaration, Overrides, Purpose, ServerSpec, Sidecar, SidecarChoice, Target,
    document::{Document, Problem, child},
    target::is_package_file,
};
use crate::Error;

const SCHEMA: &str = include_str!("../../../../schemas/config.schema.json");

/// A config that has been read and checked. Its variables are read only when it gives specs.
pub struct Config {
    document: Document,
    servers: Vec<Declaration>,
    /// By the server's place in the config.
    permissions: Vec<Option<Permissions>>,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::of(Document::read(path, SCHEMA)?)
    }

    /// The config that `text` would be if it were saved at `path`.
    pub fn parse(path: &Path, text: String) -> Result<Self, Error> {
        Self::of(Document::parse(path, text, SCHEMA)?)
    }

    fn of(document: Document) -> Result<Self, Error> {
        let directory = document.path.parent().unwrap_or(Path::new(""));
        let (mut servers, mut problems, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        let mut permissions = Vec::new();
        for (index, written) in
            document.value["servers"].as_array().into_iter().flatten().enumerate()
        {
            let pointer = format!("/servers/{index}");
            if !names.insert(written["name"].as_str()) {
                problems
                    .push(Problem::at(child(&pointer, "name"), "an earlier server has this name"));
            }
            match declared_permissions(&written["permissions"], &child(&pointer, "permissions")) {
                Ok(declared) => permissions.push(declared),
                Err(problem) => problems.push(problem),
            }
            match declaration(written, &document.value["timeoutMs"], directory, &pointer) {
                Ok(server) => {
                    problems.extend(server.problems(&pointer));
                    servers.push(server);
                }
                Err(problem) => problems.push(problem),
            }
        }
        document.refuse(problems)?;
        keep_sidecar_to_its_owner(&mut servers);
        Ok(Self { document, servers, permissions })
    }

    /// With paths made relative to the working directory, and `${NAME}` as written.
    pub fn servers(&self) -> &[Declaration] {
        &self.servers
    }

    /// The variables that its servers and their sidecars refer to, whether or not they are set.
    pub fn variable_names(&self) -> Vec<String> {
        let mut names = BTreeSet::new();
        for server in &self.servers {
            let (_, mut variables) = server.expanded("", &mut Vec::new());
            if let SidecarChoice::File(path) = &server.sidecar {
                // It fails when a variable is not set, and the name is noted all the same.
                let _ = Sidecar::load(path, Some(&mut variables));
            }
            names.append(&mut variables.names);
        }
        names.into_iter().collect()
    }

    /// Every server, or the one named `only`, with its variables and its sidecar read.
    pub fn specs(
        &self,
        overrides: &Overrides,
        purpose: Purpose,
        only: Option<&str>,
    ) -> Result<Vec<ServerSpec>, Error> {
        let mut problems = Vec::new();
        let chosen = self.servers.iter().enumerate();
        let chosen = chosen.filter(|(_, server)| only.is_none() || server.name.as_deref() == only);
        let expanded = chosen.map(|(index, server)| {
            (index, server.expanded(&format!("/servers/{index}"), &mut problems))
        });
        let expanded: Vec<_> = expanded.collect();
        if let Some(name) = only.filter(|_| expanded.is_empty()) {
            let names: Vec<_> =
                self.servers.iter().filter_map(|server| server.name.as_ref()).collect();
            let names = crate::listed(&names, ", ");
            problems.push(Problem::at(
                "/servers",
                format!("no server is named {name}; there are: {names}"),
            ));
        }
        self.document.refuse(problems)?;
        let spec = |(index, (server, variables)): (usize, _)| {
            let mut spec = ServerSpec::with_variables(server, variables, overrides, purpose)?;
            spec.permissions.clone_from(&self.permissions[index]);
            Ok(spec)
        };
        expanded.into_iter().map(spec).collect()
    }
}

fn declared_permissions(
    written: &serde_json::Value,
    pointer: &str,
) -> Result<Option<Permissions>, Problem> {
    let mut written = written.clone();
    // In a receipt these strings are literals, which have escapes of their own.
    let lists =
        written.as_object_mut().into_iter().flatten().filter_map(|(_, list)| list.as_array_mut());
    for entry in lists.flatten() {
        *entry = serde_json::json!(entry.as_str().map(mcp_probe_receipt::Literal::new));
    }
    let declared: Option<Permissions> = Document::typed(&written, pointer)?;
    declared.iter().try_for_each(Permissions::check).map_err(|why| Problem::at(pointer, why))?;
    Ok(declared)
}

fn declaration(
    written: &serde_json::Value,
    shared_timeout: &serde_json::Value,
    directory: &Path,
    pointer: &str,
) -> Result<Declaration, Problem> {
    let mut rest = written.as_object().cloned().unwrap_or_default();
    let (target, command) = (rest.remove("target"), rest.remove("command"));
    rest.remove("permissions");
    rest.entry("timeoutMs").or_insert(shared_timeout.clone());
    let mut server: Declaration = Document::typed(&rest.into(), pointer)?;
    let beside_config = |path: &mut PathBuf| *path = joined(directory, path);
    server.cwd.iter_mut().chain(&mut server.subject).for_each(beside_config);
    if let SidecarChoice::File(path) = &mut server.sidecar {
        beside_config(path);
    }
    server.target = match (command, target.as_ref().and_then(|target| target.as_str())) {
        (Some(command), _) => {
            if !directory.as_os_str().is_empty() {
                server.cwd.get_or_insert(directory.to_owned());
            }
            let words = if command.is_array() { command } else { vec![command].into() };
            Target::Command(Document::typed(&words, pointer)?)
        }
        (None, target) => {
            Target::Named(relative_to(directory, target.unwrap_or_default(), server.cwd.is_some()))
        }
    };
    Ok(server)
}

/// `..` is resolved by name, as Node does: `init` reads a config whose directory is yet to be made.
fn joined(directory: &Path, path: &Path) -> PathBuf {
    let mut joined = PathBuf::new();
    for part in directory.join(path).components() {
        match (part, joined.components().next_back()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(joined.pop()),
            _ => joined.push(part),
        }
    }
    if joined.as_os_str().is_empty() { ".".into() } else { joined }
}

/// A target that is a relative path, as the server's working directory must see it.
fn relative_to(directory: &Path, target: &str, has_own_directory: bool) -> String {
    let is_path = target.starts_with('.') || is_package_file(target);
    if !is_path || (directory.as_os_str().is_empty() && !has_own_directory) {
        return target.to_owned();
    }
    let path = Path::new(".").join(joined(directory, Path::new(target)));
    let path = if has_own_directory { std::path::absolute(&path).unwrap_or(path) } else { path };
    path.components().collect::<PathBuf>().to_string_lossy().into_owned()
}

/// `attest` calls every server. One server's own sidecar must not be held against the others.
fn keep_sidecar_to_its_owner(servers: &mut [Declaration]) {
    let Ok(default) = Path::new(DEFAULT_SIDECAR).canonicalize() else { return };
    let is_owned = servers.iter().any(|server| match &server.sidecar {
        SidecarChoice::File(path) => path.canonicalize().is_ok_and(|path| path == default),
        _ => server.probe_tools,
    });
    for server in servers.iter_mut().filter(|server| is_owned && !server.probe_tools) {
        if server.sidecar == SidecarChoice::FromWorkingDirectory {
            server.sidecar = SidecarChoice::None;
        }
    }
}
