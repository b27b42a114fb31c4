//! The clock, and threads for slow work.

use std::time::SystemTime;

use mcp_probe_receipt::Time;

pub(crate) fn now() -> Time {
    SystemTime::now().into()
}

/// Runs work that parses or checks receipts, which would stall the threads that answer requests.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(outcome) => outcome,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // Only a runtime that is shutting down cancels the work, and it drops this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
