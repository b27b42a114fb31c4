//! The input is two declarations of permissions, one on each line: what was accepted, and what is asked for.

use mcp_probe_receipt::Permissions;
use mcp_probe_sandbox::HostRule;

use super::assert_printable;

fn declaration(line: &[u8]) -> Option<Permissions> {
    serde_json::from_slice::<Permissions>(line).ok().filter(|it| it.check().is_ok())
}

/// The hosts that a declaration names outright, as the sandbox reads them.
fn rules(permissions: &Permissions) -> Vec<(&str, HostRule)> {
    let hosts =
        permissions.entries().filter(|(key, _)| *key == "network").map(|(_, host)| host.raw());
    hosts.filter_map(|host| Some((host, host.parse().ok()?))).collect()
}

/// True when both are sound.
pub fn check(input: &[u8]) -> bool {
    let mut lines = input.split(|byte| *byte == b'\n').map(declaration);
    let (Some(Some(accepted)), Some(Some(asked))) = (lines.next(), lines.next()) else {
        return false;
    };
    assert_printable(&asked.summary());
    assert_eq!(declaration(&serde_json::to_vec(&asked).unwrap()).as_ref(), Some(&asked));
    assert_eq!(asked.beyond(&asked), [""; 0], "a declaration is wider than itself");

    let shared = accepted.intersection(&asked);
    for side in [&accepted, &asked] {
        assert_eq!(shared.beyond(side), [""; 0], "what both allow is more than one allows");
    }

    // Where nothing counts as wider, the sandbox must agree.
    let granted = rules(&accepted);
    if asked.beyond(&accepted).is_empty() && !granted.is_empty() {
        for (text, rule) in rules(&asked) {
            let (host, port) = text
                .rsplit_once(':')
                .map_or((text, 443), |(host, port)| (host, port.parse().unwrap_or(443)));
            let host = host.replace('*', "any");
            let is_granted = granted.iter().any(|(_, rule)| rule.allows(&host, Some(port)));
            let has_unread_rule =
                granted.len() < accepted.entries().filter(|(key, _)| *key == "network").count();
            assert!(
                !rule.allows(&host, Some(port)) || is_granted || has_unread_rule,
                "{text} passes unasked"
            );
        }
    }
    true
}
