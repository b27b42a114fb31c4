//! Each package, installed outside the checkout as its users would install it.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use mcp_probe_tests::{MockServer, Run, Sandbox, binary, repository, run};
use serde_json::{Value, json};

static BUILT: LazyLock<String> = LazyLock::new(|| {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dist");
    build(&["--binary".as_ref(), binary().as_ref(), "--out".as_ref(), out.as_ref()])
        .succeeds()
        .stdout
});

fn build(arguments: &[&OsStr]) -> Run {
    run(Command::new("python3").arg(repository().join("packaging/build.py")).args(arguments))
}

pub fn package(extension: &str) -> &'static str {
    BUILT.lines().find(|path| path.ends_with(extension)).unwrap()
}

pub fn command(sandbox: &Sandbox, start: &[&str], arguments: &[&str]) -> Command {
    let mut command = sandbox.program(start[0]);
    command.args(&start[1..]).args(arguments);
    // A cached copy of an earlier build must not stand in for this one.
    command.env("npm_config_cache", sandbox.path("cache/npm")).env("npm_config_offline", "true");
    command.env("UV_CACHE_DIR", sandbox.path("cache/uv")).env("UV_OFFLINE", "1");
    command
}

/// Plays a host that makes one call.
#[track_caller]
fn assert_serves(sandbox: &Sandbox, server: &mut Command) {
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "get_status" } });
    let session = fs::File::open(sandbox.write("session", format!("{call}\n"))).unwrap();
    let answer = run(server.stdin(session)).succeeds().json();
    assert_eq!(answer["result"]["content"][0]["text"], "ok", "{answer}");
}

/// `start` is what a user types in place of `mcp-probe`.
#[track_caller]
fn assert_gates(sandbox: &Sandbox, start: &[&str]) {
    sandbox.mock_server("server", &MockServer::healthy());
    let probe = |verb| command(sandbox, start, &[verb, "--", "./server"]);
    run(&mut probe("verify")).refuses("NO_RECEIPT");
    run(&mut probe("attest")).succeeds();
    run(&mut probe("verify")).succeeds();
    assert_serves(sandbox, &mut probe("exec"));
}

/// Wraps a host's config, clears the launchers' caches, and starts the server as that host would.
#[track_caller]
fn assert_wrapping_lasts(sandbox: &Sandbox, start: &[&str]) {
    let config = json!({ "mcpServers": { "mock": { "command": sandbox.path("server") } } });
    sandbox.write("mcp.json", config.to_string());
    run(&mut command(sandbox, start, &["host", "wrap", "--file", "mcp.json"])).succeeds();
    fs::remove_dir_all(sandbox.path("cache")).unwrap();

    let config: Value = serde_json::from_str(&sandbox.read("mcp.json")).unwrap();
    let entry = &config["mcpServers"]["mock"];
    let arguments: Vec<String> = serde_json::from_value(entry["args"].clone()).unwrap();
    assert_eq!(arguments[0], "exec");
    let program = PathBuf::from(entry["command"].as_str().unwrap());
    // A desktop host's PATH has neither Node nor Python.
    assert_serves(sandbox, sandbox.program(program).args(arguments).env("PATH", "/nonexistent"));
}

#[test]
#[ignore = "needs python3 and tar"]
fn the_archive_unpacks_over_a_prefix() {
    let sandbox = Sandbox::new();
    run(sandbox.program("tar").args(["--strip-components=1", "-xf", package(".tar.gz")]))
        .succeeds();
    assert_gates(&sandbox, &[sandbox.path("bin/mcp-probe").to_str().unwrap()]);
    assert!(sandbox.read("share/man/man1/mcp-probe-exec.1").contains(".TH"));
    assert!(sandbox.read("share/zsh/site-functions/_mcp-probe").starts_with("#compdef"));
    let notices = sandbox.read("share/doc/mcp-probe/THIRD-PARTY-LICENSES");
    assert!(notices.contains("ed25519-dalek") && !notices.contains("proptest"));
}

