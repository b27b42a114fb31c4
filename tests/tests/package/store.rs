//! The store under tampering, crowds, kills and a full disk.

use std::{fs, process::Stdio, thread};

use mcp_probe_tests::{Background, Machine, edit_in_place, wait_until};

use crate::verdaccio::{Package, Verdaccio};

const EXEC: &str = "mcp-probe exec -- npx -y crm";
const RUNS: &str = "server 1.0.0 runs with dep 1.0.0 and nothing";

fn attested(server: Package) -> (Verdaccio, Machine) {
    let registry = Verdaccio::start();
    registry.publish(&server);
    let author = registry.machine();
    author.attest("crm");
    (registry, author)
}

fn large_server() -> Package {
    let add = |package: Package, n| package.file(&format!("lib/{n}.js"), &"/".repeat(4000));
    (0..250).fold(Package::server("crm", "1.0.0"), add)
}

#[test]
#[ignore = "needs npm and Verdaccio"]
fn changed_code_is_refused_and_a_repair_keeps_the_data() {
    mcp_probe_tests::cut_network!();
    let (registry, machine) = attested(Package::server("crm", "1.0.0"));
    let modules = machine.copy().join("node_modules");
    let is_refused = |what: &str| {
        machine.sh(EXEC).refuses("SUBJECT_MISMATCH").says(what).never_says("runs with");
        machine.sh("mcp-probe verify --offline crm@1.0.0").refuses("SUBJECT_MISMATCH").says(what);
    };
    fs::write(modules.join("crm/memory.json"), "rows").unwrap();
    machine.sh(EXEC).succeeds().says(RUNS);

    for added in [modules.join("extra.js"), machine.state().join("node_modules/extra.js")] {
        fs::create_dir_all(added.parent().unwrap()).unwrap();
        fs::write(&added, "module.exports = 'planted'").unwrap();
        is_refused(if added.starts_with(&modules) {
            "extra.js was added"
        } else {
            "above the store"
        });
        fs::remove_file(added).unwrap();
    }
    fs::create_dir(machine.home().join(".node_modules")).unwrap();
    fs::write(machine.home().join(".node_modules/extra.js"), "module.exports = 'planted'").unwrap();
    machine.sh(EXEC).succeeds().says(RUNS);

    edit_in_place(&modules.join("dep/index.js"));
    is_refused("dep/index.js was edited");
    assert_eq!(machine.sh("mcp-probe gc -o json").json()["copiesDamaged"], 1);
    machine.sh(EXEC).succeeds().says(RUNS);
    fs::remove_file(modules.join("dep/index.js")).unwrap();
    is_refused("dep/index.js was removed");
    machine.attest("crm");
    machine.sh(EXEC).succeeds().says(RUNS);
    assert_eq!(fs::read_to_string(modules.join("crm/memory.json")).unwrap(), "rows");

    // A new lock has a new copy. The data follows, and a running session keeps the old copy.
    let mut session =
        machine.line(EXEC).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(session.stderr.as_mut().unwrap(), &mut [0]).unwrap();
    registry.publish(&Package::library("dep", "1.1.0"));
    machine.attest("crm");
    machine.sh(EXEC).succeeds().says("dep 1.1.0").says("shares the server's data");
    assert_eq!(machine.sh("mcp-probe gc -o json").json()["copiesInUse"], 1);
    session.wait().unwrap();
    for copy in machine.store("copies") {
        assert_eq!(
            fs::read_to_string(copy.join("files/node_modules/crm/memory.json")).unwrap(),
            "rows"
        );
    }
}

#[test]
#[ignore = "needs npm and Verdaccio"]
fn a_kill_in_mid_install_and_then_twenty_starts_at_once_leave_one_sound_copy() {
    mcp_probe_tests::cut_network!();
    let (registry, author) = attested(large_server());
    let host = registry.machine().trusting(&author);
    // This setting leaves the install to npm, which is slow enough to be caught in the middle.
    let installing = Background::start(
        host.line(EXEC).env("npm_config_noproxy", "localhost").stderr(Stdio::null()),
    );
    let has_begun =
        |staged: &std::path::PathBuf| staged.join("copy/files/package-lock.json").exists();
    wait_until("npm is installing", || host.store("staging").iter().any(has_begun));
    drop(installing);
    assert!(host.store("copies").is_empty());

    let runs: Vec<_> = thread::scope(|scope| {
        let started: Vec<_> = (0..20).map(|_| scope.spawn(|| host.sh(EXEC))).collect();
        started.into_iter().map(|run| run.join().unwrap().succeeds().says(RUNS)).collect()
    });
    assert_eq!(runs.iter().filter(|run| run.stderr.contains("installing pkg:npm/crm")).count(), 1);
    assert!(host.copy().exists() && host.store("staging").is_empty());
    host.sh("mcp-probe exec --deep --offline crm").succeeds().says(RUNS);
}

#[test]
#[ignore = "needs npm, Verdaccio and user namespaces"]
fn a_full_disk_leaves_no_copy_and_does_not_stop_an_installed_one() {
    mcp_probe_tests::cut_network!();
    let (registry, author) = attested(large_server());
    let host = registry.machine().trusting(&author);
    let script = r#"
        store=$MCP_PROBE_HOME/packages
        mkdir -p "$store" && mount -t tmpfs -o size=4k tmpfs "$store" || exit 99
        for size in 4k 600k 8m; do
            mount -o remount,size=$size "$store"
            "$1" exec crm > /dev/null
            echo "$size: exit $?, copies $(ls "$store/copies" | wc -l), staged $(ls "$store/staging" | wc -l)"
        done
        cat /dev/zero > "$store/filler"
        "$1" exec --deep crm
        echo "full: exit $?""#;
    host.write("disk.sh", script);
    let run = host.sh("unshare -Urm sh disk.sh mcp-probe").says("the disk is full");
    let expected = "4k: exit 2, copies 0, staged 0\n600k: exit 2, copies 0, staged 0\n\
        8m: exit 0, copies 1, staged 0\nfull: exit 0\n";
    assert_eq!(run.stdout, expected, "{}", run.stderr);
}
