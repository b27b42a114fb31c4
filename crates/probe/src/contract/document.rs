//! A JSON file that a person edits, checked against its published schema.
//!
//! Errors point at the line, and come all at once. They never quote a value, which may be a secret.

use std::{
    collections::HashMap,
    fmt,
    ops::Range,
    path::{Path, PathBuf},
};

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged};
use jsonschema::{ValidationError, error::ValidationErrorKind as Kind};
use mcp_probe_files::{Excerpt, point_at};
use mcp_probe_receipt::{Redacted, limits};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, suggestion};

const MOST_PROBLEMS_SHOWN: usize = 20;

/// Keys that other tools use for the same thing, and that no spelling distance would find.
const OTHER_NAMES: [(&str, &str); 7] = [
    ("args", "serverArgs"),
    ("url", "target"),
    ("mcpServers", "servers"),
    ("arguments", "input"),
    ("args", "input"),
    ("params", "input"),
    ("sidecar", "toolsFile"),
];

/// JSON with comments and trailing commas, as editors allow in their own settings.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) struct Document {
    pub(super) path: PathBuf,
    pub(super) value: Value,
    text: String,
}

/// What is wrong, and the JSON pointer of where.
pub(super) struct Problem {
    pointer: String,
    message: String,
}

impl Problem {
    pub(super) fn at(pointer: impl Into<String>, message: impl fmt::Display) -> Self {
        Self { pointer: pointer.into(), message: message.to_string() }
    }
}

/// The pointer of `key` in the object at `parent`.
pub(super) fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

impl Document {
    pub(super) fn read(path: &Path, schema: &str) -> Result<Self, Error> {
        Self::parse(path, mcp_probe_files::read_text(path, limits::SETTINGS_BYTES)?.text, schema)
    }

    pub(super) fn parse(path: &Path, text: String, schema: &str) -> Result<Self, Error> {
        let mut document = Self { path: path.to_owned(), value: Value::Null, text };
        document.value = to_value(&document.syntax_tree()?, 0)
            .map_err(|(span, message)| Error::Invalid(document.located(span, &message)))?;
        let unusable = |cause: String| Error::Invalid(format!("the built-in schema: {cause}"));
        let schema = serde_json::from_str(schema).map_err(|error| unusable(error.to_string()))?;
        let validator =
            jsonschema::validator_for(&schema).map_err(|error| unusable(error.to_string()))?;
        let errors = validator.iter_errors(&document.value);
        let problems = errors.flat_map(|error| explain(&error, &schema)).collect();
        document.refuse(problems)?;
        Ok(document)
    }

    /// The part at `pointer`, which the schema has already vouched for.
    pub(super) fn typed<T: DeserializeOwned>(value: &Value, pointer: &str) -> Result<T, Problem> {
        let mut value = value.clone();
        make_whole(&mut value);
        // Serde's own message would quote the value.
        T::deserialize(value).map_err(|_| Problem::at(pointer, "a value here is out of range"))
    }

    /// An error that lists `problems` by line, if there are any.
    pub(super) fn refuse(&self, problems: Vec<Problem>) -> Result<(), Error> {
        if problems.is_empty() {
            return Ok(());
        }
        let tree = self.syntax_tree()?;
        let shown = problems.iter().take(MOST_PROBLEMS_SHOWN);
        let mut shown: Vec<_> =
            shown.map(|problem| (span_of(&tree, &problem.pointer), &problem.message)).collect();
        shown.sort_by_key(|(span, message)| (span.start, *message));
        shown.dedup();
        let mut lines: Vec<_> =
            shown.into_iter().map(|(span, message)| self.located(span, message)).collect();
        if problems.len() > MOST_PROBLEMS_SHOWN {
            lines.push(format!("and {} more", problems.len() - MOST_PROBLEMS_SHOWN));
        }
        Err(Error::Invalid(lines.join("\n")))
    }

    fn syntax_tree(&self) -> Result<ast::Value<'_>, Error> {
        let parsed = jsonc_parser::parse_to_ast(&self.text, &CollectOptions::default(), &SYNTAX);
        let parsed =
            parsed.map_err(|error| {
                let offset = error.range().start;
                let is_curly = self.text.get(offset..).is_some_and(|s| s.starts_with(['“', '”']));
                let cause = match is_curly {
                    true => "a curly quote stands where a straight one (\") belongs".into(),
                    false => error.kind().to_string(),
                };
                Error::Invalid(self.located(
                    offset..error.range().end,
                    &format!("this is not valid JSON: {cause}"),
                ))
            })?;
        parsed.value.ok_or_else(|| Error::Invalid(self.located(0..0, "the file is empty")))
    }

    fn located(&self, span: Range<usize>, message: &str) -> String {
        point_at(&self.path, &self.text, span, message, Excerpt::Masked)
    }
}

