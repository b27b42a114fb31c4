//! From an author's tarball to a host's start.

use std::fs;

use mcp_probe_receipt::{Sha256, Sha512};
use serde_json::json;

use crate::verdaccio::{Package, SERVER, Verdaccio};

const NPX: &str = "-- npx -y @acme/crm";

#[test]
#[ignore = "needs npm and Verdaccio"]
fn a_host_runs_what_the_author_attested_whatever_is_published_later() {
    mcp_probe_tests::cut_network!();
    let mut registry = Verdaccio::start();
    let author = registry.machine();
    author.write("crm/package.json", Package::server("@acme/crm", "1.0.0").manifest.to_string());
    author.write("crm/server.js", SERVER);
    author.sh("npm pack ./crm").succeeds();
    author.attest("./acme-crm-1.0.0.tgz");
    let (tarball, packed) =
        (fs::read(author.path("acme-crm-1.0.0.tgz")).unwrap(), author.statement());
    let digest = json!({ "sha256": Sha256::of(&tarball), "sha512": Sha512::of(&tarball) });
    assert_eq!(packed["subject"], json!([{ "name": "pkg:npm/@acme/crm@1.0.0", "digest": digest }]));
    assert!(!packed.to_string().contains("127.0.0.1"), "{packed}");

    // Before it is published, the file itself starts.
    let reviewer = registry.machine().trusting(&author);
    reviewer.write("copy.tgz", &tarball);
    reviewer.sh("mcp-probe exec ./copy.tgz").succeeds().says("server 1.0.0 runs with dep 1.0.0");

    author.sh("npm publish ./acme-crm-1.0.0.tgz").succeeds();
    author.attest(NPX);
    assert_eq!(author.statement()["predicate"]["lock"], packed["predicate"]["lock"]);
    let host = registry.machine().trusting(&author);
    host.sh(&format!("mcp-probe verify {NPX}")).succeeds();
    assert!(host.store("copies").is_empty());

    registry.publish(&Package::library("dep", "1.1.0"));
    host.sh("npx -y @acme/crm").says("server 1.0.0 runs with dep 1.1.0");
    registry.publish(&Package::server("@acme/crm", "1.1.0"));
    host.sh(&format!("mcp-probe exec {NPX}")).succeeds().says("server 1.0.0 runs with dep 1.0.0");
    host.sh(&format!("mcp-probe verify {NPX}")).exits(1).says("@acme/crm@1.1.0");
    host.sh(&format!("mcp-probe exec {NPX}@1.1.0")).exits(1).never_says("runs with");

    // No registry, no network, and no program on PATH.
    registry.stop();
    for launch in [
        "npx -y @acme/crm@latest",
        "cmd /c npx @acme/crm@1",
        "pnpm dlx @acme/crm",
        "bunx @acme/crm",
    ] {
        host.sh(&format!("unshare -Urn env PATH=/nowhere mcp-probe exec -- {launch}"))
            .succeeds()
            .says("server 1.0.0 runs with dep 1.0.0");
    }
}

#[test]
#[ignore = "needs npm and Verdaccio"]
fn other_bytes_under_the_same_version_are_refused() {
    mcp_probe_tests::cut_network!();
    let registry = Verdaccio::start();
    let server = || Package::server("@acme/crm", "1.0.0");
    registry.publish(&server());
    let author = registry.machine();
    author.attest(NPX);

    registry.replace(&server().file("index.js", "// other"));
    let host = registry.machine().trusting(&author);
    host.sh(&format!("mcp-probe verify {NPX}")).refuses("SUBJECT_MISMATCH");
    host.sh(&format!("mcp-probe exec {NPX}")).refuses("SUBJECT_MISMATCH").never_says("runs with");

    registry.replace(&server());
    registry.replace(&Package::library("dep", "1.0.0").file("index.js", "// other"));
    host.sh(&format!("mcp-probe exec {NPX}")).refuses("SUBJECT_MISMATCH").says("other bytes");
    assert!(host.store("copies").is_empty() && host.store("staging").is_empty());
}

