//! Receipts signed with a short-lived Sigstore certificate, checked offline.

mod check;
#[cfg(test)]
mod conformance;
mod identity;
mod provenance;
mod root;
mod rule;

pub(crate) use check::authenticate;
pub use identity::Identity;
#[doc(hidden)]
pub use provenance::Provenance;
pub use root::TrustRoot;
pub use rule::{IdentityFields, IdentityRule};
