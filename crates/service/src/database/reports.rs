//! The newest report of each machine.

use mcp_probe_receipt::{Bundle, KeyId, Sha256, Time};
use mcp_probe_review::MachineStatus;
use serde::Serialize;
use sqlx::{Row as _, any::AnyRow};

use super::{Database, Lease, Unavailable, filter::Parameter, patiently, read::undecodable};

/// Config files that one machine may report apart, so that no key can fill the disk.
pub(crate) const MOST_SCOPES: usize = 32;

/// The place of one machine's newest report on one scope.
#[derive(Serialize)]
pub(crate) struct Slot {
    pub(crate) slot: Sha256,
    pub(crate) reporter: String,
    pub(crate) id: Sha256,
    pub(crate) time: Time,
}

#[derive(Clone, Copy)]
pub(crate) enum Kept {
    Stored,
    AlreadyStored,
    NotNewerThan(Time),
    TooManyScopes,
    /// It says that a file is gone, and there is no report about that file.
    NothingToRetire,
}

/// It changes with every push: receipts are only added, and a report is only replaced by a later one.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Tally([i64; 3]);

const SLOTS: &str = "SELECT slot, reporter, id, time_ms FROM reports";

fn read_slot(row: &AnyRow) -> sqlx::Result<Slot> {
    let digest = |column: usize| row.try_get::<String, _>(column)?.parse().map_err(undecodable);
    Ok(Slot {
        slot: digest(0)?,
        reporter: row.try_get(1)?,
        id: digest(2)?,
        time: Time::from_millis(row.try_get(3)?),
    })
}

impl Database {
    /// Replaces the report in its slot, in one statement, and only with a newer one.
    pub(crate) async fn keep_report(
        &self,
        reporter: KeyId,
        report: &MachineStatus,
        bundle: &Bundle,
    ) -> Result<Kept, Unavailable> {
        let (scope, time) = (report.scope.raw(), report.generated_at);
        let slot = Sha256::of(format!("{reporter}\n{scope}"));
        let known = self.slots_of(reporter).await?;
        if !scope.is_empty() && known.iter().all(|known| known.slot != slot) {
            if report.gone {
                return Ok(Kept::NothingToRetire);
            } else if known.len() >= MOST_SCOPES {
                return Ok(Kept::TooManyScopes);
            }
        }
        let upsert = sqlx::query("INSERT INTO reports (slot, reporter, id, time_ms, bundle) VALUES ($1, $2, $3, $4, $5) \
            ON CONFLICT (slot) DO UPDATE SET id = excluded.id, time_ms = excluded.time_ms, bundle = excluded.bundle \
            WHERE reports.time_ms < excluded.time_ms")
            .bind(slot.to_string()).bind(reporter.to_string()).bind(bundle.id().to_string()).bind(time.as_millis()).bind(bundle.as_line());
        let changed = patiently(async {
            let mut lease = Lease::take(&self.writers).await?;
            let changed = upsert.execute(lease.connection()?).await?.rows_affected();
            lease.give_back();
            Ok(changed)
        });
        if changed.await? > 0 {
            return Ok(Kept::Stored);
        }
        Ok(match self.slots_of(reporter).await?.into_iter().find(|known| known.slot == slot) {
            Some(known) if known.id == bundle.id() => Kept::AlreadyStored,
            known => Kept::NotNewerThan(known.map_or(time, |known| known.time)),
        })
    }

    pub(crate) async fn tally(&self) -> Result<Tally, Unavailable> {
        let sql = "SELECT (SELECT count(*) FROM receipts), count(*), CAST(coalesce(sum(time_ms), 0) AS BIGINT) FROM reports";
        let read = |row: &AnyRow| Ok(Tally([row.try_get(0)?, row.try_get(1)?, row.try_get(2)?]));
        Ok(self.fetch(sql, [], read).await?.pop().unwrap_or_default())
    }

    pub(crate) async fn slots_of(&self, reporter: KeyId) -> Result<Vec<Slot>, Unavailable> {
        let sql = format!("{SLOTS} WHERE reporter = $1");
        self.fetch(&sql, [Parameter::Text(reporter.to_string())], read_slot).await
    }

    pub(crate) async fn report_slots(&self) -> Result<Vec<Slot>, Unavailable> {
        self.fetch(&format!("{SLOTS} ORDER BY slot"), [], read_slot).await
    }

    pub(crate) async fn report(&self, slot: Sha256) -> Result<Option<String>, Unavailable> {
        let sql = "SELECT bundle FROM reports WHERE slot = $1";
        Ok(self.fetch(sql, [Parameter::Text(slot.into())], |row| row.try_get(0)).await?.pop())
    }
}
