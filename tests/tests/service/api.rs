//! One suite of the HTTP API, run on each database.

use std::process::Command;

use mcp_probe_receipt::{Digests, Sha256, Sha512, limits};
use mcp_probe_tests::{
    MockServer, outside,
    receipts::{days_ago, key, revocation, statement},
    run, saved,
};
use serde_json::Value;

use crate::team::{Team, by, failed, forged, id, release, with_dependency, with_tools};

on_each_database!(
    a_receipt_is_stored_once_for_each_signer_and_survives_a_kill,
    a_push_that_fails_the_policy_is_refused_and_not_stored,
    lists_are_filtered_and_paged_newest_first,
    current_keeps_what_a_verdict_needs,
    odd_names_are_stored_and_found,
    an_export_imports_byte_for_byte,
    pages_and_badges_follow_the_verdict,
    a_revoked_dependency_revokes_the_releases_that_hold_it,
);

fn a_receipt_is_stored_once_for_each_signer_and_survives_a_kill(team: &Team) {
    let service = team.serve(&[]);
    let statement = release("@acme/crm@1.0.0", 0);
    let (first, second) = (by("ci", &statement).replace(',', " , "), by("qa", &statement));
    let answer = service.post(&first).is(201).json();
    assert_eq!(answer["id"], id(&first));
    assert_eq!(answer["signer"], key("ci").public().id().to_string());
    service.post(by("ci", &statement)).is(200);
    for (_, bytes) in saved::forms(&format!("{:#}", serde_json::from_str::<Value>(&first).unwrap()))
    {
        service.post(bytes).is(200);
    }
    service.post(&second).is(201);
    drop(service);

    let stored = team.serve(&[]).get(&format!("/v1/receipts/{}", id(&first))).is(200).text;
    let mut lines: Vec<&str> = stored.lines().collect();
    lines.sort_by_key(|line| *line != first);
    assert_eq!(lines, [first, second]);
}

fn a_push_that_fails_the_policy_is_refused_and_not_stored(team: &Team) {
    let service = team.serve(&[]);
    let good = release("other@1.0.0", 0);
    for (body, status, code) in [
        (by("stranger", &good), 403, "UNTRUSTED_SIGNER"),
        (by("qa", &good), 403, "UNTRUSTED_SIGNER"),
        (forged(&good), 403, "BAD_SIGNATURE"),
        (by("ci", &release("other@1.0.0", -1)), 400, "NOT_YET_VALID"),
        (good.to_string(), 400, "BAD_RECEIPT"),
        ("[".repeat(100_000), 400, "BAD_RECEIPT"),
        (String::new(), 400, "BAD_RECEIPT"),
    ] {
        let answer = service.post(body).is(status);
        assert_eq!(answer.headers["content-type"], "application/problem+json");
        assert_eq!(answer.json()["code"], code);
    }
    service.post(format!("{0}\n{0}", by("ci", &good))).is(400).says("one receipt in each request");
    service.post(vec![b'x'; limits::RECEIPT_BYTES + 1]).is(413);
    service.post(vec![b'x'; limits::RECEIPT_BYTES + 100_000]).is(413);
    assert_eq!(service.ids(""), [""; 0]);
    service.get(&format!("/v1/receipts/{}", id(&by("ci", &good)))).is(404);

    let line = by("ci", &good);
    let largest = format!("{{{}{}", " ".repeat(limits::RECEIPT_BYTES - line.len()), &line[1..]);
    service.post(largest).is(201);
}

