//! What one server may do: the baseline, its declaration and the user's grants, less what is protected.

use std::path::PathBuf;

use mcp_probe_receipt::{Grants, Literal, NetworkAccess, Permissions};

use super::{
    baseline,
    footprint::{Footprint, Surroundings, is_under, real},
    guarded,
};
use crate::{Access, HostRule, Network, Profile, Sockets, system_paths};

#[derive(Clone)]
pub struct Plan {
    pub(super) profile: Profile,
    pub(super) footprint: Footprint,
    pub(super) surroundings: Surroundings,
    /// The system, the runtime and the server's own files, which no report mentions.
    pub(super) ordinary: Vec<PathBuf>,
    /// What only the user can grant.
    pub(super) guarded: Vec<PathBuf>,
    /// The variables that it was configured with, declared or granted.
    pub(super) named: Vec<String>,
    /// Otherwise it is only watched, and kept from what is ours.
    pub(super) is_sandboxed: bool,
}

impl Plan {
    /// Lets a server do anything but touch what is ours, and watches it.
    pub fn watching(mut footprint: Footprint, mut surroundings: Surroundings) -> Self {
        for paths in [&mut footprint.code, &mut footprint.own, &mut surroundings.private] {
            paths.iter_mut().for_each(|path| *path = real(path));
        }
        let (system, devices) = system_paths();
        let runtime = baseline::runtime_paths(&footprint);
        let ordinary =
            [system, devices, runtime, footprint.code.clone(), footprint.own.clone()].concat();
        let own = footprint.own.iter().map(|path| (path.clone(), Access::Write));
        let code = footprint.code.iter().map(|path| (path.clone(), Access::Read));
        // A project that holds our state must not open it by being the server's own.
        let is_within_ours = |(path, _): &(PathBuf, Access)| {
            is_under(path, &surroundings.private) && !surroundings.private.contains(path)
        };
        let profile = Profile {
            write: vec!["/".into()],
            hidden: surroundings.private.clone(),
            exceptions: own.chain(code).filter(is_within_ours).collect(),
            watch_files: true,
            ..Profile::default()
        };
        let (guarded, named) = (guarded::hidden(&footprint), footprint.configured.clone());
        Self { profile, footprint, surroundings, ordinary, guarded, named, is_sandboxed: false }
    }

    /// The error says which grant or entry cannot be used, and why.
    pub fn sandboxed(
        footprint: Footprint,
        surroundings: Surroundings,
        declared: Option<&Permissions>,
        grants: &Grants,
    ) -> Result<Self, String> {
        let mut plan = Self::watching(footprint, surroundings);
        plan.is_sandboxed = true;
        plan.named.extend_from_slice(&grants.env);
        let mut permissions = declared.cloned().unwrap_or_else(Permissions::undeclared);
        permissions
            .check()
            .map_err(|why| format!("the declared permissions are malformed: {why}"))?;
        if declared.is_none() {
            permissions
                .write
                .extend(plan.named.iter().map(|name| Literal::new(format!("@env:{name}"))));
        }
        plan.named.extend(permissions.env.iter().map(|name| name.raw().to_owned()));
        plan.profile.network = network(&plan.footprint, &permissions.network, &grants.net)?;
        plan.allow_files(&permissions);
        for (paths, access) in [(&grants.read, Access::Read), (&grants.write, Access::Write)] {
            paths.iter().try_for_each(|path| plan.grant(path, access))?;
        }
        let Profile { write, exceptions, .. } = &plan.profile;
        let opened = exceptions.iter().filter(|(_, access)| *access == Access::Write);
        let sockets = write.iter().chain(opened.map(|(path, _)| path));
        plan.profile.sockets = Sockets::Only(sockets.cloned().collect());
        Ok(plan)
    }

    /// Whether no host at all may be reached.
    pub fn has_no_network(&self) -> bool {
        matches!(&self.profile.network, Network::Only(hosts) if hosts.is_empty())
    }

    pub fn has_open_network(&self) -> bool {
        matches!(self.profile.network, Network::Open)
    }

    fn allow_files(&mut self, permissions: &Permissions) {
        let Self { profile, footprint, surroundings, .. } = self;
        let read = permissions.read.iter().flat_map(|entry| footprint.paths_of(entry.raw()));
        let write =
            permissions.write.iter().flat_map(|entry| footprint.written_paths_of(entry.raw()));
        profile.read = self.ordinary.iter().cloned().chain(read).collect();
        profile.write =
            [system_paths().1, footprint.own.clone(), surroundings.own_folders.clone()].concat();
        profile.write.extend(write);
        // The user may have deleted one since, and then it could not be granted.
        surroundings.own_folders.iter().for_each(|folder| drop(std::fs::create_dir_all(folder)));
        profile.hidden.extend_from_slice(&self.guarded);
        profile.read_only = guarded::read_only(footprint);
        // A plugin's server lies inside its host's folder, and a runtime may too.
        let is_inside_guarded =
            |path: &&PathBuf| is_under(path, &self.guarded) && !self.guarded.contains(path);
        for (paths, access) in [(&footprint.own, Access::Write), (&footprint.code, Access::Read)] {
            profile
                .exceptions
                .extend(paths.iter().filter(is_inside_guarded).map(|path| (path.clone(), access)));
        }
    }

    /// A guarded path opens only to a grant that names it, and not to one of a folder above it.
    fn grant(&mut self, written: &str, access: Access) -> Result<(), String> {
        let path = self.footprint.path(written);
        if written.is_empty() {
            return Err("a granted path is empty; name a file or a folder".into());
        } else if is_under(&path, &self.surroundings.private) {
            return Err(format!(
                "{written} is mcp-probe's own state, which cannot be granted; remove that grant"
            ));
        }
        let profile = &mut self.profile;
        let names_it = |guarded: &PathBuf| path.starts_with(real(guarded));
        profile.hidden.retain(|hidden| access != Access::Write || *hidden != path);
        if self.guarded.iter().any(names_it)
            || (access == Access::Write && profile.read_only.iter().any(names_it))
        {
            if self.surroundings.private.iter().any(|ours| ours.starts_with(&path)) {
                return Err(format!("{written} holds mcp-probe's own state; grant a part of it"));
            }
            profile.exceptions.push((path, access));
        } else if access == Access::Write {
            profile.write.push(path);
        } else {
            profile.read.push(path);
        }
        Ok(())
    }
}

fn network(
    footprint: &Footprint,
    declared: &NetworkAccess,
    granted: &[String],
) -> Result<Network, String> {
    let rule = |text: &str| {
        text.parse::<HostRule>().map_err(|why| format!("the host {text} cannot be allowed: {why}"))
    };
    let is_closed = granted.iter().any(|host| host == "none");
    let granted = granted.iter().filter(|host| *host != "none").map(|host| rule(host));
    let mut rules = granted.collect::<Result<Vec<_>, _>>()?;
    Ok(match declared {
        _ if is_closed => Network::Only(rules),
        NetworkAccess::Open if rules.is_empty() => Network::Open,
        NetworkAccess::Public => Network::Public { also: rules },
        NetworkAccess::Hosts(entries) => {
            for entry in entries.iter().map(Literal::raw) {
                match entry.starts_with('@') {
                    // The user chose the value, which may be a secret and no host at all.
                    true => rules.extend(
                        footprint.hosts_of(entry).iter().filter_map(|host| host.parse().ok()),
                    ),
                    false => rules.push(rule(entry)?.public_only()),
                }
            }
            Network::Only(rules)
        }
        _ => Network::Only(rules),
    })
}
