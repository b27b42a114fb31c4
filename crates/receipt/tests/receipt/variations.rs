//! A slot needs as many signers, and as much proof, as a definition.

use mcp_probe_receipt::{Differences, ItemKind::Tool, JsonText, Locality, Redactor, Verified};
use serde_json::{Value, json};

use crate::draft::*;

fn counting(name: &str, count: u32) -> Value {
    json!({ "name": name, "description": format!("Has {count} rows.") })
}

fn seeing(name: &str, count: u32) -> Draft {
    let tool = counting(name, count);
    let item = json!({ "name": name, "digest": Tool.digest(&tool), "definition": JsonText::of_public(&tool), "variants": [0] });
    pass().with("catalog.tools", [item])
}

fn seeing_vary(name: &str, count: u32) -> Draft {
    let first = (&counting(name, count), &Locality::default());
    let found = Differences::between(Tool, first, (&counting(name, count + 1), first.1)).unwrap();
    seeing(name, count).with("variations", [found.to_variation(Tool, first, &Redactor::default())])
}

fn permits(verified: &Verified, name: &str, count: u32) -> bool {
    verified.allowed().permits(Tool, verified.allowed().digest_of(Tool, &counting(name, count)))
}

#[test]
fn a_threshold_applies_to_slots() {
    let mut court = court();
    court.policy.rules[0].threshold = 2;
    let one =
        court.verifies(&[seeing_vary("search", 1).by("acme"), seeing("search", 1).by("auditor")]);
    assert!(permits(&one, "search", 1) && !permits(&one, "search", 2));
    let both = court
        .verifies(&[seeing_vary("search", 1).by("acme"), seeing_vary("search", 50).by("auditor")]);
    assert!(permits(&both, "search", 700));
}

#[test]
fn a_slot_does_not_make_a_tool_probed() {
    let mut court = court();
    court.policy.rules[0].demands.only_probed_tools = true;
    for (name, is_probed) in [("search", true), ("export", false)] {
        assert_eq!(
            permits(&court.verifies(&[seeing_vary(name, 1).by("acme")]), name, 9),
            is_probed
        );
    }
}
