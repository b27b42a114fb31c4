//! A lock that we unpack ourselves gives the files that npm gives, and starts npm only to resolve.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt as _, path::PathBuf};

use mcp_probe_tests::{Machine, Registry};
use serde_json::{Value, json};

const SERVER: &str = include_str!("../../servers/data/server.js");

/// With an npm behind a wrapper, which is never passed by, as `./bin/npx`.
fn machine() -> Machine {
    let machine = Machine::with_registry();
    let script = format!("#!/bin/sh\nexec {} \"$@\"\n", which::which("npm").unwrap().display());
    fs::set_permissions(machine.write("bin/npm", script), fs::Permissions::from_mode(0o755))
        .unwrap();
    machine
}

fn publish_server(machine: &Machine, dependencies: &Value, optional: &Value) {
    machine.registry().publish_manifest(json!({
        "name": "mem", "version": "1.0.0", "bin": { "mem": "server.js" },
        "dependencies": dependencies, "optionalDependencies": optional,
    }));
}

fn library(machine: &Machine, name: &str, more: &Value, files: &[(&str, &str)]) {
    let mut manifest = json!({ "name": name, "version": "1.0.0" });
    manifest.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    machine.registry().publish_files(manifest, files, None);
}

/// Each entry's mode, and its bytes or target.
fn installed_by(machine: &Machine, launcher: &str) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let _ = fs::remove_dir_all(machine.state().join("packages"));
    machine.attest(&format!("-- {launcher} -y mem"));
    let (copy, mut found) = (machine.copy(), BTreeMap::new());
    let mut waiting = vec![copy.clone()];
    while let Some(path) = waiting.pop() {
        let metadata = path.symlink_metadata().unwrap();
        let target = fs::read_link(&path).map(|it| it.into_os_string().into_encoded_bytes());
        let bytes = target.or_else(|_| fs::read(&path)).unwrap_or_default();
        if metadata.is_dir() {
            waiting.extend(fs::read_dir(&path).unwrap().map(|it| it.unwrap().path()));
        }
        found.insert(
            path.strip_prefix(&copy).unwrap().to_owned(),
            (metadata.permissions().mode(), bytes),
        );
    }
    found
}

/// The verb of each run of npm so far, from its own logs.
fn verbs_of_npm(machine: &Machine) -> Vec<String> {
    let logs = fs::read_dir(machine.path("npm-cache/_logs")).unwrap();
    let texts = logs.map(|it| fs::read_to_string(it.unwrap().path()).unwrap());
    texts
        .map(|it| it.split("verbose argv \"").nth(1).unwrap().split('"').next().unwrap().into())
        .collect()
}

#[test]
#[ignore = "needs npm"]
fn a_plain_lock_is_unpacked_as_npm_would_and_without_it() {
    let machine = machine();
    let ignores = [
        (".gitignore", "1"),
        ("a/.gitignore", "2"),
        ("a/.npmignore", "3"),
        ("b/.npmignore", "4"),
        ("b/.gitignore", "5"),
    ];
    library(&machine, "ignoring", &json!({}), &ignores);
    library(&machine, "aliased", &json!({}), &[("empty.js", ""), ("deep/node_modules/x.js", "")]);
    library(
        &machine,
        "tool",
        &json!({ "bin": { "one": "./bin/tool.js", "two": "bin/tool.js" } }),
        &[("bin/tool.js", "#!/usr/bin/env node\n")],
    );
    library(&machine, "tool", &json!({ "version": "2.0.0", "bin": "t.js" }), &[("t.js", "")]);
    library(&machine, "nesting", &json!({ "dependencies": { "tool": "2" } }), &[]);
    library(&machine, "for-foreign", &json!({}), &[]);
    library(
        &machine,
        "foreign",
        &json!({ "os": ["aix"], "dependencies": { "for-foreign": "1" } }),
        &[],
    );
    let dependencies =
        json!({ "ignoring": "1", "alias": "npm:aliased@1", "tool": "1", "nesting": "1" });
    publish_server(&machine, &dependencies, &json!({ "foreign": "1" }));

    let ours = installed_by(&machine, "npx");
    machine.does("verify -- npx -y mem").succeeds();
    assert_eq!(verbs_of_npm(&machine), ["install"]);
    assert_eq!(ours, installed_by(&machine, "./bin/npx"));
    assert!(verbs_of_npm(&machine).contains(&"ci".to_owned()));
}

#[test]
#[ignore = "needs npm"]
fn what_npm_has_rules_for_is_left_to_it() {
    for (more, files) in [
        (json!({ "bin": "cli.js" }), [("cli.js", "#!/usr/bin/env node\r\n1\r\n")]),
        (json!({ "bin": { "mem": "cli.js" } }), [("cli.js", SERVER)]),
        (json!({ "bin": "missing.js" }), [("cli.js", "")]),
        (json!({}), [("node_modules/stray/index.js", "")]),
        (json!({}), [("package.json", "{}")]),
        (json!({}), [("c:odd\\name.js", "")]),
    ] {
        let machine = machine();
        library(&machine, "odd", &more, &files);
        publish_server(&machine, &json!({ "odd": "1" }), &json!({}));
        let ours = installed_by(&machine, "npx");
        assert!(verbs_of_npm(&machine).contains(&"ci".to_owned()), "{files:?}");
        assert_eq!(ours, installed_by(&machine, "./bin/npx"));
    }
}

