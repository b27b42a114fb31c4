//! The input is a registry's answer about a release's provenance.

use mcp_probe_receipt::{Code, Literal, Provenance, Sha256, keyless::TrustRoot};

use super::assert_printable;

/// True when a bundle was read as far as the check of its signature.
pub fn check(input: &[u8]) -> bool {
    let (release, digest) = (Literal::new("pkg:npm/crm@1.0.0"), Sha256::of("crm").into());
    match Provenance::verify(input, &release, &digest, &TrustRoot::default()) {
        Ok(found) => {
            assert_eq!(found, None, "Sigstore never certified these bytes");
            false
        }
        Err(reason) => {
            assert_printable(&reason.to_string());
            assert!(!reason.hint.as_str().is_empty(), "{reason} has no hint");
            assert_ne!(reason.code, Code::SubjectMismatch, "a forged signature was accepted");
            reason.code != Code::BadReceipt
        }
    }
}
