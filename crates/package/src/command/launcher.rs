//! What the reader of one launcher provides.

use crate::{error::Result, process::words::Words, spec::Form};

pub(super) struct Launcher {
    /// Takes a program's name without its folder or suffix, such as `npx`.
    pub(super) is_called: fn(&str) -> bool,
    /// Takes the program as it was written, and leaves the server's own arguments in the words.
    pub(super) read: fn(&str, &mut Words) -> Result<Form>,
}
