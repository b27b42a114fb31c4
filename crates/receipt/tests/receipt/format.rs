//! Bundles, statements and keys that are not what they should be.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use mcp_probe_receipt::{
    Bundle, Code::*, KeyError, PrivateKey, PublicKey, Span, json::parse_strict, limits,
};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{draft::*, seeded};

fn edited_bundle(edit: impl FnOnce(&mut Value)) -> [String; 1] {
    let mut bundle: Value = serde_json::from_str(&pass().by("acme")).unwrap();
    edit(&mut bundle);
    [bundle.to_string()]
}

fn edited_statement(edit: impl FnOnce(&mut Value)) -> [String; 1] {
    let mut draft = pass();
    edit(&mut draft.0);
    [draft.by("acme")]
}

#[test]
fn an_edited_payload_or_a_missing_signature_is_a_bad_signature() {
    let other = STANDARD.encode(pass().aged(0).0.to_string());
    court().refuses(BadSignature, &edited_bundle(|b| b["dsseEnvelope"]["payload"] = other.into()));
    for signatures in [json!([]), json!(null), json!([{ "sig": "" }]), json!([{ "sig": "AAAA" }])] {
        court().refuses(
            BadSignature,
            &edited_bundle(|b| b["dsseEnvelope"]["signatures"] = signatures),
        );
    }
}

#[test]
fn the_signature_is_checked_before_the_payload_is_parsed() {
    court().refuses(
        BadSignature,
        &edited_bundle(|b| b["dsseEnvelope"]["payload"] = STANDARD.encode("{{").into()),
    );
}

