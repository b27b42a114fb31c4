//! A machine's report on its servers, signed in the same envelope as a receipt.
//!
//! Its predicate type is its own, so neither can pass for the other.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Bundle, Code, KeyId, Policy, PrivateKey, Reason, TrustedSigner,
    bundle::{Material, signed_bytes},
};

const REPORT_TYPE: &str = "urn:mcp-probe:report:v1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Kind {
    predicate_type: String,
}

#[derive(Deserialize)]
struct Content<T> {
    predicate: T,
}

impl Bundle {
    /// Signs what `host status -o json` prints.
    pub fn sign_report(report: &Value, key: &PrivateKey) -> Result<Self, Reason> {
        let statement = json!({
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{ "name": report["machine"], "digest": { "sha256": key.public().id().0 } }],
            "predicateType": REPORT_TYPE,
            "predicate": report,
        });
        Self::sign_payload(statement.to_string().as_bytes(), key)
    }

    /// Whether it claims to be a report. This checks no signature.
    pub fn is_report(&self) -> bool {
        serde_json::from_slice::<Kind>(self.payload())
            .is_ok_and(|kind| kind.predicate_type == REPORT_TYPE)
    }

    /// Checks the signature against the policy's `reporters`, and only then reads the report.
    pub fn authenticate_report<T: DeserializeOwned>(
        &self,
        policy: &Policy,
    ) -> Result<(KeyId, T), Reason> {
        let hint = match self.material {
            Material::Key { hint } => hint,
            Material::Certificate => None,
        };
        // Only the named key is tried, since a fleet has thousands.
        let Some((key, _)) = policy.reporter_keys().find(|(key, _)| Some(key.id()) == hint) else {
            let signer = hint.map_or("no key".into(), |id| id.to_string());
            return Err(Reason::new(
                Code::UntrustedSigner,
                format!(
                    "the report is signed by {signer}, which is not among the policy's reporters"
                ),
                "add that machine's keys/local.pub to `reporters` in the policy",
            ));
        };
        if !key.signed(&signed_bytes(self.payload()), &self.signature) {
            return Err(Reason::new(
                Code::BadSignature,
                "the report was changed after it was signed",
                "run mcp-probe host status --push on that machine again",
            ));
        }
        let malformed = |why: String| {
            Reason::new(
                Code::BadReceipt,
                format!("it is not a machine's report: {why}"),
                "make one with mcp-probe host status --push",
            )
        };
        if !self.is_report() {
            return Err(malformed(format!("its predicate type is not {REPORT_TYPE}")));
        }
        let content: Content<T> =
            serde_json::from_slice(self.payload()).map_err(|error| malformed(error.to_string()))?;
        Ok((key.id(), content.predicate))
    }
}

impl Policy {
    fn reporter_keys(&self) -> impl Iterator<Item = (&crate::PublicKey, &crate::Literal)> {
        self.reporters.iter().filter_map(|reporter| match reporter {
            TrustedSigner::Key { key, label } if !self.denies(&crate::Signer::Key(key.id())) => {
                Some((key, label))
            }
            _ => None,
        })
    }

    /// What to call each reporter. The name is the policy's, so that no machine can take another's.
    pub fn reporter_names(&self) -> std::collections::BTreeMap<KeyId, String> {
        let labels: std::collections::BTreeMap<_, _> =
            self.reporter_keys().map(|(key, label)| (key.id(), label)).collect();
        let mut uses = std::collections::HashMap::<_, usize>::new();
        labels.values().for_each(|label| *uses.entry(*label).or_default() += 1);
        labels
            .iter()
            .map(|(id, label)| (*id, name(*id, label, uses.get(label) != Some(&1))))
            .collect()
    }

    /// One of [`Self::reporter_names`], without the cost of them all.
    pub fn reporter_name(&self, id: KeyId) -> Option<String> {
        let label_of =
            |id| self.reporter_keys().filter(|(key, _)| key.id() == id).last().map(|it| it.1);
        let label = label_of(id)?;
        let mut namesakes =
            self.reporter_keys().filter(|(key, other)| *other == label && key.id() != id);
        Some(name(id, label, namesakes.any(|(key, _)| label_of(key.id()) == Some(label))))
    }
}

fn name(id: KeyId, label: &crate::Literal, is_shared: bool) -> String {
    if is_shared { format!("{label} ({:.12})", id.0) } else { label.to_string() }
}
