//! Secrets go, and prose stays.

use base64::{
    Engine as _,
    engine::general_purpose::{STANDARD, URL_SAFE},
};
use mcp_probe_receipt::{Redacted, Redactor};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use serde_json::json;

use crate::seeded;

#[test]
fn known_token_shapes_are_removed() {
    let tail = "a1B2c3D4e5".repeat(4);
    let pem = format!("-----BEGIN {0}-----\n{tail}\n-----END {0}-----", "PRIVATE KEY");
    for (text, expected) in [
        (format!("got ghp_{tail}."), "got [REDACTED]."),
        (format!("eyJ{tail}.{tail}.{tail} é"), "[REDACTED] é"),
        (format!("a {pem} b"), "a [REDACTED] b"),
        (format!("sk-{tail}"), "[REDACTED]"),
        (format!("AKIA{}", "A1".repeat(8)), "[REDACTED]"),
        ("postgres://app:p@ss@db/x".into(), "postgres://app:[REDACTED]@db/x"),
        ("Authorization: Bearer abc123xyz".into(), "Authorization: Bearer [REDACTED]"),
        (format!("Basic {}", STANDARD.encode("app:pw1")), "Basic [REDACTED]"),
        ("/x?api_key=abc123&page=2".into(), "/x?api_key=[REDACTED]&page=2"),
        (r#"{"password": "Tr0ub4dor"}"#.into(), r#"{"password": "[REDACTED]"}"#),
    ] {
        assert_eq!(Redacted::scrub(&text).as_str(), expected);
    }
}

#[test]
fn prose_is_kept() {
    for text in [
        "Basic arithmetic on two numbers",
        "Uses Bearer authentication.",
        "token: required",
        "see https://example.com:8443/a@b and task-list-of-things-to-do",
        "pkg:npm/@acme/sk-learn-helper-functions@1.0.0",
    ] {
        assert_eq!(Redacted::scrub(text).as_str(), text);
    }
}

#[test]
fn settings_are_not_taken_for_secrets() {
    let mut redactor = Redactor::default();
    redactor.add_arguments(&[
        "/srv/data",
        "--caps",
        "vision,pdf",
        "--db",
        "data/app.db",
        "--max-tokens",
        "4096",
        "--headless",
    ]);
    redactor.add_header("X-Format", "json");
    for (name, value) in [
        ("NODE_ENV", "production"),
        ("GITHUB_REPOSITORY", "acme/mcp-crm"),
        ("API_URL", "https://api.example.com/v1"),
        ("USE_AUTH", "true"),
        ("TOKEN_FILE", "/run/token"),
        ("SDK_VERSION", "528.10.0"),
    ] {
        redactor.add_variable(name, value);
    }
    let text = "/srv/data vision,pdf data/app.db 4096 --headless json production acme/mcp-crm \
                https://api.example.com/v1 true /run/token 528.10.0";
    assert_eq!(redactor.text(text).as_str(), text);
}

#[test]
fn pins_windows_paths_and_qualified_words_are_no_secrets() {
    let words = [
        "notes-db==2025.8.15.91819",
        "secret-manager[cli]>=1.2,<2",
        "@acme/notes@1.0.0-rc.1",
        "C:/Daten/repos/s",
        r"\\nas\share\notes",
        "boost:mcp",
        "notes_db.server:main",
    ];
    for word in words {
        let mut redactor = Redactor::default();
        redactor.add_arguments(&["--with", word]);
        assert_eq!(redactor.text(word).as_str(), word);
        redactor.add_arguments(&["--token", word]);
        assert_eq!(redactor.text(word).as_str(), "[REDACTED]");
    }
    let mut redactor = Redactor::default();
    redactor.add_arguments(&["--user", "admin:letmein", "id42:Zx81kq"]);
    assert_eq!(redactor.text("admin:letmein id42:Zx81kq").as_str(), "[REDACTED] [REDACTED]");
}

#[test]
fn the_home_directory_reads_as_a_tilde() {
    for (home, text, expected) in [
        ("/home/ann/", "/home/ann, /home/ann/a /home/ann.", "~, ~/a ~."),
        ("/home/ann", "/home/anna /home/ann.b", "/home/anna /home/ann.b"),
        ("/home/ann b", r"file:///home/ann%20b/a \/home\/ann b", "file://~/a ~"),
        ("/root", "/root/a /api/root/a", "~/a /api/root/a"),
        (r"C:\Users\Ann", r"C:\Users\Ann\a C:\\Users\\Ann C:/Users/Ann/a", r"~\a ~ ~/a"),
        ("/", "/a", "/a"),
    ] {
        let mut redactor = Redactor::default();
        redactor.add_home(home);
        assert_eq!(redactor.text(text).as_str(), expected);
    }
}

#[test]
fn only_a_guess_made_of_words_is_spared_for_a_tools_name() {
    let mut redactor = Redactor::default();
    for (name, value) in [("A", "get_note"), ("B", "Zx81kq0Ab"), ("API_KEY", "get_more")] {
        redactor.add_variable(name, value);
    }
    let names = ["get_notes", "Zx81kq0Ab", "get_more"];
    redactor.spare_names(names);
    assert_eq!(redactor.text(names.join(" ")).as_str(), "get_notes [REDACTED] [REDACTED]");
}

#[test]
fn parts_of_a_value_that_a_server_would_print_alone_are_removed() {
    let mut redactor = Redactor::default();
    redactor.add_header("Authorization", &format!("Basic {}", STANDARD.encode("app:first")));
    redactor.add_header("Cookie", "theme=dark; sid=second22");
    redactor.add_variable("DB", "Server=db;Password=third;");
    redactor.add_variable("DATABASE_URL", "postgres://app:fo%2Furth@db/app");
    redactor.add_arguments(&["--header", "X-Api-Key:fifth", "--password", "1234"]);
    let expected = ["[REDACTED]"; 6].join(" ");
    assert_eq!(redactor.text("first second22 third fo/urth fifth 1234").as_str(), expected);
    assert_eq!(
        json!(redactor.json(&json!({ "fifth": [1234] }))),
        json!({ "[REDACTED]": ["[REDACTED]"] })
    );
}

#[test]
fn a_secret_is_found_as_other_languages_escape_it() {
    let mut redactor = Redactor::default();
    redactor.add_secret("it's\u{8}\u{c}é😀1");
    for echoed in [
        r"it's\b\f\u00e9\ud83d\ude001",
        r"it\'s\x08\x0c\xe9\U0001f6001",
        r"it\'s\u{8}\u{c}é\u{1f600}1",
        "it&#x27;s&#8;&#12;&#233;&#x1F600;1",
        "it&apos;s\u{8}\u{c}é😀1",
        "it&#039;s\u{8}\u{c}é😀1",
    ] {
        assert_eq!(redactor.text(format!("<{echoed}>")).as_str(), "<[REDACTED]>", "{echoed}");
    }
}

#[test]
fn a_long_secret_is_found_when_escaped() {
    let secret: String = (0..1000).map(|n| format!("{n}/+\" .")).collect();
    let mut redactor = Redactor::default();
    redactor.add_secret(&secret);
    assert_eq!(redactor.text(json!(secret).to_string()).as_str(), "\"[REDACTED]\"");
}

#[test]
fn overlapping_secrets_leave_no_remainder() {
    let mut redactor = Redactor::default();
    ["abcdef", "defghi", "cd12"].into_iter().for_each(|secret| redactor.add_secret(secret));
    assert_eq!(redactor.text("<abcdefghi>").as_str(), "<[REDACTED]>");
}

#[test]
fn invisible_characters_are_spelled_out() {
    assert_eq!(
        Redacted::scrub("a\u{1b}[2J\n\u{202e}\u{e0041}é").as_str(),
        r"a\u{1b}[2J\n\u{202e}\u{e0041}é"
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_planted_secret_survives_in_no_encoding(
        secret in "[A-Z][a-z0-9]{3}[A-Za-z0-9+/=_ &\"\\\\é-]{8,24}[0-9]",
        channel in 0..7_u8,
        before in "[ -~]{0,5}",
        after in "[ -~]{0,5}",
    ) {
        let percent = utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string();
        let mut redactor = Redactor::default();
        match channel {
            0 => redactor.add_header("Authorization", &format!("Bearer {secret}")),
            1 => redactor.add_header("X-Tenant", &secret),
            2 => redactor.add_variable("ANYTHING", &secret),
            3 => redactor.add_arguments(&["--api-key", &secret]),
            4 => redactor.add_arguments(&[format!("--setting={secret}")]),
            5 => redactor.add_arguments(&[&secret]),
            _ => redactor.add_url(&format!("https://example.com/mcp?x={percent}")),
        }
        let around = format!("{before}{secret}{after}");
        let form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        for echoed in [&secret, &percent, &form, json!(secret).to_string().trim_matches('"')] {
            let shown = redactor.text(format!("{before}{echoed}{after}")).to_string();
            prop_assert!(shown.contains("[REDACTED]") && !shown.contains(&secret[..4]), "{}", shown);
        }
        for echoed in [STANDARD.encode(&around), URL_SAFE.encode(&around)] {
            // What is left can hold no more than the text around the secret, and the edges of its encoding.
            let left = redactor.text(&echoed).as_str().replace("[REDACTED]", "").len();
            prop_assert!(left <= (before.len() + after.len()) * 4 / 3 + 6, "{} of {}", left, echoed);
        }
    }
}
