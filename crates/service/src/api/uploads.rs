//! Receives request bodies within one budget of memory.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, BodyDataStream},
    http::StatusCode,
};
use futures_util::StreamExt as _;
use mcp_probe_receipt::limits;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use crate::problem::Problem;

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

    /// The body, and its share of the budget, which must be held for as long as the bytes are.
    pub(super) async fn take(
        &self,
        body: Body,
    ) -> Result<(Vec<u8>, Option<OwnedSemaphorePermit>), Problem> {
        let (mut stream, mut held) = (body.into_data_stream(), None);
        match timeout(UPLOAD_PATIENCE, self.receive(&mut stream, &mut held)).await {
            Ok(Ok(bytes)) => Ok((bytes, held)),
            Ok(Err(problem)) => {
                drop(held);
                discard(stream).await;
                Err(problem)
            }
            Err(_) => Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly")),
        }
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

pub(super) fn too_large() -> Problem {
    let detail = format!("a receipt or a report is at most {} MiB", limits::RECEIPT_BYTES >> 20);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
}
