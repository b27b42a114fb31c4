//! Finds receipts.

use mcp_probe_receipt::Sha256;
use sqlx::{AssertSqlSafe, Row as _, any::AnyRow};

use super::{
    Cursor, Database, Filter, LARGEST_PAGE, Lease, Unavailable,
    filter::{Parameter, Select},
    patiently, placeholders,
};
use crate::summary::Summary;

pub(crate) struct Page<T> {
    pub(crate) items: Vec<T>,
    pub(crate) next: Option<Cursor>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Package {
    pub(crate) key: String,
    /// Rows are never changed or removed, so this number changes exactly when the package does.
    pub(crate) receipts: i64,
    /// Of any package, since a revocation may call the same bytes by another name.
    pub(crate) revocations: i64,
}

const PACKAGES: &str = "SELECT package, count(*), (SELECT count(*) FROM receipts WHERE status = 'revoked') FROM receipts";

fn read_package(row: &AnyRow) -> sqlx::Result<Package> {
    Ok(Package { key: row.try_get(0)?, receipts: row.try_get(1)?, revocations: row.try_get(2)? })
}

impl Database {
    pub(crate) async fn check(&self) -> Result<(), Unavailable> {
        self.fetch("SELECT time_ms FROM receipts LIMIT 1", [], |_| Ok(())).await.map(drop)
    }

    pub(crate) async fn summaries(&self, filter: &Filter) -> Result<Page<Summary>, Unavailable> {
        self.page(filter, "summary", |text| serde_json::from_str(&text).map_err(undecodable)).await
    }

    /// Every page.
    pub(crate) async fn all_summaries(&self, filter: Filter) -> Result<Vec<Summary>, Unavailable> {
        let (mut filter, mut all) = (Filter { limit: Some(LARGEST_PAGE), ..filter }, Vec::new());
        loop {
            let page = self.summaries(&filter).await?;
            all.extend(page.items);
            filter.cursor = page.next;
            if page.next.is_none() {
                return Ok(all);
            }
        }
    }

    /// Any one receipt of each release that `filter` finds, overruled or not.
    pub(crate) async fn one_of_each_release(
        &self,
        filter: &Filter,
    ) -> Result<Vec<Summary>, Unavailable> {
        let Select { sql, parameters } = filter.select_releases();
        let read =
            |row: &AnyRow| serde_json::from_str(&row.try_get::<String, _>(0)?).map_err(undecodable);
        self.fetch(&sql, parameters, read).await
    }

    /// Each package and version that some lock holds.
    pub(crate) async fn dependencies(&self) -> Result<Vec<(String, String)>, Unavailable> {
        let sql = "SELECT DISTINCT name, version FROM members WHERE kind = 'dependency'";
        self.fetch(sql, [], |row| Ok((row.try_get(0)?, row.try_get(1)?))).await
    }

    pub(crate) async fn bundles(&self, filter: &Filter) -> Result<Page<String>, Unavailable> {
        self.page(filter, "bundle", Ok).await
    }

    /// One line for each signer of the statement.
    pub(crate) async fn bundles_with_id(&self, id: Sha256) -> Result<Vec<String>, Unavailable> {
        self.bundles_with_ids([id].into_iter()).await
    }

    /// There is at least one of `ids`.
    pub(crate) async fn bundles_with_ids(
        &self,
        ids: impl ExactSizeIterator<Item = Sha256>,
    ) -> Result<Vec<String>, Unavailable> {
        let sql = format!(
            "SELECT bundle FROM receipts WHERE id IN {} ORDER BY entry",
            placeholders(1, ids.len())
        );
        self.fetch(&sql, Vec::from_iter(ids.map(|id| Parameter::Text(id.into()))), |row| {
            row.try_get(0)
        })
        .await
    }

