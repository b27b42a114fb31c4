//! Sigstore's client is async, and its callers are not.

use std::thread;

use super::error::Error;

/// Runs `work` on a thread of its own, so that the caller may be inside a runtime or not.
pub(super) fn block_on<T: Send>(
    work: impl Future<Output = Result<T, Error>> + Send,
) -> Result<T, Error> {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(|error| Error::caused("could not start a runtime", &error))?.block_on(work)
    };
    thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|_| Err(Error("the Sigstore client stopped unexpectedly".into())))
}
