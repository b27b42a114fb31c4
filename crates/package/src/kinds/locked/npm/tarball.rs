//! What `npm pack` writes.

use std::{
    fs::File,
    io::{self, Read as _},
    path::Path,
};

use flate2::read::GzDecoder;
use mcp_probe_receipt::{Literal, limits::SETTINGS_BYTES};
use serde::Deserialize;

use crate::{
    error::{At as _, Error, Result},
    files::listing::Budget,
    spec::{Ecosystem, Requirement, npm},
};

#[derive(Deserialize)]
struct Identity {
    name: String,
    version: String,
}

pub(crate) fn read_tarball(path: &Path) -> Result<Requirement> {
    let Identity { name, version } = identity(path)?;
    npm::parse_spec(&format!("{name}@{version}"))
}

pub(crate) fn purl_of(path: &Path) -> Result<Literal> {
    identity(path).map(|identity| Ecosystem::Npm.purl(&identity.name, &identity.version))
}

fn identity(path: &Path) -> Result<Identity> {
    let manifest = walk(path, |entry| {
        let name = entry.path()?.into_owned();
        if name.iter().count() != 2 || !name.ends_with("package.json") {
            return Ok(None);
        }
        let mut text = String::new();
        entry.take(SETTINGS_BYTES as u64).read_to_string(&mut text)?;
        Ok(Some(serde_json::from_str::<Identity>(text.trim_start_matches('\u{feff}'))?))
    })?;
    let is_valid = |found: &Identity| {
        npm::is_name(&found.name) && Ecosystem::Npm.version(&found.version).is_some()
    };
    manifest
        .filter(is_valid)
        .ok_or_else(|| not_a_package(path, "it has no package.json with a valid name and version"))
}

/// Refuses an archive that would unpack past the limits, before npm unpacks it.
pub(super) fn check_size(path: &Path) -> Result<()> {
    walk(path, |_| Ok(None::<()>)).map(drop)
}

type Member<'a> = tar::Entry<'a, GzDecoder<File>>;

/// Stops at the first member for which `visit` gives something.
fn walk<T>(
    path: &Path,
    visit: impl Fn(&mut Member<'_>) -> io::Result<Option<T>>,
) -> Result<Option<T>> {
    let unreadable = |error: io::Error| not_a_package(path, &error.to_string());
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(path).at(path)?));
    let budget = Budget::default();
    for member in archive.entries().map_err(unreadable)? {
        let mut member = member.map_err(unreadable)?;
        budget.spend(member.size(), path)?;
        if let Some(found) = visit(&mut member).map_err(unreadable)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn not_a_package(path: &Path, cause: &str) -> Error {
    let message = format!("{} is not an npm package: {cause}", path.display());
    Error::undecided(message, "make it with npm pack")
}
