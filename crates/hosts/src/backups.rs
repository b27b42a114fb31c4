//! The last version of each edited config, without its keys.
//!
//! The keys are still in the config. A copy of one would outlive its removal from there.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use mcp_probe_files::{self as files, Access};
use mcp_probe_receipt::{Redactor, Sha256};
use url::Url;

use super::{
    Error,
    arguments::{HEADER_VARIABLE, is_plain_url},
    folders::children,
    syntax::{Editor, Node, Syntax},
};

const MASK: &str = "[REDACTED]";
/// Of the digest of a config's path. Earlier releases wrote 12 of its contents', and kept every version.
const DIGITS: usize = 16;
const EARLIER_DIGITS: usize = 12;

/// While it exists, no other mcp-probe saves a config.
pub struct Backups {
    folder: PathBuf,
    _lock: File,
}

impl Backups {
    /// `state` is not beside any config: a project's folder gets committed and hashed.
    pub fn open(state: &Path) -> Result<Self, Error> {
        let (folder, lock) = (state.join("backups"), state.join("backups.lock"));
        let locked =
            fs::create_dir_all(&folder).and_then(|()| files::lock(&lock, Access::Ordinary));
        let _lock = locked.map_err(|error| Error::Invalid(lock, error.to_string()))?;
        let backups = Self { folder, _lock };
        backups.clear_staged(&backups.folder);
        backups.thin_out_earlier();
        Ok(backups)
    }

    /// `old` has been through [`without_keys`].
    pub(super) fn keep(&self, host: &str, config: &Path, old: &[u8]) -> Result<PathBuf, Error> {
        let digest = Sha256::of(config.as_os_str().as_encoded_bytes()).to_string();
        let name = config.file_name().unwrap_or_default().to_string_lossy();
        let backup = self.folder.join(format!("{host}-{}-{name}", &digest[..DIGITS]));
        files::replace(&backup, old, Access::OwnerOnly)?;
        Ok(backup)
    }

    /// Removes what a write that was killed left in `folder`.
    pub(super) fn clear_staged(&self, folder: &Path) {
        let is_staged = |path: &PathBuf| {
            let rest = path.file_name().and_then(|name| name.to_str()?.strip_prefix(".staged-"));
            rest.is_some_and(|it| it.len() == 6 && it.bytes().all(|b| b.is_ascii_alphanumeric()))
        };
        children(folder).into_iter().filter(is_staged).for_each(|path| drop(fs::remove_file(path)));
    }

    /// Of an earlier release's copies, only the newest of each name stays, without its keys.
    fn thin_out_earlier(&self) {
        let mut paths = children(&self.folder);
        paths.sort_by_cached_key(|path| fs::metadata(path).and_then(|it| it.modified()).ok());
        let mut kept = Vec::new();
        for path in paths.into_iter().rev() {
            let Some((host, name)) = earlier_name(&path) else { continue };
            if !kept.contains(&(host.clone(), name.clone()))
                && let Ok(old) = files::read_text(&path, super::CONFIG_BYTES)
                && let text = without_keys(&old.text, Syntax::of(&path)).unwrap_or_default()
                && self.keep(&host, name.as_ref(), &old.encoding.encode(text)).is_err()
            {
                continue;
            }
            kept.push((host, name));
            let _ = fs::remove_file(path);
        }
    }
}

/// The host and the config's name.
fn earlier_name(path: &Path) -> Option<(String, String)> {
    let parts = Vec::from_iter(path.file_name()?.to_str()?.split('-'));
    let is_digest =
        |it: &&str| it.len() >= EARLIER_DIGITS && it.bytes().all(|b| b.is_ascii_hexdigit());
    let at = parts.iter().position(is_digest).filter(|at| parts[*at].len() == EARLIER_DIGITS)?;
    Some((parts[..at].join("-"), parts[at + 1..].join("-")))
}

pub(super) fn without_keys(text: &str, syntax: Syntax) -> Option<String> {
    let mut editor = Editor::new(text, syntax);
    mask(&mut editor, &syntax.parse(text).ok()?, "", "");
    editor.finish()
}

/// `key` leads to `node`, in the table that `parent` leads to.
fn mask(editor: &mut Editor<'_>, node: &Node, key: &str, parent: &str) {
    let (items, mut redactor) = (node.items().unwrap_or_default(), Redactor::default());
    let words = Vec::from_iter(items.iter().filter_map(Node::text));
    if ["args", "command"].contains(&key) {
        redactor.add_arguments(&words);
    }
    for item in items {
        match item.text() {
            Some(word) if holds_key(word, &redactor) => editor.replace(item, editor.string(MASK)),
            _ => mask(editor, item, "", key),
        }
    }
    node.members().iter().for_each(|member| mask(editor, &member.value, &member.key, key));
    let Some(text) = node.string().filter(|_| !key.is_empty()) else { return };
    let is_credential =
        ["secret", "key", "token"].iter().any(|end| key.to_lowercase().ends_with(end));
    if parent.starts_with("env") || is_credential {
        redactor.add_variable(key, text);
    } else if key == "command" {
        redactor.add_arguments(&Vec::from_iter(text.split(' ')));
    }
    let is_header =
        ["headers", "http_headers"].contains(&parent) || key.starts_with(HEADER_VARIABLE);
    let name = text
        .trim_start_matches("Bearer ")
        .trim_start_matches('$')
        .strip_prefix('{')
        .and_then(|it| it.strip_suffix('}'));
    let is_reference = name
        .is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c)));
    if !is_reference
        && (is_header || (is_credential && parent.starts_with("env")) || holds_key(text, &redactor))
    {
        editor.replace(node, editor.string(MASK));
    }
}

fn holds_key(text: &str, redactor: &Redactor) -> bool {
    let is_url = text.starts_with("http") && Url::parse(text).is_ok_and(|url| url.has_host());
    (is_url && !is_plain_url(text)) || redactor.text(text).is_masked()
}
