//! The machines' reports, each read once.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use mcp_probe_receipt::{Bundle, Policy, Reason, Redacted, Sha256, Time};
use mcp_probe_review::{
    Dependencies, MachineStatus, Protection,
    audit::{Report, Server},
};

use serde_json::json;

use crate::database::Tally;

#[derive(Default)]
pub(crate) struct ReadReports {
    /// By the id of the report and the key that signed it.
    machines: HashMap<(Sha256, String), MachineStatus>,
    /// Nearly all of a report is lists of dependencies, and a fleet has few distinct ones.
    lists: HashMap<Sha256, Dependencies>,
    pub(crate) audit: Option<Audit>,
}

/// The last audit of them all, and what it was reached from.
pub(crate) struct Audit {
    pub(crate) report: Arc<Report>,
    pub(crate) counts: Counts,
    pub(crate) tally: Tally,
    pub(crate) policy: Sha256,
    pub(crate) until: Time,
}

#[derive(Clone, Copy)]
pub(crate) struct Counts {
    pub(crate) machines: usize,
    pub(crate) verified: usize,
    pub(crate) unprotected: usize,
    pub(crate) partly: usize,
}

impl Counts {
    pub(crate) fn of(servers: &[Server]) -> Self {
        let count = |is: fn(&Server) -> bool| servers.iter().filter(|server| is(server)).count();
        Self {
            machines: HashSet::<_>::from_iter(servers.iter().map(|server| &server.machine)).len(),
            verified: count(|server| server.status.verified),
            unprotected: count(|server| server.protection.is_unprotected()),
            partly: count(|server| server.protection == Protection::Partly),
        }
    }
}

impl ReadReports {
    pub(crate) fn has(&self, key: &(Sha256, String)) -> bool {
        self.machines.contains_key(key)
    }

    pub(crate) fn read(
        &mut self,
        key: (Sha256, String),
        line: &str,
        policy: &Policy,
    ) -> Result<(), Reason> {
        let mut machine = MachineStatus::signed(&Bundle::parse(line)?, policy)?;
        for list in machine.servers.iter_mut().filter_map(|server| server.dependencies.as_mut()) {
            let digest = Sha256::of(json!(&list[..]).to_string());
            *list = self.lists.entry(digest).or_insert_with(|| list.clone()).clone();
        }
        self.machines.insert(key, machine);
        Ok(())
    }

    /// Forgets the reports that newer ones have replaced, and calls each machine as `policy` now does.
    pub(crate) fn refresh(
        &mut self,
        is_current: impl Fn(&(Sha256, String)) -> bool,
        policy: &Policy,
    ) {
        self.machines.retain(|key, _| is_current(key));
        self.lists.retain(|_, list| list.is_shared());
        let names = policy.reporter_names();
        for machine in self.machines.values_mut() {
            if let Some(name) = machine.key.and_then(|key| names.get(&key)) {
                machine.machine = Redacted::scrub(name);
            }
        }
    }

    pub(crate) fn machines(&self) -> Vec<&MachineStatus> {
        let mut machines = Vec::from_iter(self.machines.values());
        machines.sort_by_key(|machine| &machine.scope);
        machines
    }
}
