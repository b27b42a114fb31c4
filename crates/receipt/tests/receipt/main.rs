//! The receipt crate through its public interface.

#![allow(clippy::unwrap_used)]

mod canonical;
mod catalog;
mod demands;
mod deny;
mod draft;
mod format;
mod locks;
mod many_servers;
mod patterns;
mod purls;
mod redaction;
mod schemas;
mod variations;
mod verdict;

/// Seeded, so that a failure repeats.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0x6d63_7070),
        failure_persistence: None,
        ..Default::default()
    }
}
