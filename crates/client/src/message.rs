//! The outside of a JSON-RPC message, read without building its tree.

use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};

/// An id or a method longer than this is not worth parsing.
const LONGEST_SCALAR: usize = 4096;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow, deserialize_with = "even_if_null")]
    pub result: Option<&'a RawValue>,
    #[serde(borrow, deserialize_with = "even_if_null")]
    error: Option<&'a RawValue>,
}

fn even_if_null<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<&'de RawValue>, D::Error> {
    <&RawValue>::deserialize(reader).map(Some)
}

impl<'a> Envelope<'a> {
    /// The one message in `text`, or those of a batch.
    pub fn all(text: &'a [u8]) -> serde_json::Result<Vec<Self>> {
        // Each member of a real batch is some tens of bytes; `[{},{},…` must not fill the memory.
        const MOST_OBJECTS: usize = 200_000;
        match text.trim_ascii_start().first() {
            Some(b'[') if memchr::memchr2_iter(b'{', b'[', text).count() <= MOST_OBJECTS => {
                serde_json::from_slice(text)
            }
            Some(b'{') => serde_json::from_slice(text).map(|one| vec![one]),
            _ => Err(serde::de::Error::custom("expected a JSON object")),
        }
    }

    pub fn is_jsonrpc(&self) -> bool {
        scalar(self.jsonrpc).is_some_and(|version| version == "2.0")
    }

    /// `None` also for `null`.
    pub fn id(&self) -> Option<Value> {
        scalar(self.id)
    }

    pub fn method(&self) -> Option<String> {
        scalar(self.method)?.as_str().map(str::to_owned)
    }

    pub fn is_response(&self) -> bool {
        self.result.is_some() || self.error().is_some()
    }

    /// `None` also for `null`.
    pub fn error(&self) -> Option<&'a RawValue> {
        self.error.filter(|error| error.get() != "null")
    }

    pub fn has_null_error(&self) -> bool {
        self.error.is_some() && self.error().is_none()
    }
}

pub(crate) fn scalar(raw: Option<&RawValue>) -> Option<Value> {
    serde_json::from_str(raw.map(RawValue::get).filter(|text| text.len() <= LONGEST_SCALAR)?).ok()
}
