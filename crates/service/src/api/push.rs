//! `POST /v1/receipts`.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    body::{Body, BodyDataStream},
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::StreamExt as _;
use mcp_probe_files::Encoding;
use mcp_probe_receipt::{Bundle, limits};
use serde_json::json;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::{Problem, Shared};
use crate::{Service, database::Row, now, off_thread};

/// A receipt, with room for a byte-order mark and a line end.
const LARGEST_BODY: usize = limits::RECEIPT_BYTES + 5;
/// All the uploads in progress together, so that many large ones cannot exhaust memory.
const UPLOAD_BYTES: usize = 8 * limits::RECEIPT_BYTES;
const UPLOAD_PATIENCE: Duration = Duration::from_secs(60);
const DISCARD_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct Uploads(Arc<Semaphore>);

impl Uploads {
    pub(super) fn new() -> Self {
        Self(Arc::new(Semaphore::new(UPLOAD_BYTES)))
    }

    /// Only bytes that have arrived count, so an idle connection holds nothing.
    async fn receive(
        &self,
        stream: &mut BodyDataStream,
        held: &mut Option<OwnedSemaphorePermit>,
    ) -> Result<Vec<u8>, Problem> {
        let mut bytes = Vec::new();
        while let Some(chunk) = stream.next().await {
            let chunk = chunk.map_err(|_| Problem::bad_request("the body was cut short"))?;
            if bytes.len() + chunk.len() > LARGEST_BODY {
                return Err(too_large());
            }
            let size = u32::try_from(chunk.len()).unwrap_or(u32::MAX);
            let permit = Arc::clone(&self.0).try_acquire_many_owned(size).map_err(|_| {
                Problem::new(StatusCode::TOO_MANY_REQUESTS, "too many uploads are in progress")
                    .retry_after(1)
            })?;
            match held {
                Some(held) => held.merge(permit),
                None => *held = Some(permit),
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}

/// Reads the rest of a refused upload: a client that is cut off while sending never sees the answer.
pub(super) async fn discard(mut stream: BodyDataStream) {
    let drain = async { while let Some(Ok(_)) = stream.next().await {} };
    let _ = timeout(DISCARD_PATIENCE, drain).await;
}

pub(super) async fn push(State(shared): State<Shared>, body: Body) -> Response {
    let response = store(&shared, body).await.into_response();
    shared.metrics.count_push(match response.status() {
        StatusCode::CREATED => "stored",
        StatusCode::OK => "repeated",
        StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => "unavailable",
        _ => "refused",
    });
    response
}

async fn store(shared: &Shared, body: Body) -> Result<Response, Problem> {
    let (mut stream, mut held) = (body.into_data_stream(), None);
    let bytes = match timeout(UPLOAD_PATIENCE, shared.uploads.receive(&mut stream, &mut held)).await
    {
        Ok(Ok(bytes)) => bytes,
        Ok(Err(problem)) => {
            drop(held);
            discard(stream).await;
            return Err(problem);
        }
        Err(_) => {
            return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"));
        }
    };
    let service = Arc::clone(&shared.service);
    // The permit goes along, since the work outlives a client that hangs up.
    let (row, _held) = off_thread(move || (admit(&service, bytes), held)).await;
    let row = row.inspect_err(|problem| tracing::warn!(why = %problem.detail, "refused a push"))?;

    let is_new = shared.service.database.insert(std::slice::from_ref(&row)).await? > 0;
    let summary = row.summary;
    if is_new && summary.probe.is_none() {
        shared.service.forget_verdicts();
    }
    if is_new {
        let (id, subject, outcome) = (summary.id, &summary.subject.name, summary.status.as_str());
        tracing::info!(%id, %subject, outcome, signer = summary.signer, "stored a receipt");
    }
    Ok((
        if is_new { StatusCode::CREATED } else { StatusCode::OK },
        [(header::LOCATION, format!("receipts/{}", summary.id))],
        Json(json!({ "id": summary.id, "signer": summary.signer })),
    )
        .into_response())
}

fn admit(service: &Service, bytes: Vec<u8>) -> Result<Row, Problem> {
    let (text, _) =
        Encoding::decode(bytes).map_err(|cause| Problem::bad_request(cause.to_string()))?;
    if text.trim().len() > limits::RECEIPT_BYTES {
        return Err(too_large());
    }
    let bundle = Bundle::parse(&text).map_err(|reason| {
        let first_line = text.trim().split_once('\n').map(|(line, _)| Bundle::parse(line));
        match first_line {
            Some(Ok(_)) => {
                Problem::bad_request("send one receipt in each request, as mcp-probe push does")
            }
            _ => reason.into(),
        }
    })?;
    Ok(Row::of(&service.trust.admit(bundle)?, now()))
}

fn too_large() -> Problem {
    let detail = format!("a receipt is at most {} MiB", limits::RECEIPT_BYTES >> 20);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
}
