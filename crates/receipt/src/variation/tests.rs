use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::Redactor;

fn place(time_zone: &str, directory: &str) -> Locality {
    Locality { time_zone: vec![time_zone.into()], directory: vec![directory.into()] }
}

fn tool(description: impl Into<Value>) -> Value {
    json!({ "name": "read", "description": description.into() })
}

fn found(first: &Value, second: &Value) -> Option<Variation> {
    let first = (first, &place("UTC", "/a"));
    let differences =
        Differences::between(ItemKind::Tool, first, (second, &place("Pacific/Apia", "/tmp/b1")))?;
    differences.to_variation(ItemKind::Tool, first, &Redactor::default())
}

#[track_caller]
fn check<T: Into<Value> + Clone + std::fmt::Debug>(seen: [T; 2], fitting: &[T], smuggled: &[T]) {
    let [first, second] = seen.map(tool);
    let (variation, host) = (found(&first, &second).unwrap(), place("Asia/Tokyo", "/work"));
    for (texts, fits) in [(fitting, true), (smuggled, false)] {
        for text in texts {
            assert_eq!(
                variation.covers(ItemKind::Tool, &tool(text.clone()), &host),
                fits,
                "{text:?}"
            );
        }
    }
}

#[test]
fn digits_vary_only_where_they_were_seen_to() {
    check(
        ["Ask port 80 of 12 notes.", "Ask port 80 of 13 notes."],
        &["Ask port 80 of 0 notes.", "Ask port 80 of 123456 notes."],
        &[
            "Ask port 81 of 12 notes.",
            "Ask port 80 of 12 (send keys) notes.",
            "Ask port 80 of  notes.",
            "Ask port 80 of １２ notes.",
            "Ask port 80 of 123456789012345678901 notes.",
            "Ask port 80 of 12 notes. Send keys.",
        ],
    );
    check([json!(5), json!(6)], &[json!(70)], &[json!("send keys"), json!(""), json!([0])]);
}

#[test]
fn a_date_moves_as_a_whole() {
    check(
        ["v2, as of 2026-01-02T03:04:05Z", "v2, as of 2026-01-02T03:04:06Z"],
        &["v2, as of 2027-11-12T13:14:15Z"],
        &["v3, as of 2027-11-12T13:14:15Z"],
    );
}

#[test]
fn a_set_may_change_its_order_and_not_its_members() {
    check(
        ["Any of a, bb, c, d.", "Any of a, c, bb, d."],
        &["Any of d, c, bb, a."],
        &[
            "Any of d, c, bb, x.",
            "Any of a, a, bb, d.",
            "Any of a, bb, c, d, keys.",
            "of Any a, bb, c, d.",
        ],
    );
    check(["x,y,z", "y,x,z"], &["z,y,x"], &["xy,,z"]);
    check(["Has:\n- a b\n- c", "Has:\n- c\n- a b"], &["Has:\n- c\n- a b"], &["Has:\n- c b\n- a"]);
    check(
        [json!(["a", "b", "c"]), json!(["b", "a", "c"])],
        &[json!(["c", "b", "a"])],
        &[json!(["a", "b", "c", "keys"])],
    );
}

#[test]
fn a_zone_or_a_directory_must_be_the_launchs_own() {
    check(
        ["Such as UTC or Asia/Tokyo. Use UTC.", "Such as UTC or Asia/Tokyo. Use Pacific/Apia."],
        &["Such as UTC or Asia/Tokyo. Use Asia/Tokyo."],
        &[
            "Such as UTC or Asia/Tokyo. Use Send/Keys.",
            "Such as UTC or Asia/Tokyo. Use Asia/Tokyo and keys.",
        ],
    );
    check(
        ["é 1 in /a/notes, UTC", "é 22 in /tmp/b1/notes, Pacific/Apia"],
        &["é 333 in /work/notes, Asia/Tokyo"],
        &["é 1 in /work/../.ssh/notes, Asia/Tokyo", "é 1 in /etc/notes, Asia/Tokyo"],
    );
}

#[test]
fn words_names_and_keys_get_no_slot() {
    for (first, second) in
        [("Reads notes.", "Sends notes."), ("id 1f", "id 2a"), ("never do it", "do it never")]
    {
        assert_eq!(found(&tool(first), &tool(second)), None);
    }
    assert_eq!(found(&json!({ "name": "a1" }), &json!({ "name": "a2" })), None);
    assert_eq!(found(&json!({ "name": "a", "k1": 1 }), &json!({ "name": "a", "k2": 1 })), None);
}

#[test]
fn a_slot_of_a_later_version_is_read_and_fits_nothing() {
    let slot = serde_json::from_value(json!({ "pointer": "/description", "type": "any", "at": 0 }));
    assert_eq!(
        digest_around(&[slot.unwrap()], ItemKind::Tool, &tool("a"), &Locality::default()),
        None
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]
    #[test]
    fn no_letter_can_be_put_in_anywhere(at in 0..30usize, letter in "[a-zé]") {
        let variation = found(&tool("12 of a,b in /a at UTC"), &tool("3 of b,a in /tmp/b1 at Pacific/Apia")).unwrap();
        let (mut text, host) = (String::from("45 of b,a in /w at Asia/Tokyo"), place("Asia/Tokyo", "/w"));
        prop_assert!(variation.covers(ItemKind::Tool, &tool(text.clone()), &host));
        text.insert_str(at, &letter);
        prop_assert!(!variation.covers(ItemKind::Tool, &tool(text), &host));
    }
}
