//! Asks an OSV service, and keeps its answers: a file for each affected release, and a time for each lock.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Instant,
};

use mcp_probe_files::{self as files, Access};
use mcp_probe_http::{ClientBuilder, Redirects};
use mcp_probe_receipt::{Advisory, Literal, Purl, Sha256, Time};
use reqwest::blocking::{Client, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::record::{self, RECORD_BYTES, Releases};
use crate::sources::http::{body, cause, refusal, web_url, without_secrets};

/// The most that osv.dev takes in one request.
const BATCH: usize = 1000;

pub(super) struct Service {
    url: Option<Url>,
    directory: PathBuf,
}

#[derive(Deserialize)]
struct Answers {
    results: Vec<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    vulns: Vec<Listed>,
    #[serde(default)]
    next_page_token: String,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
    #[serde(default)]
    modified: Value,
}

impl Service {
    pub(super) fn new(url: &str, cache: &Path) -> Self {
        Self { url: web_url(url), directory: cache.join(Sha256::of(url).to_string()) }
    }

    pub(super) fn remembered(&self, releases: &Releases) -> Result<Vec<Advisory>, String> {
        self.base()?;
        let mut records = Vec::new();
        for path in releases.iter().map(|release| self.records_file(release)) {
            let read = match fs::read(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                read => read
                    .map_err(|error| error.to_string())
                    .and_then(|lines| record::parse_lines(&lines)),
            };
            records.extend(read.map_err(|why| format!("{}: {why}", path.display()))?);
        }
        Ok(records)
    }

    pub(super) fn answered_at(&self, lock: &Releases) -> Option<Time> {
        fs::read_to_string(self.time_file(lock)).ok()?.parse().ok()
    }

    pub(super) fn ask(
        &self,
        locks: &[Releases],
        now: Time,
        deadline: Instant,
    ) -> Result<(), String> {
        self.base()?;
        let client = ClientBuilder::new(Redirects::Never).build_blocking().map_err(cause)?;
        let releases = BTreeSet::from_iter(locks.iter().flatten());
        let questions = Vec::from_iter(
            releases.into_iter().filter_map(|release| Some((release, query(release)?))),
        );
        let mut fetched = BTreeMap::new();
        for batch in questions.chunks(BATCH) {
            let lists = self.list(
                &client,
                batch.iter().map(|(_, query)| query.clone()).collect(),
                deadline,
            )?;
            let mut answers = Vec::from_iter(batch.iter().zip(lists));
            // If time runs out, malware is what must be known.
            answers
                .sort_by_key(|(_, list)| !list.iter().any(|listed| listed.id.starts_with("MAL-")));
            for ((release, query), list) in answers {
                let path = self.records_file(release);
                let kept = fs::read_to_string(&path).unwrap_or_default();
                let known = Vec::from_iter(
                    kept.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()),
                );
                let mut lines = String::new();
                for Listed { id, modified } in list {
                    let is_current = |record: &&Value| {
                        record["id"] == id && !modified.is_null() && record["modified"] == modified
                    };
                    let mut record = match known.iter().find(is_current).or(fetched.get(&id)) {
                        Some(record) => record.clone(),
                        None => {
                            let record = record::trimmed(&send(
                                client.get(self.route(&["vulns", &id])?),
                                deadline,
                            )?)?;
                            Advisory::parse(record.to_string().as_bytes())?;
                            fetched.entry(id).or_insert(record).clone()
                        }
                    };
                    // The service's word counts, however we would read the record's ranges.
                    let named =
                        json!({ "package": query["package"], "versions": [query["version"]] });
                    match record["affected"].as_array_mut() {
                        Some(affected) if affected.contains(&named) => {}
                        Some(affected) => affected.push(named),
                        None => record["affected"] = json!([named]),
                    }
                    record["modified"] = modified;
                    lines += &format!("{record}\n");
                }
                if lines.is_empty() && path.exists() {
                    fs::remove_file(&path)
                        .map_err(|error| format!("{}: {error}", path.display()))?;
                } else if lines != kept {
                    keep(&path, &lines)?;
                }
            }
        }
        locks.iter().try_for_each(|lock| keep(&self.time_file(lock), &now.to_string()))
    }

    /// The records that each query finds, over all its pages.
    fn list(
        &self,
        client: &Client,
        queries: Vec<Value>,
        deadline: Instant,
    ) -> Result<Vec<Vec<Listed>>, String> {
        let mut lists = Vec::from_iter(queries.iter().map(|_| Vec::new()));
        let mut open = Vec::from_iter(queries.into_iter().enumerate());
        let mut bytes = 0;
        while !open.is_empty() {
            let request = json!({ "queries": Vec::from_iter(open.iter().map(|(_, query)| query)) });
            let page = send(client.post(self.route(&["querybatch"])?).json(&request), deadline)?;
            bytes += page.len();
            let answers = serde_json::from_slice::<Answers>(&page)
                .ok()
                .filter(|it| it.results.len() == open.len() && bytes <= RECORD_BYTES);
            let answers = answers.ok_or("its answer is not that of an OSV service")?.results;
            for ((position, mut query), answer) in
                std::mem::take(&mut open).into_iter().zip(answers)
            {
                lists[position].extend(answer.vulns);
                if !answer.next_page_token.is_empty() {
                    query["page_token"] = answer.next_page_token.into();
                    open.push((position, query));
                }
            }
        }
        Ok(lists)
    }

    fn base(&self) -> Result<&Url, String> {
        match &self.url {
            None => Err("an OSV service's address starts with https:// or http://".into()),
            Some(url) if url.path().ends_with(".zip") => {
                Err(format!("{self} is a zip; download it, and name the file"))
            }
            Some(url) => Ok(url),
        }
    }

    fn route(&self, parts: &[&str]) -> Result<Url, String> {
        let base = self.base()?;
        let mut url = base.clone();
        url.set_path(base.path().trim_end_matches('/').trim_end_matches("/v1"));
        url.path_segments_mut()
            .map_err(|()| "its address has no path")?
            .pop_if_empty()
            .push("v1")
            .extend(parts);
        Ok(url)
    }

    fn records_file(&self, release: &Literal) -> PathBuf {
        self.directory.join(format!("{}.jsonl", Sha256::of(release.raw())))
    }

    fn time_file(&self, lock: &Releases) -> PathBuf {
        self.directory.join(format!("{}.answered", Sha256::of(json!(lock).to_string())))
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url.as_ref().map_or_else(|| "the OSV service".into(), without_secrets))
    }
}

/// `None` for what OSV does not know by name and version, such as an image.
fn query(release: &Literal) -> Option<Value> {
    let purl = Purl::parse(release.raw())?;
    let ecosystem = match purl.kind() {
        "npm" => "npm",
        "pypi" => "PyPI",
        _ => return None,
    };
    Some(
        json!({ "package": { "name": purl.name(), "ecosystem": ecosystem }, "version": purl.version_text()? }),
    )
}

fn send(request: RequestBuilder, deadline: Instant) -> Result<Vec<u8>, String> {
    let response = request
        .timeout(deadline.saturating_duration_since(Instant::now()))
        .send()
        .map_err(cause)?;
    if response.status().is_success() {
        body(response, RECORD_BYTES)
    } else {
        Err(refusal(response, None))
    }
}

fn keep(path: &Path, text: &str) -> Result<(), String> {
    files::replace(path, text.as_bytes(), Access::Ordinary)
        .map_err(|error| format!("its answer could not be kept: {error}"))
}
