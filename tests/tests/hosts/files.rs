//! Files that cannot be used are left as they are, and the others keep their mode and their links.

use std::{
    fs,
    os::unix::fs::{PermissionsExt as _, symlink},
};

use mcp_probe_tests::{CURSOR, GEMINI, Machine};
use serde_json::json;

#[test]
fn an_empty_or_broken_file_is_named_and_not_touched() {
    let machine = Machine::with_server();
    let cases: [(&str, &[u8], &str); 7] = [
        ("a.json", b"", "it is empty"),
        ("a.json", b"\xef\xbb\xbf \r\n", "it is empty"),
        (
            "a.json",
            b"{\"mcpServers\": {\n\"a\": {\"env\": {\"K\": \"hunter2\" \"L\": 1}}}}",
            "not valid JSON (line 2",
        ),
        ("a.json", b"{\"mcpServers\": []}", "a table of servers"),
        ("a.json", b"{\"mcpServers\": {\"caf\xe9\": {}}}", "save it as UTF-8"),
        ("a.toml", b"[mcp_servers.a]\nenv = { K = \"hunter2\" \n", "not valid TOML (line 2"),
        ("a.json", &[b'['; 100_000], "not valid JSON"),
    ];
    for (file, bytes, cause) in cases {
        let path = machine.write(file, bytes);
        for action in ["status", "attest", "wrap", "unwrap"] {
            machine
                .host(&format!("{action} --file {file}"))
                .exits(2)
                .says(file)
                .says(cause)
                .never_says("hunter2");
            assert_eq!(fs::read(&path).unwrap(), bytes);
        }
    }
    machine.host("wrap --file missing.json").exits(2).says("no such file");
}

#[test]
fn one_bad_file_does_not_stop_the_other_hosts() {
    let machine = Machine::with_one_server();
    machine.write(machine.home().join(GEMINI), "");
    machine.host("attest").succeeds().says("it is empty");
    machine.write(machine.home().join(GEMINI), "{");
    machine.host("wrap").exits(2).says("settings.json: it is not valid JSON");
    assert_eq!(machine.entry(CURSOR, "crm")["args"][0], "exec");
    assert_eq!(
        machine.host("status -o json").exits(2).json()["problems"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn a_read_only_file_is_not_touched() {
    let machine = Machine::with_one_server();
    machine.host("attest").succeeds();
    let before = machine.config(CURSOR);
    fs::set_permissions(machine.home().join(CURSOR), fs::Permissions::from_mode(0o444)).unwrap();
    machine.host("wrap").exits(2).says("read-only").says("not wrapped");
    assert_eq!(machine.config(CURSOR), before);
}

#[test]
fn a_link_and_a_mode_survive_and_the_backup_is_private() {
    let machine = Machine::with_server();
    let real = machine
        .configure("dotfiles/cursor.json", json!({ "crm": { "command": machine.server().path } }));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let link = machine.home().join(CURSOR);
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink(&real, &link).unwrap();
    let before = machine.read(&real);

    machine.host("attest").succeeds();
    let report = machine.host("wrap -o json").succeeds().json();
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let backup = std::path::Path::new(report["backups"][0].as_str().unwrap());
    assert!(link.is_symlink() && machine.read(&real).contains("\"exec\""));
    assert_eq!((mode(&real), mode(backup), machine.read(backup)), (0o640, 0o600, before));
}

#[test]
fn a_plugins_file_has_its_servers_at_the_top_level() {
    let machine = Machine::with_one_server();
    let before = json!({ "crm": machine.entry(CURSOR, "crm") }).to_string();
    machine.write(".mcp.json", &before);
    machine.host("attest --file .mcp.json").succeeds();
    machine.host("wrap --file .mcp.json").succeeds();
    let wrapped: serde_json::Value = serde_json::from_str(&machine.read(".mcp.json")).unwrap();
    assert_eq!(wrapped["crm"]["args"][0], "exec");
    machine.host("unwrap --file .mcp.json").succeeds();
    assert_eq!(machine.read(".mcp.json"), before);

    machine.write("other.json", r#"{"statusLine": {"command": "date"}, "theme": {"dark": true}}"#);
    machine.host("status --file other.json -o json").never_says("statusLine");
}

#[test]
fn a_projects_long_history_survives_an_edit_and_its_keys_stay_out_of_the_backup() {
    let machine = Machine::with_server();
    let key = "ghp_0123456789abcdefghijklmnopqrstuvwxyzAB";
    let history = json!([{ "display": "é ".repeat(2000) }, { "display": format!("use {key}") }]);
    let crm = json!({ "crm": { "command": machine.server().path, "args": vec!["a"; 400] } });
    let [a, b] = [machine.home(), machine.path("")].map(|it| it.display().to_string());
    let projects = json!({ &a: { "history": history, "mcpServers": crm, "more": history }, &b: { "history": history } });
    let before = format!("{:#}", json!({ "projects": projects, "mcpServers": crm }));
    let path = machine.write(machine.home().join(".claude.json"), &before);

    machine.host("attest").succeeds();
    let report = machine.host("wrap -o json").succeeds().json();
    let wrapped: serde_json::Value = serde_json::from_str(&machine.read(&path)).unwrap();
    assert_eq!(wrapped["projects"][&a]["mcpServers"]["crm"]["args"][0], "exec");
    assert_eq!(wrapped["projects"][&b], projects[&b]);
    let backup = machine.read(report["backups"][0].as_str().unwrap());
    assert_eq!(backup, before.replace(&format!("use {key}"), "[REDACTED]"));
    machine.host("unwrap").succeeds();
    assert_eq!(machine.read(&path), before);
}

#[test]
fn a_history_with_half_an_emoji_is_left_out_of_the_backup_and_stays_in_the_config() {
    let machine = Machine::with_server();
    let (crm, env) = (
        json!({ "crm": { "command": machine.server().path } }),
        json!({ "MY_PASSWORD": "hunter2", "N": vec![1; 900] }),
    );
    let history = r#"[{"display": "cut \ud83d"}]"#;
    let before = format!(
        r#"{{"projects": {{"/a": {{"history": {history}, "env": {env}}}}}, "mcpServers": {crm}}}"#
    );
    let path = machine.write(machine.home().join(".claude.json"), &before);
    machine.host("attest").succeeds();
    let report = machine.host("wrap -o json").succeeds().json();
    let backup = machine.read(report["backups"][0].as_str().unwrap());
    assert_eq!(backup, before.replace(history, "[]").replace("hunter2", "[REDACTED]"));
    assert!(machine.read(&path).contains(history));
}
