//! Machines' reports: pushed, stored, and judged by the service and by `audit`.

use std::{fs, time::SystemTime};

use mcp_probe_receipt::{Bundle, Lock, Sha256, Span, Time};
use mcp_probe_tests::{
    MockServer,
    receipts::{days_ago, key},
    run, wait_until,
};
use serde_json::{Value, json};

use crate::{
    audit::pairs,
    team::{
        Answer, REPORTERS, REVOKERS, Team, by, dependency_revoked_by, id, release, revoked_by,
        with_dependency,
    },
};

on_each_database!(
    only_a_reporter_speaks_and_only_for_itself_and_only_forwards,
    the_service_and_an_audit_judge_by_their_own_policy,
    the_page_shows_each_push_and_each_expiry_at_once
);

/// What a machine says of a server that it verified with `statement`, signed by `signer`.
pub fn running(name: &str, signer: &str, statement: &Value) -> Value {
    let (subject, predicate) = (&statement["subject"][0], &statement["predicate"]);
    let lock: Option<Lock> = serde_json::from_value(predicate["lock"].clone()).unwrap();
    json!({
        "host": "cursor", "file": "mcp.json", "name": name, "wrapped": true, "verified": true, "reasons": [], "subject": subject,
        "receipt": { "id": id(&by(signer, statement)), "signer": key(signer).public().id().to_string(), "probedAt": predicate["probedAt"], "expiresAt": days_ago(-20) },
        "lockDigest": lock.as_ref().map(Lock::digest), "dependencies": lock.as_ref().map(|lock| Vec::from_iter(lock.dependencies())),
    })
}

pub fn report(age_in_days: i64, servers: &[Value]) -> Value {
    json!({ "machine": "laptop", "generatedAt": days_ago(age_in_days), "policyDigest": Sha256::of(""), "servers": servers })
}

pub fn signed(machine: &str, report: &Value) -> String {
    Bundle::sign_report(report, &key(machine)).unwrap().as_line().to_owned()
}

fn only_a_reporter_speaks_and_only_for_itself_and_only_forwards(team: &Team) {
    team.set_policy(REPORTERS);
    let service = team.serve(&[]);
    let server = |name| [running(name, "ci", &release("a@1.0.0", 1))];
    let (old, new) =
        (signed("ada", &report(2, &server("first"))), signed("ada", &report(1, &server("second"))));
    service.report(&old).is(201);
    assert_eq!(service.report(&new).is(201).json()["missing"].as_array().unwrap().len(), 1);
    service.report(&new).is(200);
    service.report(&old).is(409).says("no newer");
    service.report(&signed("ada", &report(-1, &[]))).is(400).says("clock");

    // A trusted signer is no reporter, a receipt is no report, and a report is no receipt.
    service.report(&signed("ci", &report(0, &[]))).is(403).says("reporters");
    service.report(&by("ada", &release("a@1.0.0", 0))).is(400).says("not a machine's report");
    service.post(signed("ci", &report(0, &[]))).is(400);
    service.report(&report(0, &[]).to_string()).is(400).says("host status --push");
    service.report(&signed("ada", &json!({ "machine": "x" }))).is(400);
    let parsed = |line: &str| serde_json::from_str::<Value>(line).unwrap();
    let mut changed = parsed(&signed("ada", &report(0, &[])));
    changed["dsseEnvelope"]["signatures"] = parsed(&new)["dsseEnvelope"]["signatures"].clone();
    service.report(&changed.to_string()).is(403).says("BAD_SIGNATURE");

    let mut impostor = report(0, &server("third"));
    impostor["machine"] = "ada".into();
    assert_eq!(service.report(&signed("bo", &impostor)).is(201).json()["machine"], "bo");
    let audit = team.run(&["audit", "--reports", &service.url, "-o", "json"]).succeeds().json();
    assert_eq!(pairs(&audit["servers"], "machine", "name"), ["ada second", "bo third"]);
    service.get("/machines").says("second").says("third").never_says("first");

    for scope in 0..=32 {
        let mut scoped = report(0, &[]);
        scoped["scope"] = format!("/{scope}/mcp.json").into();
        service.report(&signed("bo", &scoped)).is(if scope < 31 { 201 } else { 400 });
    }
    team.set_policy("reporters = [{ key = \"ada.pub\" }]");
    wait_until("bo is retired", || !service.get("/machines").text.contains("third"));
    let list = service.get("/v1/reports").json();
    assert_eq!(list["reports"].as_array().unwrap().len(), 1);
    assert_eq!(
        service
            .get(&format!("/v1/reports/{}", list["reports"][0]["slot"].as_str().unwrap()))
            .text
            .trim(),
        new
    );
    service.get("/v1/reports/none").is(404);
}

