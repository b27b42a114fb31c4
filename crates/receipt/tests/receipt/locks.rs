//! A lock's list against its document, and revocations of what it holds.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use mcp_probe_receipt::{Bundle, Code::*, Sha256, Sha512};
use serde_json::{Value, json};

use crate::draft::*;

/// The lock is believed with `listed`, and with nothing less, more or other.
fn check(format: &str, document: Value, listed: Value) {
    let with = |packages: &[Value]| {
        let draft = pass().with("lock.format", format).with("lock.document", document.to_string());
        draft.with("lock.packages", packages).by("acme")
    };
    court().verifies(&[with(std::slice::from_ref(&listed))]);
    let [mut renamed, mut rehashed] = [listed.clone(), listed.clone()];
    renamed["purl"] = "pkg:npm/harmless@1.0.0".into();
    rehashed["archives"] = json!([digests("other")]);
    for packages in [vec![], vec![renamed.clone()], vec![rehashed], vec![listed, renamed]] {
        assert!(court().refuses(BadReceipt, &[with(&packages)]).contains("not what its document"));
        assert!(Bundle::parse(&with(&packages)).unwrap().unverified_statement().is_err());
    }
}

#[test]
fn an_npm_list_must_be_what_the_document_installs() {
    let (digest, path) = (Sha512::of("a"), "node_modules/alias");
    let integrity = format!("sha512-{}", STANDARD.encode(digest.0));
    let entry = json!({ "name": "a", "version": "1.0.0", "integrity": integrity });
    let listed =
        json!({ "purl": "pkg:npm/a@1.0.0", "path": path, "archives": [{ "sha512": digest }] });
    check("npm-lock-v3", json!({ "packages": { "": {}, path: entry } }), listed);
}

#[test]
fn a_python_list_must_be_what_the_document_installs() {
    let entry =
        json!({ "name": "a", "version": "1.0", "wheels": { "py3-none-any": Sha256::of("a") } });
    let listed = json!({ "purl": "pkg:pypi/a@1.0", "archives": [{ "sha256": Sha256::of("a") }] });
    check("python-wheels-v1", json!({ "packages": [entry] }), listed);
}

#[test]
fn revoking_a_dependency_refuses_that_signers_locks_that_hold_it() {
    let revoking = |bytes| {
        let mut draft = revocation().of_digest(Sha512::of(bytes));
        draft.0["subject"][0]["name"] = "pkg:npm/left-pad@1.3.0".into();
        draft.by("acme")
    };
    let message = court().refuses(Revoked, &[pass().by("acme"), revoking("left-pad")]);
    assert!(message.contains("its dependency pkg:npm/left-pad@1.3.0"), "{message}");
    court().verifies(&[pass().by("auditor"), revoking("left-pad")]);
    court().verifies(&[pass().by("acme"), revoking("other bytes")]);
    let without = pass().aged(DAY).with("lock.document", "2").with("lock.packages", json!([]));
    let verified = court().verifies(&[pass().by("acme"), without.by("acme"), revoking("left-pad")]);
    assert_eq!(verified.readiness().probed_at, ago(DAY));
}
