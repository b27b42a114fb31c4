//! From publisher to host, by the generated workflow's own steps. No test hands the user a file.

use std::{fs, thread::sleep, time::Duration};

use mcp_probe_tests::{Run, outside};
use serde_json::{Value, json};

use crate::forge::Forge;

pub const SERVER: &str = include_str!("../../servers/keyless/crm.js");
const CONFIG: &str = "mcp-probe.config.json";
const INIT: &str = "mcp-probe init --discover --lock-tools --github-actions --timeout 60000";
const RELEASED: &str = "pack probe sign publish attach";
const RENEWED: &str = "probe sign attach stay-scheduled";

pub fn npm_project(forge: &Forge) {
    forge.write("package.json", json!({ "name": "@acme/crm", "version": "1.0.0", "bin": "index.js", "files": ["index.js"] }));
    forge.write("index.js", SERVER);
}

/// Starts a server as a host does, and calls a tool.
fn start(forge: &Forge, launch: &str) -> Run {
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "host", "version": "1" } });
    let hello = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello });
    let call = json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "get_status", "arguments": {} } });
    forge.user(&format!(
        "rm -f in out; mkfifo in out\nmcp-probe exec -- {launch} < in > out &\nexec 3> in 4< out\ntrap '' PIPE\n\
         for request in '{hello}' '{call}'; do echo \"$request\" >&3 && head -n 1 <&4 || break; done\nexec 3>&-\nwait $!"
    ))
}

fn probed_at(forge: &Forge, tag: &str) -> Vec<Value> {
    forge
        .statements(tag)
        .iter()
        .map(|statement| statement["predicate"]["probedAt"].clone())
        .collect()
}

#[test]
#[ignore = "needs git, npm, jq and the Sigstore stand-in"]
fn a_publishers_receipts_reach_a_host_with_no_file_passed_by_hand() {
    let forge = Forge::start();
    npm_project(&forge);
    forge.author(&format!("{INIT} --name crm -- node ./index.js --read-only")).succeeds();
    forge.edit(CONFIG, "\"servers\"", "// A comment, which only mcp-probe can read.\n\"servers\"");
    forge.edit(
        ".mcp-probe.json",
        "\"not_error_code\"",
        "\"contains\": [\"well\"], \"not_error_code\"",
    );
    forge.release("v1.0.0").jobs(RELEASED);
    let first = forge.statements("v1.0.0").remove(0);
    assert_eq!(first["predicate"]["arguments"], json!(["--read-only"]));

    let (latest, pinned) = ("npx -y @acme/crm --read-only", "npx -y @acme/crm@1.1.0 --read-only");
    start(&forge, latest).says("NO_RECEIPT").never_says("runs");
    forge.user("mcp-probe trust add pkg:npm/@acme/crm").exits(2).says("acme/mcp").says("add --yes");
    forge
        .user("mcp-probe trust add pkg:npm/@acme/crm --yes")
        .succeeds()
        .says("now trusts mcp-probe.yml of acme/mcp")
        .never_says("no receipt");
    start(&forge, latest).succeeds().says("crm 1.0.0 runs").says("all is well");

    // The second release has another tool and a weaker sidecar, and its probe lies 31 days back.
    forge.edit("package.json", "1.0.0", "1.1.0");
    forge.edit("index.js", "1.0.0", "1.1.0");
    forge.edit("index.js", "[\"get_status\"]", "[\"get_status\", \"get_totals\"]");
    forge.author(&format!("{INIT} --force --name crm -- node ./index.js --read-only")).succeeds();
    let policy = forge.sigstore.read(forge.sigstore.system_policy());
    forge.days_ago.set(31);
    // The job that publishes would have found it fresh then.
    forge.sigstore.write(forge.sigstore.system_policy(), format!("{policy}max-age = '32d'\n"));
    forge.release("v1.1.0").jobs(RELEASED);
    forge.sigstore.write(forge.sigstore.system_policy(), policy);
    start(&forge, pinned).says("EXPIRED").never_says("runs");

    forge.on("schedule").jobs(RENEWED);
    assert!(
        forge
            .sigstore
            .path("forge/www/repos/acme/mcp/actions/workflows/mcp-probe.yml/enable")
            .exists()
    );
    let [renewed] = &forge.statements("v1.0.0")[..] else {
        panic!("a renewal takes the old receipt's place")
    };
    assert_eq!(renewed["predicate"]["contract"], first["predicate"]["contract"]);
    assert!(renewed["predicate"]["probedAt"].as_str() > first["predicate"]["probedAt"].as_str());
    start(&forge, pinned).succeeds().says("crm 1.1.0 runs").says("all is well");
    start(&forge, latest).succeeds().says("crm 1.1.0 runs");

    // With this key, a start waits for news that is due. Without it, the start after that one is refused.
    forge.user("sed -i '1i max-source-age = \"20s\"' \"$MCP_PROBE_HOME/policy.toml\"").succeeds();
    forge.revoke("v1.1.0", "-leaks $(rows)").jobs("revoke attach");
    sleep(Duration::from_secs(20));
    start(&forge, pinned).says("REVOKED").says("-leaks $(rows)").never_says("runs");
    start(&forge, latest).succeeds().says("crm 1.0.0 runs");

    let before = [probed_at(&forge, "v1.0.0"), probed_at(&forge, "v1.1.0")];
    forge.on("schedule").jobs(RENEWED);
    assert_ne!(probed_at(&forge, "v1.0.0"), before[0]);
    assert_eq!(probed_at(&forge, "v1.1.0"), before[1]);
}