fn lists_are_filtered_and_paged_newest_first(team: &Team) {
    let service = team.serve(&[]);
    let both = Digests { sha256: Some(Sha256::of("both")), sha512: Some(Sha512::of("both")) };
    let lines = [
        by("ci", &with_dependency(release("@acme/crm@2.0.0", 1), "pkg:npm/zod@4.0.0")),
        by("qa", &with_dependency(release("@acme/crm@1.0.0", 2), "pkg:npm/zod@3.0.0")),
        by("ci", &failed(with_tools(release("@acme/crm-x@1.0.0", 3), &[MockServer::tool("drop")]))),
        by("ci", &revocation("file:tool", Sha256::of("both"), days_ago(4))),
        by("ci", &statement("file:tool", both, days_ago(400))),
    ];
    service.store(&[3, 0, 4, 2, 1].map(|index| lines[index].clone()));
    let qa = key("qa").public().id();
    for (query, expected) in [
        ("limit=2".to_owned(), vec![0, 1, 2, 3, 4]),
        ("purl=pkg:npm/%2540acme/crm&limit=1".into(), vec![0, 1]),
        ("purl=pkg:npm/@acme/crm@1.0.0".into(), vec![1]),
        ("purl=file:tool".into(), vec![3, 4]),
        (format!("digest={}", Sha256::of("both")), vec![3, 4]),
        (format!("digest=sha512:{}", Sha512::of("both")), vec![4]),
        ("tool=drop".into(), vec![2]),
        ("tool=get_status&status=pass&purl=file:tool".into(), vec![4]),
        ("dependency=zod".into(), vec![0, 1]),
        ("dependency=pkg:npm/zod@3.0.0".into(), vec![1]),
        (format!("signer={qa}"), vec![1]),
        ("signer=qa".into(), vec![1]),
        ("status=fail".into(), vec![2]),
        ("status=revoked".into(), vec![3]),
        ("tool=%25&purl=%27%20OR%201%3D1--".into(), vec![]),
        ("tool=%00&signer=%00&dependency=%00%ff".into(), vec![]),
    ] {
        let expected: Vec<String> = expected.into_iter().map(|index| id(&lines[index])).collect();
        assert_eq!(service.ids(&query), expected, "{query}");
    }
    for query in
        ["digets=1", "digest=1", "status=ok", "limit=0", "limit=1001", "cursor=x", "tool=a&tool=b"]
    {
        service.get(&format!("/v1/receipts?{query}")).is(400);
    }
}

fn current_keeps_what_a_verdict_needs(team: &Team) {
    let service = team.serve(&[]);
    let name = "@acme/crm@1.0.0";
    let mut other_server = release(name, 9);
    other_server["predicate"]["server"] = "staging".into();
    let tie = release(name, 1);
    let kept = [
        by("ci", &tie),
        by("ci", &failed(tie.clone())),
        by("qa", &release(name, 8)),
        by("ci", &other_server),
        by("ci", &revocation(&format!("pkg:npm/{name}"), Sha256::of(name), days_ago(10))),
        by("ci", &revocation(&format!("pkg:npm/{name}"), Sha256::of(name), days_ago(11))),
    ];
    service.store(&kept);
    service.store(&[by("ci", &release(name, 3)), by("ci", &failed(release(name, 4)))]);
    let (mut listed, mut expected) =
        (service.ids("current=true&limit=1"), kept.map(|line| id(&line)));
    listed.sort();
    expected.sort();
    assert_eq!(listed, expected);
}

fn odd_names_are_stored_and_found(team: &Team) {
    let service = team.serve(&[]);
    let long: String = (0..100).map(|n| Sha256::of([n]).to_string()).collect();
    let tools: Vec<_> = (0..450).map(|n| MockServer::tool(&format!("t{n}"))).collect();
    let about = |name: &str| statement(name, Sha256::of(name), days_ago(0));
    let lines = [
        by("ci", &with_tools(about(&format!("file:{long}")), &[MockServer::tool(&long)])),
        by("ci", &with_tools(about(r"file:caf\u{e9}\u{0}"), &tools)),
    ];
    service.store(&lines);
    assert_eq!(service.ids(&format!("purl=file:{long}&tool={long}")), [id(&lines[0])]);
    assert_eq!(service.ids("purl=file:caf%C3%A9%00&tool=t449"), [id(&lines[1])]);
    service.get("/").is(200).says(&long).says(r"caf\u{e9}\u{0}");
}

fn an_export_imports_byte_for_byte(team: &Team) {
    let mut lines: Vec<_> =
        (0..120).map(|n| by("ci", &release(&format!("a@1.0.{n}"), 0))).collect();
    team.write(
        "in.jsonl",
        format!("{}\nbroken\n{}\n", by("stranger", &release("a@2", 0)), lines[0]),
    );
    run(&mut team.serve_command(&["--import", "in.jsonl"])).exits(1).says("UNTRUSTED_SIGNER");
    team.write("in.jsonl", lines.join("\r\n"));
    let imported = run(&mut team.serve_command(&["--import", "in.jsonl"])).succeeds();
    imported.says("119 stored, 1 already there, 0 refused");
    run(&mut team.serve_command(&["--export", "out.jsonl"])).succeeds();

    let mut streamed = team.command(&["serve", "--database", "a b#?.db", "--import", "/dev/stdin"]);
    let mut cat = Command::new("cat");
    let mut cat =
        cat.arg(team.path("out.jsonl")).stdout(std::process::Stdio::piped()).spawn().unwrap();
    run(streamed.stdin(cat.stdout.take().unwrap())).succeeds().says("120 stored");
    cat.wait().unwrap();
    let again = team.run(&["serve", "--database", "a b#?.db", "--export", "-"]).succeeds().stdout;
    assert_eq!(again, team.read("out.jsonl"));
    let mut exported: Vec<&str> = again.lines().collect();
    exported.sort_unstable();
    lines.sort();
    assert_eq!(exported, lines);
}

