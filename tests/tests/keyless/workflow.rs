//! The workflow that `init` writes, the action and the GitLab example: linted, and their scripts run.

use std::{
    fs,
    os::unix::fs::PermissionsExt as _,
    path::{Path, PathBuf},
    process::Command,
};

use axum::{Router, http::Uri};
use base64::{Engine as _, engine::general_purpose::STANDARD};
use mcp_probe_receipt::Sha512;
use mcp_probe_tests::{Run, Sandbox, binary, outside, receipts, repository, run};
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime};

use crate::stand_in::{IDENTITY, ISSUER, ROOT, StandIn};

const WORKFLOW: &str = ".github/workflows/mcp-probe.yml";
const INIT: [&str; 6] = ["init", "--target", "./index.js", "--name", "crm", "--github-actions"];

/// Stands for the GitHub CLI, with one release whose assets are files in `assets/`.
const GH: &str = r#"release() { jq -n --args '{id: 7, tag_name: "@acme/crm@1.0.0", draft: false, assets: [$ARGS.positional[] | {name: .}]}' $(ls "$ASSETS"); }
case "$1 $2" in
  "api repos/acme/mcp/releases") release | jq -s . ;;
  "api repos/acme/mcp/releases/7") release ;;
  "release download") [ "$3" = @acme/crm@1.0.0 ] && cp "$ASSETS/$5" "$7" ;;
  "release upload") [ "$3" = @acme/crm@1.0.0 ] && cp "$4" "$ASSETS/" ;;
  *) exit 1 ;;
esac"#;

