//! Which tools a server must, may and must not list.

use std::collections::BTreeSet;

use serde::Serialize;

#[derive(Clone, Default, Serialize)]
pub(crate) struct CatalogPolicy {
    pub(crate) expected: BTreeSet<String>,
    /// An empty list allows no tool at all.
    pub(crate) allowed: Option<BTreeSet<String>>,
    pub(crate) forbidden: BTreeSet<String>,
}
