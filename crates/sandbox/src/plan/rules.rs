//! What one server may do: the baseline, its declaration and the user's grants, less what is protected.

use std::{
    env,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex},
};

use mcp_probe_files::is_same_variable;
use mcp_probe_receipt::{Grants, KeyRule, Literal, Permissions};

use super::{
    allowed::{Allowed, Right, Why},
    baseline,
    footprint::{Footprint, Surroundings, is_under},
    guarded::Guarded,
    key_use::KeyUse,
    own_folders::Home,
    paths::Paths,
    variables,
};
use crate::{
    Access, Network, Profile, Sockets, links::resolved, system_paths, withhold_credentials,
};

#[derive(Clone)]
pub struct Plan {
    pub(super) profile: Profile,
    pub(super) footprint: Footprint,
    pub(super) surroundings: Surroundings,
    /// The system, the runtime and the server's own files, which no report mentions.
    pub(super) ordinary: Vec<PathBuf>,
    pub(super) guarded: Guarded,
    /// The variables that it was configured with, declared or granted.
    pub(super) named: Vec<String>,
    /// Those that only its code or its launch names: the settings, which it gets, and the secrets.
    pub(super) wanted: (Vec<String>, Vec<String>),
    /// What it may do in its working directory, and so in each root that its host names.
    pub(super) in_project: Option<Access>,
    pub(super) has_default_network: bool,
    /// Its hosts are our choice, which a granted one adds to.
    pub(super) has_default_hosts: bool,
    pub(super) keys: Vec<KeyUse>,
    /// Otherwise it is only watched, and kept from what is ours.
    pub(super) is_sandboxed: bool,
    pub(super) session: Arc<Mutex<Session>>,
    allowed: Vec<Allowed>,
}

/// What has happened since the server started.
#[derive(Default)]
pub(super) struct Session {
    pub folders: Vec<PathBuf>,
    pub roots: Vec<crate::Grant>,
    pub urls: usize,
    pub was_sent_to_a_local_url: bool,
    pub runs_a_browser: bool,
}

impl Plan {
    /// Lets a server do anything but touch what is ours, and watches it.
    pub fn watching(mut footprint: Footprint, mut surroundings: Surroundings) -> Self {
        for paths in [&mut footprint.code, &mut footprint.own, &mut surroundings.private] {
            paths.iter_mut().for_each(|path| *path = resolved(path));
        }
        footprint.local = footprint.local.as_deref().map(resolved);
        // A project that we fetched lies in our store.
        let is_stored = |local: &mut PathBuf| {
            is_under(local, &surroundings.private) && !surroundings.private.contains(local)
        };
        footprint.own.extend(footprint.local.take_if(is_stored));
        let paths = Paths { footprint: &footprint, surroundings: &surroundings };
        let (mut system, mut devices, mut runtime) = Default::default();
        if !surroundings.is_only_shown {
            (system, devices) = system_paths();
            runtime = baseline::runtime_paths(paths, &system);
        }
        let its_own = [&footprint.code[..], &footprint.own, footprint.local.as_slice()].concat();
        let mut profile = Profile::all_but(surroundings.private.clone());
        profile.watch_files = true;
        let own = footprint.own.iter().map(|path| (path.clone(), Access::Write));
        let code = footprint.code.iter().map(|path| (path.clone(), Access::Read));
        // A project that holds our state must not open it by being the server's own.
        let is_within_ours = |(path, _): &(PathBuf, Access)| {
            is_under(path, &surroundings.private) && !surroundings.private.contains(path)
        };
        profile.exceptions = own.chain(code).filter(is_within_ours).collect();
        profile.unreported =
            [&system[..], &runtime, &footprint.own, footprint.compile_cache.as_slice()].concat();
        profile.unreported.retain(|path| !footprint.cwd.starts_with(path));
        let mut plan = Self {
            ordinary: [system, devices, runtime, its_own].concat(),
            guarded: Guarded::around(paths),
            named: footprint.configured.clone(),
            wanted: footprint.wanted_variables(&surroundings.mentions),
            in_project: None,
            has_default_network: false,
            has_default_hosts: false,
            keys: Vec::new(),
            is_sandboxed: false,
            session: Arc::default(),
            allowed: Vec::new(),
            profile,
            footprint,
            surroundings,
        };
        plan.find_keys(&[], &[]);
        plan
    }

