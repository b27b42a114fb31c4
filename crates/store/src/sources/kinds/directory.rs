//! A directory of receipt files, such as a shared drive or a checked-out repository.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use mcp_probe_files::{self as files, Cause};
use mcp_probe_receipt::{Bundle, limits};
use url::Url;

use crate::sources::{
    intake::Failure,
    source::{FILE_ENDINGS, Request, Source, TOO_SLOW},
};

/// Ends a loop of symlinks.
const DEEPEST: usize = 8;

/// A directory, or one file.
#[derive(Debug)]
struct Directory(PathBuf);

/// `text` is a path or a `file:` URL.
pub(super) fn at(text: &str) -> Arc<dyn Source> {
    let url = Url::parse(text).ok().filter(|url| url.scheme() == "file");
    Arc::new(Directory(url.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| text.into())))
}

impl Source for Directory {
    fn id(&self) -> String {
        self.0.to_string_lossy().into_owned()
    }

    fn ask(&self, Request { intake, deadline, .. }: Request<'_>) -> Result<(), Failure> {
        let mut wanted = Vec::new();
        let mut unread = None;
        for path in receipt_files(&self.0)? {
            if Instant::now() > deadline {
                return Err(TOO_SLOW.to_owned().into());
            }
            match files::read_text(&path, limits::RECEIPT_FILE_BYTES) {
                Ok(file) => {
                    let bundles = Bundle::parse_all(&file.text).into_iter().flatten();
                    wanted.extend(bundles.filter(|bundle| intake.wants(bundle)));
                }
                Err(error) if matches!(error.cause, Cause::Missing | Cause::NotText { .. }) => {}
                Err(error) => unread = Some(error),
            }
        }
        intake.take(wanted)?;
        // The file may hold a revocation, so this was no full answer.
        unread.map_or(Ok(()), |error| Err(error.to_string().into()))
    }
}

impl fmt::Display for Directory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

/// The files in and under a directory that are named like receipts, in order; a file is its own list.
///
/// Hidden entries and `node_modules` are left out.
pub fn receipt_files(root: &Path) -> Result<Vec<PathBuf>, String> {
    let unreadable = |path: &Path, error| format!("{} cannot be read: {error}", path.display());
    if !fs::metadata(root).map_err(|error| unreadable(root, error))?.is_dir() {
        return Ok(vec![root.to_owned()]);
    }
    let mut found = Vec::new();
    let mut pending = vec![(root.to_owned(), 0)];
    while let Some((directory, depth)) = pending.pop() {
        let entries = fs::read_dir(&directory).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        for entry in entries.map_err(|error| unreadable(&directory, error))? {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
            if name.starts_with('.') || ["node_modules", "lost+found"].contains(&name.as_str()) {
                continue;
            }
            if path.is_dir() && depth < DEEPEST {
                pending.push((path, depth + 1));
            } else if FILE_ENDINGS.iter().any(|ending| name.ends_with(ending)) && path.is_file() {
                found.push(path);
            }
        }
    }
    found.sort();
    Ok(found)
}
