//! Finds a release's archive: in our cache, in npm's, or at the registry.
//!
//! A lock can pair any name with any digest. So cached bytes count only if they have the digest, and
//! came from the address that the user's registry has for that release.

use std::{fs, io::Write as _, path::PathBuf};

use mcp_probe_receipt::{Sha256, Sha512};

use super::{
    cli::Npm,
    document::integrity,
    registry::{ARCHIVE_BYTES, Registry, archive_of},
};
use crate::{kinds::locked::install_dir::InstallDir, process::npmrc::Npmrc};

pub(super) struct Archives {
    ours: PathBuf,
    of_npm: PathBuf,
    settings: Npmrc,
    registry: Option<Registry>,
}

impl Archives {
    /// `None` where npm is behind a wrapper.
    pub(super) fn new(install_dir: &InstallDir<'_>, npm: &Npm<'_>) -> Option<Self> {
        let (invocation, settings) = (install_dir.invocation, npm.settings());
        npm.is_plain().then(|| Self {
            ours: invocation.store.archives(),
            of_npm: settings.cache(invocation.environment).join("_cacache"),
            settings,
            registry: npm.registry(),
        })
    }

    pub(super) fn get(&self, name: &str, version: &str, digest: Sha512) -> Option<Vec<u8>> {
        let (url, is_it) = (archive_of(&self.settings, name, version), |bytes: &Vec<u8>| {
            Sha512::of(bytes) == digest
        });
        let ours = self.ours.join(Sha256::of(&url).to_string());
        let is_small_file = |file: &PathBuf| {
            file.metadata().is_ok_and(|it| it.is_file() && it.len() <= ARCHIVE_BYTES as u64)
        };
        let places = [ours.clone()].into_iter().chain(self.cached_by_npm(&url, digest));
        places.filter(is_small_file).flat_map(fs::read).find(is_it).or_else(|| {
            let bytes = self.registry.as_ref()?.archive(&url).filter(is_it)?;
            // Losing it only costs a download, so it is not synced.
            let _ = fs::create_dir_all(&self.ours)
                .and_then(|()| tempfile::NamedTempFile::new_in(&self.ours))
                .and_then(|mut file| file.write_all(&bytes).and_then(|()| Ok(file.persist(ours)?)));
            Some(bytes)
        })
    }

    fn cached_by_npm(&self, url: &str, digest: Sha512) -> Option<PathBuf> {
        let file = |folder: &str, hex: String| {
            self.of_npm.join(folder).join(&hex[..2]).join(&hex[2..4]).join(&hex[4..])
        };
        let key = Sha256::of(format!("make-fetch-happen:request-cache:{url}"));
        let answers = fs::read_to_string(file("index-v5", hex::encode(key.0))).ok()?;
        let is_its_answer = answers.contains(&format!("\"integrity\":\"{}\"", integrity(digest)));
        is_its_answer.then(|| file("content-v2/sha512", hex::encode(digest.0)))
    }
}
