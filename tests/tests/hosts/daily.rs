//! A month with a wrapped entry: what the person learns of each change, and that each hint cures.

use std::{fs, io::Write as _, thread};

use mcp_probe_tests::{CURSOR, Machine, MockServer, run};
use serde_json::{Value, json};

/// A server whose call passes only with the key from its entry.
fn needing_a_key(tools: &[&str]) -> Value {
    let tools = Vec::from_iter(tools.iter().map(|name| MockServer::tool(name)));
    json!({ "tools": tools, "calls": { "get_status": { "shell": "test \"$API_KEY\" = hunter2" } } })
}

/// The entry `work`, wrapped with `flags`.
fn working(flags: &str) -> (Machine, Value) {
    let machine = Machine::with_server();
    machine.server().set_script(&needing_a_key(&["get_status"]));
    machine.configure(
        CURSOR,
        json!({ "work": { "command": machine.server().path, "env": { "API_KEY": "hunter2" } } }),
    );
    machine.host("attest").succeeds();
    machine.host(format!("wrap {flags}").trim_end()).succeeds();
    let entry = machine.entry(CURSOR, "work");
    (machine, entry)
}

fn edit(machine: &Machine) {
    fs::File::options().append(true).open(&machine.server().path).unwrap().write_all(b"x").unwrap();
}

fn logged(machine: &Machine) -> Vec<String> {
    let log = machine.host("log work -o json").succeeds().json();
    Vec::from_iter(
        log["events"]
            .as_array()
            .unwrap()
            .iter()
            .map(|event| event["kind"].as_str().unwrap().to_owned()),
    )
}

#[test]
fn a_withheld_tool_shows_in_the_log_and_the_status_until_it_is_accepted() {
    let (machine, entry) = working("");
    machine.server().set_script(&needing_a_key(&["get_status", "get_more"]));
    assert_eq!(machine.start(&entry).unwrap(), ["get_status"]);
    assert_eq!(logged(&machine), ["start", "drift"]);
    machine.host("log").succeeds().says("get_more").never_says("hunter2");
    machine.follow_hint(&machine.host("status").succeeds().says("get_more").output());
    assert_eq!(machine.start(&entry).unwrap(), ["get_status", "get_more"]);
    machine.host("status").succeeds().never_says("get_more");
}

#[test]
fn a_protected_entry_tells_the_host_of_a_withheld_tool() {
    let (machine, _) = working("");
    machine.protect().succeeds();
    machine.server().set_script(&needing_a_key(&["get_status", "get_more"]));
    assert_eq!(
        machine.start(&machine.entry(CURSOR, "work")).unwrap(),
        ["get_status", "mcp_probe_withheld_tools"]
    );
}

