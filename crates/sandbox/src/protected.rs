//! What a confined process is kept from.

use std::{ffi::OsString, path::PathBuf};

/// What a probed server must be kept from.
#[derive(Clone, Debug, Default)]
pub struct Protected {
    /// Files and directories that it may neither read nor change.
    pub hidden: Vec<PathBuf>,
    /// Directories inside those that it may still read.
    pub readable: Vec<PathBuf>,
    /// Values that no variable may carry to it, whatever the contract says.
    pub signing_secrets: Vec<OsString>,
}
