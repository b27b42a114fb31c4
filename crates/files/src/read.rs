//! Bounded reads.

use std::{
    fs::File,
    io::{ErrorKind, Read as _},
    path::Path,
};

use crate::{Cause, Encoding, Error};

/// A file's text, and how it was saved.
#[derive(Clone, Debug)]
pub struct Text {
    pub text: String,
    pub encoding: Encoding,
}

/// Reads at most `limit` bytes of UTF-8, or of UTF-16 that starts with a byte-order mark.
pub fn read_text(path: &Path, limit: usize) -> Result<Text, Error> {
    read_bytes(path, limit)
        .and_then(Encoding::decode)
        .map(|(text, encoding)| Text { text, encoding })
        .map_err(|cause| Error { path: path.to_owned(), cause })
}

fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>, Cause> {
    let file = File::open(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Cause::Missing,
        _ => Cause::Unreadable(error),
    })?;
    let stated = file.metadata().map_err(Cause::Unreadable)?.len();
    let stated =
        usize::try_from(stated).ok().filter(|size| *size <= limit).ok_or(Cause::TooLarge(limit))?;
    let mut bytes = Vec::with_capacity(stated);
    // A pipe or a device states no size.
    file.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(Cause::Unreadable)?;
    if bytes.len() > limit { Err(Cause::TooLarge(limit)) } else { Ok(bytes) }
}
