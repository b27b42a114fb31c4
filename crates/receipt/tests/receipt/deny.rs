//! What a name on the deny list means.

use mcp_probe_receipt::{Binding, Code::*, Denied, DeniedName, Sha256, Sha512, Subject};
use serde_json::json;

use crate::draft::*;

fn denying(entry: &str) -> Court {
    let mut court = court();
    court.policy.deny.push(Denied::Name(Box::new(DeniedName::new(entry))));
    court
}

/// Holds that `hits` refuse the subject called `name`, and that `misses` do not.
#[track_caller]
fn check(name: &str, hits: &[&str], misses: &[&str]) {
    let mut draft = pass().named(name);
    let binding = if name.starts_with("pkg:docker") { Binding::Image } else { Binding::Closure };
    if binding == Binding::Image {
        draft = draft.with("binding", binding).with("lock", json!(null));
    }
    for entry in hits.iter().chain(misses) {
        let court =
            Court { subject: Subject::new(name, digests("crm"), binding), ..denying(entry) };
        assert_eq!(court.decide(&[draft.by("acme")]).is_err(), hits.contains(entry), "{entry}");
        assert_eq!(DeniedName::new(entry).flaw(), None, "{entry}");
    }
}

#[test]
fn npm_ranges_and_spellings() {
    let hits = [
        "pkg:npm/left-pad@^1.0.0",
        "pkg:npm/left-pad@>=1.2 <2",
        "pkg:npm/left-pad@>=1.2,<2",
        "pkg:npm/left-pad@0.9.0 || 1.x",
        "pkg:npm/left-pad@1",
        "pkg:npm/left-pad@v1.3.0",
        "pkg:npm/left-pad@%3C2",
        "pkg:npm/left-pad@1.3.0?repository_url=x#lib",
        "pkg:NPM/Left-Pad",
        "pkg:npm/@acme",
        "pkg:npm/acme/crm@~2.4",
        "pkg:npm/%40acme%2Fcrm",
    ];
    check(NAME, &hits, &["pkg:npm/left-pad@^2", "pkg:npm/left-pad@<1.3.0", "pkg:npm/left"]);
    check("pkg:npm/a@1.5.0-beta.1", &["pkg:npm/a@<2", "pkg:npm/a@1.5.0-*"], &["pkg:npm/a@1.5.0"]);
}

#[test]
fn python_ranges_and_spellings() {
    let hits = [
        "pkg:pypi/Acme__CRM",
        "pkg:pypi/acme-crm@2.4",
        "pkg:pypi/acme-crm@>=2,<3",
        "pkg:pypi/acme.crm[cli]~=2.1",
        "pkg:pypi/acme-crm==2.*",
    ];
    check("pkg:pypi/acme-crm@2.4.0", &hits, &["pkg:pypi/acme-crm@2", "pkg:pypi/acme-crm!=2.4"]);
}

#[test]
fn image_spellings() {
    let digest = Sha256::of("crm");
    let hits = [
        "pkg:docker/r.example:5000/acme/crm:1",
        &format!("pkg:docker/r.example:5000/acme/crm@sha256:{digest}"),
        &format!("pkg:docker/r.example:5000/acme/crm:2@sha256%3A{digest}"),
        "pkg:docker/acme/crm@1?repository_url=r.example:5000",
        &format!("pkg:oci/crm@sha256:{digest}"),
        "pkg:oci/crm",
        "pkg:oci/crm?repository_url=r.example:5000/acme/crm&tag=1",
    ];
    let misses = ["pkg:docker/acme/crm", "pkg:docker/r.example:5000/acme/crm:2", "pkg:oci/rm"];
    check("pkg:docker/r.example:5000/acme/crm@1", &hits, &misses);
    let hits = ["pkg:docker/redis", "pkg:docker/docker.io/redis:7", "pkg:docker/docker.io/*"];
    check("pkg:docker/library/redis@7", &hits, &["pkg:docker/acme/redis"]);
}

#[test]
fn an_origin_covers_its_endpoints() {
    let name = "https://mcp.example.com/v1/mcp";
    for (entry, code) in [
        ("https://MCP.example.com:443", PolicyUnmet),
        ("https://mcp.example.com/v1/mcp/", PolicyUnmet),
        ("https://mcp.example.com/v2/mcp", NoReceipt),
        ("https://example.com", NoReceipt),
    ] {
        let subject = Subject::new(name, digests(name), Binding::Endpoint);
        Court { subject, ..denying(entry) }.refuses(code, &[]);
    }
}

#[test]
fn what_can_match_nothing_says_why() {
    for entry in [
        "pkg:npm/left-pad@latest",
        "pkg:npm/",
        "pkg:pypi/six@^1.0",
        "pkg:cargo/serde",
        "pkg:docker/redis@>=7",
        "pkg:docker/redis@sha256:abc",
        "file:./bin/server",
        "tree:/srv/crm",
    ] {
        assert!(DeniedName::new(entry).flaw().is_some(), "{entry}");
        denying(entry).verifies(&[pass().by("acme")]);
    }
}

#[test]
fn a_digest_that_a_lock_cannot_be_searched_for_is_reported() {
    let package = json!({ "purl": "pkg:npm/a@1.0.0", "archives": [{ "sha512": Sha512::of("a") }] });
    let receipts = [pass().with("lock.packages", [package]).by("acme")];
    let mut court = court();
    court.policy.deny.push(Denied::Digest(Sha512::of("b").into()));
    assert_eq!(court.verifies(&receipts).unchecked_denials(&court.policy), None);
    court.policy.deny.push(Denied::Digest(Sha256::of("a").into()));
    assert!(court.verifies(&receipts).unchecked_denials(&court.policy).is_some());
}
