//! Gathers what this machine knows of a server, and plans its sandbox. A probe, a start and a
//! report all plan here, so that they cannot differ.

use std::{path::PathBuf, sync::Arc};

use mcp_probe_package::{Bytecode, Launch, Runnable};
use mcp_probe_receipt::{
    Binding, KeyRule, Needs, Permissions, Purl, Receipt, Redacted, SandboxTerms, Signer, Subject,
    Time,
};
use mcp_probe_sandbox::{Footprint, Keying, Mentions, Plan, Surroundings};
use mcp_probe_store::{
    Allowances, Home, ServerRecord, Settings,
    journal::{Event, EventKind, Journal},
    read_public_key,
};

use super::own_code;

pub struct Planning<'a> {
    pub home: &'a Home,
    pub occasion: Occasion,
    pub launch: &'a Launch,
    pub subject: &'a Subject,
    /// A report does without, and then goes by what was last read of the code.
    pub runnable: Option<&'a Runnable>,
    pub declared: Option<&'a Permissions>,
    pub terms: &'a SandboxTerms,
    /// The name that its receipts go under.
    pub series: &'a str,
    /// The variables that its config or its host's entry sets.
    pub configured: &'a [String],
    pub past: Past<'a>,
    pub is_read_only: bool,
    /// Beyond our own state.
    pub hidden: &'a [PathBuf],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Probe,
    /// A probe that finds out where its keys go, with stand-ins.
    Trial,
    Start,
    /// Nothing is recorded.
    Report,
}

/// What speaks for a server having been here before.
#[derive(Clone, Copy, Default)]
pub struct Past<'a> {
    /// A host has an entry for it.
    pub is_in_use: bool,
    /// The receipt that it starts under, or that its probe follows.
    pub receipt: Option<&'a Receipt>,
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("{0}")]
    Grant(Redacted),
    #[error(transparent)]
    Store(#[from] mcp_probe_store::Error),
}

