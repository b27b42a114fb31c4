//! OSV records, as files and from a stand-in for the service.

use std::{
    fs::File,
    io::Write as _,
    path::Path,
    sync::{Arc, Mutex},
    thread,
};

use axum::{
    Json, Router,
    extract::{self, State},
    http::StatusCode,
    routing::{get, post},
};
use serde_json::{Value, json};

/// A record about `name` in npm. `events` is like `introduced=0 fixed=1.2.0`.
pub fn record(id: &str, severity: &str, name: &str, events: &str) -> Value {
    let events = Vec::from_iter(
        events
            .split(' ')
            .filter_map(|event| event.split_once('='))
            .map(|(key, version)| json!({ key: version })),
    );
    json!({
        "id": id, "modified": "2026-01-01T00:00:00Z", "summary": "It leaks", "database_specific": { "severity": severity },
        "affected": [{ "package": { "ecosystem": "npm", "name": name }, "ranges": [{ "type": "SEMVER", "events": events }] }],
    })
}

pub fn write_zip(path: &Path, records: &[Value]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut zip = zip::ZipWriter::new(File::create(path).unwrap());
    for record in records {
        zip.start_file(
            format!("{}.json", record["id"].as_str().unwrap()),
            zip::write::SimpleFileOptions::default(),
        )
        .unwrap();
        zip.write_all(record.to_string().as_bytes()).unwrap();
    }
    zip.finish().unwrap();
}

#[derive(Default)]
pub struct Contents {
    /// Each with the `NAME@VERSION` that finds it.
    pub records: Vec<(&'static str, Value)>,
    pub questions: usize,
    pub is_down: bool,
}

/// Gives one record on each page, as osv.dev may.
pub struct Osv {
    pub url: String,
    pub contents: Arc<Mutex<Contents>>,
}

impl Osv {
    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let osv = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            contents: Arc::default(),
        };
        let router = Router::new()
            .route("/v1/querybatch", post(batch))
            .route("/v1/vulns/{id}", get(one))
            .with_state(Arc::clone(&osv.contents));
        let serve = async {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await
        };
        thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap()
                .block_on(serve)
        });
        osv
    }
}

async fn batch(
    State(contents): State<Arc<Mutex<Contents>>>,
    Json(body): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    let mut contents = contents.lock().unwrap();
    contents.questions += 1;
    let answer = |query: &Value| {
        assert_eq!(query["package"]["ecosystem"], "npm");
        let release = format!(
            "{}@{}",
            query["package"]["name"].as_str().unwrap(),
            query["version"].as_str().unwrap()
        );
        let page: usize = query["page_token"].as_str().map_or(0, |token| token.parse().unwrap());
        match contents.records.iter().filter(|(finds, _)| *finds == release).nth(page) {
            Some((_, record)) => {
                json!({ "vulns": [{ "id": record["id"], "modified": record["modified"] }], "next_page_token": (page + 1).to_string() })
            }
            None => json!({}),
        }
    };
    let results = Vec::from_iter(body["queries"].as_array().unwrap().iter().map(answer));
    (!contents.is_down)
        .then(|| Json(json!({ "results": results })))
        .ok_or(StatusCode::SERVICE_UNAVAILABLE)
}

async fn one(
    State(contents): State<Arc<Mutex<Contents>>>,
    extract::Path(id): extract::Path<String>,
) -> Json<Value> {
    Json(
        contents
            .lock()
            .unwrap()
            .records
            .iter()
            .find(|(_, record)| record["id"] == id)
            .unwrap()
            .1
            .clone(),
    )
}
