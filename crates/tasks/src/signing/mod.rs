//! Who signs, and where receipts go.

mod issuing;
mod keygen;
mod sign;
mod signer;

pub(crate) use self::issuing::Issuer;
pub use self::{
    issuing::{IssueChoice, Issued},
    keygen::keygen,
    sign::sign,
    signer::{Keyless, SignerChoice},
};