    /// The ids that start with these lowercase hex digits.
    pub(crate) async fn ids_starting(&self, prefix: &str) -> Result<Vec<String>, Unavailable> {
        let sql = "SELECT DISTINCT id FROM receipts WHERE id BETWEEN $1 AND $2 LIMIT 10";
        let range = [format!("{prefix:0<64}"), format!("{prefix:f<64}")].map(Parameter::Text);
        self.fetch(sql, range, |row| row.try_get(0)).await
    }

    pub(crate) async fn packages(&self) -> Result<Vec<Package>, Unavailable> {
        self.fetch(&format!("{PACKAGES} GROUP BY package"), [], read_package).await
    }

    pub(crate) async fn package(
        &self,
        name: impl ToString,
    ) -> Result<Option<Package>, Unavailable> {
        let sql = format!("{PACKAGES} WHERE package = $1 GROUP BY package");
        Ok(self.fetch(&sql, [Parameter::Text(super::key(name))], read_package).await?.pop())
    }

    async fn page<T>(
        &self,
        filter: &Filter,
        column: &'static str,
        decode: fn(String) -> sqlx::Result<T>,
    ) -> Result<Page<T>, Unavailable> {
        let Select { sql, parameters } = filter.select(column);
        let read = |row: &AnyRow| {
            let entry = row.try_get::<String, _>(2)?.parse().map_err(undecodable)?;
            Ok((decode(row.try_get(0)?)?, Cursor::new(row.try_get(1)?, entry)))
        };
        let mut rows = self.fetch(&sql, parameters, read).await?;
        let has_more = rows.len() > filter.page_size();
        rows.truncate(filter.page_size());
        let next = rows.last().filter(|_| has_more).map(|(_, cursor)| *cursor);
        Ok(Page { items: rows.into_iter().map(|(item, _)| item).collect(), next })
    }

    pub(super) async fn fetch<T>(
        &self,
        sql: &str,
        parameters: impl IntoIterator<Item = Parameter>,
        read: impl Fn(&AnyRow) -> sqlx::Result<T>,
    ) -> Result<Vec<T>, Unavailable> {
        let mut query = sqlx::query(AssertSqlSafe(sql));
        for parameter in parameters {
            query = match parameter {
                Parameter::Text(text) => query.bind(text),
                Parameter::Number(number) => query.bind(number),
            };
        }
        patiently(async move {
            let mut lease = Lease::take(&self.readers).await?;
            let rows = query.fetch_all(lease.connection()?).await?;
            lease.give_back();
            rows.iter().map(read).collect()
        })
        .await
    }
}

pub(super) fn undecodable(error: impl ToString) -> sqlx::Error {
    sqlx::Error::Decode(error.to_string().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A look-up stays flat as the table grows only while an index finds its rows in their order.
    #[tokio::test]
    async fn a_look_up_by_subject_neither_scans_nor_sorts() {
        let directory = tempfile::tempdir().unwrap();
        let database = Database::open(directory.path().join("db").to_str().unwrap()).await.unwrap();
        let digest = Sha256::of("");
        for (subject, index) in [
            (format!("digest={digest}"), "receipts_by_sha256"),
            (format!("digest={digest}{digest}"), "receipts_by_sha512"),
            ("purl=pkg:npm/a".into(), "receipts_by_package"),
            ("purl=pkg:npm/a@1".into(), "receipts_by_name"),
        ] {
            let rest = format!("current=true&status=pass&signer=s&tool=t&cursor=1-{digest}");
            let select = Filter::parse(&format!("{subject}&{rest}")).unwrap().select("summary");
            let sql = format!("EXPLAIN QUERY PLAN {}", select.sql);
            let steps: Vec<String> =
                database.fetch(&sql, select.parameters, |row| row.try_get(3)).await.unwrap();
            let plan = steps.join("\n");
            assert!(plan.contains(index) && !plan.contains("SCAN"), "{plan}");
            assert!(!plan.contains("FOR ORDER BY"), "{plan}");
        }
    }
}
