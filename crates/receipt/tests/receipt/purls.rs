//! Packages' names, and the order of their versions.

use mcp_probe_receipt::Purl;

#[test]
fn a_name_is_split_and_never_rewritten() {
    for (text, expected) in [
        ("pkg:npm/@acme/crm@2.4.1+b7", Some(("npm", "@acme/crm", Some("2.4.1+b7")))),
        ("pkg:npm/@acme/crm", Some(("npm", "@acme/crm", None))),
        ("pkg:npm/JSONStream@1.3.5", Some(("npm", "JSONStream", Some("1.3.5")))),
        ("pkg:docker/r.test:5000/a@v1?a=b@c", Some(("docker", "r.test:5000/a", Some("v1")))),
        ("tree:a@1", None),
    ] {
        let parts = Purl::parse(text).map(|purl| (purl.kind(), purl.name(), purl.version_text()));
        assert_eq!(parts, expected, "{text}");
    }
}

#[test]
fn versions_sort_as_their_registry_sorts_them() {
    for (package, versions, stable) in [
        ("pkg:npm/@a/b", ["next", "1.9.0", "1.10.0-rc.1", "1.10.0"], [false, true, false, true]),
        ("pkg:pypi/a", ["1.9", "1.10.dev1", "1.10rc1", "1.10.post1"], [true, false, false, true]),
    ] {
        let read = versions.map(|text| Purl::parse(&format!("{package}@{text}"))?.version());
        assert!(read.is_sorted_by(|a, b| a < b), "{read:?}");
        assert_eq!(read.map(|version| version.is_some_and(|version| version.is_stable())), stable);
    }
}
