//! Who built a release, as npm's provenance or PyPI's attestations (PEP 740) say.
//!
//! Provenance proposes a signer. It is no receipt, and no verdict reads it.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use sigstore_verify::types::SignatureContent;

use crate::{
    Code, Digests, Literal, Policy, Reason, Signer, TrustedSigner, json,
    keyless::{Identity, IdentityFields, IdentityRule, TrustRoot, check, identity::GITHUB_ISSUER},
    limits,
};

const PREDICATE_TYPES: [&str; 3] = [
    "https://slsa.dev/provenance/v0.2",
    "https://slsa.dev/provenance/v1",
    "https://docs.pypi.org/attestations/publish/v1",
];
const GITHUB: &str = "https://github.com/";
const BY_HAND: &str =
    "ask the publisher who signs its receipts, and name that signer with --repository or --key";

/// The workflow that signed for a release's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provenance {
    identity: Identity,
    repository: Literal,
    workflow: Literal,
}

impl Provenance {
    /// Checks a registry's `answer` about `release`, whose file has `digest`. `None` if it holds no provenance.
    pub fn verify(
        answer: &[u8],
        release: &Literal,
        digest: &Digests,
        root: &TrustRoot,
    ) -> Result<Option<Self>, Reason> {
        let mut found: Option<Self> = None;
        for bundle in bundles(answer)? {
            let Some(next) = Self::of_bundle(&bundle, release, digest, root)? else { continue };
            let first = found.get_or_insert_with(|| next.clone());
            if first.repository != next.repository {
                return Err(unusable(format!(
                    "it names two repositories, {} and {}",
                    first.repository, next.repository
                )));
            }
        }
        Ok(found)
    }

    fn of_bundle(
        bundle: &Value,
        release: &Literal,
        digest: &Digests,
        root: &TrustRoot,
    ) -> Result<Option<Self>, Reason> {
        let bundle = check::parse(&bundle.to_string())
            .map_err(|reason| unusable(reason.message.to_string()))?;
        let SignatureContent::DsseEnvelope(envelope) = &bundle.content else {
            return Err(unusable("it holds no DSSE envelope".into()));
        };
        let statement = json::parse_strict(envelope.payload.as_bytes())
            .map_err(|error| unusable(format!("its statement is not valid JSON: {error}")))?;
        if !PREDICATE_TYPES.iter().any(|known| statement["predicateType"] == *known) {
            return Ok(None);
        }
        let Some([subject]) = statement["subject"].as_array().map(Vec::as_slice) else {
            return Err(unusable("its statement must have exactly one subject".into()));
        };
        let signed = check::check_certified(
            &bundle,
            check::own_subject(envelope.payload.as_bytes())?.into(),
            root,
        )?;

        let claimed: Digests =
            serde_json::from_value(subject["digest"].clone()).unwrap_or_default();
        // PyPI's subject is the file's name.
        let name =
            percent_decode_str(subject["name"].as_str().unwrap_or_default()).decode_utf8_lossy();
        if !claimed.matches(digest) || (name.starts_with("pkg:") && name != release.raw()) {
            let message = format!(
                "it is for {} with {claimed}, and the registry serves {release} with {digest}",
                Literal::new(name)
            );
            return Err(Reason::new(
                Code::SubjectMismatch,
                message,
                "do not use this release; tell its publisher, and check which registry you ask",
            ));
        }
        Self::of_identity(signed.identity).map(Some)
    }

    fn of_identity(identity: Identity) -> Result<Self, Reason> {
        let unnamed = || {
            unusable(format!("it is signed by {identity}, which is no workflow of a repository"))
        };
        let on_forge = |address: &str| {
            Literal::new(
                address
                    .strip_prefix(GITHUB)
                    .filter(|_| identity.issuer == GITHUB_ISSUER)
                    .unwrap_or(address),
            )
        };
        let repository = on_forge(identity.repository.as_deref().ok_or_else(unnamed)?);
        let workflow =
            identity.own_workflow().map_or_else(|| on_forge(identity.workflow().0), Literal::new);
        let found = Self { identity: identity.clone(), repository, workflow };
        // In a policy a `*` would stand for any text.
        let is_exact = !found.repository.raw().contains('*') && !found.workflow.raw().contains('*');
        let is_named = IdentityRule::new(found.fields()).is_ok_and(|rule| rule.matches(&identity));
        if is_exact && is_named { Ok(found) } else { Err(unnamed()) }
    }

