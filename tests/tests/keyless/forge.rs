//! A repository on a stand-in for GitHub, whose workflow runs as a runner would run it: each job on a machine of its own.

use std::{
    cell::Cell,
    fs,
    os::unix::fs::PermissionsExt as _,
    path::{Path, PathBuf},
    process::Command,
};

use mcp_probe_receipt::Time;
use mcp_probe_tests::{Background, Run, binary, outside, receipts, repository, run, wait_until};
use serde_json::{Value, json};

use crate::{
    expression::{fill, runs},
    stand_in::{ROOT, StandIn},
};

pub const WORKFLOW: &str = ".github/workflows/mcp-probe.yml";

pub struct Forge {
    pub sigstore: StandIn,
    pub address: String,
    /// The next run's statements are dated this many days back.
    pub days_ago: Cell<i64>,
    count: Cell<u32>,
    _process: Background,
}

/// One run of the workflow.
pub struct Ran {
    results: Vec<String>,
    pub log: String,
}

impl Ran {
    /// Asserts which jobs ran, in order. One that failed has a `!`.
    #[track_caller]
    pub fn jobs(self, expected: &str) -> Self {
        assert_eq!(self.results.join(" "), expected, "{}", self.log);
        self
    }

    pub fn trust_line(&self) -> &str {
        self.log
            .lines()
            .map(str::trim)
            .find(|line| line.starts_with("mcp-probe trust add"))
            .unwrap()
    }
}

