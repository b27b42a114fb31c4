//! Reads a body up to a limit. A longer one is refused, never cut.

use std::io::{self, Read as _};

/// Why a body was not read. `E` is the error of the kind of client that read it.
#[derive(Debug, thiserror::Error)]
pub enum BodyError<E> {
    #[error("its answer is over the limit of {} MiB", limit >> 20)]
    TooLarge { limit: usize },
    #[error("its answer was cut short")]
    CutShort(#[source] E),
}

pub async fn read_body(
    mut response: reqwest::Response,
    limit: usize,
) -> Result<Vec<u8>, BodyError<reqwest::Error>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(BodyError::CutShort)? {
        if body.len() + chunk.len() > limit {
            return Err(BodyError::TooLarge { limit });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub fn read_body_blocking(
    response: reqwest::blocking::Response,
    limit: usize,
) -> Result<Vec<u8>, BodyError<io::Error>> {
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Err(BodyError::TooLarge { limit });
    }
    let mut body = Vec::new();
    let mut bounded = response.take((limit as u64).saturating_add(1));
    bounded.read_to_end(&mut body).map_err(BodyError::CutShort)?;
    if body.len() > limit { Err(BodyError::TooLarge { limit }) } else { Ok(body) }
}