fn the_service_and_an_audit_judge_by_their_own_policy(team: &Team) {
    let top = format!("{REPORTERS}\n{REVOKERS}");
    team.set_policy(&top);
    let (service, auditor) = (team.serve(&[]), Team::new());
    auditor.set_policy(&top);
    let [crm, notes] = [("crm@1.0.0", "1.1.0"), ("notes@1.0.0", "1.2.0")].map(|(name, version)| {
        with_dependency(release(name, 1), &format!("pkg:npm/dep@{version}"))
    });
    let mut relocked = crm.clone();
    relocked["predicate"]["lock"]["document"] = "{\"other\":1}".into();
    service.store(&[by("ci", &crm), by("ci", &notes)]);
    let script = mcp_probe_tests::receipts::statement("file:s.js", Sha256::of("s"), days_ago(1));
    service
        .report(&signed(
            "ada",
            &report(0, &[running("crm", "ci", &crm), running("notes", "ci", &notes)]),
        ))
        .is(201);
    service.get("/machines").says("no report from it");
    service
        .report(&signed(
            "bo",
            &report(0, &[running("own", "bo", &relocked), running("unproven", "ci", &script)]),
        ))
        .is(201);

    let shows = |wanted: &str, expected: &[&str]| {
        let runs = if wanted.is_empty() { vec![] } else { vec!["--runs", wanted] };
        let audit = auditor
            .run(&[&["audit", "-o", "json", "--reports", &service.url], &runs[..]].concat())
            .succeeds();
        assert_eq!(pairs(&audit.json()["servers"], "name", "state"), expected, "{wanted}");
        let page = service.get(&format!("/machines?runs={wanted}")).is(200);
        let mut states = [
            page.states().join("\n"),
            Vec::from_iter(
                expected.iter().map(|it| it.split_once(' ').unwrap().1.replace('-', " ")),
            )
            .join("\n"),
        ]
        .map(|all| Vec::from_iter(all.lines().map(str::to_owned)));
        states.iter_mut().for_each(|all| all.sort());
        assert_eq!(states[0], states[1], "{wanted}");
        (audit, page)
    };
    shows("", &["crm fresh", "notes fresh", "own refused", "unproven no-receipt"])
        .0
        .says("UNTRUSTED_SIGNER");
    let (audit, page) = shows("dep@1.1.0", &["crm fresh", "own refused"]);
    assert_eq!(
        audit.says("1 server with no lock").json()["servers"][0]["through"],
        json!(["pkg:npm/dep@1.1.0"])
    );
    page.says("1 server with no lock");
    shows("dep@>=1.2", &["notes fresh"]);
    shows(&Sha256::of("s").to_string(), &["unproven no-receipt"]);
    shows("absent", &[]).0.says("no server is known to run it");

    service.store(&[dependency_revoked_by("security", "pkg:npm/dep@1.1.0")]);
    shows("dep", &["crm revoked", "notes fresh", "own revoked"]);
    service.store(&[revoked_by("ci", "notes@1.0.0")]);
    shows("notes", &["notes revoked"]);
    service.get("/machines?runs=pkg:cargo/serde").is(400);
    auditor.run(&["audit", "--runs", "dep"]).exits(2).says("--reports URL");

    // An auditor who does not know a machine's key says so, and does not pass.
    auditor.set_policy("reporters = [{ key = \"ada.pub\" }]");
    auditor
        .run(&["audit", "--reports", &service.url])
        .exits(2)
        .says("not among the policy's reporters");
}

fn with_a_wrapped_server(config: &str) -> Team {
    let team = Team::new();
    let server = team.mock_server("s", &MockServer::healthy()).path;
    team.write(config, json!({ "mcpServers": { "work": { "command": server } } }).to_string());
    team.run(&["attest", "--", "./s"]).succeeds();
    team.run(&["host", "wrap", "--file", config]).succeeds();
    team
}

#[test]
fn host_status_pushes_its_report_and_the_receipts_that_the_service_lacks() {
    let (team, laptop) = (Team::new(), with_a_wrapped_server("mcp.json"));
    team.write("token", "secret-token");
    let service = team.serve(&["--read-token-file", "token"]);
    let push = ["host", "status", "--file", "mcp.json", "--push", &service.url];
    laptop.run(&push).exits(1).says("`reporters`").says("local.pub");
    fs::copy(laptop.state().join("keys/local.pub"), team.state().join("laptop.pub")).unwrap();
    let reporters = "reporters = [{ key = \"laptop.pub\" }]";
    team.set_policy(reporters);
    laptop.run(&push).succeeds().says("pushed");
    laptop.run(&[&push[..], &["work"]].concat()).exits(2).says("would hide the rest");
    let page = || Answer::to(service.request("/machines").bearer_auth("secret-token"));
    assert_eq!(page().says("does not trust").states(), ["refused"]);
    for path in ["/machines", "/v1/reports"] {
        service.get(path).is(401);
    }

    team.set_policy(&format!(
        "{reporters}\n[[trust]]\npackages = [\"file:*\"]\nsigners = [{{ key = \"laptop.pub\" }}]"
    ));
    wait_until("the key is trusted", || page().states() == ["no receipt"]);
    laptop.run(&push).succeeds();
    assert_eq!(page().states(), ["fresh"]);
    let mut audit = team.command(&["audit", "--reports", &service.url]);
    run(&mut audit).exits(2).says("MCP_PROBE_READ_TOKEN");
    run(audit.env("MCP_PROBE_READ_TOKEN", "secret-token"))
        .succeeds()
        .says("1 of 1 server verified");

    // A config stays for as long as it exists.
    let whole = ["host", "status", "--push", &service.url];
    laptop.run(&whole).succeeds();
    assert_eq!(page().states(), ["fresh"]);
    fs::remove_file(laptop.path("mcp.json")).unwrap();
    laptop.run(&whole).succeeds();
    assert!(page().states().is_empty());
}

