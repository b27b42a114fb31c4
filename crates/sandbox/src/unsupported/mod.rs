//! A platform whose kernel confines nothing for us.

use std::{io, path::Path, process::Command};

use crate::Protected;

pub(crate) fn abi() -> Result<u8, &'static str> {
    Err("Landlock exists only on Linux")
}

pub(crate) fn confine(
    _: &mut Command,
    _abi: u8,
    _: &Protected,
    _writable: &[&Path],
) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
