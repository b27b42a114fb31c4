//! What happened at each start, for `host log` and `host status`.
//!
//! Sessions append one line at a time, and so need no lock. Two files bound it: the current one, and
//! the one before. Calls have two of their own, so that a busy server pushes no refusal out.

mod event;
mod worded;

use std::{
    fs::{self, File},
    io::{self, Write as _},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use mcp_probe_files::{create_private_folder, rename};
use serde_json::Value;

pub use self::event::{
    Call, Drift, Drifted, Event, EventKind, Happening, Outcome, Remedy, Response, Stopped,
};
use crate::Home;

const FILE_BYTES: u64 = 512 << 10;
/// About 15,000 calls.
const CALL_FILE_BYTES: u64 = 2 << 20;
const TEXT_CHARACTERS: usize = 500;

#[derive(Clone)]
pub struct Journal {
    events: Files,
    calls: Files,
}

#[derive(Clone)]
struct Files {
    /// The earlier one, and the current one.
    paths: [PathBuf; 2],
    most_bytes: u64,
    /// The current one as it was last written. A session logs every call.
    open: Arc<Mutex<Option<File>>>,
}

impl Journal {
    pub fn of(home: &Home) -> Self {
        let files = |names: [&str; 2], most_bytes| Files {
            paths: names.map(|name| home.data_dir().join("log/v1").join(name)),
            most_bytes,
            open: Arc::default(),
        };
        Self {
            events: files(["earlier.jsonl", "events.jsonl"], FILE_BYTES),
            calls: files(["earlier-calls.jsonl", "calls.jsonl"], CALL_FILE_BYTES),
        }
    }

    /// A log that cannot be written must not stop a server.
    pub fn add(&self, event: &Event) {
        let files = if event.what.kind() == EventKind::Call { &self.calls } else { &self.events };
        let _ = files.append(event);
    }

    /// All but the calls, oldest first.
    pub fn events(&self) -> Vec<Event> {
        self.events.read()
    }

    pub fn calls(&self) -> Vec<Event> {
        self.calls.read()
    }
}

impl Files {
    /// A line that a crash cut short is left out.
    fn read(&self) -> Vec<Event> {
        let texts = self.paths.iter().filter_map(|file| fs::read(file).ok());
        let parse = |text: Vec<u8>| {
            Vec::from_iter(text.split(|byte| *byte == b'\n').filter_map(|line| {
                serde_json::from_slice(line).ok().or_else(|| worded::read(line))
            }))
        };
        texts.flat_map(parse).collect()
    }

    /// Of two sessions that find the file full, the second must not put the new one over it.
    fn turn_over(&self, earlier: &Path, current: &Path) -> io::Result<()> {
        let full = File::open(current)?;
        full.lock()?;
        match fs::metadata(current) {
            Ok(metadata) if metadata.len() > self.most_bytes => rename(current, earlier),
            _ => Ok(()),
        }
    }

    fn append(&self, event: &Event) -> io::Result<()> {
        let mut line = serde_json::to_value(event)?;
        shorten(&mut line);
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let file = open
            .take()
            .filter(|file| self.is_current(file))
            .map_or_else(|| self.open_current(), Ok)?;
        open.insert(file).write_all(format!("{line}\n").as_bytes())
    }

    /// Only a full file is turned over. Windows cannot say whether one was deleted.
    fn is_current(&self, file: &File) -> bool {
        #[cfg(unix)]
        let is_there = |it: &fs::Metadata| std::os::unix::fs::MetadataExt::nlink(it) > 0;
        #[cfg(not(unix))]
        let is_there = |_: &fs::Metadata| false;
        file.metadata().is_ok_and(|it| is_there(&it) && it.len() <= self.most_bytes)
    }

    fn open_current(&self) -> io::Result<File> {
        let [earlier, current] = &self.paths;
        match fs::metadata(current) {
            Ok(metadata) if metadata.len() > self.most_bytes => self.turn_over(earlier, current)?,
            Ok(_) => {}
            // On Windows the file inherits its folder's access.
            Err(_) if cfg!(windows) => current.parent().map_or(Ok(()), create_private_folder)?,
            Err(_) => current.parent().map_or(Ok(()), fs::create_dir_all)?,
        }
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.create(true).append(true).open(current)
    }
}

fn shorten(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Some((end, _)) = text.char_indices().nth(TEXT_CHARACTERS) {
                text.replace_range(end.., "…");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(members) => members.values_mut().for_each(shorten),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_follows_its_file_when_another_turns_it_over_or_it_is_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["earlier", "current"].map(|name| folder.path().join(name));
        let session = || Files { paths: paths.clone(), most_bytes: 1000, open: Arc::default() };
        let event = |server: &str| Event {
            time: std::time::SystemTime::now().into(),
            server: mcp_probe_receipt::Redacted::scrub(server),
            what: Happening::StartedUnverified,
        };
        let (one, other) = (session(), session());
        one.append(&event("first")).unwrap();
        (0..100).for_each(|_| other.append(&event("other")).unwrap());
        one.append(&event("second")).unwrap();
        assert_eq!(one.read().pop().unwrap().server.as_str(), "second");
        paths.iter().for_each(|path| fs::remove_file(path).unwrap());
        one.append(&event("third")).unwrap();
        assert_eq!(one.read().len(), 1);
    }
}
