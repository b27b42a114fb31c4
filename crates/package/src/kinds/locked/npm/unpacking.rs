//! Installs a plain lock as `npm ci` would, without starting npm.
//!
//! A receipt holds a digest of each package's files, so they must come out the same either way.
//! Whatever npm has rules of its own for is left to it, and so is the wording of every error.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    os::unix::fs::{OpenOptionsExt as _, PermissionsExt as _, symlink},
    path::Path,
};

use flate2::bufread::GzDecoder;
use rayon::{ThreadPoolBuilder, prelude::*};
use tar::EntryType;

use super::{
    archives::Archives,
    document::{Document, Package},
    installed,
};
use crate::{
    files::listing::{Budget, is_contained},
    kinds::locked::runtime::Runtime,
};

/// Most of the time goes in waiting for the registry.
const AT_ONCE: usize = 8;
/// npm takes an archive that grows much more than this for a bomb.
const MOST_GROWTH: u64 = 100;

/// `None` leaves the install to npm. A part of it may be in `files` by then.
pub(super) fn install(
    document: &Document,
    on: &Runtime,
    archives: &Archives,
    (root_archive, files): (&Path, &Path),
) -> Option<()> {
    let paths = installed::plain_set(document, on)?;
    let (budget, root) = (Budget::default(), document.root_path());
    let place = |path: &&str| {
        let package = &document.packages[*path];
        let archive = match *path == root {
            true => fs::read(root_archive).ok()?,
            false => archives.get(package.name_at(path), &package.version, package.sha512()?)?,
        };
        unpack(&archive, &files.join(path), &budget)
    };
    let pool = ThreadPoolBuilder::new().num_threads(AT_ONCE).build().ok()?;
    pool.install(|| Vec::from_iter(paths.clone()).par_iter().with_max_len(1).try_for_each(place))?;
    paths.iter().try_for_each(|path| link_commands(&document.packages[*path], &files.join(path)))
}

fn unpack(archive: &[u8], package: &Path, budget: &Budget) -> Option<()> {
    let mut room = MOST_GROWTH * archive.len() as u64;
    let mut archive = tar::Archive::new(GzDecoder::new(archive));
    let [mut folders, mut seen] = [(); 2].map(|()| BTreeSet::new());
    let mut only_top = None;
    for member in archive.entries().ok()? {
        let mut member = member.ok()?;
        match (member.header().entry_type(), member.link_name_bytes().is_some(), member.size()) {
            (EntryType::Regular, false, size) => {
                budget.spend(size, package).ok()?;
                room = room.checked_sub(size)?;
            }
            (EntryType::Directory, false, 0) | (EntryType::Link | EntryType::Symlink, true, 0) => {
                continue;
            }
            _ => return None,
        }
        let whole = String::from_utf8(member.path_bytes().into_owned()).ok()?;
        let (top, shipped) = whole.split_once('/').filter(|_| is_plain(&whole))?;
        let mut path = package.join(shipped);
        (only_top.get_or_insert_with(|| top.to_owned()) == top && seen.insert(path.clone()))
            .then_some(())?;
        // A folder's `.gitignore` becomes its `.npmignore`, unless it ships one.
        if path.ends_with(".gitignore") {
            path.set_file_name(".npmignore");
            if seen.contains(&path) {
                continue;
            }
        } else if path.ends_with(".npmignore") && seen.contains(&path.with_file_name(".gitignore"))
        {
            fs::remove_file(&path).ok()?;
        }
        if folders.insert(path.parent()?.to_owned()) {
            fs::create_dir_all(path.parent()?).ok()?;
        }
        let mode = (member.header().mode().ok()? & 0o777 | 0o666) & !0o022;
        // Where case is ignored, two names can be one file.
        let mut file = File::options().write(true).create_new(true).mode(mode).open(path).ok()?;
        (io::copy(&mut member, &mut file).ok()? == member.size()).then_some(())?;
    }
    // npm reads on past a lone empty block, where this reader has stopped.
    let mut rest = io::BufReader::new(archive.into_inner());
    let is_all = io::Read::bytes(&mut rest).all(|byte| byte.is_ok_and(|it| it == 0));
    let is_all = is_all && rest.into_inner().into_inner().is_empty();
    (is_all && seen.contains(&package.join("package.json"))).then_some(())
}

fn is_plain(path: &str) -> bool {
    is_contained(path)
        && !path.contains(['\\', ':'])
        && !path.split('/').nth(1).is_some_and(|top| top.eq_ignore_ascii_case("node_modules"))
}

fn link_commands(package: &Package, folder: &Path) -> Option<()> {
    let modules = folder.ancestors().skip(1).find(|it| it.ends_with("node_modules"))?;
    let commands = if package.bin.is_null() { None } else { Some(package.bin.as_object()?) };
    for (name, file) in commands.into_iter().flatten() {
        let file = file.as_str().filter(|file| is_plain(&format!("package/{file}")))?;
        let (program, link) = (folder.join(file), modules.join(".bin").join(name));
        (is_plain(name) && !name.contains('/')).then_some(())?;
        let head = io::BufRead::split(io::BufReader::new(File::open(&program).ok()?), b'\n').next();
        // npm rewrites such a line.
        if head.transpose().ok()?.is_some_and(|it| it.starts_with(b"#!") && it.ends_with(b"\r")) {
            return None;
        }
        let mode = program.metadata().ok()?.permissions().mode();
        fs::set_permissions(&program, fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))
            .ok()?;
        fs::create_dir_all(link.parent()?).ok()?;
        symlink(Path::new("..").join(program.strip_prefix(modules).ok()?), link).ok()?;
    }
    Some(())
}
