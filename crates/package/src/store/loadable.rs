//! What is code among the files added to a copy. Any other added file is the server's data.
//!
//! What Node or Python could load is damage. A program may stay, but only in the copy that wrote it.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read as _},
    path::{Path, PathBuf},
};

use crate::files::{
    code::Code,
    listing::{self, Entry},
    names::file_name,
};

const CODE_EXTENSIONS: &[&str] = &[
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "node", "wasm", "py", "pyc", "pyo",
    "pyw", "pyd", "pth", "_pth", "egg", "egg-link", "so", "dylib", "dll", "exe",
];
/// These steer a loader only in a directory that holds code.
const LOADER_FILES: &[&str] = &[
    "package.json",
    "pyvenv.cfg",
    "pyproject.toml",
    "tsconfig.json",
    "jsconfig.json",
    "bunfig.toml",
    "php.ini",
    ".user.ini",
    ".babelrc",
    ".swcrc",
];
/// These say what is installed or started, whatever their extension.
const INSTALLER_FILES: &[&str] =
    &["package-lock.json", "pnpm-lock.yaml", "requirements.txt", "uv.toml", "manifest.json"];
const SCRIPT_EXTENSIONS: &[&str] =
    &["sh", "bash", "zsh", "fish", "bat", "cmd", "ps1", "vbs", "scpt", "rb", "pl", "php", "lua"];
const ARCHIVE_EXTENSIONS: &[&str] = &["jar", "class", "pyz", "whl", "asar", "appimage"];
/// ELF, Mach-O, a universal binary or Java class, a Windows program, and WebAssembly.
const BINARY_MAGIC: &[&[u8]] =
    &[b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0", b"MZx\0", b"\0asm"];
/// Careless servers and some file systems mark every file as executable.
const DATA_EXTENSIONS: &str = "json jsonl ndjson db sqlite sqlite3 duckdb db-wal sqlite-wal \
    sqlite3-wal db-shm sqlite-shm sqlite3-shm txt md csv tsv log yaml yml toml xml ini dat";
const LOGIN_NAMES: &[&str] = &["token", "auth", "credential", "cookie", "session", "login"];
/// A saved login is smaller.
const LOGIN_BYTES: u64 = 1 << 16;
/// More than a `package.json` that Node would be led to by mistake.
const MANIFEST_BYTES: u64 = 1 << 20;

/// `path` is relative to a copy, and is not among its `entries`.
pub(crate) fn is_loadable(path: &Path, entries: &[Entry]) -> bool {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    let exact = parts.join("/");
    // Some file systems ignore case.
    let lowercase = exact.to_lowercase();
    let parts: Vec<&str> = lowercase.split('/').collect();
    let Some((name, directories)) = parts.split_last() else {
        return true;
    };
    let is_among_code =
        listing::find(entries, exact.rsplit_once('/').map_or("", |(parent, _)| parent)).is_some();
    let is_numbered = |end: &str| end.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit());
    let has_code_name = (is_among_code && LOADER_FILES.contains(name))
        || name.split_once(".so.").is_some_and(|(_, end)| is_numbered(end))
        || name.rsplit_once('.').is_some_and(|(_, extension)| CODE_EXTENSIONS.contains(&extension));
    let is_on_path =
        matches!(directories.first(), Some(&("bin" | "scripts"))) || directories.contains(&".bin");
    let is_plugin_metadata =
        parts.iter().any(|part| part.ends_with(".dist-info") || part.ends_with(".egg-info"));
    has_code_name
        || is_on_path
        || is_plugin_metadata
        || shadows_a_module(&exact, entries)
        || is_new_package(&exact, entries)
}

/// Its source map counts too.
pub(super) fn is_code_by_name(path: &Path) -> bool {
    let name = path.file_name().and_then(|it| it.to_str()).unwrap_or_default();
    name.trim_end_matches(".map").rsplit_once('.').is_some_and(|it| CODE_EXTENSIONS.contains(&it.1))
}

/// What an added regular file is, if no loader would take it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Added {
    Data,
    /// Text that an interpreter could be given, and that a person may as well have saved.
    Script,
    /// It can be run as it is, or names code to load.
    Program,
}

impl Added {
    pub(crate) fn of(file: &Path, metadata: &Metadata) -> Self {
        let extension = extension(file);
        let is_manifest =
            file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("package.json"));
        let start = start_of(file, if is_manifest { MANIFEST_BYTES } else { 4 });
        let names_code = || {
            serde_json::from_slice::<serde_json::Value>(&start)
                .ok()
                .is_none_or(|manifest| manifest.get("main").is_some())
        };
        if ARCHIVE_EXTENSIONS.contains(&extension.as_str())
            || BINARY_MAGIC.iter().any(|magic| start.starts_with(magic))
            || (is_manifest && names_code())
        {
            Self::Program
        } else if has_data_name(file) {
            Self::Data
        } else if without_execute_bits(metadata).is_some() {
            Self::Program
        } else if SCRIPT_EXTENSIONS.contains(&extension.as_str()) || start.starts_with(b"#!") {
            Self::Script
        } else {
            Self::Data
        }
    }
}

