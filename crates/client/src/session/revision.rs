//! The protocol's revisions, and what a client may announce in them.

use serde_json::{Map, Value, json};

/// The revision that has no `initialize`.
pub(crate) const MODERN: &str = "2026-07-28";
/// The revisions that begin with `initialize`, newest first.
pub(crate) const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// The key of `_meta` that marks a request as modern.
pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

/// A client capability on which a catalog may depend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Capability {
    Roots,
    Sampling,
    Elicitation,
    Tasks,
    /// The MCP Apps extension.
    Apps,
}

impl Capability {
    pub const ALL: [Self; 5] =
        [Self::Roots, Self::Sampling, Self::Elicitation, Self::Tasks, Self::Apps];

    pub fn name(self) -> &'static str {
        match self {
            Self::Roots => "roots",
            Self::Sampling => "sampling",
            Self::Elicitation => "elicitation",
            Self::Tasks => "tasks",
            Self::Apps => "apps",
        }
    }
}

/// How we present ourselves to a server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ClientProfile {
    pub revision: &'static str,
    pub capabilities: Vec<Capability>,
}

impl ClientProfile {
    pub fn plain(revision: &'static str) -> Self {
        Self { revision, capabilities: Vec::new() }
    }

    pub fn is_modern(&self) -> bool {
        self.revision == MODERN
    }

    pub fn initialize_params(&self) -> Value {
        json!({
            "protocolVersion": self.revision,
            "capabilities": self.announced(),
            "clientInfo": client_info(),
        })
    }

    /// What every modern request carries.
    pub fn meta(&self) -> Value {
        json!({
            VERSION_KEY: self.revision,
            "io.modelcontextprotocol/clientCapabilities": self.announced(),
            "io.modelcontextprotocol/clientInfo": client_info(),
        })
    }

    fn announced(&self) -> Value {
        let mut announced = Value::Object(Map::new());
        for capability in &self.capabilities {
            match capability {
                Capability::Roots if self.is_modern() => announced["roots"] = json!({}),
                Capability::Roots => announced["roots"] = json!({ "listChanged": true }),
                Capability::Sampling => {
                    announced["sampling"] = json!({ "context": {}, "tools": {} });
                }
                Capability::Elicitation => {
                    announced["elicitation"] = json!({ "form": {}, "url": {} });
                }
                Capability::Tasks if self.is_modern() => {
                    announced["extensions"]["io.modelcontextprotocol/tasks"] = json!({});
                }
                Capability::Tasks => {
                    let requests = json!({
                        "sampling": { "createMessage": {} },
                        "elicitation": { "create": {} },
                    });
                    announced["tasks"] = json!({ "list": {}, "cancel": {}, "requests": requests });
                }
                Capability::Apps => {
                    announced["extensions"]["io.modelcontextprotocol/ui"] =
                        json!({ "mimeTypes": ["text/html;profile=mcp-app"] });
                }
            }
        }
        announced
    }
}

fn client_info() -> Value {
    json!({ "name": "mcp-probe", "version": env!("CARGO_PKG_VERSION") })
}

pub(super) fn offers_modern(discovered: &Value) -> bool {
    names(&discovered["supportedVersions"], MODERN)
}

pub(super) fn names(revisions: &Value, revision: &str) -> bool {
    revisions.as_array().is_some_and(|all| all.iter().any(|named| named == revision))
}
