//! What a tool returned, without the envelope that MCP puts around it.

use serde_json::{Map, Value};

use crate::error_text::sign_of_unreachable;

pub(super) const ENVELOPE_KEYS: [&str; 5] =
    ["content", "structuredContent", "isError", "_meta", "resultType"];
/// Keys of a content part that describe it, or that hold base64.
const PART_KEYS: [&str; 6] = ["type", "mimeType", "annotations", "_meta", "data", "blob"];
const COUNT_KEYS: [&str; 2] = ["rowCount", "rowsReturned"];
const ROW_KEYS: [&str; 4] = ["rows", "data", "items", "records"];

#[derive(Default)]
pub(super) struct Payload<'a> {
    pub(super) result: Option<&'a Value>,
    /// The text parts.
    pub(super) texts: Vec<&'a str>,
    /// Other text, such as the address of a linked resource.
    labels: Vec<&'a str>,
    /// The text parts that are JSON, and whatever the result holds beside the envelope.
    parsed: Vec<Value>,
}

impl<'a> Payload<'a> {
    pub(super) fn of(result: &'a Value) -> Self {
        let mut payload =
            Self::of_parts(result, result["content"].as_array().into_iter().flatten());
        let beside = result.as_object().into_iter().flatten();
        let beside = beside.filter(|(key, _)| !ENVELOPE_KEYS.contains(&key.as_str()));
        let beside: Map<_, _> = beside.map(|(key, value)| (key.clone(), value.clone())).collect();
        payload.parsed.extend((!beside.is_empty()).then(|| beside.into()));
        payload
    }

    /// `None` when it is no result of `resources/read`.
    pub(super) fn of_resource(result: &'a Value) -> Option<Self> {
        // Each part repeats the URI that was asked for, and finding text there would prove nothing.
        Some(Self {
            labels: Vec::new(),
            ..Self::of_parts(result, result["contents"].as_array()?.iter())
        })
    }

    /// `None` when it is no result of `prompts/get`.
    pub(super) fn of_prompt(result: &'a Value) -> Option<Self> {
        Some(Self::of_parts(
            result,
            result["messages"].as_array()?.iter().map(|message| &message["content"]),
        ))
    }

    fn of_parts(result: &'a Value, parts: impl Iterator<Item = &'a Value>) -> Self {
        let mut payload = Self { result: Some(result), ..Self::default() };
        for part in parts {
            let fields =
                [part, &part["resource"]].into_iter().filter_map(Value::as_object).flatten();
            for (key, text) in
                fields.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
            {
                match key {
                    "text" => payload.texts.push(text),
                    _ if PART_KEYS.contains(&key) => {}
                    _ => payload.labels.push(text),
                }
            }
        }
        payload
            .parsed
            .extend(payload.texts.iter().filter_map(|text| serde_json::from_str(text).ok()));
        payload
    }

    /// What `pointer` names in the payload, or else in the whole result. The empty pointer also names plain text.
    pub(super) fn at(&self, pointer: &str) -> Option<Value> {
        let in_payload = self.values().find_map(|value| value.pointer(pointer)).cloned();
        in_payload.or_else(|| match pointer {
            "" => self.texts.first().map(|text| text.trim().into()),
            _ => self.result?.pointer(pointer).cloned(),
        })
    }

    /// A JSON-RPC error's `message` and `data`.
    pub(super) fn of_error(message: &'a str, data: Option<&Value>) -> Self {
        Self {
            texts: vec![message],
            parsed: data.into_iter().cloned().collect(),
            ..Self::default()
        }
    }

    pub(super) fn structured(&self) -> Option<&'a Value> {
        self.result?.get("structuredContent")
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Value> {
        self.structured().into_iter().chain(&self.parsed)
    }

