//! Records filed by package, so that a start reads a few of 200,000.
//!
//! The file is a fingerprint, its own length, where each bucket ends, and the buckets. A bucket is lines of JSON.

use std::{
    collections::BTreeSet,
    io::{self, Read, Seek, SeekFrom},
};

use mcp_probe_receipt::Sha256;

/// npm's records come to three in each.
const BUCKETS: usize = 1 << 16;
const WORD: usize = size_of::<u64>();
const TABLE_AT: usize = size_of::<Sha256>() + WORD;
const BUCKETS_AT: usize = TABLE_AT + (BUCKETS + 1) * WORD;
/// Ten times what npm's records take.
const INDEX_BYTES: usize = 1 << 30;

pub(super) struct Builder {
    buckets: Vec<Vec<u8>>,
    bytes: usize,
}

impl Builder {
    pub(super) fn new() -> Self {
        Self { buckets: vec![Vec::new(); BUCKETS], bytes: 0 }
    }

    pub(super) fn add<'a>(
        &mut self,
        packages: impl Iterator<Item = &'a str>,
        line: &str,
    ) -> Result<(), String> {
        for bucket in BTreeSet::from_iter(packages.map(bucket_of)) {
            self.bytes += line.len() + 1;
            if self.bytes > INDEX_BYTES {
                return Err(format!("the records are over the limit of {} MiB", INDEX_BYTES >> 20));
            }
            self.buckets[bucket].extend(line.bytes().chain([b'\n']));
        }
        Ok(())
    }

    pub(super) fn finish(self, fingerprint: Sha256) -> Vec<u8> {
        let mut index = Vec::with_capacity(BUCKETS_AT + self.bytes);
        index.extend(fingerprint.0);
        index.extend(((BUCKETS_AT + self.bytes) as u64).to_le_bytes());
        let mut end = BUCKETS_AT;
        for length in [0].into_iter().chain(self.buckets.iter().map(Vec::len)) {
            end += length;
            index.extend((end as u64).to_le_bytes());
        }
        self.buckets.into_iter().for_each(|bucket| index.extend(bucket));
        index
    }
}

/// The lines that may be about `packages`. It fails if the index is of something else, or damaged.
pub(super) fn read(
    mut index: impl Read + Seek,
    fingerprint: Sha256,
    packages: &BTreeSet<&str>,
) -> io::Result<Vec<u8>> {
    let mut made_of = [0; size_of::<Sha256>()];
    index.read_exact(&mut made_of)?;
    if made_of != fingerprint.0 || word(&mut index)? != index.seek(SeekFrom::End(0))? {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut lines = Vec::new();
    for bucket in BTreeSet::from_iter(packages.iter().copied().map(bucket_of)) {
        index.seek(SeekFrom::Start((TABLE_AT + bucket * WORD) as u64))?;
        let (start, end) = (word(&mut index)?, word(&mut index)?);
        let length = end
            .checked_sub(start)
            .filter(|_| start >= BUCKETS_AT as u64)
            .ok_or(io::ErrorKind::InvalidData)?;
        index.seek(SeekFrom::Start(start))?;
        index.by_ref().take(length).read_to_end(&mut lines)?;
    }
    Ok(lines)
}

fn word(index: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; WORD];
    index.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

fn bucket_of(package: &str) -> usize {
    let [first, second, ..] = Sha256::of(package).0;
    usize::from(u16::from_le_bytes([first, second]))
}
