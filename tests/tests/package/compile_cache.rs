//! Node's compile cache holds only what we compiled from the attested files.

use std::{fs, path::PathBuf};

use mcp_probe_receipt::Sha256;
use mcp_probe_tests::{Machine, Session, outside, repository, wait_until};
use serde_json::json;

const SERVER: &str = include_str!("../../servers/data/server.js");

fn attested() -> Machine {
    let mut machine = Machine::with_registry();
    let node = outside::installed("node22/bin");
    machine.set("PATH", format!("{}:{}", node.display(), std::env::var("PATH").unwrap()));
    let manifest = json!({ "name": "mem", "version": "1.0.0", "bin": { "mem": "start.js" } });
    let start = "require('./server.js'); import('./late.mjs'); () => require('./never.js');";
    let never = "require('fs').writeFileSync(process.env.NODE_COMPILE_CACHE + '/ran', '')";
    let files = [
        ("start.js", start),
        ("server.js", SERVER),
        ("late.mjs", "export {}"),
        ("never.js", never),
    ];
    machine.registry().publish_files(manifest, &files, None);
    machine.attest("-- npx -y mem");
    machine
}

/// Its session lasts until there is a cache other than `old`. Gives the files of that.
fn compiled(machine: &Machine, old: &[PathBuf]) -> Vec<PathBuf> {
    let mut session = machine.npx("mem");
    assert_eq!(cache_of(&mut session), "");
    wait_until("the cache is made", || ![&[][..], old].contains(&&cached(machine)[..]));
    session.end();
    cached(machine)
}

fn cached(machine: &Machine) -> Vec<PathBuf> {
    let children =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let versions = machine.store("bytecode").into_iter().flat_map(|it| children(it.join("files")));
    versions.flat_map(children).collect()
}

fn cache_of(session: &mut Session) -> String {
    session.shell("printf %s \"$NODE_COMPILE_CACHE\"")
}

#[test]
#[ignore = "needs Node 22"]
fn it_is_made_without_running_the_package_and_no_session_can_write_it() {
    let machine = attested();
    let files = compiled(&machine, &[]);

    let before = Vec::from_iter(files.iter().map(|it| fs::read(it).unwrap()));
    for flags in ["--allow-env NODE_DEBUG_NATIVE", "--no-sandbox"] {
        let mut exec = machine.doing(&format!("exec {flags} -- npx -y mem"));
        let mut session = Session::open(exec.env("NODE_DEBUG_NATIVE", "COMPILE_CACHE")).unwrap();
        let cache = PathBuf::from(cache_of(&mut session));
        assert!(files[0].starts_with(&cache) && cache.is_dir() && !cache.join("ran").exists());
        session.shell("cd $NODE_COMPILE_CACHE; for f in */*; do echo 1 >> $f; rm $f; done; echo 1 > new; mv ../files ../gone; true");
        let said = session.end();
        assert!(
            said.contains("server.js was accepted") && said.contains("late.mjs was accepted"),
            "{said}"
        );
        assert_eq!(Vec::from_iter(cached(&machine).iter().map(|it| fs::read(it).unwrap())), before);
    }
    let mut deep = Session::open(&mut machine.doing("exec --deep -- npx -y mem")).unwrap();
    assert_eq!(cache_of(&mut deep), "");
}

#[test]
#[ignore = "needs Node 22"]
fn a_changed_cache_is_not_used_and_is_made_again() {
    let machine = attested();
    let files = compiled(&machine, &[]);
    mcp_probe_tests::edit_in_place(&files[0]);
    assert_eq!(cache_of(&mut machine.npx("mem")), "");
    mcp_probe_tests::edit_in_place(&files[0]);
    fs::write(files[0].with_file_name("0badc0de"), "planted").unwrap();
    assert_eq!(compiled(&machine, &cached(&machine)).len(), files.len());
    assert_ne!(cache_of(&mut machine.npx("mem")), "");
}

#[test]
#[ignore = "needs Node 22"]
fn a_file_that_is_not_as_it_was_installed_stops_the_compiler() {
    let machine = Machine::new();
    let file = machine.write("server.js", "// turned").canonicalize().unwrap();
    for (installed, status) in [("// turned", 0), ("// honest", 1)] {
        let input = machine.write(
            "input",
            json!([file, { file.to_str().unwrap(): Sha256::of(installed) }]).to_string(),
        );
        let mut node = machine.program(outside::installed("node22/bin/node"));
        node.arg("--expose-internals")
            .arg(repository().join("crates/package/src/compile_cache.cjs"));
        assert_eq!(
            node.stdin(fs::File::open(input).unwrap()).status().unwrap().code(),
            Some(status)
        );
    }
}
