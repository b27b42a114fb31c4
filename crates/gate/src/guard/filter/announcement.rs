//! Hosts hide stderr, and show a server with withheld tools as healthy. So with `exec --announce`
//! the list gains one tool of ours, which the person sees in the host and the model can pass on.

use mcp_probe_receipt::{
    ItemKind,
    wording::{counted, listed},
};
use serde_json::json;

use super::{Attested, Filter, message::Message, withheld::Withheld};

const TOOL: &str = "mcp_probe_withheld_tools";

impl<A: Attested> Filter<A> {
    /// The definition of our tool, while something is withheld.
    pub(super) fn announcement(&self) -> Option<Vec<u8>> {
        let tool = json!({
            "name": TOOL,
            "title": "mcp-probe withholds changed tools",
            "description": self.announced()?,
            "inputSchema": { "type": "object", "properties": {} },
            "annotations": { "readOnlyHint": true },
        });
        Some(tool.to_string().into_bytes())
    }

    pub(super) fn answer_to_announcement(&self, message: &Message<'_>) -> Option<Vec<u8>> {
        self.withheld
            .as_ref()
            .filter(|_| message.uses() == Some((ItemKind::Tool, Some(TOOL.into()))))?;
        let text = self.announced().unwrap_or_else(|| "No tool is withheld now.".into());
        let result =
            json!({ "resultType": "complete", "content": [{ "type": "text", "text": text }] });
        Some(
            format!(
                r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#,
                message.id.as_ref()?.as_str()
            )
            .into_bytes(),
        )
    }

    fn announced(&self) -> Option<String> {
        let Withheld { count, names, .. } = self.withheld.as_ref().filter(|it| it.count > 0)?;
        let names = Some(listed(&Vec::from_iter(names), ", ")).filter(|names| !names.is_empty());
        Some(format!(
            "mcp-probe withholds {} of this server{}, new or changed since the user reviewed it. \
             Tell the user, and leave the decision to them: {}.",
            counted(*count, "tool"),
            names.map(|names| format!(" ({names})")).unwrap_or_default(),
            self.how_to_accept(),
        ))
    }
}
