//! The renewal that `exec --renew` makes before a launch.

use std::collections::HashSet;

use anyhow::Result;
use mcp_probe_attest::{Confining, SigningKey};
use mcp_probe_probe::{Declaration, Overrides, Purpose, ServerSpec};
use mcp_probe_receipt::SandboxTerms;
use mcp_probe_store::Settings;

use super::renewer::{Choice, Outcome, Renewer};
use crate::Context;

/// Renews the local key's receipt for `server`, and says whether it did.
pub(crate) fn before_launch(
    &Context { ref home, user }: &Context,
    settings: &Settings,
    server: &Declaration,
    name: Option<&str>,
    sandbox: &SandboxTerms,
) -> Result<bool> {
    let Some(key) = SigningKey::existing_local(home)? else {
        return Ok(false);
    };
    let mut settings = settings.clone();
    settings.policy.only_signers = Some(vec![key.as_signer()]);
    let renewer = Renewer {
        home,
        user,
        settings,
        given: None,
        key: Some(&key),
        valid_for: None,
        sandbox: sandbox.clone(),
    };
    let server = Declaration { name: name.map(Into::into), ..server.clone() };
    let spec = ServerSpec::new(server, &Overrides::default(), Purpose::Attest)?;
    match renewer.renew(Choice::named(spec, Confining::On), &mut HashSet::new())? {
        Some(Outcome::Renewed(claims)) => {
            home.receipts().put(&key.sign_claims(&claims)?)?;
            user.notice(&format!("renewed the receipt of {}", claims.statement.name));
            Ok(true)
        }
        Some(Outcome::Failed(_, reason)) => {
            user.notice(&format!("not renewed. {}: {reason}\n{}", reason.code, reason.hint));
            Ok(false)
        }
        Some(Outcome::Refused(_)) | None => Ok(false),
    }
}