    /// The error says which grant or entry cannot be used, and why.
    pub fn sandboxed(
        footprint: Footprint,
        surroundings: Surroundings,
        declared: Option<&Permissions>,
        grants: &Grants,
    ) -> Result<Self, String> {
        let checked = declared.map_or(Ok(()), Permissions::check);
        checked.map_err(|why| format!("the declared permissions are malformed: {why}"))?;
        let mut plan = Self::watching(footprint, surroundings);
        plan.is_sandboxed = true;
        plan.allow_baseline();
        plan.allow_variables(declared, grants);
        plan.find_keys(&grants.key_rules(), &key_rules_of(declared));
        plan.allow_files(&declared.cloned().unwrap_or_else(|| plan.undeclared()));
        for (paths, access) in [(&grants.read, Access::Read), (&grants.write, Access::Write)] {
            paths.iter().try_for_each(|path| plan.grant(path, access))?;
        }
        if declared.is_none() && plan.in_project.is_none() {
            plan.empty_project_settings();
        } else if !plan.keys_to_relay().is_empty() {
            plan.disguise_project_settings();
        }
        let reach = plan.reach(declared.map(|it| &it.network), &grants.net)?;
        plan.has_default_hosts = reach.is_default;
        plan.has_default_network =
            declared.is_none() && matches!(reach.network, Network::Public { .. });
        plan.profile.network = reach.network;
        reach.reasons.into_iter().for_each(|(host, why)| plan.note(Right::Reach, host, why));

        let Profile { write, own, files, exceptions, .. } = &plan.profile;
        let opened = exceptions.iter().filter(|(_, access)| *access == Access::Write);
        let sockets = [write, own, files].into_iter().flatten().chain(opened.map(|(path, _)| path));
        plan.profile.sockets = Sockets::Only(sockets.cloned().collect());
        Ok(plan)
    }

    /// A session has a `TMPDIR` that outlives it, and nobody asks what it has read.
    pub fn for_session(&mut self, temporary: Option<PathBuf>) {
        self.profile.temporary = temporary;
        self.profile.ignores_reads = true;
    }

    /// All that it may do beyond the baseline.
    pub fn allowed(&self) -> &[Allowed] {
        &self.allowed
    }

    pub fn in_project(&self) -> Option<Access> {
        self.in_project
    }

