//! What every request works with.

use std::sync::Arc;

use mcp_probe_store::{Home, Overrides};

use crate::{
    Error, advisory_desk::AdvisoryDesk, database::Database, trust::Trust,
    verdict_cache::VerdictCache,
};

/// An open database, and the policy that guards it.
pub struct Service {
    pub(crate) database: Database,
    pub(crate) trust: Trust,
    pub(crate) advisories: AdvisoryDesk,
    pub(crate) verdicts: VerdictCache,
}

impl Service {
    /// Opens `database`, a SQLite file's path or a `postgres://` URL, and brings its schema up to date.
    pub async fn open(
        database: &str,
        home: Home,
        overrides: Overrides,
    ) -> Result<Arc<Self>, Error> {
        let advisories = AdvisoryDesk::new(home.clone());
        let trust = Trust::load(home, overrides)?;
        let database = Database::open(database).await?;
        database.add_missing_texts().await?;
        Ok(Arc::new(Self { database, trust, advisories, verdicts: VerdictCache::default() }))
    }

    /// Lets SQLite fold its log into the database file.
    pub async fn close(&self) {
        self.database.close().await;
    }
}