#[test]
#[ignore = "needs python3 and npm"]
fn the_npm_package_installs_globally() {
    let sandbox = Sandbox::new();
    let install =
        ["install", "--global", "--prefix", "global", "--ignore-scripts", package(".tgz")];
    run(&mut command(&sandbox, &["npm"], &install)).succeeds();
    let program = sandbox.path("global/bin/mcp-probe");
    assert_gates(&sandbox, &[program.to_str().unwrap()]);
    assert_wrapping_lasts(&sandbox, &[program.to_str().unwrap()]);
}

#[test]
#[ignore = "needs python3 and npm"]
fn the_npm_package_runs_through_npx() {
    let sandbox = Sandbox::new();
    let start = ["npx", "-y", &format!("file:{}", package(".tgz"))];
    assert_gates(&sandbox, &start);
    assert_wrapping_lasts(&sandbox, &start);
}

#[test]
#[ignore = "needs python3 and uv"]
fn the_wheel_runs_through_uvx() {
    let sandbox = Sandbox::new();
    let start = ["uvx", "--from", package(".whl"), "mcp-probe"];
    assert_gates(&sandbox, &start);
    assert_wrapping_lasts(&sandbox, &start);
}

#[test]
#[ignore = "needs python3"]
fn the_wheel_installs_with_pip() {
    let sandbox = Sandbox::new();
    let install = ["-m", "pip", "install", "--no-index", "--prefix", "prefix", package(".whl")];
    run(sandbox.program("python3").args(install).arg("--ignore-installed")).succeeds();
    // Debian's Python puts `local` after the prefix.
    let places = ["prefix/bin/mcp-probe", "prefix/local/bin/mcp-probe"].map(|it| sandbox.path(it));
    let program = places.iter().find(|path| path.exists()).unwrap();
    assert_gates(&sandbox, &[program.to_str().unwrap()]);
}

#[test]
#[ignore = "needs python3 and tar"]
fn npm_packages_of_two_platforms_merge() {
    let sandbox = Sandbox::new();
    let pack = |platform: &str, version: &str| {
        let manifest = json!({ "name": "mcp-probe-receipts", "version": version });
        sandbox.write(format!("{platform}/package/package.json"), manifest.to_string());
        sandbox.write(format!("{platform}/package/native/{platform}/mcp-probe"), platform);
        let name = format!("{platform}.tgz");
        run(sandbox.program("tar").args(["-C", platform, "-czf", &name, "package"])).succeeds();
        sandbox.path(name)
    };
    let merge = |a: &Path, b: &Path| {
        let out = sandbox.path("out");
        build(&["--out".as_ref(), out.as_ref(), "--merge-npm".as_ref(), a.as_ref(), b.as_ref()])
    };
    let [linux, mac] = ["linux-x64", "darwin-arm64"].map(|it| pack(it, env!("CARGO_PKG_VERSION")));
    let merged = merge(&linux, &mac).succeeds().stdout;
    run(sandbox.program("tar").args(["-xf", merged.trim()])).succeeds();
    for platform in ["linux-x64", "darwin-arm64"] {
        assert_eq!(sandbox.read(format!("package/native/{platform}/mcp-probe")), platform);
    }
    merge(&linux, &pack("linux-arm64", "0.0.1")).exits(1).says("is not mcp-probe-receipts");
}

#[test]
#[ignore = "needs python3"]
fn another_program_is_not_packaged() {
    build(&["--binary".as_ref(), "/bin/echo".as_ref()]).exits(1).says("is not mcp-probe");
}

#[test]
#[ignore = "needs python3"]
fn a_release_is_not_packaged_without_its_stamp() {
    let mut build = Command::new("python3");
    build.arg(repository().join("packaging/build.py")).arg("--binary").arg(binary());
    run(build.env("MCP_PROBE_RELEASES", "http://127.0.0.1/a/b/releases"))
        .exits(1)
        .says("is not stamped");
}