    /// The folders that it may write, for [`Surroundings::worked_in`].
    pub fn writable_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.profile.write.iter().filter(|path| self.is_sandboxed && path.is_dir())
    }

    /// What lies in home that could be a server's data, and is no other program's as far as we know.
    pub fn free_places(&self) -> Vec<PathBuf> {
        let home = self.home();
        home.places().filter(|place| !home.is_in_sight(place) && home.is_free(place)).collect()
    }

    pub fn is_sandboxed(&self) -> bool {
        self.is_sandboxed
    }

    /// Whether its launch names a host; and whether it is started inside its own project.
    pub fn launch_names(&self) -> (bool, bool) {
        let references = Footprint::references(self.named.iter().chain(&self.wanted.0));
        let is_at_home = self
            .footprint
            .local
            .as_ref()
            .is_some_and(|it| it.is_dir() && self.footprint.cwd.starts_with(it));
        (references.iter().any(|it| !self.footprint.plain_hosts_of(it).is_empty()), is_at_home)
    }

    /// Whether no host at all may be reached.
    pub fn has_no_network(&self) -> bool {
        matches!(&self.profile.network, Network::Only(hosts) if hosts.is_empty())
    }

    /// Whether a declaration or a grant lets it reach some hosts and not others.
    pub fn chooses_hosts(&self) -> bool {
        self.profile.network != Network::Open && !self.has_no_network() && !self.has_default_hosts
    }

    /// The variables that it was configured with, declared or granted.
    pub fn named_variables(&self) -> &[String] {
        &self.named
    }

    /// Those that only its code or its launch names.
    pub fn wanted_variables(&self) -> impl Iterator<Item = &String> {
        self.wanted.0.iter().chain(&self.wanted.1)
    }

    /// Takes from `command` those of our variables that the server does not get.
    pub(super) fn filter_variables(&self, command: &mut Command) {
        if !self.is_sandboxed {
            return;
        }
        withhold_credentials(command, &self.named, &[]);
        let set = Vec::from_iter(command.get_envs().map(|(name, _)| name.to_owned()));
        for (name, _) in
            env::vars_os().filter(|(name, _)| !set.iter().any(|it| is_same_variable(it, name)))
        {
            let mut listed = self.named.iter().chain(&self.wanted.0);
            if !variables::is_basic(&name.to_string_lossy())
                && !listed.any(|listed| is_same_variable(&name, listed))
            {
                command.env_remove(name);
            }
        }
        let removed = Vec::from_iter(
            command
                .get_envs()
                .filter(|(_, value)| value.is_none())
                .map(|(name, _)| name.to_owned()),
        );
        for (name, value) in self
            .footprint
            .variables
            .iter()
            .filter(|(name, _)| !removed.iter().any(|it| is_same_variable(it, name)))
        {
            if let Some(shown) = Some(self.disguised(value)).filter(|shown| shown != value) {
                command.env(name, shown);
            }
        }
    }

    pub(super) fn paths(&self) -> Paths<'_> {
        Paths { footprint: &self.footprint, surroundings: &self.surroundings }
    }

    pub(super) fn home(&self) -> Home<'_> {
        Home { paths: self.paths(), guarded: &self.guarded }
    }

    /// The variables whose values say where it works. Its code could name any other of the shell's.
    pub(super) fn variables_with_paths(&self) -> Vec<String> {
        let is_for_reading = |name: &str| {
            variables::is_basic(name)
                && name != "HOME"
                && !name.starts_with("XDG_")
                && name != "TMPDIR"
        };
        let own = self.wanted.0.iter().filter(|name| self.footprint.name.begins(name));
        self.named.iter().chain(own).filter(|name| !is_for_reading(name)).cloned().collect()
    }

    fn undeclared(&self) -> Permissions {
        let mut permissions = Permissions::undeclared();
        if self.surroundings.needs.as_ref().is_some_and(|it| it.project.is_none()) {
            permissions.write.retain(|entry| entry.raw() != "@cwd");
        }
        let variables = self.variables_with_paths().into_iter();
        permissions.write.extend(variables.map(|name| Literal::new(format!("@env:{name}"))));
        permissions
    }

    fn allow_variables(&mut self, declared: Option<&Permissions>, grants: &Grants) {
        let configured = self.footprint.configured.clone();
        let by_author = declared.iter().flat_map(|it| &it.env).map(|name| name.raw().to_owned());
        let is_set = |name: &String| self.footprint.variables.contains_key(name);
        let with_rule = |rules: Vec<KeyRule>| {
            Vec::from_iter(rules.into_iter().map(|it| it.name).filter(is_set))
        };
        let reasons = [
            (configured, Why::Configured),
            (grants.env.clone(), Why::Granted),
            (by_author.collect(), Why::Declared),
            (with_rule(grants.key_rules()), Why::Granted),
            (with_rule(key_rules_of(declared)), Why::Declared),
        ];
        self.named = reasons.iter().flat_map(|(names, _)| names).cloned().collect();
        for names in [&mut self.wanted.0, &mut self.wanted.1] {
            names.retain(|name| declared.is_none() && !self.named.contains(name));
        }
        for (names, why) in reasons.into_iter().chain([(self.wanted.0.clone(), Why::OwnCode)]) {
            names.into_iter().for_each(|name| self.note(Right::Inherit, name, why.clone()));
        }
    }

    pub(super) fn note(&mut self, right: Right, what: String, why: Why) {
        if !self.allowed.iter().any(|known| (known.right, &known.what) == (right, &what)) {
            self.allowed.push(Allowed { right, what, why });
        }
    }
}

fn key_rules_of(declared: Option<&Permissions>) -> Vec<KeyRule> {
    KeyRule::all(declared.iter().flat_map(|it| &it.secrets).map(Literal::raw))
}