fn a_revoked_dependency_revokes_the_releases_that_hold_it(team: &Team) {
    let (service, dependency) = (team.serve(&[]), "pkg:npm/dep@1.1.0");
    let shows = |name: &str, state: &str, badge: &str| {
        let purl = format!("purl=pkg:npm/{name}");
        service.get(&format!("/v1/badge?{purl}")).is(200).says(&format!("mcp-probe: {badge}<"));
        service.get(&format!("/package?{purl}")).is(200).says(&format!(">{state}</span>"));
    };
    service.store(&[
        by("ci", &with_dependency(release("a@1.0.0", 1), dependency)),
        by("ci", &with_dependency(release("b@1.0.0", 1), "pkg:npm/dep@1.2.0")),
    ]);
    shows("a", "fresh", "verified");
    service.store(&[by("ci", &revocation(dependency, Sha256::of(dependency), days_ago(0)))]);
    shows("a", "revoked", "revoked");
    shows("b", "fresh", "verified");
}

fn pages_and_badges_follow_the_verdict(team: &Team) {
    let service = team.serve(&[]);
    let shows = |state: &str, badge: &str| {
        service.get("/v1/badge?purl=pkg:npm/a").is(200).says(&format!("mcp-probe: {badge}<"));
        for page in ["/package?purl=pkg:npm/a", "/search?q=npm/a"] {
            service.get(page).is(200).says(&format!(">{state}</span>"));
        }
    };
    service.get("/v1/badge?purl=pkg:npm/a").says("no receipt");
    service.get("/").is(200).says("No receipts yet");
    for (statement, state, badge) in [
        (release("a@1.10.0", 40), "expired", "expired"),
        (release("a@1.9.0", 0), "expired", "expired"),
        (release("a@1.10.0", 25), "expiring", "expiring"),
        (failed(release("a@1.10.0", 2)), "failing", "failing"),
        (release("a@1.10.0", 1), "fresh", "verified"),
        (revocation("file:a.tgz", Sha256::of("a@1.10.0"), days_ago(0)), "revoked", "revoked"),
    ] {
        let line = by("ci", &statement);
        service.post(&line).is(201);
        shows(state, badge);
        service.get("/").is(200).says(&format!(">{state}</span>"));
        service.get(&format!("/receipt?id={}", id(&line))).is(200);
        service.get(&format!("/search?q={:.8}", id(&line))).says(&id(&line));
    }
    service.get("/v1/badge?purl=pkg:npm/a@1.9.0").says("verified");
}

#[test]
#[ignore = "needs schemathesis and PostgreSQL"]
fn schemathesis_finds_no_server_error() {
    mcp_probe_tests::cut_network!();
    let team = Team::on_postgres();
    let service = team.serve(&["--rate-limit", "0"]);
    let revoked = revocation("pkg:npm/a@1.0.0", Sha256::of("a@1.0.0"), days_ago(0));
    service.store(&[by("ci", &release("a@1.0.0", 1)), by("ci", &revoked)]);
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,\
                      response_schema_conformance";
    let mut command = team.program(outside::installed("schemathesis/bin/schemathesis"));
    command.args(["run", &format!("{}/openapi.json", service.url), "--url", &service.url]);
    command.args(["--checks", checks, "--seed", "7", "--max-examples", "30"]);
    command.args(["--phases", "coverage,fuzzing", "--suppress-health-check", "all"]);
    run(command.env("NO_PROXY", "127.0.0.1")).succeeds();
    let log = service.log();
    assert!(log.lines().count() > 100 && !log.contains(r#""status":5"#), "{log:.2000}");
}
