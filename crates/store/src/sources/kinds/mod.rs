//! The kinds of source. A new one is a file here and a line in [`KINDS`].

mod directory;
mod download;
mod github;
mod service;

use std::sync::Arc;

pub use self::directory::receipt_files;
use super::source::Source;

type Recognise = fn(&str) -> Option<Arc<dyn Source>>;

/// The first that recognises a policy's entry takes it.
const KINDS: &[Recognise] = &[github::recognise, download::recognise, service::recognise];

/// What no other kind recognises is a path.
pub(super) fn parse(text: &str) -> Arc<dyn Source> {
    KINDS.iter().find_map(|recognise| recognise(text)).unwrap_or_else(|| directory::at(text))
}
