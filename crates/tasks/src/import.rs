//! `import`: checks receipts, and keeps those that the policy admits.

use std::path::PathBuf;

use anyhow::Result;
use mcp_probe_receipt::{Policy, Reason, Receipt};

use crate::{Context, lookup, runtime};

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
        for bundle in lookup::read_file(path)? {
            let admit = |bundle| Receipt::admit(bundle, policy, runtime::now());
            match bundle
                .and_then(|bundle| admit(bundle).map_err(|reason| reason.within(path.display())))
            {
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
