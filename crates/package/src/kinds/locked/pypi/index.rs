//! Lists a project's files through the simple repository API, since uv has no command for that.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use mcp_probe_receipt::{Digests, Sha256, Time, limits::SETTINGS_BYTES};
use pep440_rs::Version;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::wheel::WheelName;
use crate::{
    error::{Error, Result},
    kinds::locked::fetch,
    process::environment::Environment,
    spec::Release,
};

const PAGE_BYTES: usize = 64 << 20;
const DEADLINE: Duration = Duration::from_secs(60);
const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, text/html;q=0.5";

/// A wheel or a source archive.
pub(super) struct IndexFile {
    pub(super) name: String,
    pub(super) version: Version,
    pub(super) is_wheel: bool,
    pub(super) is_yanked: bool,
    /// Only the JSON form has it.
    uploaded_at: Option<Time>,
    pub(super) digest: Option<Sha256>,
    /// This and `provenance` may be relative to the page.
    pub(super) link: String,
    pub(super) provenance: Option<String>,
}

impl IndexFile {
    fn new(
        name: &str,
        link: &str,
        digest: Option<&str>,
        provenance: Option<&str>,
        is_yanked: bool,
    ) -> Option<Self> {
        let wheel = WheelName::parse(name).map(|wheel| wheel.version);
        Some(Self {
            is_wheel: wheel.is_some(),
            version: wheel
                .or_else(|| name.strip_suffix(".tar.gz")?.rsplit('-').next()?.parse().ok())?,
            name: name.to_owned(),
            uploaded_at: None,
            is_yanked,
            digest: digest.and_then(|hex| hex.parse().ok()),
            link: link.to_owned(),
            provenance: provenance.map(str::to_owned),
        })
    }
}

pub(crate) fn releases(environment: &Environment, name: &str) -> Result<Vec<Release>> {
    let mut versions: BTreeMap<Version, Vec<Digests>> = BTreeMap::new();
    for file in list(environment, name, DEADLINE)?.1 {
        versions
            .entry(file.version)
            .or_default()
            .extend(file.digest.filter(|_| file.is_wheel).map(Digests::from));
    }
    let release =
        |(version, digests): (Version, _)| Release { version: version.to_string(), digests };
    Ok(versions.into_iter().map(release).collect())
}

/// The versions that have a wheel, each with the time of its last one.
pub(crate) fn dates(environment: &Environment, name: &str) -> Result<Vec<(String, Option<Time>)>> {
    let mut versions = BTreeMap::new();
    for file in list(environment, name, DEADLINE)?.1.into_iter().filter(|file| file.is_wheel) {
        let time = versions.entry(file.version).or_insert(None);
        *time = file.uploaded_at.max(*time);
    }
    Ok(versions.into_iter().map(|(version, time)| (version.to_string(), time)).collect())
}

/// The address of the project's page, and its files.
pub(super) fn list(
    environment: &Environment,
    name: &str,
    patience: Duration,
) -> Result<(String, Vec<IndexFile>)> {
    let url = format!("{}/{name}/", default_index(environment).trim_end_matches('/'));
    let page = fetch::get(&url, ACCEPT, PAGE_BYTES, patience)
        .and_then(|page| Ok(String::from_utf8(page.ok_or("it answered 404 Not Found")?)?));
    let page = page.map_err(|error| {
        Error::undecided(
            format!("the index did not list {name}: {error}"),
            "check the name, the network and UV_DEFAULT_INDEX",
        )
    })?;
    Ok((url, files(&page)))
}

/// From the JSON form (PEP 691) or the HTML form (PEP 503).
fn files(page: &str) -> Vec<IndexFile> {
    if let Ok(json) = serde_json::from_str::<Value>(page) {
        let file = |file: &Value| {
            let is_yanked = file["yanked"] == true || file["yanked"].is_string();
            let listed = IndexFile::new(
                file["filename"].as_str()?,
                file["url"].as_str().unwrap_or_default(),
                file["hashes"]["sha256"].as_str(),
                file["provenance"].as_str(),
                is_yanked,
            )?;
            Some(IndexFile {
                uploaded_at: file["upload-time"].as_str().and_then(|time| time.parse().ok()),
                ..listed
            })
        };
        return json["files"].as_array().into_iter().flatten().filter_map(file).collect();
    }
    let file = |anchor: &str| {
        let attribute = |start: &str| anchor.split_once(start)?.1.split('"').next();
        let link = attribute("href=\"")?;
        let name = percent_decode_str(link.split(['#', '?']).next()?.rsplit('/').next()?)
            .decode_utf8_lossy();
        let digest = link.split_once("#sha256=").map(|(_, hex)| hex);
        IndexFile::new(
            &name,
            link,
            digest,
            attribute("data-provenance=\""),
            anchor.contains("data-yanked"),
        )
    };
    page.split("<a").skip(1).filter_map(file).collect()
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
            assert_eq!(
                Vec::from_iter(files(&page).into_iter().map(|file| (file.name, file.digest))),
                [(name.to_owned(), Some(digest))]
            );
        }
    }
}
