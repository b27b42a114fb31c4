//! What is code among the files added to a copy. Any other added file is the server's data.
//!
//! What Node or Python could load is damage. A program may stay, but only in the copy that wrote it.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read as _},
    path::{Path, PathBuf},
};

use crate::files::listing::{self, Entry};

const CODE_EXTENSIONS: &[&str] = &[
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "node", "wasm", "py", "pyc", "pyo",
    "pyw", "pyd", "pth", "_pth", "egg", "egg-link", "so", "dylib", "dll", "exe",
];
/// These steer a loader only in a directory that holds code.
const LOADER_FILES: &[&str] = &["package.json", "pyvenv.cfg"];
const PROGRAM_EXTENSIONS: &[&str] = &[
    "sh", "bash", "zsh", "fish", "bat", "cmd", "com", "ps1", "vbs", "scpt", "rb", "pl", "php",
    "lua", "jar", "class", "pyz", "whl", "asar", "appimage",
];
/// A script, ELF, Mach-O, a universal binary or Java class, a Windows program, and WebAssembly.
const PROGRAM_MAGIC: &[&[u8]] =
    &[b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0", b"MZx\0", b"\0asm"];
/// Careless servers and some file systems mark every file as executable.
const DATA_EXTENSIONS: &[&str] = &[
    "json",
    "jsonl",
    "ndjson",
    "db",
    "sqlite",
    "sqlite3",
    "db-wal",
    "sqlite-wal",
    "sqlite3-wal",
    "txt",
    "md",
    "csv",
    "log",
    "yaml",
    "yml",
    "toml",
    "xml",
];
/// More than a `package.json` that Node would be led to by mistake.
const MANIFEST_BYTES: u64 = 1 << 20;

/// `path` is relative to a copy, and is not among its `entries`.
pub(super) fn is_loadable(path: &Path, entries: &[Entry]) -> bool {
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

/// Whether the regular file `file` could be run, or names code to load.
pub(super) fn is_program(file: &Path, metadata: &Metadata) -> bool {
    let extension = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_manifest =
        file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("package.json"));
    let limit = if is_manifest { MANIFEST_BYTES } else { 4 };
    let mut start = Vec::new();
    // What cannot be read cannot be loaded either.
    let _ = File::open(file).and_then(|file| file.take(limit).read_to_end(&mut start));
    let names_code = || {
        serde_json::from_slice::<serde_json::Value>(&start)
            .ok()
            .is_none_or(|manifest| manifest.get("main").is_some())
    };
    let is_plainly_data = DATA_EXTENSIONS.contains(&extension.as_str());
    PROGRAM_EXTENSIONS.contains(&extension.as_str())
        || PROGRAM_MAGIC.iter().any(|magic| start.starts_with(magic))
        || (is_manifest && names_code())
        || (without_execute_bits(metadata).is_some() && !is_plainly_data)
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
