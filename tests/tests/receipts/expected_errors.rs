//! A call that was expected to fail is no evidence that the server works.

use std::fs::File;

use mcp_probe_tests::{MockServer, receipts, run};
use serde_json::{Value, json};

use crate::scene::Scene;

/// `get_status` always fails, and the sidecar expects that. `get_note` works, and is called if `both`.
fn expect_error(scene: &Scene, both: bool) {
    let tools = ["get_status", "get_note"].map(MockServer::tool);
    scene.server.set_script(
        &json!({ "tools": tools, "calls": { "get_status": { "toolError": "no database" } } }),
    );
    let mut cases = json!({ "get_status": { "input": {}, "expect": { "status": "fail" } } });
    if both {
        cases["get_note"] = json!({ "input": {} });
    }
    scene.write(".mcp-probe.json", json!({ "tools": cases }).to_string());
}

#[test]
fn alone_it_gives_a_receipt_that_is_listed_only() {
    let scene = Scene::new();
    expect_error(&scene, false);
    scene.on_server("attest --key ci.key").succeeds().says("add a case that succeeds");
    scene.on_server("verify --key ci.pub").refuses("POLICY_UNMET").says("NO_CALL_PASSED");
    expect_error(&scene, true);
    scene.on_server("attest --key ci.key").succeeds();
    scene.on_server("verify --key ci.pub").succeeds().says("1 of 2 tools passed");
}

#[test]
fn only_probed_tools_withholds_its_tool() {
    let scene = Scene::new();
    expect_error(&scene, true);
    scene.on_server("attest --key ci.key").succeeds();
    scene.write("p.toml", "only-probed-tools = true");
    let session = File::open(
        scene.write("session", "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}\n"),
    )
    .unwrap();
    let listed = run(scene
        .command(&["exec", "--key", "ci.pub", "--policy", "p.toml", "--", "./server"])
        .stdin(session));
    assert_eq!(listed.succeeds().json()["result"]["tools"], json!([MockServer::tool("get_note")]));
}

#[test]
fn a_receipt_of_the_first_release_still_verifies_and_renews() {
    for both in [false, true] {
        let scene = Scene::new();
        expect_error(&scene, both);
        let mut statement = scene.statement();
        let predicate = &mut statement["predicate"];
        assert_eq!(
            predicate["calls"][0].as_object_mut().unwrap().remove("code"),
            Some("EXPECTED_ERROR".into())
        );
        predicate["checks"].as_array_mut().unwrap().retain(|check| check["status"] == "pass");
        (predicate["status"], predicate["probedAt"]) =
            (Value::from("pass"), json!(receipts::days_ago(25)));
        scene.write("old.json", receipts::sign(&statement, &scene.key_pair("ci")));
        scene.words("trust add file:server --key ci.pub").succeeds();
        scene.words("import old.json").succeeds();
        scene.on_server("verify").succeeds();
        scene.on_server("renew --key ci.key").succeeds();
        assert_eq!(scene.stored_receipts(), 2);
        scene.on_server("verify").exits(i32::from(!both));
    }
}

#[test]
fn a_renewal_fails_when_a_call_that_worked_is_now_expected_to_fail() {
    let scene = Scene::new();
    expect_error(&scene, true);
    scene.on_server("attest").succeeds();
    let tools = ["get_status", "get_note"].map(MockServer::tool);
    scene.server.set_script(
        &json!({ "tools": tools, "methods": { "tools/call": { "toolError": "no database" } } }),
    );
    let case = json!({ "input": {}, "expect": { "status": "fail" } });
    scene.write(
        ".mcp-probe.json",
        json!({ "tools": { "get_status": case, "get_note": case } }).to_string(),
    );
    scene.on_server("renew").exits(1).says("the call of get_note that passed before");
}
