//! Items of 0.1.0 that now live in another crate. They must still be usable at their old paths.

#![allow(deprecated)]

use std::{cmp::Ordering, process::Command, time::Instant};

use mcp_probe_package::confine::{Confiner, Enforcement, Protected};
use mcp_probe_receipt::{Code, Literal, Reason, Sha256, Time, diff::Change};
use mcp_probe_service::review::{
    Passage, Standing, State, change_of_signer, changes, compare_versions, mark_words,
};

#[test]
fn confinement_is_at_its_old_path() {
    let protected = Protected { hidden: vec![], readable: vec![], signing_secrets: vec![] };
    let confiner = Confiner::new(protected, Enforcement::Off("it is a test")).unwrap();
    confiner.apply(&mut Command::new("true"), None, &[]).unwrap();
    assert!(!confiner.is_enforcing());
    assert_eq!(confiner.record().mechanism.as_str(), "none");
    let _: fn(&[String]) -> Vec<&'static str> = Confiner::withheld_tokens;
    let _ = |enforcement| match enforcement {
        Enforcement::Kernel | Enforcement::Off(_) => {}
    };
}

#[test]
fn wording_is_at_its_old_path() {
    assert_eq!(mcp_probe_probe::counted(2, "tool"), "2 tools");
    assert_eq!(mcp_probe_probe::listed(&["a", "b"], ", "), "a, b");
}

#[test]
fn reviews_are_at_their_old_path() {
    let versions = ["pkg:npm/a@1.9.0", "pkg:npm/a@1.10.0"].map(Literal::new);
    assert_eq!(compare_versions(&versions[0], &versions[1]), Ordering::Less);
    assert!(!State::refused_for(Code::Revoked).is_verified());
    assert!(change_of_signer(&[], &[]).is_none());
    let _ = (changes, Standing::judge);
    let _: fn(&Change, Instant) -> [Vec<Passage>; 2] = mark_words;
    let _ = Passage { text: String::new(), is_changed: false };
    let _ = |Standing { state, reasons, verified_by, is_listed_only, .. }: Standing| {
        let _: (State, Vec<Reason>, Option<(Sha256, Time)>, bool) =
            (state, reasons, verified_by, is_listed_only);
    };
}