    /// The top-level `status`, when it is an HTTP error's: API wrappers report failure that way.
    pub(super) fn error_status(&self) -> Option<u64> {
        let statuses = self.values().filter_map(|value| whole_number(&value["status"]));
        statuses.into_iter().find(|status| (400..600).contains(status))
    }

    /// Whether its text is JSON that a tool could give with no service behind it: it holds no data,
    /// as in `[]` or `{"total": 0}`, or it tells of an outage somewhere inside.
    pub(super) fn shows_no_service(&self, input: &Value) -> bool {
        let mut is_outage = |value: &Value| value.as_str().and_then(sign_of_unreachable).is_some();
        !self.texts.is_empty()
            && self.parsed.len() == self.texts.len()
            && (!self.parsed.iter().any(|value| holds_data(value, input))
                || self.parsed.iter().any(|value| any_within(value, &mut is_outage)))
    }

    pub(super) fn has_key(&self, key: &str) -> bool {
        self.values().any(|value| any_within(value, &mut |inner| inner.get(key).is_some()))
    }

    /// All of it as text. JSON is there both as written and decoded, so no escape hides a match.
    pub(super) fn searchable_text(&self) -> String {
        let mut text = [&self.texts[..], &self.labels].concat().join("\n");
        for value in self.values() {
            text.push('\n');
            text.push_str(&value.to_string());
            any_within(value, &mut |inner| {
                text.extend(inner.as_str().into_iter().flat_map(|string| ["\n", string]));
                false
            });
        }
        text
    }

    /// The larger of the rows reported and the rows returned.
    pub(super) fn rows(&self) -> Option<u64> {
        let of_whole = |value: &Value| {
            // Python's SDK wraps a returned list as `{"result": […]}`.
            let list = value.as_array().or(value["result"].as_array());
            list.map(|rows| rows.len() as u64).max(rows_within(value))
        };
        let in_parts = self.parsed.iter().filter_map(of_whole).reduce(u64::saturating_add);
        self.structured().and_then(of_whole).max(in_parts)
    }
}

/// A row's own lists are not rows, so the search stops at a list of rows.
fn rows_within(value: &Value) -> Option<u64> {
    let of_entry = |(key, inner): (&String, &Value)| match inner {
        Value::Array(rows) if ROW_KEYS.contains(&key.as_str()) => Some(rows.len() as u64),
        Value::Array(sets) => sets.iter().filter_map(rows_within).reduce(u64::saturating_add),
        Value::Object(_) => rows_within(inner),
        _ => whole_number(inner).filter(|_| COUNT_KEYS.contains(&key.as_str())),
    };
    value.as_object()?.iter().filter_map(of_entry).max()
}

fn whole_number(value: &Value) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    (number >= 0.0).then_some(number as u64)
}

/// An echo of the input is no data, and neither is the size of a page.
fn holds_data(value: &Value, input: &Value) -> bool {
    const PAGING: [&str; 5] = ["limit", "maxresults", "page", "pagesize", "perpage"];
    match value {
        Value::String(text) => {
            let mut is_same =
                |sent: &Value| sent.as_str().is_some_and(|sent| sent.eq_ignore_ascii_case(text));
            !text.is_empty() && !any_within(input, &mut is_same)
        }
        Value::Array(items) => items.iter().any(|item| holds_data(item, input)),
        Value::Object(entries) => entries.iter().any(|(key, item)| {
            let is_paging = PAGING.contains(&key.to_lowercase().replace('_', "").as_str());
            !(is_paging && item.is_number()) && holds_data(item, input)
        }),
        _ => value.as_f64() > Some(0.0),
    }
}

/// Whether `holds` for `value` or anything inside it.
pub(super) fn any_within(value: &Value, holds: &mut impl FnMut(&Value) -> bool) -> bool {
    holds(value)
        || match value {
            Value::Array(items) => items.iter().any(|item| any_within(item, holds)),
            Value::Object(entries) => entries.values().any(|item| any_within(item, holds)),
            _ => false,
        }
}
