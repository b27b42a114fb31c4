//! A listing on disk: a version line, a line of JSON, then one binary record for each entry.
//!
//! It is read at every start, and binary records take a fraction of the time of JSON.

use mcp_probe_receipt::Sha256;
use serde::{Serialize, de::DeserializeOwned};

use super::{Entry, EntryKind, Stamp, is_contained};

const VERSION: &[u8] = b"mcp-probe listing 1\n";

pub(crate) fn encode(header: &impl Serialize, entries: &[Entry]) -> Vec<u8> {
    let mut bytes = [VERSION, &serde_json::to_vec(header).unwrap_or_default(), b"\n"].concat();
    bytes.extend((entries.len() as u64).to_le_bytes());
    for Entry { path, kind, stamp, digest } in entries {
        bytes.push(*kind as u8);
        for number in [stamp.size, stamp.inode, stamp.modified, stamp.changed] {
            bytes.extend(number.to_le_bytes());
        }
        bytes.extend(digest.0);
        bytes.extend(path.as_bytes());
        bytes.push(0);
    }
    bytes
}

/// `None` for another version, a damaged file, or a path that leaves the directory.
pub(crate) fn decode<H: DeserializeOwned>(bytes: &[u8]) -> Option<(H, Vec<Entry>)> {
    let mut rest = bytes.strip_prefix(VERSION)?;
    let header = serde_json::from_slice(take_until(&mut rest, b'\n')?).ok()?;
    let mut entries: Vec<Entry> = Vec::new();
    for _ in 0..u64::from_le_bytes(take(&mut rest)?) {
        let [kind] = take(&mut rest)?;
        let kind = *[EntryKind::File, EntryKind::Directory, EntryKind::Symlink, EntryKind::Special]
            .get(usize::from(kind))?;
        let mut number = || take(&mut rest).map(u64::from_le_bytes);
        let stamp =
            Stamp { size: number()?, inode: number()?, modified: number()?, changed: number()? };
        let digest = Sha256(take(&mut rest)?);
        let path = str::from_utf8(take_until(&mut rest, 0)?).ok()?;
        let is_next = |last: &Entry| last.path.as_str() < path && is_contained(path);
        if !entries.last().map_or(path.is_empty(), is_next) {
            return None;
        }
        entries.push(Entry { path: path.to_owned(), kind, stamp, digest });
    }
    (rest.is_empty() && !entries.is_empty()).then_some((header, entries))
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}

fn take_until<'a>(bytes: &mut &'a [u8], end: u8) -> Option<&'a [u8]> {
    let (taken, rest) = bytes.split_at(memchr::memchr(end, bytes)?);
    *bytes = &rest[1..];
    Some(taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(path: &str) -> Vec<Entry> {
        let stamp = Stamp { size: 1, inode: 2, modified: 3, changed: 4 };
        let entry =
            |path: &str, kind| Entry { path: path.into(), kind, stamp, digest: Sha256::of(path) };
        vec![entry("", EntryKind::Directory), entry(path, EntryKind::File)]
    }

    #[test]
    fn a_listing_survives_and_no_part_of_one_reads() {
        let bytes = encode(&"header", &listing("a/é\n.js"));
        assert_eq!(decode(&bytes), Some(("header".to_owned(), listing("a/é\n.js"))));
        assert!((0..bytes.len()).all(|end| decode::<String>(&bytes[..end]).is_none()));
    }

    #[test]
    fn a_path_that_leaves_the_directory_is_refused() {
        for path in ["../x", "/etc/x", "a/../../x"] {
            assert!(decode::<()>(&encode(&(), &listing(path))).is_none(), "{path}");
        }
    }
}
