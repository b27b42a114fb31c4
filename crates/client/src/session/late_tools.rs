//! Tools that a server registers shortly after the handshake.

use std::time::Duration;

use serde_json::Value;

use super::{List, Session};
use crate::{Error, Transport};

/// Counted from the handshake. Each `attest` of a server that announces `listChanged` pays it once.
const REGISTERING: Duration = Duration::from_millis(750);

impl Session {
    /// The tools once the server has had time to add to them, if they are other than `early`.
    pub async fn late_tools(&mut self, early: &[Value]) -> Result<Option<Vec<Value>>, Error> {
        // Elsewhere a notification needs a stream or a subscription, which a probe does not open.
        let would_be_heard =
            self.introduction.transport == Transport::Stdio && !self.profile.is_modern();
        if would_be_heard && self.introduction.capabilities()["tools"]["listChanged"] == true {
            self.peer.listen_until(self.began + REGISTERING).await;
        }
        if !self.peer.tools_have_changed || !self.is_alive() {
            return Ok(None);
        }
        let late = Some(self.list(List::Tools).await?).filter(|late| late != early);
        self.introduction.has_late_tools = late.is_some();
        Ok(late)
    }
}