#[test]
#[ignore = "needs npm"]
fn a_changed_download_is_fetched_again_and_gc_removes_them() {
    let machine = machine();
    library(&machine, "dep", &json!({}), &[("index.js", "sound")]);
    publish_server(&machine, &json!({ "dep": "1" }), &json!({}));
    machine.attest("-- npx -y mem");
    let [one, other] = <[_; 2]>::try_from(machine.store("archives")).unwrap();
    fs::copy(&one, other).unwrap();
    fs::write(one, "cut short").unwrap();
    fs::remove_dir_all(machine.state().join("packages/copies")).unwrap();
    machine.npx("mem").end();
    assert_eq!(machine.read(machine.copy().join("node_modules/dep/index.js")), "sound");
    machine.does("gc").succeeds();
    assert!(machine.store("archives").is_empty());
}

#[test]
#[ignore = "needs npm"]
fn a_bare_name_means_the_release_that_npm_picks() {
    for unfit in [
        json!({ "deprecated": "do not" }),
        json!({ "engines": { "node": ">=99" } }),
        json!({ "engines": { "node": [">=99"] } }),
    ] {
        let machine = machine();
        machine.release("1.0.0");
        let mut newer = json!({ "version": "2.0.0", "bin": { "mem": "server.js" } });
        newer.as_object_mut().unwrap().extend(unfit.as_object().unwrap().clone());
        library(&machine, "mem", &newer, &[("server.js", SERVER)]);
        let name = |launcher: &str| {
            machine.does(&format!("verify -o json -- {launcher} -y mem")).json()["subject"]["name"]
                .clone()
        };
        assert_eq!(name("npx"), name("./bin/npx"));
        machine.does("verify -- npx -y mem@latest").refuses("NO_RECEIPT");
    }
}

#[test]
#[ignore = "needs npm"]
fn an_optional_package_that_npm_would_leave_out_gets_no_receipt_that_only_we_can_start() {
    let machine = machine();
    library(&machine, "extra", &json!({ "engines": { "npm": ">=99" } }), &[]);
    publish_server(&machine, &json!({}), &json!({ "extra": "1" }));
    machine.does("attest -- npx -y mem").says("npm left out pkg:npm/extra");
}

#[test]
#[ignore = "needs npm"]
fn a_registry_that_any_of_npms_files_names_is_the_one_that_is_signed() {
    let private = Registry::start();
    private.publish("mem", "1.0.0", None);
    for way in ["prefix", "PREFIX", "scope"] {
        let mut machine = machine();
        machine.registry().publish("mem", "9.0.0", None);
        let global = format!("scope=@acme\n@acme:registry={}", private.url);
        let prefix =
            machine.write("global/etc/npmrc", &global).ancestors().nth(2).unwrap().to_owned();
        match way {
            "prefix" => drop(
                machine
                    .write(machine.home().join(".npmrc"), format!("prefix={}", prefix.display())),
            ),
            "PREFIX" => machine.set("PREFIX", prefix),
            _ => drop(machine.write(machine.home().join(".npmrc"), global)),
        }
        machine.sh("npm view mem version").says("1.0.0");
        machine.attest("-- npx -y mem").says("mem@1.0.0");
        machine.does("verify -- npx -y mem").succeeds().says("mem@1.0.0");
    }
}

#[test]
#[ignore = "needs npm"]
fn a_checkout_cannot_lead_npm_to_settings_of_its_own() {
    let machine = machine();
    machine.registry().publish("mem", "1.0.0", None);
    machine.write("package.json", "{}");
    machine.write("own/etc/npmrc", format!("logs-dir={}", machine.path("obeyed").display()));
    for line in ["globalconfig=own/etc/npmrc", "prefix=own"] {
        machine.write(".npmrc", line);
        machine.attest("-- npx -y mem");
        assert!(!machine.path("obeyed").exists(), "{line}");
    }
}

#[test]
#[ignore = "needs npm"]
fn npms_cache_serves_a_release_only_under_its_own_name() {
    let machine = machine();
    for name in ["dep", "other"] {
        library(&machine, name, &json!({}), &[("index.js", name)]);
    }
    publish_server(&machine, &json!({ "dep": "1", "other": "1" }), &json!({}));
    machine.sh("npm cache add mem dep other").succeeds();
    machine.attest("-- npx -y mem");
    assert!(machine.store("archives").is_empty() && !verbs_of_npm(&machine).contains(&"ci".into()));

    let mut statement = machine.statement();
    let lock = &mut statement["predicate"]["lock"];
    let mut document: Value = serde_json::from_str(lock["document"].as_str().unwrap()).unwrap();
    document["packages"]["node_modules/dep"]["integrity"] =
        document["packages"]["node_modules/other"]["integrity"].clone();
    lock["document"] = document.to_string().into();
    for key in ["archives", "files"] {
        lock["packages"][0][key] = lock["packages"][2][key].clone();
    }
    machine
        .does(&format!("exec {} -- npx -y mem", machine.resigned(&statement)))
        .refuses("SUBJECT_MISMATCH")
        .says("installing");
}
