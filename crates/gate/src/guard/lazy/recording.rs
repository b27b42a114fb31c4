//! What one launch last answered one kind of host.

use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use mcp_probe_files::Access;
use serde::{Deserialize, Serialize};

/// A list of resources is the server's data, which changes with no receipt noticing.
const LIFE_OF_DATA: Duration = Duration::from_secs(86_400);

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Recording {
    /// By question.
    pub answers: BTreeMap<String, String>,
    /// The server asked or said something of its own accord, so it must run from the start.
    pub speaks_first: bool,
}

impl Recording {
    /// Empty if there is none, or it is damaged or stale.
    pub fn read(path: &Path) -> Self {
        let recording: Self = fs::read(path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        let holds_data = |(question, answer): (&String, &String)| {
            question.starts_with("resources/list") && answer.contains("\"uri\"")
        };
        let age = || fs::metadata(path).ok()?.modified().ok()?.elapsed().ok();
        let is_stale = !recording.speaks_first
            && recording.answers.iter().any(holds_data)
            && age().is_none_or(|age| age > LIFE_OF_DATA);
        if is_stale { Self::default() } else { recording }
    }

    /// Losing it only costs the next session its head start.
    pub fn write(&self, path: &Path) {
        if let Ok(bytes) = serde_json::to_vec(self) {
            let _ = mcp_probe_files::replace(path, &bytes, Access::OwnerOnly);
        }
    }
}
