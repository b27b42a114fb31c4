//! The GitHub Actions workflow that `init` writes, and the check that `doctor` makes of one.

pub(crate) mod install;
mod separation;

use std::path::Path;

use serde_json::Value;

pub(crate) use self::separation::jobs_that_probe_and_sign;

/// Lines between `#if CONDITION` and `#end` are kept when it holds, and `@NAME@` is filled in.
const TEMPLATE: &str = include_str!("template.yml");

/// Parts that several jobs share. Actions are pinned by commit, since a tag can be moved.
const PARTS: [(&str, &str); 7] = [
    (
        "@CHECKOUT@",
        "uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false",
    ),
    (
        "@SETUP_NODE@",
        "uses: actions/setup-node@53b83947a5a98c8d113130e565377fae1a50d02f # v6.3.0
        with:
          node-version: 24
          package-manager-cache: false",
    ),
    (
        "@SETUP_UV@",
        "uses: astral-sh/setup-uv@37802adc94f370d6bfd71619e3f0bf239e1f3b78 # v7.6.0
        with:
          enable-cache: false",
    ),
    ("@UPLOAD@", "actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0"),
    ("@DOWNLOAD@", "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1"),
    ("@ISSUER@", "https://token.actions.githubusercontent.com"),
    ("@VERSION@", env!("CARGO_PKG_VERSION")),
];

/// The workflow for the project in the directory `project`, which releases a package if it has a
/// public `package.json` or a `pyproject.toml` that can be built. It installs mcp-probe from `releases`.
pub(crate) fn render(
    config_file: &str,
    secret_variable_names: &[String],
    project: &Path,
    releases: &str,
) -> String {
    let mut conditions = conditions(project);
    conditions.extend(secret_variable_names.first().map(|_| "secrets"));
    let mut text = String::new();
    let mut is_kept = true;
    for line in TEMPLATE.lines() {
        if line == "#end" || line.starts_with("#if ") {
            is_kept = line.strip_prefix("#if ").is_none_or(|name| conditions.contains(&name));
        } else if is_kept && let Some(indent) = line.strip_suffix("@SECRETS@") {
            text.extend(secret_variable_names.iter().filter_map(|name| secret_line(indent, name)));
        } else if is_kept {
            text.extend([line, "\n"]);
        }
    }
    let extension = if conditions.contains(&"npm") { "tgz" } else { "whl" };
    PARTS
        .iter()
        .fold(text, |text, (name, part)| text.replace(name, part))
        .replace("@INSTALL@", &install::step())
        .replace("@RELEASES@", &quoted(releases))
        .replace("@EXTENSION@", extension)
        .replace("@CONFIG_FILE@", &quoted(&config_file.replace('\\', "/")))
}

fn conditions(project: &Path) -> Vec<&'static str> {
    let read = |name| {
        let file = mcp_probe_files::read_text(
            &project.join(name),
            mcp_probe_receipt::limits::SETTINGS_BYTES,
        );
        file.map(|file| file.text).ok()
    };
    let manifest = read("package.json").and_then(|text| serde_json::from_str::<Value>(&text).ok());
    let mut conditions = Vec::from_iter(manifest.is_some().then_some("node"));
    if manifest.is_some_and(|manifest| manifest["private"] != true && !manifest["bin"].is_null()) {
        conditions.extend(["package", "npm"]);
    } else if read("pyproject.toml").is_some_and(|text| text.contains("[build-system]")) {
        conditions.extend(["package", "python"]);
    }
    conditions
}

/// GitHub allows only letters, digits and `_` in a secret's name, and keeps `GITHUB_` for itself.
fn secret_line(indent: &str, name: &str) -> Option<String> {
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_reserved = name.to_ascii_uppercase().starts_with("GITHUB_") && name != "GITHUB_TOKEN";
    let prefix = if is_reserved { "MCP_" } else { "" };
    is_name.then(|| format!("{indent}{name}: ${{{{ secrets.{prefix}{name} }}}}\n"))
}

/// A YAML string that GitHub will not read as an expression.
fn quoted(text: &str) -> String {
    Value::from(text.replace("${{", "${{ '${{' }}")).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASES: &str = "https://github.com/acme/mcp-probe/releases";

    fn rendered(file: &str, contents: &str, config_file: &str) -> (String, Value) {
        let project = tempfile::tempdir().unwrap();
        std::fs::write(project.path().join(file), contents).unwrap();
        let names = ["API_KEY", "GITHUB_PAT", "x }} y"].map(String::from);
        let text = render(config_file, &names, project.path(), RELEASES);
        let workflow = serde_norway::from_str(&text).unwrap();
        (text, workflow)
    }

    #[test]
    fn only_a_package_gets_the_release_jobs() {
        for (file, contents, jobs) in [
            ("package.json", r#"{"bin":"index.js"}"#, "pack probe sign publish attach"),
            ("pyproject.toml", "[build-system]", "pack probe sign publish attach"),
            ("package.json", r#"{"bin":"index.js","private":true}"#, "probe sign"),
            ("README.md", "", "probe sign"),
        ] {
            let (text, workflow) = rendered(file, contents, "mcp-probe.config.json");
            let names: Vec<&str> =
                workflow["jobs"].as_object().unwrap().keys().map(String::as_str).collect();
            assert_eq!(names.join(" "), jobs);
            assert_eq!(jobs_that_probe_and_sign(&text), Ok(vec![]));
            assert_eq!(
                workflow["jobs"]["probe"]["permissions"],
                serde_json::json!({ "contents": "read" })
            );
            assert_eq!(workflow["env"]["MCP_PROBE_RELEASES"], RELEASES);
            assert!(
                !install::lacks_address(&workflow) && !install::names_foreign_package(&workflow)
            );
            let signer = workflow["jobs"]["sign"].to_string();
            assert!(signer.contains("github.event_name != 'pull_request'"));
            assert!(!signer.contains("secrets.") && !signer.contains("actions/checkout"));
        }
    }

    #[test]
    fn names_from_the_user_stay_text() {
        let (text, workflow) = rendered("README.md", "", "a: \"b\"\n${{ secrets.X }}.json");
        assert_eq!(workflow["env"]["CONFIG_FILE"], "a: \"b\"\n${{ '${{' }} secrets.X }}.json");
        assert!(text.contains("API_KEY: ${{ secrets.API_KEY }}"));
        assert!(text.contains("GITHUB_PAT: ${{ secrets.MCP_GITHUB_PAT }}"));
        assert!(!text.contains("x }} y"));
    }
}
