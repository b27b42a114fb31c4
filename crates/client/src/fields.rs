//! The parts of a handshake, or beside a list, that can carry a server's own text.
//!
//! The probe records them and the guard withholds them by the same walk, so the two cannot disagree.

use mcp_probe_receipt::{Allowed, CatalogItem, JsonText, Redacted, Redactor, Sha256, json};
use serde_json::{Value, json};

/// Keys that the protocol defines. Under these a switch, a number or null says nothing to a reader.
const PROTOCOL_KEYS: [&str; 29] = [
    "_meta",
    "cacheScope",
    "call",
    "cancel",
    "capabilities",
    "completions",
    "description",
    "experimental",
    "extensions",
    "icons",
    "list",
    "listChanged",
    "logging",
    "name",
    "nextCursor",
    "prompts",
    "protocolVersion",
    "requests",
    "resources",
    "resultType",
    "serverInfo",
    "subscribe",
    "supportedVersions",
    "tasks",
    "title",
    "tools",
    "ttlMs",
    "version",
    "websiteUrl",
];
const MODERN_SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
/// Replaces a name or a version, since hosts reject a handshake that has none.
const STAND_IN: &str = "unattested";
/// A version with a full commit hash fits.
const LONGEST_TOKEN: usize = 64;
/// Fields in one receipt. A real server has under ten.
const MOST_FIELDS: usize = 256;

/// One value that a receipt must attest before a host may see it.
pub struct Field<'a> {
    path: &'a [String],
    pub value: &'a Value,
}

impl Field<'_> {
    /// Such as `serverInfo.title`. It is the server's text.
    pub fn name(&self) -> String {
        self.path.join(".")
    }

    pub fn digest(&self) -> Sha256 {
        Sha256::of(json::canonical(&self.definition()))
    }

    /// A receipt that records no fields still vouches for the server's name, and is taken to allow
    /// capabilities that hold no sentence, since hosts need those.
    pub fn is_attested(&self, allowed: &Allowed) -> bool {
        let names = allowed.servers_without_fields();
        let is_implied = || match (self.name().as_str(), self.value) {
            ("serverInfo.name", Value::String(name)) => names.contains(&Redacted::scrub(name)),
            _ => {
                matches!(self.path, [first, _, ..] if first == "capabilities")
                    && self.path.iter().all(|key| is_token(key))
                    && holds_only_tokens(self.value)
            }
        };
        allowed.attests_field(self.digest()) || (!names.is_empty() && is_implied())
    }

    fn definition(&self) -> Value {
        json!([self.path, self.value])
    }
}

/// Removes from one member of a result each field that `keep` declines. False if it goes as a whole.
pub fn retain(key: &str, value: &mut Value, keep: &mut dyn FnMut(&Field<'_>) -> bool) -> bool {
    retain_under(&[], key, value, keep)
}

fn retain_under(
    parent: &[String],
    key: &str,
    value: &mut Value,
    keep: &mut dyn FnMut(&Field<'_>) -> bool,
) -> bool {
    let (parent, key) = match parent {
        [meta] if meta == "_meta" && key == MODERN_SERVER_INFO => (&[][..], "serverInfo"),
        _ => (parent, key),
    };
    let path = [parent, &[key.to_owned()]].concat();
    if PROTOCOL_KEYS.contains(&key) {
        if let Value::Object(members) = value {
            members.retain(|key, value| retain_under(&path, key, value, keep));
            return true;
        }
        if is_plain(key, value) {
            return true;
        }
    }
    if keep(&Field { path: &path, value }) {
        return true;
    }
    let is_required = parent == ["serverInfo"] && matches!(key, "name" | "version");
    *value = STAND_IN.into();
    is_required
}

fn is_plain(key: &str, value: &Value) -> bool {
    let is_date = |value: &Value| {
        let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        value.as_str().is_some_and(|text| text.len() == 10 && digits(text))
    };
    match (key, value) {
        (_, Value::Null | Value::Bool(_) | Value::Number(_)) => true,
        ("protocolVersion", _) => is_date(value),
        ("supportedVersions", Value::Array(all)) => all.iter().all(is_date),
        ("resultType", _) => value == "complete",
        ("cacheScope", _) => value == "public" || value == "private",
        // A server behind a URL changes this at each deployment.
        ("version", Value::String(text)) => {
            let number = text.strip_prefix('v').unwrap_or(text);
            is_token(text) && number.chars().next().is_none_or(|first| first.is_ascii_digit())
        }
        _ => false,
    }
}

fn is_token(text: &str) -> bool {
    text.len() <= LONGEST_TOKEN && text.bytes().all(|byte| byte.is_ascii_graphic())
}

fn holds_only_tokens(value: &Value) -> bool {
    match value {
        Value::String(text) => is_token(text),
        Value::Array(items) => items.iter().all(holds_only_tokens),
        Value::Object(all) => all.iter().all(|(key, it)| is_token(key) && holds_only_tokens(it)),
        _ => true,
    }
}

/// Adds the fields of one variant's handshake. Its instructions belong to the catalog.
pub(crate) fn record(items: &mut Vec<CatalogItem>, result: &Value, variant: u32, by: &Redactor) {
    let mut note = |field: &Field<'_>| {
        let digest = field.digest();
        if let Some(known) = items.iter_mut().find(|item| item.digest == digest) {
            known.variants.push(variant);
            known.variants.dedup();
        } else if items.len() < MOST_FIELDS {
            let definition = JsonText::of_public(&json!(by.json(&field.definition())));
            let name = by.text(field.name());
            items.push(CatalogItem { name, digest, definition, variants: vec![variant] });
        }
        true
    };
    for (key, value) in result.as_object().into_iter().flatten() {
        if key != "instructions" {
            retain(key, &mut value.clone(), &mut note);
        }
    }
    items.sort_by(|a, b| (&a.name, &a.variants).cmp(&(&b.name, &b.variants)));
}

/// Those of a new probe's fields that were attested before. Nobody reviews a renewal.
pub fn still_attested(items: &[CatalogItem], earlier: &Allowed) -> Vec<CatalogItem> {
    let is_implied = |item: &CatalogItem| {
        let (path, value): (Vec<String>, Value) =
            serde_json::from_str(item.definition.as_str()).ok()?;
        let field = Field { path: &path, value: &value };
        // Redaction may have hidden a sentence.
        Some(field.digest() == item.digest && field.is_attested(earlier))
    };
    let kept = |item: &&CatalogItem| {
        earlier.attests_field(item.digest) || is_implied(item).unwrap_or(false)
    };
    items.iter().filter(kept).cloned().collect()
}