/// Whether `file`, which another release wrote, must be kept from the release that has `code`.
pub(super) fn could_be_run(file: &Path, metadata: &Metadata, code: &Code<'_>) -> bool {
    match Added::of(file, metadata) {
        Added::Data => false,
        Added::Script => code.quotes(&file_name(file)),
        Added::Program => true,
    }
}

/// Whether a server may save over `path`, which came with its code in `files`, or remove it.
/// `is_known` says that it has done so before.
pub(super) fn may_be_rewritten(files: &Path, path: &Path, is_known: bool) -> bool {
    let (file, name) = (files.join(path), file_name(path).to_lowercase());
    let is_data = |found: Metadata| found.is_file() && Added::of(&file, &found) == Added::Data;
    (is_known || has_data_name(path))
        && ![LOADER_FILES, INSTALLER_FILES].iter().any(|list| list.contains(&name.as_str()))
        && !path.iter().any(|part| part.as_encoded_bytes().ends_with(b"-info"))
        && file.symlink_metadata().map_or(true, is_data)
}

/// Whether `file` may hold a token that works only once.
pub(super) fn may_be_login(file: &Path) -> bool {
    let name = file_name(file).to_lowercase();
    let text = || String::from_utf8_lossy(&start_of(file, LOGIN_BYTES)).to_lowercase();
    LOGIN_NAMES.iter().any(|word| name.contains(word))
        || text().replace(['_', '-'], "").contains("refreshtoken")
}

fn has_data_name(file: &Path) -> bool {
    let extension = extension(file);
    DATA_EXTENSIONS.split_whitespace().any(|known| known == extension)
}

fn extension(file: &Path) -> String {
    file.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// What cannot be read cannot be loaded either.
pub(super) fn start_of(file: &Path, limit: u64) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(limit).read_to_end(&mut start));
    start
}

/// A shell runs any executable text file, so carried data is never executable.
pub(super) fn clear_execute_bits(file: &Path, metadata: &Metadata) -> io::Result<()> {
    without_execute_bits(metadata).map_or(Ok(()), |plain| fs::set_permissions(file, plain))
}

/// `None` if it has none.
fn without_execute_bits(metadata: &Metadata) -> Option<fs::Permissions> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt as _;
        let mode = metadata.permissions().mode();
        (mode & 0o111 != 0).then(|| fs::Permissions::from_mode(mode & 0o666))
    }
    #[cfg(not(unix))]
    {
        let _ = metadata;
        None
    }
}

/// `require("./a")` tries `a`, `a.js`, `a.json`, `a.node`, and last the directory `a`.
fn shadows_a_module(path: &str, entries: &[Entry]) -> bool {
    let exists = |stem: &str, end: &&str| listing::find(entries, &format!("{stem}{end}")).is_some();
    let stem = path.strip_suffix(".json");
    [".js", ".json", ".node"].iter().any(|end| exists(path, end))
        || stem.is_some_and(|stem| {
            [".node", "/index.js", "/package.json"].iter().any(|end| exists(stem, end))
        })
}

/// Node loads a file of any name as JavaScript, if a bare `require` leads to it.
fn is_new_package(path: &str, entries: &[Entry]) -> bool {
    const MODULES: &str = "node_modules/";
    let Some(start) = path.to_ascii_lowercase().rfind(MODULES).map(|at| at + MODULES.len()) else {
        return false;
    };
    let inside = &path[start..];
    let depth = if inside.starts_with('@') { 2 } else { 1 };
    let end = inside.match_indices('/').nth(depth - 1).map_or(inside.len(), |(end, _)| end);
    !inside.starts_with('.') && listing::find(entries, &path[..start + end]).is_none()
}

/// A `node_modules` above `directory` that holds a package. Node searches every one up to the root.
pub(crate) fn modules_above(directory: &Path) -> Option<PathBuf> {
    let holds_a_package = |modules: &PathBuf| match fs::read_dir(modules) {
        Ok(children) => {
            children.flatten().any(|child| !child.file_name().as_encoded_bytes().starts_with(b"."))
        }
        Err(_) => modules.is_dir(),
    };
    directory.ancestors().skip(1).map(|above| above.join("node_modules")).find(holds_a_package)
}
