//! Pairs the items of two catalogs by name.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::{Change, Impact, change::Recorder, definition};
use crate::{CatalogItem, ItemKind, Redacted};

pub(super) fn compare(
    kind: ItemKind,
    old: &[CatalogItem],
    new: &[CatalogItem],
    changes: &mut Vec<Change>,
) {
    let mut by_name: BTreeMap<&str, (Vec<_>, Vec<_>)> = BTreeMap::new();
    let unchanged: HashMap<_, _> = new.iter().map(|item| (item.digest, item)).collect();
    let mut strangers = Strangers::among(new, old);
    for item in old {
        // Two probes may redact one name differently.
        let successor = unchanged.get(&item.digest).copied().or_else(|| strangers.take(item));
        by_name.entry(successor.unwrap_or(item).name.as_str()).or_default().0.push(item);
    }
    for item in new {
        by_name.entry(item.name.as_str()).or_default().1.push(item);
    }
    for (name, (old, new)) in by_name {
        let recorder = &mut Recorder::new(kind.into(), name, changes);
        let (gone, come) = (only_in(kind, &old, &new), only_in(kind, &new, &old));
        for (before, after) in gone.iter().zip(&come) {
            definition::explain(kind, &before.0, &after.0, recorder);
            if !after.1 {
                definition::note_redacted(&before.0, &after.0, recorder);
            }
        }
        // A name has several definitions when variants differ.
        for before in gone.iter().skip(come.len()) {
            let (impact, message) = match (new.is_empty(), kind) {
                (true, ItemKind::Instructions) => (Impact::None, "were removed"),
                (true, _) => (Impact::Breaking, "was removed"),
                (false, _) => (Impact::None, "lost a definition that some clients saw"),
            };
            recorder.record("", impact, message, Some(&before.0), None);
        }
        for after in come.iter().skip(gone.len()) {
            let message = match (old.is_empty(), kind) {
                (true, ItemKind::Instructions) => "were added",
                (true, _) => "was added",
                (false, _) => "gained a definition that some clients see",
            };
            recorder.record("", Impact::None, message, None, Some(&after.0));
        }
    }
}

/// New items that neither a name nor a digest ties to an old one.
struct Strangers<'a> {
    items: Vec<&'a CatalogItem>,
    new_names: HashSet<&'a Redacted>,
}

impl<'a> Strangers<'a> {
    /// Pairing takes quadratic time, and past this many the lists have little in common.
    const MOST: usize = 100;

    fn among(new: &'a [CatalogItem], old: &[CatalogItem]) -> Self {
        let (names, digests): (HashSet<_>, HashSet<_>) =
            old.iter().map(|item| (&item.name, item.digest)).unzip();
        let items =
            new.iter().filter(|it| !names.contains(&it.name) && !digests.contains(&it.digest));
        let new_names = new.iter().map(|item| &item.name).collect();
        Self { items: items.take(Self::MOST).collect(), new_names }
    }

    /// The one whose name could be that of `old`, had both been redacted alike.
    fn take(&mut self, old: &CatalogItem) -> Option<&'a CatalogItem> {
        if self.new_names.contains(&old.name) {
            return None;
        }
        let position = self.items.iter().position(|item| item.name.may_equal(&old.name))?;
        Some(self.items.remove(position))
    }
}

/// Each definition, and whether it is whole: redaction changed nothing in it.
fn only_in(kind: ItemKind, these: &[&CatalogItem], others: &[&CatalogItem]) -> Vec<(Value, bool)> {
    let known: HashSet<_> = others.iter().map(|item| item.digest).collect();
    these
        .iter()
        .filter(|item| !known.contains(&item.digest))
        .map(|item| {
            let definition =
                item.definition.parse().unwrap_or_else(|_| item.definition.as_str().into());
            let is_whole = kind.digest(&definition) == item.digest;
            (definition, is_whole)
        })
        .collect()
}
