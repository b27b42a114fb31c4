//! Checks a bundle's certificate, signature, log proof and timestamps, with no network.

use serde::Deserialize;
use sigstore_verify::{
    CertificateError, Error, TransparencyLogError, VerificationPolicy, VerificationResult,
    types::{self, Artifact, ArtifactDigest, HashAlgorithm, SignatureContent},
};

use super::{Identity, TrustRoot};
use crate::{Bundle, Code, Digests, Reason, Time, reason::malformed};

pub(crate) struct Signed {
    pub(crate) identity: Identity,
    /// The earliest time that a log or timestamp authority vouches for.
    pub(crate) logged_at: Time,
}

/// Checks the certificate, the signature over `bundle.payload()` and the log proof.
pub(crate) fn authenticate(bundle: &Bundle, root: &TrustRoot) -> Result<Signed, Reason> {
    let parsed = parse(bundle.as_line())?;
    // Two parsers have read this bundle. The payload that we go on to believe must be the one checked.
    if !matches!(&parsed.content, SignatureContent::DsseEnvelope(envelope)
        if envelope.payload.as_bytes() == bundle.payload())
    {
        return Err(malformed("the bundle can be read in two ways"));
    }
    check_certified(&parsed, own_subject(bundle.payload())?.into(), root)
}

pub(crate) fn parse(text: &str) -> Result<types::Bundle, Reason> {
    types::Bundle::from_json(text)
        .map_err(|error| malformed(format!("it is not a valid Sigstore bundle: {error}")))
}

/// Says who signed. Whether to believe them is the policy's question.
pub(crate) fn check_certified(
    bundle: &types::Bundle,
    artifact: Artifact<'_>,
    root: &TrustRoot,
) -> Result<Signed, Reason> {
    let checked = check(bundle, artifact, &VerificationPolicy::any_identity(), root)?;
    let identity = checked.certificate().and_then(Identity::certified_by);
    let earliest = checked.verified_timestamps().iter().min();
    match (identity, earliest) {
        (Some(identity), Some(time)) => {
            Ok(Signed { identity, logged_at: Time::from_millis(time.as_millisecond()) })
        }
        (None, _) => Err(malformed("its certificate names no identity and issuer")),
        (_, None) => Err(malformed("no log or timestamp authority says when it was signed")),
    }
}

pub(super) fn check(
    bundle: &types::Bundle,
    artifact: Artifact<'_>,
    signer: &impl sigstore_verify::Policy,
    root: &TrustRoot,
) -> Result<VerificationResult, Reason> {
    let instance = root.instance().map_err(|why| untrusted(format!("the trusted root: {why}")))?;
    // Asked first, since the library would report another instance's timestamp as a broken one.
    let mut entries = bundle.verification_material.tlog_entries.iter();
    if entries.any(|entry| !instance.logs.contains(&entry.log_id.key_id)) {
        return Err(untrusted("it was logged by a Sigstore instance that is not trusted".into()));
    }
    instance.verifier.verify(artifact, bundle, signer).map_err(|error| refusal(&error))
}

/// The library wants an artifact that the statement names. The verdict compares subjects itself, so
/// the statement's own digest stands in.
pub(crate) fn own_subject(payload: &[u8]) -> Result<ArtifactDigest, Reason> {
    #[derive(Deserialize)]
    struct Subjects {
        subject: Vec<Subject>,
    }
    #[derive(Deserialize)]
    struct Subject {
        digest: Digests,
    }

    let subjects = serde_json::from_slice::<Subjects>(payload).ok();
    let digest = subjects.and_then(|subjects| match subjects.subject.first()?.digest {
        Digests { sha256: Some(digest), .. } => {
            ArtifactDigest::new(HashAlgorithm::Sha2256, digest.0.to_vec()).ok()
        }
        Digests { sha512, .. } => {
            ArtifactDigest::new(HashAlgorithm::Sha2512, sha512?.0.to_vec()).ok()
        }
    });
    digest.ok_or_else(|| malformed("the payload is not an in-toto Statement with a subject"))
}

fn refusal(error: &Error) -> Reason {
    match error {
        Error::Certificate(
            CertificateError::ChainInvalid(_) | CertificateError::NoValidAuthority { .. },
        )
        | Error::TransparencyLog(TransparencyLogError::LogKeyNotValidAt { .. }) => {
            untrusted(format!("the trusted Sigstore instance did not issue it: {error}"))
        }
        _ => Reason::new(
            Code::BadSignature,
            format!("its keyless signature does not hold: {error}"),
            "get the receipt again from its signer; if it is intact, run mcp-probe trust update",
        ),
    }
}

fn untrusted(message: String) -> Reason {
    Reason::new(
        Code::UntrustedSigner,
        message,
        "run mcp-probe trust update, or pass a private instance's root with --trusted-root",
    )
}
