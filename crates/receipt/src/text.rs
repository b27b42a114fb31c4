//! Text that is safe to print and that canonical JSON leaves unchanged.

use std::fmt::{self, Write as _};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json;

/// A name, path or pattern that must survive a receipt exactly.
///
/// It is stored and printed as printable ASCII: a backslash is doubled, and anything else is `\u{HEX}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Literal(String);

impl Literal {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The exact text, for comparing and for use as a path. Print with `Display` instead.
    pub fn raw(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut escaped = String::with_capacity(self.0.len());
        for c in self.0.chars() {
            match c {
                '\\' => escaped.push_str("\\\\"),
                ' '..='~' => escaped.push(c),
                _ => write!(escaped, "{}", c.escape_unicode())?,
            }
        }
        f.pad(&escaped)
    }
}

impl From<Literal> for String {
    fn from(literal: Literal) -> String {
        literal.to_string()
    }
}

impl TryFrom<String> for Literal {
    type Error = &'static str;

    fn try_from(stored: String) -> Result<Self, Self::Error> {
        let mut text = String::with_capacity(stored.len());
        let mut rest = stored.as_str();
        while let Some((before, escape)) = rest.split_once('\\') {
            let (c, after) = unescape(escape).ok_or("a backslash must start \\\\ or \\u{HEX}")?;
            text.push_str(before);
            text.push(c);
            rest = after;
        }
        text.push_str(rest);
        Ok(Self(text))
    }
}

fn unescape(escape: &str) -> Option<(char, &str)> {
    if let Some(after) = escape.strip_prefix('\\') {
        return Some(('\\', after));
    }
    let (hex, after) = escape.strip_prefix("u{")?.split_once('}')?;
    Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, after))
}

/// Someone else's JSON, kept in a receipt as printable ASCII text.
///
/// As text, its floats and its keys stay clear of the limits of canonical JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct JsonText(String);

impl JsonText {
    /// For JSON that holds no secret, such as a lock. A server's JSON goes through a `Redactor`.
    pub fn of_public(value: &Value) -> Self {
        Self(json::escape_non_ascii(&json::canonical(value)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The value again. Its strings are raw: pass them through `Redacted::scrub` to print them.
    pub fn parse(&self) -> serde_json::Result<Value> {
        json::parse_strict(self.0.as_bytes())
    }
}

impl TryFrom<String> for JsonText {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            Ok(Self(text))
        } else {
            Err("embedded JSON must be printable ASCII")
        }
    }
}
