//! Pinned servers of the census. Each must attest with no set-up, and keep its tools in the sandbox.

use std::process::Command;

use mcp_probe_tests::run;

use super::*;

fn keeps_its_tools(launch: &str, tool: &str, arguments: Value) {
    let machine = Machine::new();
    let data = machine.write("data/note.txt", "a note").with_file_name("");
    machine.write("elsewhere/file", "");
    let launch =
        Vec::from_iter(launch.split(' ').map(|word| word.replace("DATA", data.to_str().unwrap())));
    let visit = |command: &mut Command| {
        let mut host = Host::of(
            &machine,
            command.current_dir(machine.path("elsewhere")).env("TZ", "Asia/Tokyo"),
        );
        host.initialize(json!({}));
        let mut tools = host.tools();
        let answer = host.ask("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert!(
            answer["result"].is_object() && answer["result"]["isError"] != true,
            "{answer}\n{}",
            host.stderr()
        );
        tools.sort();
        tools
    };
    // Its own cache, so that a launcher leaves nothing in the shared one.
    let (npm, packages) =
        (machine.path("npm"), mcp_probe_tests::outside::installed("offline/npm/_cacache"));
    std::fs::create_dir(&npm).unwrap();
    std::os::unix::fs::symlink(packages, npm.join("_cacache")).unwrap();
    let caches = [("UV_CACHE_DIR", machine.path("uv")), ("npm_config_cache", npm)];
    let bare = visit(machine.program(&launch[0]).args(&launch[1..]).envs(caches));
    let mut attest = machine.command(&["attest", "--sandbox", "-o", "json"]);
    run(attest.args(PATIENT).arg("--").args(&launch).env("TZ", "UTC"))
        .succeeds()
        .never_says("NO_CALL_PASSED");
    for _ in 0..2 {
        assert_eq!(visit(machine.command(&["exec", "--sandbox", "--"]).args(&launch)), bare);
    }
}

#[test]
#[ignore = "needs npm and the offline packages"]
fn memory() {
    mcp_probe_tests::cut_network!();
    let entities = json!({ "entities": [{ "name": "a", "entityType": "b", "observations": [] }] });
    keeps_its_tools(
        "npx -y @modelcontextprotocol/server-memory@2026.8.31",
        "create_entities",
        entities,
    );
}

#[test]
#[ignore = "needs npm and the offline packages"]
fn filesystem() {
    mcp_probe_tests::cut_network!();
    keeps_its_tools(
        "npx -y @modelcontextprotocol/server-filesystem@2026.8.31 DATA",
        "read_text_file",
        json!({ "path": "note.txt" }),
    );
}

#[test]
#[ignore = "needs npm and the offline packages"]
fn everything() {
    mcp_probe_tests::cut_network!();
    keeps_its_tools(
        "npx -y @modelcontextprotocol/server-everything@2026.8.31",
        "echo",
        json!({ "message": "hi" }),
    );
}

#[test]
#[ignore = "needs uv and the offline packages"]
fn time() {
    mcp_probe_tests::cut_network!();
    keeps_its_tools(
        "uvx mcp-server-time@2026.10.19",
        "get_current_time",
        json!({ "timezone": "UTC" }),
    );
}
