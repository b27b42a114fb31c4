//! Runs the fuzz targets' checks on their seeds, which include every input that once broke one.

#![allow(clippy::unwrap_used)]

#[path = "../../../fuzz/checks/mod.rs"]
mod checks;

use std::{fs, panic};

use mcp_probe_tests::repository;

/// A seed whose name starts with `refused` must stop short of the main invariant; any other reaches it.
fn replay(target: &str, check: fn(&[u8]) -> bool) {
    let seeds = fs::read_dir(repository().join("fuzz/seeds").join(target)).unwrap();
    for seed in seeds.map(Result::unwrap) {
        let (name, input) = (seed.file_name(), fs::read(seed.path()).unwrap());
        let expected = !name.to_string_lossy().starts_with("refused");
        assert_eq!(panic::catch_unwind(|| check(&input)).ok(), Some(expected), "{name:?}");
    }
}

#[test]
fn bundle() {
    replay("bundle", checks::bundle::check);
}

#[test]
#[cfg(target_os = "linux")]
fn dns() {
    replay("dns", checks::dns::check);
}

#[test]
fn guard() {
    replay("guard", checks::guard::check);
}

#[test]
fn launch() {
    replay("launch", checks::launch::check);
}

#[test]
fn permissions() {
    replay("permissions", checks::permissions::check);
}

#[test]
fn provenance() {
    replay("provenance", checks::provenance::check);
}

#[test]
fn redaction() {
    replay("redaction", checks::redaction::check);
}

#[test]
fn advisory() {
    replay("advisory", checks::advisory::check);
}
