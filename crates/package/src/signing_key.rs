//! Finds a private key of the kind that `keygen` makes among the files that a receipt would bind.
//!
//! Whoever gets the package gets the key, and can then sign as its author.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use flate2::read::GzDecoder;
use walkdir::WalkDir;

use crate::{
    Launch, Prepared, Runnable,
    closure::Ecosystem,
    error::{At as _, Error, Result},
    launch::Kind,
};

/// Every Ed25519 key in PKCS#8 version 1 starts so in base64. Other kinds of keys do not.
const KEY_START: &[u8] = b"MC4CAQAwBQYDK2VwBCIEI";
/// What follows it: the key's 32 bytes.
const SECRET_CHARACTERS: usize = 43;
/// Keys get into small files: their own, a `.env`, a config. Large files are not worth a second reading.
const SEARCHED_BYTES: u64 = 1 << 20;

/// Whether a file holds such a key, alone or among other text, whatever the file is called.
pub(crate) fn holds_signing_key(file: impl Read) -> io::Result<bool> {
    let mut bytes = Vec::new();
    file.take(SEARCHED_BYTES).read_to_end(&mut bytes)?;
    // PowerShell saves text as UTF-16, and a key that is saved so still signs.
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        bytes.retain(|byte| *byte != 0);
    }
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    Ok(memchr::memmem::find_iter(&bytes, KEY_START).any(|start| {
        let rest = bytes[start + KEY_START.len()..].iter().take(SECRET_CHARACTERS + 1);
        rest.take_while(is_base64).count() == SECRET_CHARACTERS
    }))
}

impl Prepared {
    /// Refuses an npm or Python package that holds a private key of the kind that signs receipts.
    ///
    /// A package file can still be mended, so all of it is searched. In a published package, and in
    /// bundled dependencies, an Ed25519 key is usually an example: there only `NAME.key` counts.
    pub fn check_holds_no_signing_key(&self, launch: &Launch) -> Result<()> {
        let Kind::Closure(request) = &launch.kind else {
            return Ok(());
        };
        let installed = self.runnable.as_ref().and_then(Runnable::directory);
        let package = self.subject.name.package();
        let name = package.raw().split_once('/').map_or("", |(_, name)| name);
        let found = match (&request.file, installed, request.ecosystem) {
            (Some(file), _, Ecosystem::Npm) => in_tarball(file).at(file)?,
            (Some(file), _, Ecosystem::Pypi) => in_wheel(file).at(file)?,
            (None, Some(files), Ecosystem::Npm) => {
                among(files, npm_files(files, name)).at(files)?
            }
            (None, Some(files), Ecosystem::Pypi) => {
                wheel_files(files, name).and_then(|paths| among(files, paths)).at(files)?
            }
            (None, None, _) => None,
        };
        found.map_or(Ok(()), |path| {
            Err(Error::undecided(
                format!("{} holds a private signing key, {path}; nothing was signed", self.subject.name),
                "move the key out of the project and pack again; if the package was ever shared, replace the key",
            ))
        })
    }
}

fn has_key_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "key")
}

fn is_searched(member: &Path) -> bool {
    has_key_name(member) || !member.iter().any(|part| part == "node_modules")
}

fn in_tarball(file: &Path) -> io::Result<Option<String>> {
    for member in tar::Archive::new(GzDecoder::new(File::open(file)?)).entries()? {
        let member = member?;
        let path = member.path()?.into_owned();
        if is_searched(&path) && holds_signing_key(member)? {
            return Ok(Some(path.display().to_string()));
        }
    }
    Ok(None)
}

fn in_wheel(file: &Path) -> io::Result<Option<String>> {
    let mut archive = zip::ZipArchive::new(File::open(file)?)?;
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let path = String::from_utf8_lossy(member.name_raw()).into_owned();
        if is_searched(Path::new(&path)) && holds_signing_key(member)? {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

fn among(files: &Path, paths: Vec<PathBuf>) -> io::Result<Option<String>> {
    for path in paths.iter().filter(|path| has_key_name(path) && path.is_file()) {
        if holds_signing_key(File::open(path)?)? {
            return Ok(Some(path.strip_prefix(files).unwrap_or(path).display().to_string()));
        }
    }
    Ok(None)
}

/// The package's own files, without its dependencies.
fn npm_files(files: &Path, name: &str) -> Vec<PathBuf> {
    let walk = WalkDir::new(files.join("node_modules").join(name)).into_iter();
    let own = walk.filter_entry(|entry| entry.file_name() != "node_modules");
    own.flatten().map(walkdir::DirEntry::into_path).collect()
}

/// The files that the package's `RECORD` lists, which is at most in `lib/PYTHON/site-packages/NAME-VERSION.dist-info`.
fn wheel_files(files: &Path, name: &str) -> io::Result<Vec<PathBuf>> {
    let is_its_folder = |entry: &walkdir::DirEntry| {
        let folder = entry.file_name().to_string_lossy().to_lowercase();
        let owner = folder.strip_suffix(".dist-info").and_then(|stem| stem.split('-').next());
        owner.is_some_and(|owner| owner.replace(['_', '.'], "-") == name)
    };
    let mut paths = Vec::new();
    for folder in WalkDir::new(files).max_depth(4).into_iter().flatten().filter(is_its_folder) {
        let record = std::fs::read_to_string(folder.path().join("RECORD"))?;
        let listed = record.lines().filter_map(|line| line.rsplitn(3, ',').last());
        paths.extend(listed.map(|path| folder.path().with_file_name(path.trim_matches('"'))));
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use mcp_probe_receipt::PrivateKey;

    use super::*;

    fn holds(bytes: impl AsRef<[u8]>) -> bool {
        holds_signing_key(bytes.as_ref()).unwrap()
    }

    #[test]
    fn a_key_is_found_in_every_form_that_signs() {
        for seed in [0, 7, 0xfb, 0xff] {
            let key = PrivateKey::from_seed(&[seed; 32]).unwrap();
            let pem = key.to_pem().unwrap();
            let utf16 = format!("\u{feff}{pem}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>();
            assert!(holds(&pem) && holds(pem.replace('\n', "\r\n")) && holds(utf16));
            assert!(holds(format!("A=1\nKEY={pem:?}\n")));
            assert!(!holds(key.public().to_pem().unwrap()));
        }
    }

    #[test]
    fn other_keys_and_mere_mentions_are_left_alone() {
        let secret = "A".repeat(SECRET_CHARACTERS);
        for body in [
            format!("MC4CAQAwBQYDK2VuBCIEI{secret}"), // X25519
            format!("MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg{secret}"), // P-256
            "MC4CAQAwBQYDK2VwBCIEI...".to_owned(),
        ] {
            assert!(!holds(format!(
                "-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n"
            )));
        }
    }
}
