//! Keeps the values that cases saved out of a report and a receipt. They are parts of results.

use std::{borrow::Cow, collections::BTreeSet, fmt};

use mcp_probe_receipt::{Redacted, Redactor};
use serde_json::Value;

/// A redactor ignores shorter text, and a row's id is often shorter.
const SHORTEST_SECRET: usize = 4;

#[derive(Clone, Default)]
pub(crate) struct SavedTexts(BTreeSet<String>);

impl fmt::Debug for SavedTexts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SavedTexts({})", self.0.len())
    }
}

impl SavedTexts {
    pub(crate) fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) => {
                self.0.extend(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
            }
            Value::Number(number) => self.0.extend([number.to_string()]),
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(entries) => entries.values().for_each(|item| self.add(item)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    pub(crate) fn added_to<'a>(&self, secrets: &'a Redactor) -> Cow<'a, Redactor> {
        let mut redactor = Cow::Borrowed(secrets);
        self.0.iter().for_each(|text| redactor.to_mut().add_secret(text));
        redactor
    }

    /// Masks the values that are too short for a redactor, where they are a whole word.
    pub(crate) fn without_short(&self, text: Redacted) -> Redacted {
        if self.0.iter().all(|value| value.len() >= SHORTEST_SECRET) {
            return text;
        }
        let is_break = |c: char| !c.is_alphanumeric();
        let masked = text.as_str().split_inclusive(is_break).flat_map(|piece| {
            let word = piece.trim_end_matches(is_break);
            [if self.0.contains(word) { "[REDACTED]" } else { word }, &piece[word.len()..]]
        });
        Redacted::scrub(masked.collect::<String>())
    }
}
