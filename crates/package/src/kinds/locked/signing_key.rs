//! Searches a package for a private key of the kind that `keygen` makes.
//!
//! Whoever gets the package gets the key, and can then sign as its author.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use flate2::read::GzDecoder;
use walkdir::WalkDir;

use crate::{
    error::{At as _, Error, Result},
    files::signing_key::holds_signing_key,
    runnable::{Prepared, Runnable},
    spec::{Ecosystem, Request},
};

pub(super) fn check(request: &Request, prepared: &Prepared) -> Result<()> {
    let installed = prepared.runnable.as_ref().and_then(Runnable::directory);
    let package = prepared.subject.name.package();
    let name = package.raw().split_once('/').map_or("", |(_, name)| name);
    let found = match (&request.file, installed, request.ecosystem) {
        (Some(file), _, Ecosystem::Npm) => in_tarball(file).at(file)?,
        (Some(file), _, Ecosystem::Pypi) => in_wheel(file).at(file)?,
        (None, Some(files), Ecosystem::Npm) => among(files, npm_files(files, name)).at(files)?,
        (None, Some(files), Ecosystem::Pypi) => {
            wheel_files(files, name).and_then(|paths| among(files, paths)).at(files)?
        }
        (None, None, _) => None,
    };
    found.map_or(Ok(()), |path| {
            Err(Error::undecided(
                format!("{} holds a private signing key, {path}; nothing was signed", prepared.subject.name),
                "move the key out of the project and pack again; if the package was ever shared, replace the key",
            ))
        })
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