fn yaml(path: &Path) -> Value {
    serde_norway::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

#[test]
#[ignore = "needs actionlint, shellcheck and zizmor"]
fn the_linters_pass_the_workflow_of_each_kind_of_project() {
    for (manifest, contents) in [
        ("package.json", r#"{"name":"crm","bin":"index.js"}"#),
        ("package.json", r#"{"private":true}"#),
        ("pyproject.toml", "[build-system]\n"),
        ("README.md", ""),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(manifest, contents);
        sandbox.run(&[&INIT[..], &["--env", "CRM_TOKEN"]].concat()).succeeds();
        assert!(sandbox.read(WORKFLOW).contains("secrets.CRM_TOKEN"));
        run(sandbox.program(outside::installed("bin/actionlint")).arg(WORKFLOW)).succeeds();
        let mut zizmor = sandbox.program(outside::installed("bin/zizmor"));
        run(zizmor.args(["--offline", "--strict-collection", "--persona", "pedantic", WORKFLOW]))
            .succeeds();
    }
}

#[test]
fn doctor_warns_of_a_job_that_probes_and_can_sign() {
    let sandbox = Sandbox::new();
    sandbox.run(&INIT).succeeds();
    let workflow_check = || {
        let checks = sandbox.run(&["doctor", "-o", "json"]).json()["checks"].take();
        let is_about_it = |check: &&Value| {
            check["status"] != "pass" && check["message"].as_str().unwrap().contains("sign")
        };
        checks.as_array().unwrap().iter().find(is_about_it).cloned()
    };
    assert_eq!(workflow_check(), None);
    sandbox.write(WORKFLOW, sandbox.read(WORKFLOW).replace("contents: read", "id-token: write"));
    assert_eq!(workflow_check().unwrap()["status"], "warn");
}

/// Runs `run:` steps as a runner would. What GitHub itself does, the artifacts, is a shared folder.
struct Runner {
    sigstore: StandIn,
    registry: String,
    _runtime: Runtime,
}

/// An npm registry that has one package, once `npm publish` has copied it to `tarball`.
fn registry(runtime: &Runtime, tarball: PathBuf) -> String {
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let archive = format!("{url}/@acme/crm/-/crm-1.0.0.tgz");
    let answer = move |uri: Uri| {
        let bytes = fs::read(&tarball).unwrap_or_default();
        let integrity = format!("sha512-{}", STANDARD.encode(Sha512::of(&bytes).0));
        let mut release = manifest();
        release["dist"] = json!({ "tarball": archive, "integrity": integrity });
        let package = json!({ "name": release["name"], "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": release } });
        std::future::ready(if uri.path().ends_with(".tgz") {
            bytes
        } else {
            package.to_string().into()
        })
    };
    runtime.spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    url
}

fn manifest() -> Value {
    json!({ "name": "@acme/crm", "version": "1.0.0", "bin": "index.js", "files": ["index.js"] })
}

impl Runner {
    fn start() -> Self {
        let sigstore = StandIn::start();
        let npm = which::which("npm").unwrap();
        let publish = r#"[ "$1" != publish ] || exec cp "$2" "$ASSETS/../published.tgz""#;
        for (name, script) in
            [("gh", GH.into()), ("npm", format!("{publish}\nexec {npm:?} \"$@\""))]
        {
            let path = sigstore.write(format!("bin/{name}"), format!("#!/bin/bash\n{script}\n"));
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        fs::create_dir_all(sigstore.path("project")).unwrap();
        fs::create_dir(sigstore.path("assets")).unwrap();
        // Under the system's policy and beside the state, the stand-in is the instance in every job.
        sigstore
            .write(sigstore.system_policy(), format!("trusted-root = {:?}\n", sigstore.path(ROOT)));
        sigstore.write(
            sigstore.state().join("signing_config.json"),
            sigstore.read("sigstore/signing-v1.json"),
        );
        let runtime = Runtime::new().unwrap();
        Self {
            registry: registry(&runtime, sigstore.path("published.tgz")),
            sigstore,
            _runtime: runtime,
        }
    }

    fn shell(&self, script: &str) -> Command {
        let sigstore = &self.sigstore;
        let mut bash = sigstore.program("bash");
        let ours =
            format!("{}:{}", sigstore.path("bin").display(), binary().parent().unwrap().display());
        bash.args(["-eo", "pipefail", "-c", &format!("PATH={ours:?}:$PATH\n{script}")])
            .current_dir(sigstore.path("project"))
            .envs(
                [("ASSETS", "assets"), ("RUNNER_TEMP", "temp"), ("GITHUB_STEP_SUMMARY", "summary")]
                    .map(|(name, path)| (name, sigstore.path(path))),
            )
            .env("npm_config_registry", &self.registry)
            .envs([("npm_config_audit", "false"), ("npm_config_update_notifier", "false")])
            .env("GITHUB_SERVER_URL", "https://github.com")
            .env("GITHUB_REPOSITORY", "acme/mcp")
            .env("GITHUB_WORKFLOW_REF", IDENTITY.strip_prefix("https://github.com/").unwrap());
        bash
    }

    /// Runs a job of the generated workflow for `event`, and returns what it printed.
    fn job(&self, id: &str, event: &str) -> String {
        let workflow = yaml(&self.sigstore.path("project").join(WORKFLOW));
        let (job, mut printed) = (&workflow["jobs"][id], String::new());
        let applies = |step: &&Value| match step["if"]
            .as_str()
            .map(|test| test.split(' ').collect::<Vec<_>>())
        {
            Some(test) if test[0] == "github.event_name" => {
                (test[1] == "==") == (test[2] == format!("'{event}'"))
            }
            _ => step["name"] != "Install mcp-probe",
        };
        for step in job["steps"].as_array().unwrap().iter().filter(applies) {
            let Some(script) = step["run"].as_str() else { continue };
            let mut bash = self.shell(script);
            for (name, value) in
                [&workflow["env"], &step["env"]].into_iter().filter_map(Value::as_object).flatten()
            {
                let value = value
                    .as_str()
                    .unwrap()
                    .replace("${{ runner.temp }}", self.sigstore.path("temp").to_str().unwrap());
                bash.env(
                    name,
                    value
                        .replace("${{ github.event.release.id || 'commit' }}", "7")
                        .replace("${{ github.repository }}", "acme/mcp"),
                );
            }
            if job["permissions"]["id-token"] == "write" {
                self.sigstore.keep_local(&mut bash).envs(self.sigstore.job_environment(""));
            }
            printed += &run(&mut bash).succeeds().stdout;
        }
        printed
    }

    fn fresh_machine(&self) {
        let _ = fs::remove_dir_all(self.sigstore.path("temp"));
        fs::create_dir(self.sigstore.path("temp")).unwrap();
    }
}

#[test]
#[ignore = "needs npm, jq and the Sigstore stand-in"]
fn a_release_publishes_the_file_it_attested_and_is_renewed_weekly() {
    let runner = Runner::start();
    let sigstore = &runner.sigstore;
    sigstore.write("project/package.json", manifest().to_string());
    let server = format!(
        "#!/usr/bin/env node\nrequire('child_process').spawnSync({:?}, {{ stdio: 'inherit' }});\n",
        sigstore.server.path
    );
    sigstore.write("project/index.js", server);
    run(sigstore.command(&INIT).arg("--discover").current_dir(sigstore.path("project"))).succeeds();
    let config = sigstore.read("project/mcp-probe.config.json");

    runner.fresh_machine();
    let printed = ["pack", "probe", "sign", "publish", "attach"]
        .map(|job| runner.job(job, "release"))
        .concat();
    let asset = sigstore.path("assets/mcp-probe-receipts.jsonl");
    let receipt = receipts::statement_in(&sigstore.read(&asset));
    assert_eq!(receipt["subject"][0]["name"], "pkg:npm/@acme/crm@1.0.0");
    assert_eq!(receipt["predicate"]["contract"]["source"], "sidecar");

    let trust =
        printed.lines().find(|line| line.trim().starts_with("mcp-probe trust add")).unwrap();
    assert_eq!(
        trust.trim(),
        "mcp-probe trust add 'pkg:npm/@acme/crm' --repository acme/mcp --workflow release.yml"
    );
    let user = format!("{trust}\nmcp-probe import {asset:?}\nmcp-probe verify ../published.tgz");
    run(runner.shell(&user).env("MCP_PROBE_HOME", sigstore.path("user"))).succeeds();

    sigstore.write("project/mcp-probe.config.json", config);
    runner.fresh_machine();
    for job in ["probe", "sign", "attach"] {
        runner.job(job, "schedule");
    }
    let attached = Vec::from_iter(sigstore.read(&asset).lines().map(receipts::statement_in));
    assert_eq!((attached.len(), &attached[0]), (2, &receipt));
    assert_eq!(attached[1]["subject"], receipt["subject"]);
    assert!(
        attached[1]["predicate"]["probedAt"].as_str() > receipt["predicate"]["probedAt"].as_str()
    );
}

fn action(runner: &Runner, inputs: Value, can_sign: bool) -> Run {
    let action = yaml(&repository().join("action.yml"));
    assert_eq!(action["inputs"]["version"]["default"], env!("CARGO_PKG_VERSION"));
    let step = &action["runs"]["steps"][1];
    let mut bash = runner.shell(step["run"].as_str().unwrap());
    for (variable, expression) in step["env"].as_object().unwrap() {
        let input = expression.as_str().unwrap().split([' ', '.']).nth(2).unwrap();
        bash.env(
            variable,
            inputs.get(input).unwrap_or(&action["inputs"][input]["default"]).as_str().unwrap(),
        );
    }
    bash.envs(runner.sigstore.job_environment("").into_iter().filter(|_| can_sign));
    run(runner.sigstore.keep_local(&mut bash))
}

fn write_config(runner: &Runner) {
    let config =
        json!({ "servers": [{ "name": "crm", "command": [runner.sigstore.server.path] }] });
    runner.sigstore.write("project/mcp-probe.config.json", config.to_string());
}

#[test]
#[ignore = "needs the Sigstore stand-in"]
fn the_action_attests_signs_and_verifies() {
    let runner = Runner::start();
    write_config(&runner);
    action(&runner, json!({}), true).succeeds().says("::warning::This job has id-token");
    action(&runner, json!({}), false).succeeds().never_says("id-token");
    action(&runner, json!({ "command": "sign" }), true).succeeds();
    let verify = |identity: &str| {
        let server = runner.sigstore.server.path.display();
        let arguments = format!(
            "--certificate-identity\n{identity}\n--certificate-oidc-issuer={ISSUER}\n--\n{server}\n"
        );
        action(&runner, json!({ "command": "verify", "arguments": arguments }), false)
    };
    verify(IDENTITY).succeeds();
    verify("$(touch ran) x").refuses("UNTRUSTED_SIGNER");
    assert!(!runner.sigstore.path("project/ran").exists());
    action(&runner, json!({ "command": "exec" }), false).exits(2).says("::error::");
}

#[test]
#[ignore = "needs the Sigstore stand-in"]
fn the_gitlab_example_signs_in_a_job_of_its_own() {
    let runner = Runner::start();
    write_config(&runner);
    let pipeline = yaml(&repository().join("docs/gitlab-ci.yml"));
    assert!(pipeline["probe"]["id_tokens"].is_null());
    for job in [&pipeline["probe"], &pipeline["sign"]] {
        let mut bash = runner.shell(job["script"][0].as_str().unwrap());
        for variable in job["id_tokens"].as_object().into_iter().flat_map(|tokens| tokens.keys()) {
            bash.env(variable, runner.sigstore.token(""));
        }
        run(runner.sigstore.keep_local(&mut bash)).succeeds();
    }
    runner.sigstore.trust(&["repository = 'acme/mcp'"], 1);
    runner.sigstore.verify(&["project/receipts.jsonl"]).succeeds();
}
