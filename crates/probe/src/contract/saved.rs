//! `{{NAME}}` in a sidecar: a value that an earlier case saved from its result.

use std::{collections::HashMap, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

use super::Case;

/// `{{!NAME}}` stands for the text `{{NAME}}`.
static REFERENCE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{\{(!?)([A-Za-z_][A-Za-z0-9_]*)\}\}").ok());

#[derive(Default)]
pub(crate) struct Saved(pub(crate) HashMap<String, Value>);

impl Saved {
    /// `case` with the values in place; or the names that have none, since such a case must not be sent.
    pub(crate) fn fill(&self, case: &Case) -> Result<Case, Vec<String>> {
        let (mut case, mut missing) = (case.clone(), Vec::new());
        self.fill_value(&mut case.input, &mut missing);
        for text in case.expect.contains.iter_mut().chain(&mut case.expect.not_contains) {
            *text = self.filled_text(text, &mut missing);
        }
        if missing.is_empty() { Ok(case) } else { Err(missing) }
    }

    fn fill_value(&self, value: &mut Value, missing: &mut Vec<String>) {
        match value {
            Value::String(text) => {
                // A reference that is the whole string keeps its value's type.
                let whole =
                    text.strip_prefix("{{").and_then(|rest| self.0.get(rest.strip_suffix("}}")?));
                *value = whole.cloned().unwrap_or_else(|| self.filled_text(text, missing).into());
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_value(item, missing)),
            Value::Object(entries) => {
                entries.values_mut().for_each(|item| self.fill_value(item, missing))
            }
            _ => {}
        }
    }

    fn filled_text(&self, text: &str, missing: &mut Vec<String>) -> String {
        let Some(reference) = &*REFERENCE else { return text.to_owned() };
        let value_of = |found: &Captures<'_>| match (&found[1], &found[2]) {
            ("!", name) => format!("{{{{{name}}}}}"),
            (_, name) => self.0.get(name).map(as_text).unwrap_or_else(|| {
                missing.push(name.to_owned());
                String::new()
            }),
        };
        reference.replace_all(text, value_of).into_owned()
    }
}

/// A string as it is, and anything else as JSON.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