#[test]
#[ignore = "needs npm and Verdaccio"]
fn the_entry_point_and_every_named_package_are_bound() {
    mcp_probe_tests::cut_network!();
    let registry = Verdaccio::start();
    let bins = json!({ "admin": "admin.js", "crm": "server.js" });
    registry.publish(&Package::server("crm", "1.0.0").file("admin.js", SERVER).with("bin", bins));
    registry.publish(&Package::library("extra", "1.0.0"));
    let machine = registry.machine();
    let exec = |launch: &str| machine.sh(&format!("mcp-probe exec -- npx -y {launch}"));

    machine.attest("crm");
    exec("-p crm crm").succeeds().says("and nothing");
    exec("-p crm admin").refuses("SUBJECT_MISMATCH").says("entry point");
    exec("-p crm node -e 1").refuses("UNBOUND");
    exec("-p extra -p crm crm").exits(1).says("asks for extra");
    machine.attest("-- npx -p extra -p crm admin");
    exec("-p extra@1 -p crm admin").succeeds().says("and extra 1.0.0");
    exec("-p extra@2 -p crm admin").exits(1).says("asks for extra@2");

    machine.write("hook.js", "console.error('hooked')");
    exec("crm").succeeds().never_says("NODE_OPTIONS");
    machine
        .sh("mcp-probe exec -- env 'NODE_OPTIONS=--require ./hook.js' npx crm")
        .succeeds()
        .says("NODE_OPTIONS is dropped")
        .never_says("hooked");
}

#[test]
#[ignore = "needs npm and Verdaccio"]
fn a_signed_lock_is_still_input() {
    mcp_probe_tests::cut_network!();
    let registry = Verdaccio::start();
    registry.publish(&Package::server("crm", "1.0.0"));
    let author = registry.machine();
    author.attest("crm");
    let (host, honest) = (registry.machine(), author.statement());
    let other = json!(Sha256::of("other"));
    let document = honest["predicate"]["lock"]["document"].as_str().unwrap();
    let edited = |from, to| json!(document.replace(from, to));
    for (pointer, value, code) in [
        (
            "/predicate/lock/document",
            edited("node_modules/dep", "node_modules/../../dep"),
            "BAD_RECEIPT",
        ),
        ("/predicate/lock/document", edited("node_modules/dep", "../dep"), "BAD_RECEIPT"),
        (
            "/predicate/lock/document",
            edited("node_modules/dep", "node_modules/--global"),
            "BAD_RECEIPT",
        ),
        ("/predicate/lock/document", edited("^1.0.0", "file:../dep"), "BAD_RECEIPT"),
        ("/predicate/lock/format", json!("npm-lock-v9"), "BAD_RECEIPT"),
        ("/predicate/lock/packages/1/purl", json!("pkg:npm/harmless@1.0.0"), "BAD_RECEIPT"),
        ("/subject/0/digest/sha512", json!(Sha512::of("other")), "SUBJECT_MISMATCH"),
        ("/subject/0/digest/sha256", other.clone(), "SUBJECT_MISMATCH"),
        ("/predicate/lock/packages/1/files", other, "SUBJECT_MISMATCH"),
    ] {
        let mut statement = honest.clone();
        *statement.pointer_mut(pointer).unwrap() = value;
        host.sh(&format!("mcp-probe exec {} crm", host.resigned(&statement))).refuses(code);
        assert!(host.store("copies").is_empty(), "{pointer}");
    }
    let mut statement = honest.clone();
    statement["predicate"]["entryPoint"] = "../../../../bin/sh".into();
    host.sh(&format!("mcp-probe exec {} crm", host.resigned(&statement))).refuses("BAD_RECEIPT");
    host.sh(&format!("mcp-probe exec {} crm", host.resigned(&honest))).succeeds();
}
