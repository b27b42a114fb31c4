//! `mcp-probe audit`.

use mcp_probe_receipt::Sha256;
use mcp_probe_tests::{
    MockServer, free_port,
    receipts::{days_ago, revocation, statement},
    repository, run, saved,
};
use serde_json::{Value, json};

use crate::team::{Team, by, failed, forged, release};

/// Two keys of each item, joined by a space.
pub fn pairs(list: &Value, first: &str, second: &str) -> Vec<String> {
    let pair = |item: &Value| [first, second].map(|key| item[key].as_str().unwrap()).join(" ");
    list.as_array().unwrap().iter().map(pair).collect()
}

fn history() -> Vec<String> {
    vec![
        by("ci", &release("@acme/crm@1.2.0", 40)),
        by("ci", &release("@acme/crm@1.9.0", 9)),
        by(
            "ci",
            &revocation("pkg:npm/@acme/crm@1.9.0", Sha256::of("@acme/crm@1.9.0"), days_ago(8)),
        ),
        by("ci", &release("@acme/crm@1.10.0", 25)),
        by("qa", &release("@acme/crm@2.0.0", 3)),
        by("qa", &failed(release("@acme/crm@2.0.0", 2))),
        by("qa", &release("@acme/crm@2.1.0", 1)),
    ]
}

#[test]
fn a_package_is_audited_from_its_sources_a_folder_or_the_store() {
    let team = Team::new();
    let service = team.serve(&[]);
    service.store(&history());
    for (index, line) in history().iter().enumerate() {
        team.write(format!("folder/{index}/receipt.json"), line);
    }
    let check = |arguments: &[&str]| {
        let report = team.run(&[&["audit", "-o", "json"], arguments].concat()).succeeds().json();
        let brief = |lines: Vec<String>| lines.join(", ").replace("pkg:npm/@acme/crm@", "");
        assert_eq!(
            brief(pairs(&report["releases"], "name", "state")),
            "2.1.0 fresh, 2.0.0 failing, 1.10.0 expiring, 1.9.0 revoked, 1.2.0 expired"
        );
        assert_eq!(
            brief(pairs(&report["findings"], "kind", "subject")),
            "refused 1.2.0, refused 1.9.0, refused 2.0.0, signer-changed 2.0.0, expiring 1.10.0"
        );
    };
    check(&["folder"]);
    team.set_sources(&[&service.url]);
    team.write("one.json", &history()[1]);
    team.run(&["audit", "one.json"]).says("REVOKED");
    check(&["@acme/crm", "--offline"]);
    check(&[]);

    team.run(&["audit"]).succeeds().says("2 of 5 releases verified; 5 findings");
    team.run(&["audit", "--fail-on"]).exits(1);
    team.run(&["audit", "--fail-on", "unwrapped,signer-changed"]).exits(1);
    team.run(&["audit", "--fail-on", "unwrapped"]).succeeds();
    team.set_sources(&[&format!("http://127.0.0.1:{}", free_port())]);
    team.run(&["audit"]).exits(2).says("not-checked");
    team.run(&["audit", "missing/folder"]).exits(2).says("no such file");
}

#[test]
fn forged_untrusted_and_broken_receipts_are_findings_and_markup_stays_text() {
    let team = Team::new();
    let hostile = "file:<img src=x>|[a](b)";
    team.write("folder/good.json", by("ci", &release("a@1.0.0", 1)));
    team.write("folder/beside.json", forged(&release("a@1.0.0", 0)));
    team.write("folder/stranger.json", by("stranger", &release("a@2.0.0", 0)));
    team.write("folder/forged.json", forged(&statement(hostile, Sha256::of(""), days_ago(0))));
    team.write("folder/cut.json", "{");
    let report = team.run(&["audit", "folder", "-o", "json"]).succeeds().json();
    let verified: Vec<_> =
        report["releases"].as_array().unwrap().iter().map(|r| &r["verified"]).collect();
    assert_eq!(verified, [false, false, true]);
    assert_eq!(
        pairs(&report["findings"], "kind", "subject")[1..],
        [
            "refused pkg:npm/a@2.0.0",
            "signer-changed pkg:npm/a@2.0.0",
            "bad-receipt folder/cut.json",
            "bad-receipt pkg:npm/a@1.0.0",
        ]
    );
    (team.run(&["audit", "folder", "-o", "markdown"]).succeeds())
        .says("| refused | file:&lt;img src=x&gt;\\|\\[a\\](b)")
        .says("BAD_SIGNATURE")
        .says("UNTRUSTED_SIGNER")
        .never_says("<img");
}

