//! A platform whose kernel confines nothing for us.

use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Enforced, Event, Profile, Protected};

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

pub(crate) struct Backend(Enforced);

impl Backend {
    pub fn new(
        _: &Profile,
        _temporary: &Path,
        _: Box<dyn Fn(Event) + Send + Sync>,
    ) -> io::Result<Self> {
        let gaps = vec!["nothing is limited or observed: the sandbox exists only on Linux".into()];
        Ok(Self(Enforced { gaps, ..Enforced::default() }))
    }

    pub fn enforced(&self) -> &Enforced {
        &self.0
    }

    pub fn has_dropped_events(&self) -> bool {
        false
    }

    pub fn apply(&self, _: &mut Command) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn system_paths() -> (Vec<PathBuf>, Vec<PathBuf>) {
    (Vec::new(), Vec::new())
}
