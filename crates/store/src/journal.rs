//! What happened at each start, for `host log` and `host status`.
//!
//! Sessions append one line at a time, and so need no lock. Two files bound it: the current one, and the one before.

use std::{
    fs::{self, File},
    io::{self, Write as _},
    path::PathBuf,
};

use mcp_probe_receipt::{Redacted, Time};
use serde::{Deserialize, Serialize};

use crate::Home;

const FILE_BYTES: u64 = 512 << 10;
const MESSAGE_CHARACTERS: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub time: Time,
    /// The `--server` of the start, or else its subject without a version.
    pub server: Redacted,
    pub kind: EventKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Redacted>,
    pub message: Redacted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Start,
    Refusal,
    Drift,
    Sandbox,
    Renewal,
}

#[derive(Clone)]
pub struct Journal {
    files: [PathBuf; 2],
}

impl Journal {
    pub fn of(home: &Home) -> Self {
        Self {
            files: ["earlier.jsonl", "events.jsonl"]
                .map(|name| home.data_dir().join("log/v1").join(name)),
        }
    }

    /// A log that cannot be written must not stop a server.
    pub fn add(&self, mut event: Event) {
        event.message = event.message.shortened(MESSAGE_CHARACTERS);
        event.server = event.server.shortened(MESSAGE_CHARACTERS);
        let _ = self.append(&event);
    }

    /// Oldest first. A line that a crash cut short is left out.
    pub fn events(&self) -> Vec<Event> {
        let texts = self.files.iter().filter_map(|file| fs::read(file).ok());
        let parse = |text: Vec<u8>| {
            Vec::from_iter(
                text.split(|byte| *byte == b'\n')
                    .filter_map(|line| serde_json::from_slice(line).ok()),
            )
        };
        texts.flat_map(parse).collect()
    }

    fn append(&self, event: &Event) -> io::Result<()> {
        let [earlier, current] = &self.files;
        match fs::metadata(current) {
            Ok(metadata) if metadata.len() > FILE_BYTES => fs::rename(current, earlier)?,
            Ok(_) => {}
            Err(_) => current.parent().map_or(Ok(()), fs::create_dir_all)?,
        }
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options
            .create(true)
            .append(true)
            .open(current)?
            .write_all(&[serde_json::to_vec(event)?, vec![b'\n']].concat())
    }
}
