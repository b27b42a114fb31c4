//! Compares two JSON Schemas keyword by keyword, and says which changes break a caller.
//!
//! A caller breaks when a tool accepts less, or may return more. Where that cannot be told from
//! the keyword, the change counts as breaking.

use std::{cmp::Ordering, collections::BTreeSet};

use serde_json::{Map, Value};

use super::{
    Impact,
    change::{Recorder, same, side_by_side, within},
};
use crate::json;

type Keywords = Map<String, Value>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Input,
    Output,
}

/// What a change does to the set of values that fit.
#[derive(Clone, Copy)]
enum Effect {
    Equal,
    Narrower,
    Wider,
    Unknown,
}

pub(super) fn breaking_if(breaks: bool) -> Impact {
    if breaks { Impact::Breaking } else { Impact::None }
}

pub(super) fn compare(
    field: &str,
    flow: Flow,
    old: Option<&Value>,
    new: Option<&Value>,
    recorder: &mut Recorder<'_>,
) {
    Walk { flow, recorder }.schema(field, old, new);
}

struct Walk<'a, 'b> {
    flow: Flow,
    recorder: &'a mut Recorder<'b>,
}

impl Walk<'_, '_> {
    fn schema(&mut self, field: &str, old: Option<&Value>, new: Option<&Value>) {
        if let (Some(Value::Object(old)), Some(Value::Object(new))) = (old, new) {
            for (keyword, ..) in side_by_side(old, new) {
                self.keyword(&within(field, keyword), keyword, old, new);
            }
            return;
        }
        let rank = |schema: Option<&Value>| match schema {
            None | Some(Value::Bool(true)) => 2,
            Some(Value::Object(keywords)) if keywords.is_empty() => 2,
            Some(Value::Bool(false)) => 0,
            Some(_) => 1,
        };
        let effect = match (rank(old), rank(new)) {
            (1, 1) => Effect::Unknown,
            (before, after) => by_size(after.cmp(&before)),
        };
        self.record(field, effect, old, new);
    }

