//! `GET /v1/receipts` and `GET /v1/receipts/{id}`.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, RawQuery, State, rejection::PathRejection},
    http::{StatusCode, header},
    response::IntoResponse,
};
use serde::Serialize;

use crate::{Service, problem::Problem, query::filter, summary::Summary};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct List {
    receipts: Vec<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

pub(super) async fn list(
    State(service): State<Arc<Service>>,
    RawQuery(query): RawQuery,
) -> Result<impl IntoResponse, Problem> {
    let page = service.database.summaries(&filter(&service, query.as_deref())?).await?;
    Ok(Json(List { receipts: page.items, next_cursor: page.next.map(|next| next.to_string()) }))
}

pub(super) async fn get(
    State(service): State<Arc<Service>>,
    id: Result<Path<String>, PathRejection>,
) -> Result<impl IntoResponse, Problem> {
    let lines = match id.ok().and_then(|Path(id)| id.parse().ok()) {
        Some(id) => service.database.bundles_with_id(id).await?,
        None => Vec::new(),
    };
    if lines.is_empty() {
        let detail = "no receipt has this id; an id is 64 hex digits";
        return Err(Problem::new(StatusCode::NOT_FOUND, detail));
    }
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], lines.join("\n") + "\n"))
}
