//! Does a workflow run the probe, and keep the server away from what signs?

use std::path::{Path, PathBuf};

use mcp_probe_probe::listed;
use mcp_probe_receipt::{Status, limits};
use serde_json::Value;

use super::check::Check;
use crate::setup::{
    project::Project,
    scaffold::{self, DEFAULT_WORKFLOW},
    workflow::{install, jobs_that_probe_and_sign},
};

const NAME: &str = "GitHub Actions workflow";
const SEPARATION: &str = "Signing separation";
const SOURCE: &str = "Source of mcp-probe";
const GITLAB_FILE: &str = ".gitlab-ci.yml";
const DIRECTORY: &str = ".github/workflows";

pub(super) fn checks(named: Option<&Path>, config_file: &Path) -> Vec<Check> {
    let project = scaffold::project(config_file);
    let (mut verdicts, mut unsafe_jobs) = (Vec::new(), Vec::new());
    for path in named.map_or_else(workflow_files, |path| vec![path.to_owned()]) {
        let text = match mcp_probe_files::read_text(&path, limits::SETTINGS_BYTES) {
            Ok(file) if named.is_none() && !file.text.contains("mcp-probe") => continue,
            Ok(file) => file.text,
            Err(error) => {
                verdicts.push((Status::Warn, error.to_string()));
                continue;
            }
        };
        let path = path.display();
        match (jobs_that_probe_and_sign(&text), serde_norway::from_str(&text)) {
            (Ok(jobs), Ok(workflow)) => {
                unsafe_jobs.extend(jobs.iter().map(|job| format!("{job} in {path}")));
                verdicts.push(match &lacks(&workflow, config_file, &project)[..] {
                    [] if !project.advice.is_empty() => {
                        (Status::Warn, format!("{path} needs more: {}", project.advice.join("; ")))
                    }
                    [] if install::lacks_address(&workflow) => (
                        Status::Pass,
                        format!("{path} runs the probe, once you fill in MCP_PROBE_RELEASES"),
                    ),
                    [] => (Status::Pass, format!("{path} runs the probe")),
                    lacking => (Status::Warn, format!("{path} lacks {}", lacking.join(", "))),
                });
            }
            (jobs, _) => {
                verdicts.push((Status::Fail, format!("{path}: {}", jobs.err().unwrap_or_default())))
            }
        }
    }
    // One complete workflow is enough, but none may be broken.
    let broken = verdicts.iter().find(|(status, _)| *status == Status::Fail);
    let Some((status, message)) = broken.or(verdicts.iter().min_by_key(|(status, _)| *status))
    else {
        return vec![Check::new(
            NAME,
            Status::Warn,
            format!("no workflow in {DIRECTORY} runs mcp-probe; --fix writes one"),
        )];
    };
    let mut checks = vec![Check::new(NAME, *status, message)];
    if !unsafe_jobs.is_empty() {
        let jobs = listed(&unsafe_jobs, ", ");
        let fix = "run attest --unsigned there, and mcp-probe sign in another job";
        checks.push(Check::new(
            SEPARATION,
            Status::Warn,
            format!("the job {jobs} both runs the server and can sign; {fix}"),
        ));
    } else if *status == Status::Pass {
        checks.push(Check::new(
            SEPARATION,
            Status::Pass,
            "no job both runs the server and can sign",
        ));
    }
    checks
}

/// A failure, if a pipeline installs the package that is not ours.
pub(super) fn foreign_package(named: Option<&Path>) -> Option<Check> {
    let all = || workflow_files().into_iter().chain([GITLAB_FILE.into()]).collect();
    let paths: Vec<PathBuf> = named.map_or_else(all, |path| vec![path.to_owned()]);
    let found = paths.iter().filter(|path| names_foreign_package(path));
    let found: Vec<String> = found.map(|path| path.display().to_string()).collect();
    let message = format!(
        "{} installs {}, which is someone else's package; install a release as in docs/installing.md, \
         or let --fix --force write {} again",
        listed(&found, ", "),
        install::FOREIGN_NAME,
        named.unwrap_or(DEFAULT_WORKFLOW.as_ref()).display(),
    );
    (!found.is_empty()).then(|| Check::new(SOURCE, Status::Fail, message))
}

pub(super) fn names_foreign_package(path: &Path) -> bool {
    let Ok(file) = mcp_probe_files::read_text(path, limits::SETTINGS_BYTES) else {
        return false;
    };
    // GitLab's own tags, such as `!reference`, have no JSON form. Such a file is searched as one text.
    let pipeline = serde_norway::from_str(&file.text).unwrap_or_else(|_| file.text.as_str().into());
    install::names_foreign_package(&pipeline)
}

fn workflow_files() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(DIRECTORY).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension == "yml" || extension == "yaml")
    });
    paths.sort();
    paths
}

/// It reads the parsed workflow, so a comment counts for nothing.
fn lacks(workflow: &Value, config_file: &Path, project: &Project) -> Vec<String> {
    let jobs = workflow["jobs"].as_object().into_iter().flat_map(|jobs| jobs.values());
    let steps: Vec<&Value> = jobs.filter_map(|job| job["steps"].as_array()).flatten().collect();
    let all = |key: &str| -> String {
        let lines = steps.iter().filter_map(|step| step[key].as_str()).flat_map(str::lines);
        lines.filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join("\n")
    };
    let (commands, actions) = (all("run"), all("uses"));
    let uses_our_action = actions.contains("mcp-probe");
    if !uses_our_action && !commands.contains("mcp-probe") {
        return vec!["a step that runs mcp-probe".into()];
    }
    let config_name = config_file.file_name().unwrap_or_default().to_string_lossy();
    let mut wanted = vec![("actions/checkout".to_owned(), actions.contains("actions/checkout"))];
    // A script or an action of the author's own may do the building.
    let builds = |builders: &[&str]| {
        builders.iter().chain(&["make", "./"]).any(|it| {
            commands.lines().any(|line| line.trim_start().starts_with(it))
                || actions.lines().any(|action| action.starts_with(it))
        })
    };
    wanted.extend(
        project
            .builders
            .first()
            .map(|first| (format!("a step that runs {}", first.trim()), builds(project.builders))),
    );
    if !uses_our_action {
        wanted.push((
            format!("--config {config_name}"),
            workflow.to_string().contains(&*config_name),
        ));
        wanted.extend(
            ["--github-summary", "--fail-on-warn"]
                .map(|flag| (flag.into(), commands.contains(flag))),
        );
    }
    wanted.into_iter().filter(|(_, is_there)| !is_there).map(|(what, _)| what).collect()
}