pub fn yaml(path: &Path) -> Value {
    serde_norway::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

impl Forge {
    pub fn start() -> Self {
        let sigstore = StandIn::start();
        let (python, scripts) =
            (outside::installed("sigstore/bin/python"), repository().join("tests/servers/keyless"));
        let script = |name: &str| {
            format!(
                "FORGE={:?} exec {python:?} -B {:?}",
                sigstore.path("forge"),
                scripts.join(name)
            )
        };
        let (forge, publish) = (script("forge_stand_in.py"), script("publish_stand_in.py"));
        let publishing = |real: PathBuf| {
            format!("[ \"$1\" != publish ] || {publish} \"$@\"\nexec {real:?} \"$@\"")
        };
        for (name, body) in [
            ("gh", format!("{forge} gh \"$@\"")),
            ("docker", format!("{forge} docker \"$@\"")),
            ("npm", publishing(which::which("npm").unwrap())),
            ("uv", publishing(outside::installed("bin/uv"))),
        ] {
            // Written by a child: a descriptor open here could leak into another test's fork, and block exec.
            let path = sigstore.write(format!("bin/{name}"), "");
            run(sigstore
                .program("sh")
                .args(["-c", "printf '#!/bin/bash\\n%s\\n' \"$1\" > \"$0\""])
                .arg(&path)
                .arg(body))
            .succeeds();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        ["project", "forge"]
            .iter()
            .for_each(|folder| fs::create_dir(sigstore.path(folder)).unwrap());
        // Under the system's policy, the stand-in is the Sigstore instance on every machine.
        sigstore
            .write(sigstore.system_policy(), format!("trusted-root = {:?}\n", sigstore.path(ROOT)));
        let process =
            Background::start(sigstore.program("bash").args(["-c", &format!("{forge} serve")]));
        wait_until("the forge listens", || sigstore.path("forge/address").exists());
        Self {
            address: sigstore.read("forge/address"),
            sigstore,
            days_ago: Cell::new(0),
            count: Cell::new(0),
            _process: process,
        }
    }

    /// A shell on the machine called `machine`, in `directory`. It can reach only the stand-ins.
    pub fn shell(&self, machine: &str, directory: &Path, script: &str) -> Command {
        let (sigstore, home) = (&self.sigstore, self.sigstore.path(format!("machines/{machine}")));
        sigstore.write(
            home.join("state/signing_config.json"),
            sigstore.read("sigstore/signing-v1.json"),
        );
        let added = fs::read_to_string(home.join("path")).unwrap_or_default().replace('\n', ":");
        let path = format!(
            "{added}{}:{}",
            sigstore.path("bin").display(),
            binary().parent().unwrap().display()
        );
        let mut bash = sigstore.program("bash");
        bash.args(["-eo", "pipefail", "-c", &format!("PATH={path:?}:$PATH\n{script}")])
            .current_dir(directory)
            .envs(
                [
                    ("HOME", ""),
                    ("MCP_PROBE_HOME", "state"),
                    ("npm_config_cache", "npm"),
                    ("UV_CACHE_DIR", "uv"),
                    ("GITHUB_PATH", "path"),
                ]
                .map(|(name, place)| (name, home.join(place))),
            )
            .envs(
                [
                    ("npm_config_registry", "/npm/"),
                    ("UV_DEFAULT_INDEX", "/simple"),
                    ("GITHUB_API_URL", ""),
                ]
                .map(|(name, route)| (name, format!("{}{route}", self.address))),
            )
            .envs([("npm_config_audit", "false"), ("npm_config_update_notifier", "false")]);
        sigstore.keep_local(&mut bash);
        bash
    }

    pub fn author(&self, script: &str) -> Run {
        run(&mut self.shell("author", &self.sigstore.path("project"), script))
    }

    /// Someone who has nothing of the author's.
    pub fn user(&self, script: &str) -> Run {
        let home = self.sigstore.path("machines/user/work");
        fs::create_dir_all(&home).unwrap();
        run(&mut self.shell("user", &home, script))
    }

    pub fn write(&self, file: &str, contents: impl ToString) {
        self.sigstore.write(Path::new("project").join(file), contents.to_string());
    }

    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.sigstore.read(Path::new("project").join(file));
        assert!(text.contains(from), "no {from:?} in {text}");
        self.write(file, text.replace(from, to));
    }

    pub fn commit(&self) {
        self.author("git init -q -b main && git add -A && git -c user.name=author -c user.email=author@example.com commit -q --allow-empty -m change").succeeds();
    }

    pub fn release(&self, tag: &str) -> Ran {
        self.commit();
        self.author(&format!("git tag {tag}")).succeeds();
        let id = self.next();
        self.sigstore.write(format!("forge/releases/{id}/tag"), tag);
        fs::create_dir(self.sigstore.path(format!("forge/releases/{id}/assets"))).unwrap();
        self.run("release", &format!("refs/tags/{tag}"), json!({ "release": { "id": id } }))
    }

    pub fn on(&self, event: &str) -> Ran {
        self.commit();
        self.run(event, "refs/heads/main", json!({}))
    }

    pub fn revoke(&self, tag: &str, reason: &str) -> Ran {
        self.run(
            "workflow_dispatch",
            "refs/heads/main",
            json!({ "inputs": { "revoke": tag, "reason": reason } }),
        )
    }

    pub fn release_id(&self, tag: &str) -> u32 {
        let tag_of =
            |id: &u32| fs::read_to_string(self.sigstore.path(format!("forge/releases/{id}/tag")));
        (1..=self.count.get()).find(|id| tag_of(id).is_ok_and(|found| found == tag)).unwrap()
    }

    pub fn asset(&self, tag: &str, name: &str) -> PathBuf {
        self.sigstore.path(format!("forge/releases/{}/assets/{name}", self.release_id(tag)))
    }

    pub fn statements(&self, tag: &str) -> Vec<Value> {
        self.sigstore
            .read(self.asset(tag, "mcp-probe-receipts.jsonl"))
            .lines()
            .map(receipts::statement_in)
            .collect()
    }

    fn next(&self) -> u32 {
        self.count.replace(self.count.get() + 1) + 1
    }

    fn run(&self, event_name: &str, git_ref: &str, event: Value) -> Ran {
        let workflow = yaml(&self.sigstore.path("project").join(WORKFLOW));
        assert!(workflow["on"].get(event_name).is_some());
        let github = json!({ "event_name": event_name, "event": event, "ref": git_ref, "repository": "acme/mcp", "token": "job-token" });

        let mut context =
            json!({ "github": github, "inputs": event["inputs"], "needs": {}, "vars": {} });
        if self.sigstore.path("forge/www/heartbeat").exists() {
            context["vars"]["MCP_PROBE_HEARTBEAT"] = format!("{}/heartbeat", self.address).into();
        }
        context["env"] = workflow["env"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| (name, fill(value, &context)))
            .collect();
        let mut ran = Ran { results: Vec::new(), log: String::new() };
        for (id, job) in workflow["jobs"].as_object().unwrap() {
            let needs = job["needs"]
                .as_array()
                .cloned()
                .unwrap_or_else(|| Vec::from_iter(job.get("needs").cloned()));
            let results =
                needs.iter().map(|need| &context["needs"][need.as_str().unwrap()]["result"]);
            context["needs"][id] = match runs(
                &job["if"],
                results.into_iter().all(|result| result == "success"),
                &context,
            ) {
                true => self.job(job, context.clone(), &mut ran.log),
                false => json!({ "result": "skipped" }),
            };
            ran.results.extend(match context["needs"][id]["result"].as_str() {
                Some("success") => Some(id.clone()),
                Some("failure") => Some(format!("{id}!")),
                _ => None,
            });
        }
        self.days_ago.set(0);
        ran
    }

    fn job(&self, job: &Value, mut context: Value, log: &mut String) -> Value {
        let machine = self.next().to_string();
        let [work, temp, output] = ["work", "temp", "output"]
            .map(|name| self.sigstore.path(format!("machines/{machine}/{name}")));
        [&work, &temp].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        context["runner"]["temp"] = json!(temp);
        let git_ref = context["github"]["ref"].as_str().unwrap().to_owned();
        let ref_name = git_ref.splitn(3, '/').last().unwrap();
        let mut is_green = true;
        for step in job["steps"].as_array().unwrap() {
            if !runs(&step["if"], is_green, &context)
                || step["name"].as_str().is_some_and(|name| name.starts_with("Install "))
            {
                continue;
            }
            let script = step["run"]
                .as_str()
                .map_or_else(|| self.action(step, &context, ref_name), String::from);
            let mut bash = self.shell(&machine, &work, &script);
            for (name, value) in [&context["env"], &job["env"], &step["env"]]
                .into_iter()
                .filter_map(Value::as_object)
                .flatten()
            {
                bash.env(name, fill(value, &context));
            }
            bash.envs([
                ("RUNNER_TEMP", &temp),
                ("GITHUB_OUTPUT", &output),
                ("GITHUB_STEP_SUMMARY", &temp.join("summary")),
            ])
            .envs([
                ("GITHUB_REPOSITORY", "acme/mcp"),
                ("GITHUB_REF_NAME", ref_name),
                ("JOB_PERMISSIONS", &job["permissions"].to_string()),
            ])
            .env("GITHUB_WORKFLOW_REF", format!("acme/mcp/{WORKFLOW}@{git_ref}"));
            if job["permissions"]["id-token"] == "write" {
                bash.envs(
                    self.sigstore.job_environment(&format!("workflow=mcp-probe.yml&ref={git_ref}")),
                );
            }
            fs::write(&output, "").unwrap();
            let finished = run(&mut bash);
            *log += &format!("--- {} {}\n{}", job["name"], step["name"], finished.output());
            is_green &= finished.code == Some(0);
            if let Some(id) = step["id"].as_str() {
                context["steps"][id]["outputs"] = self
                    .sigstore
                    .read(&output)
                    .lines()
                    .filter_map(|line| line.split_once('='))
                    .collect();
            }
            self.backdate(&temp.join("statements"));
        }
        let outputs: Value = job["outputs"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name, fill(value, &context)))
            .collect();
        json!({ "result": if is_green { "success" } else { "failure" }, "outputs": outputs })
    }

    /// A script that does what one of GitHub's own actions would. An artifact loses its files' modes.
    fn action(&self, step: &Value, context: &Value, ref_name: &str) -> String {
        let with = |name: &str| fill(&step["with"][name], context);
        let artifact = |id: &str| self.sigstore.path(format!("artifacts/{id}"));
        match step["uses"].as_str().unwrap().split('@').next().unwrap() {
            "actions/checkout" => {
                let depth = if with("fetch-depth") == "0" { "" } else { "--depth 1 --no-tags" };
                format!(
                    "git -c advice.detachedHead=false clone -q {depth} --branch {ref_name} file://{} .",
                    self.sigstore.path("project").display()
                )
            }
            "actions/upload-artifact" => {
                let id = self.next().to_string();
                let files = format!("{}/*", with("path").trim_end_matches("/*"));
                format!(
                    "compgen -G '{files}' > /dev/null || exit 0\ninstall -D -m 644 -t {:?} {files}\necho artifact-id={id} > \"$GITHUB_OUTPUT\"",
                    artifact(&id)
                )
            }
            "actions/download-artifact" => format!(
                "cp -r {:?} {:?}",
                artifact(&format!("./{}/.", with("artifact-ids").parse::<u32>().unwrap())),
                with("path")
            ),
            _ => ":".into(),
        }
    }

    fn backdate(&self, statements: &Path) {
        let days = self.days_ago.get();
        for file in fs::read_dir(statements)
            .into_iter()
            .flatten()
            .filter(|_| days > 0)
            .map(|entry| entry.unwrap().path())
        {
            let then =
                Time::from_millis(jiff::Timestamp::now().as_millisecond() - days * 86_400_000);
            let dated = |line: &str| {
                let mut statement: Value = serde_json::from_str(line).unwrap();
                statement["predicate"]["probedAt"] = json!(then);
                format!("{statement}\n")
            };
            fs::write(&file, self.sigstore.read(&file).lines().map(dated).collect::<String>())
                .unwrap();
        }
    }
}
