//! The clock and the async runtime. `verify` of local bytes starts no runtime at all.

use std::time::SystemTime;

use anyhow::{Context as _, bail};
use mcp_probe_receipt::Time;

pub fn now() -> Time {
    SystemTime::now().into()
}

/// Runs `work` on this thread. For work that handles signals itself.
fn block_on<T>(work: impl Future<Output = T>) -> anyhow::Result<T> {
    let builder = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = builder.context("could not start the async runtime")?;
    let outcome = runtime.block_on(work);
    // A read of stdin never returns by itself, and must not hold up the exit.
    runtime.shutdown_background();
    Ok(outcome)
}

/// Runs `work`, and drops it on a signal to stop, which ends the servers that it started.
pub(crate) fn until_interrupted<T>(work: impl Future<Output = T>) -> anyhow::Result<T> {
    block_on(async {
        tokio::select! {
            biased;
            signal = interrupted() => {
                signal.context("could not listen for signals")?;
                bail!("interrupted")
            }
            outcome = work => Ok(outcome),
        }
    })?
}

#[cfg(unix)]
async fn interrupted() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::select! {
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn interrupted() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
