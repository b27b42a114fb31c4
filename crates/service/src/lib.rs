//! The receipt service: HTTP API, database and web pages.
//!
//! It keeps the receipts that its policy admits, and hands them back byte for byte. It holds no
//! private key and vouches for nothing: clients verify everything again.

mod api;
mod archive;
mod database;
mod pages;
mod releases;
mod renamed;
mod server;
mod summary;
mod trust;

use std::{sync::Arc, time::SystemTime};

use mcp_probe_receipt::Time;
use mcp_probe_store::{Home, Overrides};

pub use self::{archive::Imported, renamed::review, server::Limits};
use self::{database::Database, releases::Judged, trust::Trust};

/// Why the service could not start, export or import.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// An open database, and the policy that guards it.
pub struct Service {
    database: Database,
    trust: Trust,
    judged: Judged,
}

impl Service {
    /// Opens `database`, a SQLite file's path or a `postgres://` URL, and brings its schema up to date.
    pub async fn open(
        database: &str,
        home: Home,
        overrides: Overrides,
    ) -> Result<Arc<Self>, Error> {
        let trust = Trust::load(home, overrides)?;
        let database = Database::open(database).await?;
        Ok(Arc::new(Self { database, trust, judged: Judged::default() }))
    }

    /// Lets SQLite fold its log into the database file.
    pub async fn close(&self) {
        self.database.close().await;
    }
}

fn now() -> Time {
    SystemTime::now().into()
}

/// Runs work that parses or checks receipts, which would stall the threads that answer requests.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(outcome) => outcome,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // Only a runtime that is shutting down cancels the work, and it drops this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
