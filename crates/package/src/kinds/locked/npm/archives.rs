//! Finds a release's archive by its SHA-512: in our cache, in npm's, or at the registry.

use std::{fs, io::Write as _, path::PathBuf};

use mcp_probe_receipt::Sha512;
use sha2::Digest as _;

use super::{
    cli::Npm,
    registry::{ARCHIVE_BYTES, Registry},
};
use crate::kinds::locked::install_dir::InstallDir;

pub(super) struct Archives {
    ours: PathBuf,
    of_npm: PathBuf,
    registry: Option<Registry>,
}

impl Archives {
    /// `None` where npm is behind a wrapper.
    pub(super) fn new(install_dir: &InstallDir<'_>, npm: &Npm<'_>) -> Option<Self> {
        npm.is_plain().then(|| Self {
            ours: install_dir.invocation.store.archives(),
            of_npm: npm
                .settings()
                .cache(install_dir.invocation.environment)
                .join("_cacache/content-v2/sha512"),
            registry: npm.registry(),
        })
    }

    /// No place is trusted: only bytes with that digest are given.
    pub(super) fn get(&self, name: &str, version: &str, digest: Sha512) -> Option<Vec<u8>> {
        let is_it = |bytes: &Vec<u8>| sha2::Sha512::digest(bytes)[..] == digest.0;
        let hex = hex::encode(digest.0);
        let (ours, of_npm) =
            (self.ours.join(&hex), self.of_npm.join(&hex[..2]).join(&hex[2..4]).join(&hex[4..]));
        let is_small_file = |file: &&PathBuf| {
            file.metadata().is_ok_and(|it| it.is_file() && it.len() <= ARCHIVE_BYTES as u64)
        };
        let cached =
            [&ours, &of_npm].into_iter().filter(is_small_file).flat_map(fs::read).find(is_it);
        cached.or_else(|| {
            let bytes = self.registry.as_ref()?.archive(name, version).filter(is_it)?;
            // Losing it only costs a download, so it is not synced.
            let _ = fs::create_dir_all(&self.ours)
                .and_then(|()| tempfile::NamedTempFile::new_in(&self.ours))
                .and_then(|mut file| file.write_all(&bytes).and(Ok(file.persist(ours)?)));
            Some(bytes)
        })
    }
}