#[test]
fn the_hint_of_each_refusal_cures_it() {
    let remove_receipts =
        |machine: &Machine| fs::remove_dir_all(machine.state().join("receipts")).unwrap();
    let fail = |machine: &Machine| {
        drop(machine.run(&["attest", "--server", "work", "--", "./server"]).exits(1))
    };
    let drift_and_age = |machine: &Machine| {
        machine.server().set_script(&needing_a_key(&["get_status", "get_more"]));
        machine.age_receipts(35);
    };
    let remove_policy =
        |machine: &Machine| fs::remove_file(machine.state().join("policy.toml")).unwrap();
    type Fault<'a> = &'a dyn Fn(&Machine);
    let faults: [(&str, Fault<'_>); 5] = [
        ("SUBJECT_MISMATCH", &edit),
        ("NO_RECEIPT", &remove_receipts),
        ("PROBE_FAILED", &fail),
        ("get_more", &drift_and_age),
        ("UNTRUSTED_SIGNER", &remove_policy),
    ];
    for (told, fault) in faults {
        let (machine, entry) = working("");
        fault(&machine);
        let refusal = machine.start(&entry).unwrap_err();
        assert!(refusal.contains(told), "{refusal}");
        assert!(logged(&machine).contains(&"refusal".into()));
        machine.follow_hint(&refusal);
        assert_eq!(machine.start(&entry).unwrap()[0], "get_status", "{told}");
    }
}

#[test]
fn the_hint_for_an_entry_in_a_named_file_names_that_file() {
    let machine = Machine::with_server();
    let file = machine
        .configure("elsewhere.json", json!({ "work": { "command": machine.server().path } }));
    run(machine.protect_command().args(["--yes", "--file"]).arg(file)).succeeds();
    edit(&machine);
    let entry = machine.entry("elsewhere.json", "work");
    machine.follow_hint(&machine.start(&entry).unwrap_err());
    assert_eq!(machine.start(&entry).unwrap(), ["get_status"]);
}

#[test]
fn of_several_sessions_with_a_renewal_due_one_renews_and_the_others_wait() {
    let (machine, entry) = working("");
    let lock =
        format!("mkdir {0} && sleep 0.3 && rmdir {0}", machine.home().join("lock").display());
    machine.server().set_script(&json!({ "tools": [MockServer::tool("get_status")], "calls": { "get_status": { "shell": lock } } }));
    machine.age_receipts(35);
    thread::scope(|scope| {
        for session in [(); 3].map(|()| scope.spawn(|| machine.start(&entry))) {
            assert_eq!(session.join().unwrap().unwrap(), ["get_status"]);
        }
    });
    assert_eq!(logged(&machine).iter().filter(|kind| *kind == "renewal").count(), 1);
}

#[test]
fn dev_follows_an_edit_but_not_a_changed_catalog_and_not_under_a_locked_policy() {
    let (machine, entry) = working("--dev");
    edit(&machine);
    machine.host("status").succeeds().says("edited");
    assert_eq!(machine.start(&entry).unwrap(), ["get_status"]);

    edit(&machine);
    machine.server().set_script(&needing_a_key(&["get_status", "get_more"]));
    let refusal = machine.start(&entry).unwrap_err();
    assert!(refusal.contains("get_more"), "{refusal}");
    machine.follow_hint(&refusal);
    assert_eq!(machine.start(&entry).unwrap().len(), 2);

    let policy = machine.read(machine.state().join("policy.toml"));
    let policy = policy.replace("keys/", &format!("{}/keys/", machine.state().display()));
    machine.write(machine.system_policy(), format!("locked = true\n{policy}"));
    machine.host("wrap --dev").exits(2).says("locked");
    edit(&machine);
    machine
        .run(&["exec", "--dev", "--server", "work", "--", "./server"])
        .refuses("SUBJECT_MISMATCH");
}

#[test]
fn a_path_that_the_sandbox_stopped_shows_in_the_status_with_its_cure() {
    let (machine, _) = working("");
    machine.protect().succeeds();
    machine.write(machine.home().join("notes/plan.txt"), "plan");
    let mut script = needing_a_key(&["get_status"]);
    script["start"] = json!({ "shell": "cat ~/notes/plan.txt" });
    machine.server().set_script(&script);
    machine.start(&machine.entry(CURSOR, "work")).unwrap();
    let status = machine.host("status").succeeds().says("notes/plan.txt").output();
    let cure = status
        .lines()
        .find(|line| line.contains("plan.txt"))
        .unwrap()
        .split_once("run mcp-probe ")
        .unwrap()
        .1;
    run(machine
        .program("sh")
        .args(["-c", &format!("\"$0\" {cure}")])
        .arg(mcp_probe_tests::binary()))
    .succeeds();
    machine.host("status").succeeds().never_says("plan.txt");
}

#[test]
fn a_gate_in_the_home_folder_is_named_so_that_another_home_can_use_the_config() {
    let machine = Machine::with_one_server();
    machine.install_gate();
    machine.adopt();
    let entry = machine.entry(CURSOR, "crm");
    assert_eq!(entry["command"], "${env:HOME}/.local/bin/mcp-probe");
    assert_eq!(machine.start(&entry).unwrap(), ["get_status"]);
}

#[test]
fn an_entry_whose_gate_is_gone_is_not_called_protected_and_the_hint_cures_it() {
    let machine = Machine::with_one_server();
    machine.install_gate();
    machine.adopt();
    fs::remove_dir_all(machine.home().join(".local/bin")).unwrap();
    machine.host("status").succeeds().says("0 of 1").says("mcp-probe host wrap crm");
    machine.host("wrap crm").succeeds();
    assert_eq!(machine.start(&machine.entry(CURSOR, "crm")).unwrap(), ["get_status"]);
}

#[test]
fn a_renewal_that_is_not_yet_needed_waits_for_the_session_to_end() {
    let (machine, entry) = working("");
    machine.age_receipts(25);
    let mut session = machine.open(&entry).unwrap();
    session.text("get_status", &json!({}));
    assert!(!logged(&machine).contains(&"renewal".into()));
    assert!(!session.end().contains("expires in"));
    machine.wait_for_log("renewed the receipt");
}

#[test]
fn past_its_age_a_lazy_entry_lists_at_once_and_calls_only_after_the_renewal() {
    for (tools, is_called) in [(&["get_status"][..], true), (&["get_status", "get_more"], false)] {
        let (machine, entry) = working("--lazy");
        machine.start(&entry).unwrap();
        machine.age_receipts(35);
        let (go, mut script) = (machine.server().path.with_file_name("go"), needing_a_key(tools));
        script["start"] =
            json!({ "shell": format!("until [ -e {} ]; do sleep 0.05; done", go.display()) });
        machine.server().set_script(&script);
        let mut session = machine.open(&entry).unwrap();
        assert_eq!(session.tools().unwrap(), ["get_status"]);
        machine.write(go, "");
        let answer = session.call("get_status", &json!({}));
        assert_eq!(answer["result"].is_object(), is_called, "{answer}");
        let said = session.end();
        assert_eq!(said.matches("renewed the receipt").count(), usize::from(is_called), "{said}");
    }
}
