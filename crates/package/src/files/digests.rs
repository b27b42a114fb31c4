//! The digests of an archive.

use std::path::Path;

use mcp_probe_receipt::{Digests, Sha256, Sha512};
use sha2::Digest as _;

use super::listing;
use crate::error::{At as _, Result};

pub(crate) fn sha256_of(file: &Path) -> Result<Sha256> {
    listing::EntryKind::File.digest(file).at(file)
}

pub(crate) fn both_digests(file: &Path) -> Result<Digests> {
    let sha512 = listing::hash_file::<sha2::Sha512>(file).at(file)?.finalize();
    Ok(Digests { sha256: Some(sha256_of(file)?), sha512: Some(Sha512(sha512.into())) })
}
