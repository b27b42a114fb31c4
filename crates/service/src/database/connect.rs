//! Opens a database and migrates it.

use std::{fs, path, time::Duration};

use sqlx::{
    AnyConnection, Connection as _, SqlSafeStr as _,
    any::AnyPoolOptions,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};
use url::Url;

use super::{Database, PATIENCE};
use crate::Error;

/// Never edit one that has been released: its checksum is in every database.
const MIGRATIONS: [(i64, &str, &str); 3] = [
    (1, "receipts", include_str!("../../migrations/0001_receipts.sql")),
    (2, "reports and texts", include_str!("../../migrations/0002_reports_and_texts.sql")),
    (3, "more text", include_str!("../../migrations/0003_more_text.sql")),
];

/// A commit reaches the disk before it is acknowledged, whatever the database's defaults.
const SQLITE_SESSION: &str =
    "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
/// A receipt changes a page of each of 15 indexes. The busy ones stay in memory, and a longer log saves writing many twice.
const SQLITE_WRITER: &str =
    "PRAGMA cache_size = -8192; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 16000";
const POSTGRES_SESSION: &str = "SELECT set_config('synchronous_commit', 'on', false) \
    WHERE current_setting('synchronous_commit') = 'off'; \
    SET idle_in_transaction_session_timeout = '30s'; SET client_min_messages = warning";

impl Database {
    pub(crate) async fn open(location: &str) -> Result<Self, Error> {
        sqlx::any::install_default_drivers();
        let is_postgres = ["postgres://", "postgresql://"].iter().any(|s| location.starts_with(s));
        // The URL may hold a password, so no message quotes it.
        let (url, name) = match is_postgres {
            true => (location.to_owned(), "the PostgreSQL database".to_owned()),
            false => (sqlite_url(location)?, format!("the database {location}")),
        };
        let failed = |why: String| Error(format!("could not open {name}: {why}"));
        let session = if is_postgres { POSTGRES_SESSION } else { SQLITE_SESSION };
        migrate(&url, session).await.map_err(failed)?;

        let pool = |connections, wait, tuning: Option<&'static str>| {
            AnyPoolOptions::new()
                .max_connections(connections)
                .acquire_timeout(Duration::from_secs(wait))
                .test_before_acquire(is_postgres)
                .after_connect(move |connection, _| {
                    Box::pin(async move {
                        for sql in [session].into_iter().chain(tuning) {
                            sqlx::raw_sql(sql).execute(&mut *connection).await?;
                        }
                        Ok(())
                    })
                })
                .connect_lazy(&url)
                .map_err(|error| failed(error.to_string()))
        };
        Ok(match is_postgres {
            true => Self { readers: pool(8, 3, None)?, writers: pool(8, 3, None)? },
            false => {
                Self { readers: pool(4, 10, None)?, writers: pool(1, 10, Some(SQLITE_WRITER))? }
            }
        })
    }

    pub(crate) async fn close(&self) {
        let close = async {
            self.readers.close().await;
            self.writers.close().await;
        };
        let _ = tokio::time::timeout(Duration::from_secs(2), close).await;
    }
}

fn sqlite_url(location: &str) -> Result<String, Error> {
    if location.contains("://") || location.is_empty() {
        return Err(Error("the database must be a file's path or a postgres:// URL".into()));
    }
    let failed = |error| Error(format!("could not open the database {location}: {error}"));
    let path = path::absolute(location).map_err(failed)?;
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
    let url =
        Url::from_file_path(&path).map_err(|()| Error(format!("{location} is not a path")))?;
    Ok(format!("sqlite://{}?mode=rwc", url.path()))
}

/// Replicas may start together: on PostgreSQL the migrator holds a lock.
async fn migrate(url: &str, session: &'static str) -> Result<(), String> {
    let connecting = tokio::time::timeout(PATIENCE, AnyConnection::connect(url));
    let connected = connecting.await.map_err(|_| "it did not answer in time")?;
    let mut connection = connected.map_err(|error| error.to_string())?;
    sqlx::raw_sql(session).execute(&mut connection).await.map_err(|error| error.to_string())?;
    let migrations = MIGRATIONS.map(|(version, name, sql)| {
        // A checkout on Windows must give the same checksum.
        let sql = sqlx::AssertSqlSafe(sql.replace('\r', "")).into_sql_str();
        Migration::new(version, name.into(), MigrationType::Simple, sql, false)
    });
    let migrated = Migrator::with_migrations(migrations.into()).run(&mut connection).await;
    let _ = connection.close().await;
    migrated.map_err(|error| match error {
        MigrateError::VersionMissing(version) => {
            format!("it has schema version {version}, from a newer mcp-probe; upgrade this one")
        }
        other => other.to_string(),
    })
}