#[test]
fn a_strict_policy_holds_for_reports_configs_and_folders_of_configs() {
    let team = with_a_wrapped_server("configs/ada/mcp.json");
    team.write("configs/bo/.cursor/mcp.json", team.read("configs/ada/mcp.json"));
    team.write(
        "configs/cy/config.toml",
        format!("[mcp_servers.work]\ncommand = {}", json!(team.path("s"))),
    );
    team.write("configs/cy/Cargo.toml", "[package]");
    team.write(
        "report.json",
        team.run(&["host", "status", "--file", "configs/ada/mcp.json", "-o", "json"]).stdout,
    );
    let trust = |key: &str| {
        format!(
            "[[trust]]\npackages = [\"*\"]\nsigners = [{{ key = {} }}]",
            json!(team.state().join(key))
        )
    };
    let local = trust("keys/local.pub");
    for (policy, state) in [
        (local.clone(), "fresh"),
        ("deny = [\"file:other\"]".into(), "fresh"),
        ("deny = [\"file:s\"]".into(), "refused"),
        (format!("deny = [\"file:s\"]\n{local}"), "refused"),
        (format!("forbid-tools = [\"get_*\"]\n{local}"), "refused"),
        (trust("ci.pub"), "refused"),
    ] {
        team.write("strict.toml", &policy);
        for (target, count) in [("report.json", 1), ("configs/ada/mcp.json", 1), ("configs", 3)] {
            let audit = team
                .run(&[
                    "audit",
                    target,
                    "--policy",
                    "strict.toml",
                    "-o",
                    "json",
                    "--fail-on",
                    "refused,bad-receipt",
                ])
                .exits(i32::from(state != "fresh"));
            assert_eq!(
                pairs(&audit.json()["servers"], "name", "state"),
                vec![format!("work {state}"); count],
                "{target} under {policy}"
            );
        }
    }
    team.write("configs/cut.json", "{\"mcpServers\": {");
    team.run(&["audit", "configs"])
        .exits(2)
        .says("configs/bo/.cursor/mcp.json")
        .says("not-checked");
}

#[test]
fn an_unsigned_report_is_overruled_by_bad_news_and_hides_no_signed_one() {
    let team = Team::new();
    let crm = with_dependency(release("crm@1.0.0", 1), "pkg:npm/dep@1.1.0");
    team.write("reports/a.json", report(0, &[running("crm", "bo", &crm)]).to_string());
    team.run(&["audit", "reports"]).says("1 of 1 server verified");
    team.set_policy("deny = [\"pkg:npm/dep@^1\"]");
    team.run(&["audit", "reports"]).says("POLICY_UNMET").says("0 of 1 server");
    team.set_policy(&format!("{REVOKERS}\n{REPORTERS}"));
    team.import(&[dependency_revoked_by("security", "pkg:npm/dep@1.1.0")]);
    team.run(&["audit", "reports"]).says("revoked its dependency");

    let mut impostor = report(0, &[running("harmless", "ci", &release("a@1.0.0", 1))]);
    impostor["machine"] = "ada".into();
    team.write("reports/a.json", impostor.to_string());
    team.write("reports/b.json", signed("ada", &report(1, &[running("crm", "ci", &crm)])));
    team.run(&["audit", "reports"]).says("revoked its dependency");
}

fn the_page_shows_each_push_and_each_expiry_at_once(team: &Team) {
    team.set_policy(REPORTERS);
    let (service, mut statement) = (team.serve(&[]), release("a@1.0.0", 1));
    let shows = |text: &str| service.get("/machines").text.contains(text);
    let end = Time::from(SystemTime::now()).plus(Span::from_secs(8));
    statement["predicate"]["expiresAt"] = json!(end);
    service.report(&signed("ada", &report(2, &[running("first", "ci", &statement)]))).is(201);
    assert!(shows("first") && shows("0 verified"));
    service.report(&signed("ada", &report(1, &[running("second", "ci", &statement)]))).is(201);
    assert!(shows("second") && !shows("first"));
    service.store(&[by("ci", &statement)]);
    assert!(shows("1 verified") || end < SystemTime::now().into());
    wait_until("the receipt has expired", || end < SystemTime::now().into());
    assert!(shows("0 verified"));
}