    fn keyword(&mut self, field: &str, keyword: &str, before: &Keywords, after: &Keywords) {
        let (old, new) = (before.get(keyword), after.get(keyword));
        let effect = match keyword {
            "description" | "title" | "$comment" => {
                return self.recorder.compare_wording(field, old, new);
            }
            "properties" | "$defs" | "definitions" => {
                return self.members(field, keyword, before, after);
            }
            // A reader ignores fields that it does not know.
            "additionalProperties" if self.flow == Flow::Output && old == Some(&false.into()) => {
                Effect::Equal
            }
            "items" | "additionalProperties" | "unevaluatedProperties" | "propertyNames" => {
                return self.schema(field, old, new);
            }
            "anyOf" | "oneOf" | "allOf" => return self.branches(field, keyword, before, after),
            "required" => return self.required(field, old, new),
            "type" | "enum" => {
                let (old, new) = (old.map(set_of), new.map(set_of));
                if old == new {
                    return;
                }
                match keyword {
                    "type" => by_sets(old.map(with_integer), new.map(with_integer)),
                    _ => by_sets(old, new),
                }
            }
            "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => {
                by_bounds(old, new, |old, new| old.total_cmp(&new))
            }
            "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
                by_bounds(old, new, |old, new| new.total_cmp(&old))
            }
            "uniqueItems" => {
                let allows_repeats = |side: Option<&Value>| side != Some(&true.into());
                by_size(allows_repeats(new).cmp(&allows_repeats(old)))
            }
            "const" | "pattern" | "format" | "multipleOf" | "not" | "contains" | "prefixItems"
            | "dependentRequired" | "dependentSchemas" | "dependencies" | "then" | "else" => {
                by_presence(old, new)
            }
            "$ref" | "$dynamicRef" | "if" | "patternProperties" | "additionalItems"
            | "unevaluatedItems" | "minContains" | "maxContains" => Effect::Unknown,
            _ => Effect::Equal,
        };
        self.record(field, effect, old, new);
    }

    fn members(&mut self, field: &str, keyword: &str, before: &Keywords, after: &Keywords) {
        let (old, new, empty) = (before.get(keyword), after.get(keyword), Map::new());
        let (Some(old), Some(new)) = (
            old.map_or(Some(&empty), Value::as_object),
            new.map_or(Some(&empty), Value::as_object),
        ) else {
            return self.record(field, Effect::Unknown, old, new);
        };
        for (name, old, new) in side_by_side(old, new) {
            let field = within(field, name);
            match (old, new) {
                (Some(_), Some(_)) => self.schema(&field, old, new),
                _ => {
                    let impact = breaking_if(keyword == "properties" && new.is_none());
                    self.recorder.compare(&field, impact, old, new);
                }
            }
        }
    }

    fn required(&mut self, field: &str, old: Option<&Value>, new: Option<&Value>) {
        let (before, after) =
            (old.map(set_of).unwrap_or_default(), new.map(set_of).unwrap_or_default());
        let names = |these: &BTreeSet<String>, others| {
            these.difference(others).map(String::as_str).collect::<Vec<_>>().join(", ")
        };
        let changes = [
            ("now includes", names(&after, &before), Flow::Input),
            ("no longer includes", names(&before, &after), Flow::Output),
        ];
        for (verb, names, breaks) in changes.into_iter().filter(|change| !change.1.is_empty()) {
            let message = format!("{verb} {}", crate::Redacted::scrub(names).shortened(120));
            self.recorder.record(field, breaking_if(self.flow == breaks), &message, old, new);
        }
    }

    fn branches(&mut self, field: &str, keyword: &str, before: &Keywords, after: &Keywords) {
        let (old, new) = (before.get(keyword), after.get(keyword));
        if old == new {
            return;
        }
        let effect = match (old.and_then(Value::as_array), new.and_then(Value::as_array)) {
            (Some(olds), Some(news)) => {
                let (old_set, new_set) = (old.map(set_of), new.map(set_of));
                if olds.len() == news.len() && old_set != new_set {
                    for (index, (old, new)) in olds.iter().zip(news).enumerate() {
                        self.schema(&within(field, &index.to_string()), Some(old), Some(new));
                    }
                    return;
                }
                if keyword == "allOf" {
                    by_sets(new_set, old_set)
                } else {
                    by_sets(old_set, new_set)
                }
            }
            // Making a field nullable moves its keywords into one branch of a new `anyOf`.
            (None, Some(news)) if keyword == "anyOf" && is_a_branch(before, news) => Effect::Wider,
            _ => by_presence(old, new),
        };
        self.record(field, effect, old, new);
    }

    fn record(&mut self, field: &str, effect: Effect, old: Option<&Value>, new: Option<&Value>) {
        if same(old, new) {
            return;
        }
        let (impact, message) = match (effect, self.flow) {
            (Effect::Equal, _) => return self.recorder.compare(field, Impact::None, old, new),
            (Effect::Narrower, Flow::Input) => (Impact::Breaking, "accepts less"),
            (Effect::Wider, Flow::Input) => (Impact::None, "accepts more"),
            (Effect::Narrower, Flow::Output) => (Impact::None, "promises more"),
            (Effect::Wider, Flow::Output) => (Impact::Breaking, "promises less"),
            (Effect::Unknown, _) => (Impact::Breaking, "changed in a way that may break callers"),
        };
        self.recorder.record(field, impact, message, old, new);
    }
}

fn is_a_branch(schema: &Keywords, branches: &[Value]) -> bool {
    let mut branches = branches.iter().filter_map(Value::as_object);
    branches.any(|branch| branch.iter().all(|(key, value)| same(schema.get(key), Some(value))))
}

fn set_of(value: &Value) -> BTreeSet<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(json::canonical).collect()
}

fn with_integer(mut types: BTreeSet<String>) -> BTreeSet<String> {
    if types.contains("\"number\"") {
        types.insert("\"integer\"".into());
    }
    types
}

/// From how the new set of values compares in size with the old.
fn by_size(order: Ordering) -> Effect {
    match order {
        Ordering::Less => Effect::Narrower,
        Ordering::Equal => Effect::Equal,
        Ordering::Greater => Effect::Wider,
    }
}

/// For a keyword that only ever restricts.
fn by_presence<T>(old: Option<T>, new: Option<T>) -> Effect {
    match (old, new) {
        (None, _) => Effect::Narrower,
        (_, None) => Effect::Wider,
        _ => Effect::Unknown,
    }
}

fn by_sets(old: Option<BTreeSet<String>>, new: Option<BTreeSet<String>>) -> Effect {
    match (&old, &new) {
        (Some(old), Some(new)) if old.is_subset(new) || new.is_subset(old) => {
            by_size(new.len().cmp(&old.len()))
        }
        _ => by_presence(old, new),
    }
}

fn by_bounds(old: Option<&Value>, new: Option<&Value>, room: fn(f64, f64) -> Ordering) -> Effect {
    match (old.and_then(Value::as_f64), new.and_then(Value::as_f64)) {
        (Some(old), Some(new)) => by_size(room(old, new)),
        _ => by_presence(old, new),
    }
}