#[test]
#[ignore = "needs git, pnpm, jq and the Sigstore stand-in"]
fn a_pnpm_workspace_releases_one_script_as_two_servers_and_never_a_tool_outside_its_contract() {
    let forge = Forge::start();
    std::os::unix::fs::symlink(
        outside::installed("publishing/node_modules/.bin/pnpm"),
        forge.sigstore.path("bin/pnpm"),
    )
    .unwrap();
    let manifest = json!({
        "name": "@acme/crm", "version": "1.0.0", "bin": { "crm-admin": "admin.js", "crm-mcp": "dist.js" },
        "scripts": { "build": "cp node_modules/source/index.js dist.js" }, "devDependencies": { "source": "workspace:*" }, "files": ["*.js"],
    });
    forge.write("packages/crm/package.json", manifest);
    forge.write("packages/crm/admin.js", "#!/usr/bin/env node\n");
    forge.write("packages/source/package.json", json!({ "name": "source", "version": "1.0.0" }));
    forge.write("packages/source/index.js", SERVER);
    forge.write("package.json", json!({ "private": true }));
    forge.write("pnpm-workspace.yaml", "packages: ['packages/*']\n");
    forge.write(".gitignore", "node_modules\n");
    let server = |name| json!({ "name": name, "target": "./packages/crm/dist.js", "serverArgs": ["--read-only", name], "allowedTools": ["get_status"], "timeoutMs": 60000 });
    forge.write(CONFIG, json!({ "servers": [server("sales"), server("support")] }));
    forge.write(".mcp-probe.json", json!({ "tools": { "get_status": { "input": {} } } }));
    forge.author("pnpm install && mcp-probe doctor --fix").succeeds();

    let line = forge.on("push").jobs("probe sign").trust_line().to_owned();
    forge.release("v1.0.0").jobs(RELEASED);
    let before = probed_at(&forge, "v1.0.0");
    forge.sigstore.write("forge/www/heartbeat", "thank you");
    assert!(forge.on("schedule").jobs(RENEWED).log.contains("the receipts are fresh"));
    let servers = Vec::from_iter(
        forge.statements("v1.0.0").iter().map(|it| it["predicate"]["server"].clone()),
    );
    assert_eq!(servers, ["sales", "support"]);
    assert!(probed_at(&forge, "v1.0.0").iter().all(|time| !before.contains(time)));
    forge.user(&line).succeeds();
    start(&forge, "npx -y --package @acme/crm crm-mcp --read-only").succeeds().says("all is well");

    forge.edit("packages/crm/package.json", "1.0.0", "1.1.0");
    forge.edit("packages/source/index.js", "[\"get_status\"]", "[\"get_status\", \"get_secrets\"]");
    assert!(forge.release("v1.1.0").jobs("pack probe! sign").log.contains("get_secrets"));
    assert!(!forge.sigstore.read("forge/www/npm/@acme/crm/index").contains("1.1.0"));
}

fn python_server() -> String {
    include_str!("../../servers/package/server.py")
        .replace("import dep\n", "")
        .replace("{dep.NAME}", "{sys.argv[1:]}")
}

#[test]
#[ignore = "needs git, uv, jq and the Sigstore stand-in"]
fn a_uv_project_is_released_renewed_and_trusted_by_its_attestations() {
    let forge = Forge::start();
    let manifest = "[project]\nname = 'Acme_CRM'\nversion = '1.0.0'\nrequires-python = '>=3.9'\n[project.scripts]\ncrm = 'acme_crm:main'\n\
        [build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n";
    forge.write("pyproject.toml", manifest);
    forge.write("src/acme_crm/__init__.py", python_server());
    forge.write(".gitignore", "__pycache__\n");
    forge.author(&format!("uv sync && {INIT} -- uv run crm --read-only")).succeeds();
    forge.on("pull_request").jobs("probe");
    forge.release("v1.0.0").jobs(RELEASED);
    forge.on("schedule").jobs(RENEWED);
    assert_eq!(forge.statements("v1.0.0")[0]["predicate"]["arguments"], json!(["--read-only"]));
    let config = json!({ "mcpServers": { "crm": { "command": "uvx", "args": ["--from", "acme-crm", "crm"] } } });
    forge
        .user(&format!(
            "echo '{config}' > mcp.json\nMCP_PROBE_HOME=$HOME/elsewhere mcp-probe host protect --yes --file mcp.json"
        ))
        .succeeds()
        .says("run mcp-probe trust add pkg:pypi/acme-crm");
    forge
        .user("mcp-probe trust add pkg:pypi/acme-crm --yes")
        .succeeds()
        .says("mcp-probe.yml of acme/mcp");
    start(&forge, "uvx --from acme-crm crm").succeeds().says("\"ok\"");
}