#[test]
fn a_malformed_bundle_is_named_with_its_cause() {
    let two = |b: &mut Value| {
        b["dsseEnvelope"]["signatures"].as_array_mut().unwrap().push(json!({ "sig": "AA" }))
    };
    let cases = [
        ([" \n".to_owned()], "r.json: it is empty"),
        (["{\"a\":".to_owned()], "not valid JSON"),
        (["[]".to_owned()], "not a Sigstore bundle"),
        ([json!({ "receiptType": "mcp-readiness" }).to_string()], "unsigned report"),
        ([pass().0.to_string()], "has not been signed"),
        ([" ".repeat(8) + &"x".repeat(limits::RECEIPT_BYTES + 1)], "over the limit of 16 MiB"),
        (edited_bundle(|b| b["mediaType"] = "text/plain".into()), "media type is text/plain"),
        (edited_bundle(|b| b["dsseEnvelope"]["payloadType"] = "x".into()), "no DSSE envelope"),
        (edited_bundle(|b| b["dsseEnvelope"]["payload"] = "!".into()), "not base64"),
        (edited_bundle(two), "several signatures"),
    ];
    for (receipt, cause) in cases {
        let message = court().refuses(BadReceipt, &receipt);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_receipt_of_exactly_the_size_limit_is_read() {
    let line = pass().by("acme");
    let padded = format!("{{{}{}", " ".repeat(limits::RECEIPT_BYTES - line.len()), &line[1..]);
    assert_eq!(Bundle::parse(&padded).unwrap().id(), Bundle::parse(&line).unwrap().id());
}

#[test]
fn a_signed_statement_that_is_not_ours_is_named_with_its_cause() {
    let repeated =
        pass().0.to_string().replacen("\"status\":", "\"status\":\"fail\",\"status\":", 1);
    let repeated =
        Bundle::sign_payload(repeated.as_bytes(), &key("acme")).unwrap().as_line().to_owned();
    let second = |s: &mut Value| {
        s["subject"].as_array_mut().unwrap().push(json!({ "digest": digests("x") }))
    };
    let cases = [
        ([repeated], "duplicate key"),
        (
            edited_statement(|s| s["predicateType"] = "https://slsa.dev/provenance/v1".into()),
            "predicate type is",
        ),
        (edited_statement(|s| s["_type"] = "x".into()), "unknown statement type"),
        (edited_statement(second), "exactly one subject"),
        (
            edited_statement(|s| s["subject"][0]["digest"] = json!({ "md5": "00" })),
            "neither a sha256",
        ),
        ([pass().with("status", "great").by("acme")], "predicate is malformed"),
        ([pass().with("lock", json!(null)).by("acme")], "has no lock"),
        ([pass().with("lock.root", "pkg:npm/x@1").by("acme")], "the lock is for"),
        ([pass().with("binding", "file").by("acme")], "cannot have a lock"),
        ([pass().with("catalog.formula", "v2").by("acme")], "unknown formula"),
    ];
    for (receipt, cause) in cases {
        let message = court().refuses(BadReceipt, &receipt);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_field_from_a_later_release_is_ignored() {
    court().verifies(&[pass().with("later", json!({ "a": 1 })).by("acme")]);
}

#[test]
fn bundles_are_read_pretty_printed_as_lines_and_joined_from_windows_files() {
    let line = pass().by("acme");
    let pretty =
        serde_json::to_string_pretty(&serde_json::from_str::<Value>(&line).unwrap()).unwrap();
    for text in [
        format!("{line}\r\n\r\n{line}"),
        format!("{pretty}\n{pretty}\n"),
        format!("{line}\n\u{feff}{line}"),
    ] {
        let lines: Vec<String> =
            Bundle::parse_all(&text).into_iter().map(|b| b.unwrap().as_line().into()).collect();
        assert_eq!(lines, [line.clone(), line.clone()]);
    }
    assert_eq!(Bundle::parse_all(&pretty[..pretty.len() - 9]).len(), 1);
}

#[test]
fn nesting_is_allowed_up_to_its_limit() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    parse_strict(nested(limits::NESTING).as_bytes()).unwrap();
    let error = parse_strict(nested(limits::NESTING + 1).as_bytes()).unwrap_err();
    assert!(error.to_string().contains("more than 128 levels"), "{error}");
}

#[test]
fn keys_survive_editors_and_secret_stores() {
    let (private, public) = (key("acme").to_pem().unwrap(), key("acme").public().to_pem().unwrap());
    for line_end in ["\r\n", "\\n", " ", "\n    "] {
        let saved = |pem: &str| format!("# the CI key\n{}", pem.replace('\n', line_end));
        assert_eq!(PrivateKey::from_pem(&saved(&private)).unwrap().public(), key("acme").public());
        assert_eq!(&PublicKey::from_pem(&saved(&public)).unwrap(), key("acme").public());
    }
}

#[test]
fn a_wrong_key_is_told_apart() {
    let (private, public) = (key("acme").to_pem().unwrap(), key("acme").public().to_pem().unwrap());
    let as_private = |text: &str| PrivateKey::from_pem(text).err().unwrap();
    assert_eq!(as_private(" \n"), KeyError::Empty);
    assert_eq!(as_private("hello"), KeyError::NotPem("PRIVATE KEY"));
    assert_eq!(as_private(&public), KeyError::IsPublic);
    assert_eq!(as_private(&private.replace("PRIVATE", "ENCRYPTED PRIVATE")), KeyError::Encrypted);
    assert_eq!(as_private(&private.replace("PRIVATE", "OPENSSH PRIVATE")), KeyError::OpenSsh);
    assert_eq!(as_private(&private[..60]), KeyError::NotEd25519);
    assert_eq!(PublicKey::from_pem(&private), Err(KeyError::IsPrivate));
    assert_eq!(PublicKey::from_pem(&public.replace("MCow", "MCox")), Err(KeyError::NotEd25519));
}

#[test]
fn durations_need_a_whole_number_and_a_unit() {
    let seconds = |text: &str| text.parse::<Span>().ok().map(Span::as_secs);
    assert_eq!(["90s", "15m", "12h", "30d"].map(seconds), [90, 900, 43_200, 2_592_000].map(Some));
    assert_eq!(["30", "d", "-1d", "1.5h", "1w", "999999999999999999d"].map(seconds), [None; 6]);
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_change_to_a_bundle_verifies_with_another_payload(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3_u8, b' '..=b'~', any::<bool>()), 1..4),
    ) {
        let line = pass().by("acme");
        let mut bytes = line.clone().into_bytes();
        for (position, kind, byte, near_the_end) in edits {
            // Most of a bundle is payload; its other fields deserve as many edits.
            let at = if near_the_end { bytes.len() - 1 - position.index(330) } else { position.index(bytes.len()) };
            match kind {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                _ => drop(bytes.remove(at)),
            }
        }
        if let Ok(verified) = court().decide(&[String::from_utf8(bytes).unwrap()]) {
            prop_assert_eq!(verified.receipt().id(), Bundle::parse(&line).unwrap().id());
        }
    }
}

#[test]
fn junk_gets_a_bounded_number_of_reasons_and_hides_no_receipt() {
    let text = format!("{}{}\n", "{}\n".repeat(5000), pass().by("acme"));
    let read = Bundle::parse_all(&text);
    assert_eq!((read.len(), read.iter().flatten().count()), (102, 1));
    assert_eq!(read[101].as_ref().unwrap_err().to_string(), "4900 more are malformed");
}

#[test]
fn too_many_values_are_refused_before_they_are_parsed() {
    let values = format!("[{}0]", "0,".repeat(500_000));
    assert!(Bundle::parse(&values).unwrap_err().to_string().contains("500000 JSON values"));
    let bundle = Bundle::sign_payload(values.as_bytes(), &key("acme")).unwrap();
    assert!(bundle.unverified_statement().unwrap_err().to_string().contains("500000 JSON values"));
    court().verifies(&[pass().with("note", format!("\"{values}")).by("acme")]);
}
