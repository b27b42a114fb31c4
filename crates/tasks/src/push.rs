//! `push`: sends receipts to a service.

use anyhow::Result;
use mcp_probe_receipt::Bundle;
use mcp_probe_store::sources::{self, Pushed};

use crate::{Context, Ending, lookup};

/// What the service did with each receipt.
#[derive(Default)]
pub struct Delivery(pub Vec<(Bundle, Pushed)>);

impl Delivery {
    pub fn ending(&self) -> Ending {
        Ending::success_if(!self.0.iter().any(|(_, pushed)| matches!(pushed, Pushed::Refused(_))))
    }
}

pub fn push(context: &Context, url: &str, references: &[String]) -> Result<Delivery> {
    let mut bundles = Vec::new();
    for reference in references {
        bundles.extend(lookup::bundles(&context.home, reference)?);
    }
    deliver(url, bundles)
}

/// Newest first, so that a push that is cut short leaves no pass without the news that overrules it.
pub(crate) fn deliver(url: &str, mut bundles: Vec<Bundle>) -> Result<Delivery> {
    bundles.sort_by_cached_key(|bundle| {
        std::cmp::Reverse(bundle.unverified_statement().ok().map(|statement| statement.time()))
    });
    let outcomes = sources::push(url, &bundles)?;
    Ok(Delivery(bundles.into_iter().zip(outcomes).collect()))
}