#[test]
#[ignore = "needs git, uv, jq and the Sigstore stand-in"]
fn a_script_gets_its_requirements_and_init_says_what_it_cannot_know() {
    let forge = Forge::start();
    forge.write(
        "server.py",
        python_server()
            .replace("import sys\n", "import sys\n\nassert sys.prefix != sys.base_prefix\n"),
    );
    forge
        .author(&format!("uv venv && . .venv/bin/activate && {INIT} --target ./server.py"))
        .succeeds()
        .says("write requirements.txt");
    forge.author("mcp-probe doctor --fail-on-warn").exits(1).says("write requirements.txt");
    forge.write("requirements.txt", "");
    forge.author("mcp-probe doctor --fail-on-warn").exits(1).says("lacks a step that runs uv");
    forge.author("mcp-probe doctor --fix --force --fail-on-warn").succeeds();
    forge.on("push").jobs("probe sign attach");

    forge
        .author("mcp-probe init --force --github-actions -- go run .")
        .succeeds()
        .says("can get no receipt")
        .says("built executable");
    forge.author("mcp-probe doctor").says("can get no receipt");
    forge
        .author("mcp-probe init --force --github-actions --target ./out/crm")
        .succeeds()
        .says("nothing in it builds ./out/crm");
}

#[test]
#[ignore = "needs git, Go, jq and the Sigstore stand-in"]
fn a_built_program_is_released_renewed_and_found_by_its_digest() {
    let forge = Forge::start();
    let (go, cache) = (outside::installed("sandbox-go/go"), outside::installed("cache/go"));
    fs::copy(forge.sigstore.path("bin/gh"), forge.sigstore.path("bin/go")).unwrap();
    forge.sigstore.write("bin/go", format!("#!/bin/bash\nGOROOT={go:?} GOCACHE={cache:?} GOTOOLCHAIN=local GOPROXY=off CGO_ENABLED=0 exec {go:?}/bin/go \"$@\"\n"));
    forge.write("go.mod", "module example.com/crm\n\ngo 1.24\n");
    forge.write("cmd/crm/main.go", include_str!("../../servers/keyless/crm.go"));
    forge.write(".gitignore", "/bin\n");
    forge
        .author(&format!("go build -trimpath -o bin/crm ./cmd/crm && {INIT} -- ./bin/crm"))
        .succeeds();
    let line = forge.release("v1.0.0").jobs(RELEASED).trust_line().to_owned();
    forge.on("schedule").jobs(RENEWED);

    // An immutable release would have no file of receipts, and the attestations are enough.
    fs::remove_file(forge.asset("v1.0.0", "mcp-probe-receipts.jsonl")).unwrap();
    forge
        .user(&format!(
            "{line}\ncurl -sf -o crm {}/download/{}/assets/crm && chmod +x crm",
            forge.address,
            forge.release_id("v1.0.0")
        ))
        .succeeds();
    start(&forge, "./crm").succeeds().says("all is well");
}

#[test]
#[ignore = "needs git, node, jq and the Sigstore stand-in"]
fn an_image_is_pushed_attested_renewed_and_revoked() {
    let forge = Forge::start();
    let image = format!("{}/acme/crm", forge.address.trim_start_matches("http://"));
    forge.write("Dockerfile", "FROM node:24\n");
    forge.write("index.js", SERVER.replace("#!/usr/bin/env node\n", ""));
    forge.author(&format!("export RUNNER_TEMP=$HOME; docker build . && {INIT} -- docker run -i --rm -e MODE=test {image} --read-only")).succeeds();
    forge.on("push").jobs("probe");
    let line = forge.release("v1.0.0").jobs("pack probe sign attach").trust_line().to_owned();
    forge.on("schedule").jobs(RENEWED);
    forge.user(&line).succeeds();
    let launch = format!("docker run -i --rm {image}:1.0.0 --read-only");
    forge.user(&format!("mcp-probe verify -- {launch}")).succeeds();

    forge.revoke("v1.0.0", "").jobs("revoke attach");
    // A revocation that was added by hand has no file of its own.
    fs::remove_file(forge.asset("v1.0.0", "mcp-probe-revoked.jsonl")).unwrap();
    forge.on("schedule").jobs("probe stay-scheduled");
    forge
        .user(&format!(
            "mcp-probe import {}/download/{}/assets/mcp-probe-receipts.jsonl",
            forge.address,
            forge.release_id("v1.0.0")
        ))
        .succeeds();
    forge.user(&format!("mcp-probe verify -- {launch}")).refuses("REVOKED");
}