    /// `OWNER/NAME` on GitHub, and the full address elsewhere.
    pub fn repository(&self) -> &Literal {
        &self.repository
    }

    pub fn workflow(&self) -> &Literal {
        &self.workflow
    }

    pub fn signer(&self) -> Signer {
        Signer::Keyless(Box::new(self.identity.clone()))
    }

    /// The policy's words for this workflow on any ref, since renewals run on a branch.
    pub fn fields(&self) -> IdentityFields {
        IdentityFields {
            issuer: Some(self.identity.issuer.clone()),
            repository: Some(self.repository.raw().into()),
            workflow: Some(self.workflow.raw().into()),
            ..IdentityFields::default()
        }
    }

    /// Where its receipts are, if the forge has a kind of source.
    pub fn source(&self) -> Option<String> {
        let is_on_github =
            self.identity.issuer == GITHUB_ISSUER && !self.repository.raw().contains(':');
        is_on_github.then(|| format!("github:{}", self.repository.raw()))
    }

    /// Refuses where the policy has accepted repositories for `release`, and this is none of them.
    /// An entry for `*` names an auditor, and no publisher.
    pub fn check_accepted(&self, policy: &Policy, release: &Literal) -> Result<(), Reason> {
        let entries = policy.rules.iter().filter(|rule| rule.singles_out(release));
        let accepted: Vec<&IdentityRule> = entries
            .flat_map(|rule| &rule.signers)
            .filter_map(TrustedSigner::of_a_repository)
            .collect();
        match accepted.first() {
            Some(other)
                if !accepted.iter().any(|rule| rule.names_repository(self.repository.raw())) =>
            {
                Err(Reason::new(
                    Code::UntrustedSigner,
                    format!("it was built in {}, and you accepted {other}", self.repository),
                    format!(
                        "if the project has really moved, run mcp-probe trust remove '{}', or remove the entry that covers it, and add it again",
                        release.package()
                    ),
                ))
            }
            _ => Ok(()),
        }
    }
}

/// The Sigstore bundles in either registry's answer.
fn bundles(answer: &[u8]) -> Result<Vec<Value>, Reason> {
    if answer.len() > limits::PROVENANCE_BYTES {
        return Err(unusable(format!(
            "it is over the limit of {} MiB",
            limits::PROVENANCE_BYTES >> 20
        )));
    }
    let answer = json::parse_strict(answer)
        .map_err(|error| unusable(format!("it is not valid JSON: {error}")))?;
    if let Some(publishers) = answer["attestation_bundles"].as_array() {
        let attestations = publishers
            .iter()
            .filter_map(|publisher| publisher["attestations"].as_array())
            .flatten();
        return Ok(attestations.map(bundle_of_pep_740).collect());
    }
    let attestations = answer["attestations"]
        .as_array()
        .ok_or_else(|| unusable("it is no list of attestations".into()))?;
    // npm's own attestation is signed with the registry's key, and names no publisher.
    let is_provenance = |attestation: &&Value| {
        PREDICATE_TYPES.iter().any(|known| attestation["predicateType"] == *known)
    };
    Ok(attestations
        .iter()
        .filter(is_provenance)
        .map(|attestation| attestation["bundle"].clone())
        .collect())
}

fn bundle_of_pep_740(attestation: &Value) -> Value {
    let (material, envelope) = (&attestation["verification_material"], &attestation["envelope"]);
    json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": { "certificate": { "rawBytes": material["certificate"] }, "tlogEntries": material["transparency_entries"] },
        "dsseEnvelope": { "payload": envelope["statement"], "payloadType": "application/vnd.in-toto+json", "signatures": [{ "sig": envelope["signature"] }] },
    })
}

fn unusable(message: String) -> Reason {
    Reason::new(Code::BadReceipt, message, BY_HAND)
}
