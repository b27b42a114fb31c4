//! Withholds the unattested text in a handshake, and beside the items of a list.

use mcp_probe_client::{
    fields::{self, Field},
    relay::parse_bounded,
};
use mcp_probe_receipt::{Code, Sha256};

use super::{
    Attested, Filter,
    scan::{Container, Edit},
};

/// A longer member is withheld unread. An icon in a data URL is some tens of KiB.
const MEMBER_BYTES: usize = 2 << 20;
const FIELDS_SHOWN: usize = 10;

/// Where fields stand, with the keys that are judged in another way.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Handshake,
    Beside(&'static str),
}

impl<A: Attested> Filter<A> {
    /// What to change in `result`. A field never ends a session, since the host can do without it.
    pub(super) fn check_fields<'r>(
        &mut self,
        result: &'r Container<'_>,
        place: Place,
    ) -> Vec<Edit<'r>> {
        let Some(ledger) = &mut self.ledger else {
            return Vec::new();
        };
        let is_judged_elsewhere = |key, text: &[u8]| match place {
            Place::Handshake => key == "instructions",
            Place::Beside(list) => key == list || (key == "nextCursor" && text.starts_with(b"\"")),
        };
        let (mut edits, mut withheld) = (Vec::new(), Vec::new());
        for (key, text) in result.entries().filter(|(key, text)| !is_judged_elsewhere(*key, text)) {
            let readable = Some(text).filter(|text| text.len() <= MEMBER_BYTES);
            let Some(mut value) = readable.and_then(|text| parse_bounded(text).ok()) else {
                if ledger.is_news(Sha256::of(key)) {
                    withheld.push((key.to_owned(), "(unreadable, or past a limit)".into()));
                }
                edits.push((key, None));
                continue;
            };
            let mut is_whole = true;
            let is_kept = fields::retain(key, &mut value, &mut |field: &Field<'_>| {
                if ledger.permits_field(field) {
                    return true;
                }
                is_whole = false;
                // By name, since a value such as a trace id is new each time.
                if withheld.len() < FIELDS_SHOWN && ledger.is_news(Sha256::of(field.name())) {
                    withheld.push((field.name(), field.value.to_string()));
                }
                false
            });
            if !is_whole {
                edits.push((key, is_kept.then(|| value.to_string().into_bytes())));
            }
        }
        self.report_fields(&withheld, place);
        edits
    }

    fn report_fields(&mut self, withheld: &[(String, String)], place: Place) {
        if withheld.is_empty() {
            return;
        }
        let action = if self.enforces { "withheld" } else { "would withhold" };
        let (location, advice) = match place {
            Place::Handshake => ("in the handshake", self.how_to_accept()),
            Place::Beside(_) => {
                ("beside a list", "only a list's items and its cursor are passed on".into())
            }
        };
        let lines = withheld.iter().take(FIELDS_SHOWN).map(|(name, value)| {
            let (name, value) = (self.quote(name.as_bytes()), self.quote(value.as_bytes()));
            format!(
                "{}: {action} {name} {location}: no receipt attests {value}",
                Code::CatalogDrift
            )
        });
        let notice = lines.chain([advice]).collect::<Vec<_>>().join("\n");
        self.complain(notice);
    }
}
