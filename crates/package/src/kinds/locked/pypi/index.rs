//! Lists a project's files through the simple repository API, since uv has no command for that.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use mcp_probe_http::{ClientBuilder, Redirects, read_body_blocking};
use mcp_probe_receipt::{Digests, Sha256, limits::SETTINGS_BYTES};
use pep440_rs::Version;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::wheel::WheelName;
use crate::{
    error::{Error, Result},
    process::environment::Environment,
    spec::Release,
};

const PAGE_BYTES: usize = 64 << 20;
const DEADLINE: Duration = Duration::from_secs(60);
const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, text/html;q=0.5";

pub(crate) fn releases(environment: &Environment, name: &str) -> Result<Vec<Release>> {
    let url = format!("{}/{name}/", default_index(environment).trim_end_matches('/'));
    let fetch = || -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
        let client = ClientBuilder::new(Redirects::Anywhere).timeout(DEADLINE).build_blocking()?;
        let response = client.get(&url).header("Accept", ACCEPT).send();
        let response = response.and_then(|r| r.error_for_status()).map_err(|e| e.without_url())?;
        Ok(String::from_utf8(read_body_blocking(response, PAGE_BYTES)?)?)
    };
    // A blocking HTTP client must not run on a thread of the caller's async runtime.
    let page = std::thread::scope(|scope| scope.spawn(fetch).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        .map_err(|error| {
            Error::undecided(
                format!("the index did not list {name}: {error}"),
                "check the name, the network and UV_DEFAULT_INDEX",
            )
        })?;
    let mut versions: BTreeMap<Version, Vec<Digests>> = BTreeMap::new();
    for (file, digest) in files(&page) {
        let source =
            file.strip_suffix(".tar.gz").and_then(|stem| stem.rsplit('-').next()?.parse().ok());
        if let Some(wheel) = WheelName::parse(&file) {
            versions.entry(wheel.version).or_default().extend(digest.map(Digests::from));
        } else if let Some(version) = source {
            versions.entry(version).or_default();
        }
    }
    let release =
        |(version, digests): (Version, _)| Release { version: version.to_string(), digests };
    Ok(versions.into_iter().map(release).collect())
}

/// From the JSON form (PEP 691) or the HTML form (PEP 503).
fn files(page: &str) -> Vec<(String, Option<Sha256>)> {
    if let Ok(json) = serde_json::from_str::<Value>(page) {
        let file = |file: &Value| {
            let digest = file["hashes"]["sha256"].as_str().and_then(|hex| hex.parse().ok());
            Some((file["filename"].as_str()?.to_owned(), digest))
        };
        return json["files"].as_array().into_iter().flatten().filter_map(file).collect();
    }
    let file = |after: &str| {
        let link = after.split('"').next()?;
        let name = percent_decode_str(link.split(['#', '?']).next()?.rsplit('/').next()?);
        let digest = link.split_once("#sha256=").and_then(|(_, hex)| hex.parse().ok());
        Some((name.decode_utf8_lossy().into_owned(), digest))
    };
    page.split("href=\"").skip(1).filter_map(file).collect()
}

fn default_index(environment: &Environment) -> String {
    let variable = |name: &str| environment.get(name)?.into_string().ok();
    let configuration = (variable("XDG_CONFIG_HOME").map(PathBuf::from))
        .or_else(|| Some(std::env::home_dir()?.join(".config")));
    let files = (variable("UV_CONFIG_FILE").map(PathBuf::from).into_iter())
        .chain(configuration.map(|directory| directory.join("uv/uv.toml")))
        .chain(["/etc/uv/uv.toml".into()]);
    let in_file = |file: PathBuf| {
        let table: toml::Table =
            mcp_probe_files::read_text(&file, SETTINGS_BYTES).ok()?.text.parse().ok()?;
        let mut indexes = table.get("index").and_then(toml::Value::as_array).into_iter().flatten();
        let default =
            indexes.find(|index| index.get("default").and_then(toml::Value::as_bool) == Some(true));
        Some(
            default
                .and_then(|index| index.get("url"))
                .or(table.get("index-url"))?
                .as_str()?
                .to_owned(),
        )
    };
    (["UV_DEFAULT_INDEX", "UV_INDEX_URL"].into_iter().find_map(variable))
        .or_else(|| files.into_iter().find_map(in_file))
        .unwrap_or_else(|| "https://pypi.org/simple".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_a_page_read_alike() {
        let (name, digest) = ("a-1.0+x-py3-none-any.whl", Sha256::of("wheel"));
        let json =
            serde_json::json!({ "files": [{ "filename": name, "hashes": { "sha256": digest } }] });
        let html =
            format!("<a href=\"../f/a-1.0%2Bx-py3-none-any.whl#sha256={digest}\">{name}</a>");
        for page in [json.to_string(), html] {
            assert_eq!(files(&page), [(name.to_owned(), Some(digest))]);
        }
    }
}
