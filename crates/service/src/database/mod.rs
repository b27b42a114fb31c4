//! The receipts in SQLite or PostgreSQL. Both run the same SQL.

mod connect;
mod filter;
mod insert;
mod read;
mod reports;
mod texts;

use std::time::Duration;

use mcp_probe_receipt::Sha256;
use sqlx::{Any, AnyConnection, AnyPool, pool::PoolConnection};

pub(crate) use self::{
    filter::{Cursor, Filter, LARGEST_PAGE},
    insert::Row,
    read::Package,
    reports::{Kept, MOST_SCOPES, Slot, Tally},
};

/// A database that has hung gets a 503, like one that is down.
const PATIENCE: Duration = Duration::from_secs(15);
/// PostgreSQL refuses an index entry of more than about 2,700 bytes.
const LONGEST_KEY: usize = 500;

/// The database did not answer. The cause has been logged.
#[derive(Debug)]
pub(crate) struct Unavailable(pub(crate) String);

impl From<Unavailable> for crate::Error {
    fn from(Unavailable(why): Unavailable) -> Self {
        Self(format!("the database failed: {why}"))
    }
}

pub(crate) struct Database {
    readers: AnyPool,
    /// For SQLite one connection, so that writers queue here instead of polling its lock.
    writers: AnyPool,
}

/// A connection that returns to its pool only when its work has ended well. One that was left in
/// mid-transaction could later acknowledge a write that it never commits.
struct Lease(Option<PoolConnection<Any>>);

impl Lease {
    async fn take(pool: &AnyPool) -> sqlx::Result<Self> {
        Ok(Self(Some(pool.acquire().await?)))
    }

    fn connection(&mut self) -> sqlx::Result<&mut AnyConnection> {
        self.0.as_deref_mut().ok_or(sqlx::Error::PoolClosed)
    }

    fn give_back(mut self) {
        self.0 = None;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        drop(self.0.take().map(PoolConnection::detach));
    }
}

async fn patiently<T>(work: impl Future<Output = sqlx::Result<T>>) -> Result<T, Unavailable> {
    let why = match tokio::time::timeout(PATIENCE, work).await {
        Ok(Ok(outcome)) => return Ok(outcome),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it did not answer in time".to_owned(),
    };
    tracing::error!(error = why, "the database is unavailable");
    Err(Unavailable(why))
}

/// `text` as an indexed column holds it.
fn key(text: impl ToString) -> String {
    let text = text.to_string();
    if text.len() > LONGEST_KEY || text.contains('\0') {
        return Sha256::of(text).to_string();
    }
    text
}

/// `($1, $2), ($3, $4)`, for two rows of two columns.
fn placeholders(rows: usize, columns: usize) -> String {
    let row =
        |row| Vec::from_iter((1..=columns).map(|it| format!("${}", row * columns + it))).join(", ");
    format!("({})", Vec::from_iter((0..rows).map(row)).join("), ("))
}
