//! Reads a key that a policy or a flag names.

use std::{env, path::Path};

use mcp_probe_files as files;
use mcp_probe_receipt::{Literal, PublicKey, limits};

use crate::Error;

/// Reads an SPKI PEM file, or the variable NAME for `env://NAME`. Messages call the key by that name.
pub fn read_public_key(path: &Path) -> Result<(PublicKey, Literal), Error> {
    let variable = path.to_str().and_then(|path| path.strip_prefix("env://"));
    let text = match variable {
        Some(name) => env::var(name).map_err(|_| Error::at(path, "that variable is not set"))?,
        None => files::read_text(path, limits::KEY_BYTES)?.text,
    };
    let key = PublicKey::from_pem(&text).map_err(|error| Error::at(path, error))?;
    Ok((key, Literal::new(path.file_stem().unwrap_or_default().to_string_lossy())))
}
