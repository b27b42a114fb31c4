//! A message on its way to a URL, and what HTTP needs to know of it.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::message::{Envelope, scalar};

pub(super) struct Outgoing {
    pub body: Bytes,
    /// Of the message, or of the first in a batch.
    pub method: Option<String>,
    /// Of the requests in it.
    pub ids: Vec<Value>,
    /// The revision in `_meta`, which only modern requests have.
    pub revision: Option<String>,
    /// The tool, prompt, resource or task that it is about.
    pub name: Option<String>,
    /// The request that it cancels.
    pub cancels: Option<Value>,
    /// Whether it is sent a second time, and has been answered once.
    pub is_replay: bool,
}

#[derive(Default, Deserialize)]
struct Request<'a> {
    #[serde(borrow, default)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params<'a> {
    name: Option<String>,
    uri: Option<String>,
    task_id: Option<String>,
    #[serde(borrow)]
    request_id: Option<&'a RawValue>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
}

#[derive(Deserialize)]
struct Meta {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    revision: Option<String>,
}

impl Outgoing {
    pub fn read(text: Vec<u8>) -> Self {
        let messages = Envelope::all(&text).unwrap_or_default();
        let method = messages.first().and_then(Envelope::method);
        let requests = messages.iter().filter(|message| message.method().is_some());
        let ids = requests.filter_map(Envelope::id).collect();
        let params = params(&text);
        let name = match method.as_deref() {
            Some("tools/call" | "prompts/get") => params.name,
            Some("resources/read") => params.uri,
            Some(method) if method.starts_with("tasks/") => params.task_id,
            _ => None,
        };
        let is_cancellation = method.as_deref() == Some("notifications/cancelled");
        let cancels = scalar(params.request_id).filter(|_| is_cancellation);
        let revision = params.meta.and_then(|meta| meta.revision);
        Self { body: text.into(), method, ids, revision, name, cancels, is_replay: false }
    }

    pub fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    pub fn is_handshake(&self) -> bool {
        self.is("initialize") || self.is("notifications/initialized")
    }

    pub fn arguments(&self) -> Option<&RawValue> {
        params(&self.body).arguments
    }
}

fn params(text: &[u8]) -> Params<'_> {
    let single = Some(text).filter(|text| text.trim_ascii_start().starts_with(b"{"));
    single.and_then(|text| serde_json::from_slice::<Request>(text).ok()).unwrap_or_default().params
}
