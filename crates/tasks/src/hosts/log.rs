//! `host log`, and what the journal says is wrong with a server now.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use mcp_probe_attest::any_launch_of;
use mcp_probe_receipt::Redacted;
use mcp_probe_store::{Event, EventKind, Home, Journal};

use super::{
    entry_status::EntryStatus,
    inventory::{Inventory, Item, Selection},
};
use crate::Context;

/// Oldest first. A name may also be that of a server which is no longer configured.
pub fn log(context: &Context, selection: &Selection) -> Result<Vec<Event>> {
    let mut events = Journal::of(&context.home).events();
    let mut wanted = BTreeSet::from_iter(selection.names.iter().map(Redacted::scrub));
    match Inventory::take(selection, context.user) {
        Ok(_) if selection.names.is_empty() && selection.file.is_none() => return Ok(events),
        Ok(inventory) => wanted.extend(inventory.items.iter().filter_map(logged_name)),
        Err(error) if !events.iter().any(|event| wanted.contains(&event.server)) => {
            return Err(error);
        }
        Err(_) => {}
    }
    events.retain(|event| wanted.contains(&event.server));
    Ok(events)
}

/// What `exec` calls it in the journal.
fn logged_name(item: &Item) -> Option<Redacted> {
    if item.server.exec_flags().iter().any(|flag| flag == "--server") {
        return Some(Redacted::scrub(&item.series));
    }
    let launch = any_launch_of(&item.declaration(item.launch.as_ref().ok()?)).ok()?;
    launch.names().first().map(|name| Redacted::scrub(name.raw()))
}

/// The journal, by server.
pub(super) struct Troubles(HashMap<Redacted, Vec<Event>>);

#[derive(Default)]
pub(super) struct Trouble {
    pub(super) withheld: Vec<Redacted>,
    pub(super) stopped: Vec<Redacted>,
    pub(super) not_renewed: Option<Redacted>,
}

impl Troubles {
    pub(super) fn read(home: &Home) -> Self {
        let mut by_server = HashMap::<_, Vec<_>>::new();
        Journal::of(home)
            .events()
            .into_iter()
            .for_each(|event| by_server.entry(event.server.clone()).or_default().push(event));
        Self(by_server)
    }

    /// What has happened since the receipt that it runs under was made, and is not cured.
    pub(super) fn of(&self, item: &Item, status: Option<&EntryStatus>) -> Trouble {
        let since =
            status.and_then(EntryStatus::basis).map(|(_, receipt)| receipt.statement().time());
        let events = since
            .filter(|_| item.server.is_wrapped())
            .and_then(|_| self.0.get(&logged_name(item)?));
        let events =
            Vec::from_iter(events.into_iter().flatten().filter(|event| Some(event.time) > since));
        let last_session =
            &events[events.iter().rposition(|event| event.kind == EventKind::Start).unwrap_or(0)..];
        let messages = |events: &[&Event], kind| {
            BTreeSet::from_iter(
                events.iter().filter(|it| it.kind == kind).map(|it| it.message.clone()),
            )
        };
        // The cure for a wrapped entry is a command, and one that has been run is no trouble.
        let with_cure = |message: Redacted| {
            let Some((attempt, grant)) = message.as_str().rsplit_once("; to allow it, add ") else {
                return Some(message);
            };
            let is_granted = shlex::split(grant)
                .is_some_and(|words| item.server.exec_flags().windows(2).any(|pair| pair == words));
            (!is_granted).then(|| {
                Redacted::scrub(format!(
                    "{attempt}; to allow it, run {} {grant}",
                    item.command("wrap")
                ))
            })
        };
        Trouble {
            withheld: messages(last_session, EventKind::Drift).into_iter().collect(),
            stopped: messages(&events, EventKind::Sandbox)
                .into_iter()
                .filter_map(with_cure)
                .collect(),
            not_renewed: events
                .iter()
                .rfind(|it| it.kind == EventKind::Renewal && it.code.is_some())
                .map(|it| it.message.clone()),
        }
    }
}