impl Planning<'_> {
    pub fn plan(&self) -> Result<Plan, PlanError> {
        let (identity, footprint) = (self.launch.identity(), self.footprint());
        let kept = ServerRecord::of(self.home, &identity)?;
        let (is_new, mut record) = (kept.is_none(), kept.unwrap_or_default());
        let mut surroundings = self.surroundings(&footprint, &identity);
        if let Some(runnable) = self.runnable {
            let (digest, variables) = (self.subject.digest, footprint.optional_variables());
            let mut scan = own_code::scan(runnable, digest, variables, record.scan.as_ref());
            let declared = self.declared.iter().flat_map(|it| &it.secrets).map(|it| it.raw());
            if scan.hosts.is_none()
                && self
                    .terms
                    .grants
                    .key_rules()
                    .into_iter()
                    .chain(KeyRule::all(declared))
                    .any(|it| it.to.is_none())
            {
                scan.hosts = Some(own_code::hosts(runnable));
            }
            record.scan = Some(scan);
        }
        (surroundings.mentions, surroundings.needs) = self.accepted(&mut record);
        if self.terms.is_off {
            self.keep(&identity, |kept| kept.scan = record.scan);
            return Ok(Plan::watching(footprint, surroundings));
        }
        let mut found = self.folders_of_its_name(&record, &footprint)?;
        if is_new && self.ran_with_no_sandbox() {
            record.carried_over.env = footprint.wanted_variables(&surroundings.mentions).1;
            let free = Plan::watching(footprint.clone(), surroundings.clone()).free_places();
            found.extend(self.those_it_used(free, &footprint));
        }
        found.retain(|place| surroundings.claim.as_ref().is_some_and(|claim| claim(place)));
        surroundings.own_folders = [&record.folders[..], &found].concat();
        surroundings.worked_in.clone_from(&record.worked_in);

        let mut grants = record.grants_for(self.series);
        if self.terms.is_locked {
            grants = grants.only_variables();
        }
        grants.extend(&self.terms.grants);
        let plan = Plan::sandboxed(footprint, surroundings, self.declared, &grants)
            .map_err(|why| PlanError::Grant(Redacted::scrub(why)))?;
        self.keep(&identity, |kept| {
            (kept.scan, kept.accepted_ports) = (record.scan, record.accepted_ports);
            (kept.accepted_hosts, kept.accepted_needs) =
                (record.accepted_hosts, record.accepted_needs);
            kept.carried_over.extend(&record.carried_over);
            kept.work_in(plan.writable_folders());
        });
        Ok(plan)
    }

    /// A state that cannot be written must not stop a server.
    fn keep(&self, identity: &str, change: impl FnOnce(&mut ServerRecord)) {
        if self.occasion != Occasion::Report {
            let _ = ServerRecord::update(self.home, identity, change);
        }
    }

    fn footprint(&self) -> Footprint {
        let bytecode =
            if self.occasion == Occasion::Start { Bytecode::Writable } else { Bytecode::ReadOnly };
        let mut footprint = self.launch.footprint(self.subject, self.runnable, bytecode);
        footprint.configured.extend_from_slice(self.configured);
        footprint.is_read_only = self.is_read_only;
        footprint
    }

    fn surroundings(&self, footprint: &Footprint, identity: &str) -> Surroundings {
        let (home, identity, occasion) = (self.home.clone(), identity.to_owned(), self.occasion);
        Surroundings {
            private: [&Settings::private_paths(self.home)[..], self.hidden].concat(),
            hosts: crate::host_places::host_places(footprint),
            identity: identity.clone(),
            claim: Some(Arc::new(move |place| match occasion {
                Occasion::Report => !ServerRecord::all(&home).iter().any(|it| it.has_folder(place)),
                _ => ServerRecord::claim(&home, &identity, place).unwrap_or(false),
            })),
            is_in_use: self.past.is_in_use,
            is_locked: self.terms.is_locked,
            is_only_shown: occasion == Occasion::Report,
            keying: match occasion {
                _ if self.subject.binding == Binding::Image => Keying::Handed,
                Occasion::Trial => Keying::OnTrial,
                _ => Keying::Routed,
            },
            ..Surroundings::default()
        }
    }

    /// A publisher's later release gets no port, host or need by naming it. A probe gets all, to show what it uses.
    fn accepted(&self, record: &mut ServerRecord) -> (Mentions, Option<Needs>) {
        let scan = record.scan.clone().map(|it| (it.variables, it.ports, it.hosts));
        let (has_scan, (variables, ports, hosts)) = (scan.is_some(), scan.unwrap_or_default());
        if matches!(self.occasion, Occasion::Probe | Occasion::Trial) {
            return (Mentions { variables, ports, hosts: hosts.unwrap_or_default() }, None);
        } else if self.own_receipt().is_some() {
            record.accept_release();
        }
        let needs = self.past.receipt.and_then(|it| it.statement().needs());
        let mentions = Mentions {
            variables,
            ports: if has_scan {
                &ports & &*record.accepted_ports.get_or_insert(ports.clone())
            } else {
                ports
            },
            hosts: hosts
                .map(|it| &it & &*record.accepted_hosts.get_or_insert(it.clone()))
                .unwrap_or_default(),
        };
        (mentions, needs.map(|it| it.within(record.accepted_needs.get_or_insert(it.clone()))))
    }

    /// Whether an earlier release probed it for this user, or started it, with no sandbox.
    fn ran_with_no_sandbox(&self) -> bool {
        let since = ServerRecord::are_kept_since(self.home);
        let is_earlier = |time: Time| since.is_none_or(|since| time < since);
        let is_such_a_start = |Event { time, server, what }: &Event| {
            let is_its_own =
                [self.series, self.subject.name.package().raw()].contains(&server.as_str());
            is_earlier(*time) && is_its_own && what.kind() == EventKind::Start
        };
        !self.terms.is_on
            && self.declared.is_none()
            && (self.own_receipt().is_some_and(|receipt| is_earlier(receipt.statement().time()))
                || (self.past.is_in_use
                    && Journal::of(self.home).events().iter().any(is_such_a_start)))
    }

    fn own_receipt(&self) -> Option<&Receipt> {
        self.past.receipt.filter(|receipt| is_by_local_key(self.home, receipt))
    }

    /// Earlier releases kept folders by a short name, which several scripts can have.
    fn folders_of_its_name(
        &self,
        record: &ServerRecord,
        footprint: &Footprint,
    ) -> Result<Vec<PathBuf>, PlanError> {
        let name = &self.subject.name;
        let mut folders = Allowances::of(self.home, name)?.folders;
        folders.retain(|folder| !record.has_folder(folder));
        if folders.is_empty() || Purl::parse(name.raw()).is_some() {
            return Ok(folders);
        }
        let namesakes = self.home.receipts().listings(name)?;
        let is_alone = namesakes.iter().all(|it| it.digest.matches(&self.subject.digest));
        Ok(if is_alone { folders } else { self.those_it_used(folders, footprint) })
    }

    /// Those that its probe touched, or that its code names.
    fn those_it_used(&self, places: Vec<PathBuf>, footprint: &Footprint) -> Vec<PathBuf> {
        let seen = self.past.receipt.and_then(|receipt| receipt.statement().observed());
        let seen = seen.iter().flat_map(|it| [&it.folders, &it.write, &it.read]).flatten();
        let seen = Vec::from_iter(seen.map(|written| footprint.absolute(written.as_str())));
        let (mut used, others): (Vec<_>, _) =
            places.into_iter().partition(|place| seen.contains(place));
        used.extend(Mentions::places_in(
            &self.runnable.map(own_code::files).unwrap_or_default(),
            others,
        ));
        used
    }
}

pub(crate) fn is_by_local_key(home: &Home, receipt: &Receipt) -> bool {
    let local = read_public_key(&home.local_public_key_file());
    local.is_ok_and(|(key, _)| *receipt.signer() == Signer::Key(key.id()))
}