fn to_value(node: &ast::Value<'_>, depth: usize) -> Result<Value, (Range<usize>, String)> {
    if depth > limits::NESTING {
        return Err((span(node), format!("nested more than {} levels deep", limits::NESTING)));
    }
    Ok(match node {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(literal) => literal.value.into(),
        ast::Value::StringLit(literal) => literal.value.as_ref().into(),
        ast::Value::NumberLit(literal) => serde_json::from_str(literal.value)
            .map_err(|_| (span(node), "this number is out of range".to_owned()))?,
        ast::Value::Array(array) => {
            array.elements.iter().map(|item| to_value(item, depth + 1)).collect::<Result<_, _>>()?
        }
        ast::Value::Object(object) => {
            let mut entries = Map::new();
            for property in &object.properties {
                let key = property.name.as_str();
                if entries.insert(key.into(), to_value(&property.value, depth + 1)?).is_some() {
                    return Err((
                        span(&property.name),
                        format!("the key{} occurs twice", quoted(key)),
                    ));
                }
            }
            entries.into()
        }
    })
}

/// JSON has one kind of number, so `5000.0` and `5e3` are integers. Part of a millisecond is rounded up.
fn make_whole(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            *value = (number.as_f64().unwrap_or_default().ceil() as i64).into()
        }
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(entries) => {
            let ours = entries
                .iter_mut()
                .filter(|(key, _)| !["input", "jsonSchema"].contains(&key.as_str()));
            ours.for_each(|(_, item)| make_whole(item));
        }
        _ => {}
    }
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// The deepest part of `pointer` that exists; for a property, its key.
fn span_of(tree: &ast::Value<'_>, pointer: &str) -> Range<usize> {
    let (mut node, mut place) = (tree, span(tree));
    for segment in pointer.split('/').skip(1) {
        let key = segment.replace("~1", "/").replace("~0", "~");
        let found = match node {
            ast::Value::Object(object) => object.get(&key).map(|p| (&p.value, span(&p.name))),
            ast::Value::Array(array) => {
                let item = key.parse().ok().and_then(|index: usize| array.elements.get(index));
                item.map(|item| (item, span(item)))
            }
            _ => None,
        };
        let Some(found) = found else { break };
        (node, place) = found;
    }
    place
}

fn explain(error: &ValidationError<'_>, schema: &Value) -> Vec<Problem> {
    let pointer = error.instance_path().as_str();
    let subject = match pointer.rsplit_once('/') {
        None => "the file".into(),
        Some((_, last)) if last.parse::<usize>().is_ok() => "this item".into(),
        Some((_, last)) => format!("the value of the key{}", quoted(last)),
    };
    let rule = error.schema_path().as_str().rsplit_once('/').unwrap_or_default().0;
    let message = match error.kind() {
        Kind::AdditionalProperties { unexpected } => {
            let known = schema.pointer(rule).and_then(|rule| rule["properties"].as_object());
            let known: Vec<&str> = known.into_iter().flatten().map(|(key, _)| &**key).collect();
            let unknown = |key: &String| Problem::at(child(pointer, key), unknown_key(key, &known));
            return unexpected.iter().map(unknown).collect();
        }
        Kind::Required { property } => {
            let instead = HashMap::from([
                ("target", " (or \"command\")"),
                ("clientSecret", " (or \"privateKey\")"),
                ("input", " (or \"skip\")"),
            ]);
            let instead = property.as_str().and_then(|key| instead.get(key)).unwrap_or(&"");
            format!("the key {property}{instead} is missing")
        }
        Kind::Not { schema: forbidden } => {
            let choice = rule.strip_suffix("/then").and_then(|rule| schema.pointer(rule));
            let other = choice.map_or(&Value::Null, |choice| &choice["if"]["required"][0]);
            format!("give {} or {other}, not both", forbidden["required"][0])
        }
        Kind::PropertyNames { .. } => {
            "a saved name has only letters, digits and _, and starts with no digit".into()
        }
        Kind::Pattern { .. } if pointer.contains("/save/") => {
            format!("{subject} is no JSON pointer; write one such as \"/id\"")
        }
        Kind::MinLength { .. } | Kind::MinItems { .. } => format!("{subject} is empty"),
        _ => error.masked_with(subject).to_string(),
    };
    vec![Problem::at(pointer, message)]
}

fn unknown_key(key: &str, known: &[&str]) -> String {
    let other_name = OTHER_NAMES.iter().find(|(from, to)| *from == key && known.contains(to));
    match other_name.map(|(_, to)| *to).or(suggestion::closest(key, known.iter().copied())) {
        Some(meant) => format!("unknown key{}; did you mean \"{meant}\"?", quoted(key)),
        None => format!("unknown key{}; the keys here are {}", quoted(key), known.join(", ")),
    }
}

/// A space and the key in quotes; or nothing, if it could be a credential pasted in the wrong place.
fn quoted(key: &str) -> String {
    let is_name = key.len() <= 32
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "$_-".contains(c))
        && key.chars().filter(char::is_ascii_digit).count() <= 1;
    if is_name { format!(" \"{}\"", Redacted::scrub(key)) } else { String::new() }
}
