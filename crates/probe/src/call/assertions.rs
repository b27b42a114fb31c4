//! Holds an answer to a case's `expect`. No message quotes the payload or the text looked for.

use mcp_probe_receipt::Status;
use serde_json::Value;

use super::{
    outcome::Outcome,
    payload::{ENVELOPE_KEYS, Payload},
};
use crate::{contract::Expect, counted, error_text, schema::Schema};

/// Enough for an id, a cursor or a token. Every later error is searched for each saved value.
const SAVED_BYTES: usize = 8192;

/// One assertion's outcome, before redaction.
pub(super) struct Judged {
    pub(super) name: String,
    pub(super) holds: bool,
    pub(super) message: String,
}

fn judged(name: impl Into<String>, holds: bool, message: impl Into<String>) -> Judged {
    Judged { name: name.into(), holds, message: message.into() }
}

/// `payload` is `None` when the server gave no answer, and then nothing can hold.
pub(super) fn judge(
    expect: &Expect,
    outcome: &Outcome,
    payload: Option<&Payload<'_>>,
) -> Vec<Judged> {
    let mut all: Vec<Judged> =
        expect.status.map(|wanted| status(wanted, outcome)).into_iter().collect();
    let Some(payload) = payload else { return all };
    for key in &expect.required_fields {
        let holds = payload.has_key(key);
        let message =
            format!("the field \"{key}\" is {}", if holds { "present" } else { "missing" });
        all.push(judged(format!("requiredFields.{key}"), holds, message));
    }
    all.extend(expect.max_rows.map(|most| max_rows(most, payload)));
    if let Some(code) = &expect.error_code {
        let code = code.to_string();
        let has_code = |text: &str| error_text::holds(&text.to_lowercase(), &code.to_lowercase());
        let holds = outcome
            .error
            .as_ref()
            .is_some_and(|error| has_code(error) || has_code(&payload.searchable_text()));
        let message = match (&outcome.error, holds) {
            (None, _) => format!("expected an error with {code}, and there was no error"),
            (Some(_), true) => format!("the error has {code}"),
            (Some(_), false) => format!("the error lacks {code}"),
        };
        all.push(judged("errorCode", holds, message));
    }
    if !expect.contains.is_empty() || !expect.not_contains.is_empty() {
        let text = payload.searchable_text().to_lowercase();
        let search = |key: &str, number: usize, needle: &str| {
            let is_found = text.contains(&needle.to_lowercase());
            let verb = if is_found { "holds" } else { "lacks" };
            (is_found, format!("the payload {verb} text {number} of {key}"))
        };
        for (number, needle) in (1..).zip(&expect.contains) {
            let (is_found, message) = search("contains", number, needle);
            all.push(judged(format!("contains.{needle}"), is_found, message));
        }
        for (number, needle) in (1..).zip(&expect.not_contains) {
            let (is_found, message) = search("notContains", number, needle);
            all.push(judged("notContains.[REDACTED]", !is_found, message));
        }
    }
    all.extend(expect.json_schema.as_ref().map(|schema| match mismatch(schema, payload) {
        None => judged("jsonSchema", true, "the payload fits jsonSchema"),
        Some(cause) => {
            judged("jsonSchema", false, format!("the payload does not fit jsonSchema: {cause}"))
        }
    }));
    all
}

/// The value that a case saves as `name`, if it is there and usable.
pub(super) fn save(name: &str, pointer: &str, payload: &Payload<'_>) -> (Judged, Option<Value>) {
    // An empty id in a later path or filter could name everything.
    let value = payload.at(pointer).filter(|value| {
        !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty())
    });
    let (message, value) = match value {
        None => (format!("the result has no value at \"{pointer}\" to save as {name}"), None),
        Some(value) if value.to_string().len() > SAVED_BYTES => (
            format!(
                "the value to save as {name} is over {SAVED_BYTES} bytes; point at a part of it"
            ),
            None,
        ),
        value => (format!("{name} is saved"), value),
    };
    (judged(format!("save.{name}"), value.is_some(), message), value)
}

fn status(wanted: Status, outcome: &Outcome) -> Judged {
    match (outcome.is_answer, outcome.status == wanted) {
        (false, _) => judged(
            "status",
            false,
            format!("expected status {wanted}, and the server gave no answer"),
        ),
        (true, true) => judged("status", true, format!("the status is {wanted}")),
        (true, false) => {
            judged("status", false, format!("expected status {wanted}, got {}", outcome.status))
        }
    }
}

fn max_rows(most: u64, payload: &Payload<'_>) -> Judged {
    let Some(rows) = payload.rows() else {
        return judged("maxRows", false, "maxRows found no rows and no row count in the payload");
    };
    let relation = if rows <= most { "within" } else { "over" };
    let rows_text = counted(usize::try_from(rows).unwrap_or(usize::MAX), "row");
    judged("maxRows", rows <= most, format!("{rows_text}, {relation} the maxRows limit of {most}"))
}

fn mismatch(written: &Value, payload: &Payload<'_>) -> Option<String> {
    let schema = match Schema::compile(written) {
        Ok(schema) => schema,
        Err(fault) => return Some(format!("it {fault}")),
    };
    // Keywords about objects hold for anything that lacks their keys. So the envelope and plain
    // text are tried only by a schema that is about them, and such a schema tries nothing unrelated.
    let keys = envelope_keys_of(written);
    let is_related =
        |value: &&Value| keys.is_empty() || keys.iter().any(|key| value.get(key).is_some());
    let envelope = payload.result.filter(|_| !keys.is_empty());
    let plain = payload.texts.iter().filter(|_| written["type"] == "string");
    let plain: Vec<Value> = plain.map(|text| (*text).into()).collect();
    let mut first = None;
    for candidate in envelope.into_iter().chain(payload.values().filter(is_related)).chain(&plain) {
        first.get_or_insert(schema.mismatch(candidate)?);
    }
    first.or(Some("it holds no JSON".into()))
}

/// The keys that `schema` names at its top, if all of them are the envelope's.
fn envelope_keys_of(schema: &Value) -> Vec<&str> {
    let described =
        schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let keys: Vec<&str> = described.chain(required).collect();
    if keys.iter().all(|key| ENVELOPE_KEYS.contains(key)) { keys } else { Vec::new() }
}