#[test]
fn a_host_config_and_a_fleet_of_its_reports() {
    let team = Team::new();
    let [known, unknown] =
        ["known", "unknown"].map(|name| team.mock_server(name, &MockServer::healthy()).path);
    let servers = json!({ "known": { "command": known }, "unknown": { "command": unknown } });
    team.write("mcp.json", json!({ "mcpServers": servers }).to_string());
    team.run(&["attest", "--", "./known"]).succeeds();
    team.run(&["host", "wrap", "--file", "mcp.json", "known"]).succeeds();
    let report = team.run(&["audit", "mcp.json", "-o", "json"]).succeeds().json();
    assert_eq!(pairs(&report["servers"], "name", "state"), ["known fresh", "unknown no-receipt"]);
    assert_eq!(report["findings"].as_array().unwrap().len(), 2, "{report:#}");

    let mut status = team.run(&["host", "status", "--file", "mcp.json", "-o", "json"]).json();
    status["servers"].as_array_mut().unwrap().truncate(1);
    let machine = |name: &str, age: i64, probed: i64| {
        let mut status = status.clone();
        (status["machine"], status["generatedAt"]) = (name.into(), json!(days_ago(age)));
        status["servers"][0]["receipt"]["probedAt"] = json!(days_ago(probed));
        status["servers"][0]["receipt"]["expiresAt"] = json!(days_ago(probed - 30));
        status
    };
    let (mut earlier, mut odd) = (machine("ada", 3, 40), machine("bo\u{1b}[2J", 0, 28));
    earlier["servers"][0]["receipt"]["signer"] = "someone else".into();
    odd["policyDigest"] = json!(Sha256::of("another policy"));
    team.write("fleet/ada.jsonl", format!("{earlier}\n{}", machine("ada", 0, 1)));
    team.write("fleet/bo.json", odd.to_string());
    for (_, bytes) in saved::forms(&format!("{:#}", machine("cy", 20, 35))) {
        team.write("fleet/cy.json", bytes);
        let report = team.run(&["audit", "fleet", "-o", "json"]).succeeds().json();
        let states = pairs(&report["servers"], "machine", "state");
        assert_eq!(states, ["ada fresh", r"bo\u{1b}[2J expiring", "cy expired"]);
        let kinds: Vec<_> =
            report["findings"].as_array().unwrap().iter().map(|f| &f["kind"]).collect();
        assert_eq!(
            kinds,
            ["refused", "signer-changed", "expiring", "policy-differs", "stale-report"]
        );
    }
    team.run(&["audit", "fleet"]).says("2 of 3 servers verified").never_says("\u{1b}");
    team.write("fleet/cy.json", r#"{"machine": "cy"}"#);
    team.run(&["audit", "fleet"]).exits(2).says("fleet/cy.json");
}

#[test]
fn a_lock_becomes_a_bill_of_materials() {
    let team = Team::new();
    let mut statement = release("@acme/crm@1.0.0", 0);
    let copy =
        json!({ "purl": "pkg:npm/@a/b@1.0.0+x", "archives": [{ "sha256": Sha256::of("b") }] });
    statement["predicate"]["lock"]["packages"].as_array_mut().unwrap().extend([copy.clone(), copy]);
    team.write("r.json", by("ci", &statement));
    let bom = team.run(&["show", "--sbom", "r.json"]).succeeds().json();
    assert_eq!(bom["metadata"]["component"]["purl"], "pkg:npm/%40acme/crm@1.0.0");
    let purl = "pkg:npm/%40a/b@1.0.0%2Bx";
    assert_eq!(
        bom["components"],
        json!([{
            "type": "library", "bom-ref": purl, "purl": purl, "group": "@a", "name": "b", "version": "1.0.0+x",
            "hashes": [{ "alg": "SHA-256", "content": Sha256::of("b") }],
            "properties": [{ "name": "mcp-probe:probed", "value": "false" }],
        }])
    );
}

#[test]
fn the_commands_of_the_auditors_page_run() {
    let team = Team::new();
    let releases = ["2.4.0", "2.4.1"].map(|it| by("ci", &release(&format!("@acme/crm@{it}"), 1)));
    team.import(&releases);
    team.write("receipt.json", &releases[1]);
    team.mock_server("s", &MockServer::healthy());
    team.write("mcp.json", json!({ "mcpServers": { "s": { "command": "./s" } } }).to_string());
    let status = team.run(&["host", "status", "--file", "mcp.json", "-o", "json"]);
    team.write("reports/laptop.json", status.stdout);
    let registry = format!("http://127.0.0.1:{}", free_port());

    let page = team.read(repository().join("docs/auditors.md"));
    let commands = page.split("| `mcp-probe ").skip(1).map(|rest| rest.split('`').next().unwrap());
    // The registry is down and there is no all.zip, so three of them are incomplete.
    let expected = [
        (0, "2.4.1"),
        (0, "CycloneDX"),
        (2, "@acme/crm"),
        (2, "all.zip"),
        (1, "2.4.0"),
        (2, "2 of 2 releases verified"),
        (0, "0 of 1 server"),
    ];
    assert_eq!(commands.clone().count(), expected.len());
    for (command, (status, text)) in commands.zip(expected) {
        let mut command = team.command(&Vec::from_iter(command.split(' ')));
        command.env("npm_config_registry", &registry).env("npm_config_fetch_retries", "0");
        run(&mut command).exits(status).says(text);
    }
}
