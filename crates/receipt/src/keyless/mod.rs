//! Receipts signed with a short-lived Sigstore certificate, checked offline.

pub(crate) mod check;
#[cfg(test)]
mod conformance;
pub(crate) mod identity;
mod root;
mod rule;

pub(crate) use check::authenticate;
pub use identity::Identity;
pub use root::TrustRoot;
pub use rule::{IdentityFields, IdentityRule};
