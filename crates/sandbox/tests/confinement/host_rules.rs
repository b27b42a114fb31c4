use mcp_probe_sandbox::{HostRule, HostRuleError};

fn rule(text: &str) -> HostRule {
    text.parse().unwrap()
}

#[test]
fn a_rule_is_written_in_one_way() {
    for (given, written) in [
        ("API.Acme.test.:443", "api.acme.test:443"),
        ("*.acme.co.uk", "*.acme.co.uk"),
        ("::1", "[::1]"),
        ("[::1]:80", "[::1]:80"),
        ("[::ffff:127.0.0.1]", "127.0.0.1"),
    ] {
        assert_eq!(rule(given).to_string(), written);
        assert_eq!(rule(given), rule(written));
    }
}

#[test]
fn a_rule_covers_its_host_and_no_lookalike() {
    assert!(rule("acme.test:443").allows("ACME.test.", Some(443)));
    assert!(rule("acme.test:443").allows("acme.test", None));
    assert!(!rule("acme.test:443").allows("acme.test", Some(80)));
    assert!(rule("*.acme.test").allows("a.b.acme.test", Some(1)));
    for other in ["acme.test", "notacme.test", "acme.test.other.test", "a b.acme.test"] {
        assert!(!rule("*.acme.test").allows(other, None), "{other}");
    }
    assert!(rule("localhost").allows("::1", None));
    assert!(!rule("localhost").allows("127.0.0.2", None));
}

#[test]
fn what_is_no_host_is_refused() {
    let error = |text: &str| text.parse::<HostRule>().unwrap_err();
    for text in ["*.com", "*.co.uk", "*.github.io", "*.internal"] {
        assert!(matches!(error(text), HostRuleError::PublicSuffix(_)), "{text}");
    }
    for text in ["", "*", "a.*.test", "https://acme.test", "127.1", "0x7f000001", "a b", "[::1"] {
        assert!(matches!(error(text), HostRuleError::NotAHost(_)), "{text}");
    }
    for text in ["acme.test:0", "acme.test:65536", "acme.test:"] {
        assert!(matches!(error(text), HostRuleError::Port(_)), "{text}");
    }
}
