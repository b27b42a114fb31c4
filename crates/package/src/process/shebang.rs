//! What a file's first bytes say about it.

use std::{fs::File, io::Read as _, path::Path};

use super::names;
use crate::error::{At as _, Error, Result};

/// Wrappers and stubs are short.
const READ_BYTES: u64 = 64 * 1024;
const NATIVE_MAGIC: &[&[u8]] =
    &[b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\xce\xfa\xed\xfe"];

pub(crate) struct FileHead {
    pub(crate) is_native: bool,
    text: String,
}

impl FileHead {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        if !path.metadata().at(path)?.is_file() {
            return Err(Error::unbound(
                format!("{} is not a regular file", path.display()),
                "name the server's script or executable",
            ));
        }
        let mut bytes = Vec::new();
        File::open(path).and_then(|file| file.take(READ_BYTES).read_to_end(&mut bytes)).at(path)?;
        let is_native = NATIVE_MAGIC.iter().any(|magic| bytes.starts_with(magic));
        let text = if is_native { String::new() } else { String::from_utf8_lossy(&bytes).into() };
        Ok(Self { is_native, text })
    }

    /// The words of its `#!` line.
    pub(crate) fn interpreter(&self) -> Option<Vec<String>> {
        let line = self.text.strip_prefix("#!")?.lines().next()?;
        let mut words: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
        if words.get(1).is_some_and(|word| word == "-S") && names::of_program(&words[0]) == "env" {
            words.remove(1);
        }
        Some(words).filter(|words| !words.is_empty())
    }

    /// pip and uv start a Python script through sh when its interpreter's path is long or relative.
    pub(crate) fn is_python_behind_shell(&self) -> bool {
        self.text.lines().nth(1).is_some_and(|line| line.starts_with("'''exec'"))
    }

    /// What an installer writes for an entry point: one import and one call.
    pub(crate) fn is_console_script(&self) -> bool {
        let has = |text| self.text.contains(text);
        has("sys.exit(") && has("sys.argv[0] = ") && self.text.lines().count() < 40
            || has("load_entry_point(")
    }

    /// The words of a shell script, comments aside, as names of programs.
    pub(crate) fn shell_words(&self) -> impl Iterator<Item = String> {
        let code = self.text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let words = code.flat_map(|line| line.split([' ', '\t', ';', '|', '&', '(', ')', '`']));
        words.map(|word| names::of_program(word.trim_matches(['"', '\'', '@'])))
    }

    /// PEP 723.
    pub(crate) fn has_inline_dependencies(&self) -> bool {
        self.text.lines().any(|line| line.trim_end() == "# /// script")
    }
}
