//! The private directory that an installer works in.

use std::{fs, path::PathBuf};

use crate::{
    error::{At as _, Result},
    files::listing::Budget,
    kinds::invocation::Invocation,
    spec::{Ecosystem, Request},
    store::Staging,
};

pub(super) const ROOT_ARCHIVE: &str = "root.tgz";

/// Where an installer works.
pub(super) struct InstallDir<'a> {
    pub(super) invocation: Invocation<'a>,
    pub(super) request: &'a Request,
    pub(super) staging: Staging,
    /// A private copy of the package file, which cannot change between its hash and its install.
    pub(super) file: Option<PathBuf>,
}

impl<'a> InstallDir<'a> {
    pub(super) fn new(invocation: Invocation<'a>, request: &'a Request) -> Result<Self> {
        let staging = invocation.store.stage()?;
        let copy = |original: &PathBuf| {
            Budget::default().spend(original.metadata().at(original)?.len(), original)?;
            let name = original.file_name().filter(|_| request.ecosystem == Ecosystem::Pypi);
            let copy = staging.path().join(name.unwrap_or(ROOT_ARCHIVE.as_ref()));
            fs::copy(original, &copy).at(&copy).map(|_| copy)
        };
        let file = request.file.as_ref().map(copy).transpose()?;
        Ok(Self { invocation, request, staging, file })
    }
}
