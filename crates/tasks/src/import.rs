//! `import`: checks receipts, and keeps those that the policy admits.

use std::path::PathBuf;

use anyhow::Result;
use mcp_probe_receipt::{Bundle, Policy, Reason, Receipt};
use mcp_probe_store::sources;

use crate::{Context, lookup, runtime};

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);

pub struct Import {
    /// Each with whether it was new.
    pub imported: Vec<(Receipt, bool)>,
    pub refused: Vec<Reason>,
}

pub fn import(
    Context { home, .. }: &Context,
    files: &[PathBuf],
    policy: &Policy,
) -> Result<Import> {
    let (mut imported, mut refused) = (Vec::new(), Vec::new());
    for path in files {
        let (bundles, place) =
            match path.to_str().and_then(|url| sources::download(url, PATIENCE)).transpose()? {
                Some((text, address)) => {
                    let bundles = Bundle::parse_all(&text).into_iter();
                    (
                        bundles
                            .map(|bundle| bundle.map_err(|reason| reason.within(&address)))
                            .collect(),
                        address,
                    )
                }
                None => (lookup::read_file(path)?, path.display().to_string()),
            };
        for bundle in bundles {
            let admit = |bundle| Receipt::admit(bundle, policy, runtime::now());
            match bundle.and_then(|bundle| admit(bundle).map_err(|reason| reason.within(&place))) {
                Ok(receipt) => {
                    let is_new = home.receipts().put(&receipt)?;
                    imported.push((receipt, is_new));
                }
                Err(reason) => refused.push(reason),
            }
        }
    }
    Ok(Import { imported, refused })
}
