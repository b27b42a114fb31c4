//! Adds receipts.

use std::collections::{BTreeMap, BTreeSet};

use mcp_probe_receipt::{Lock, Receipt, Sha256, Time};
use serde_json::json;
use sqlx::{AnyConnection, AssertSqlSafe, Connection as _};

use super::{Database, Lease, Unavailable, key, patiently, placeholders, texts};
use crate::summary::Summary;

/// Keeps a statement well under either database's limit on parameters.
const MEMBERS_PER_STATEMENT: usize = 200;
/// Each number of rows is a statement to prepare and keep.
const ROWS_PER_STATEMENT: usize = 16;

/// A receipt, ready to be stored.
pub(crate) struct Row {
    pub(crate) summary: Summary,
    series: Sha256,
    tools: List,
    dependencies: List,
    bundle: String,
    words: String,
}

struct List {
    kind: &'static str,
    /// Names and versions.
    members: Vec<(String, String)>,
    digest: String,
}

impl List {
    fn new(kind: &'static str, members: impl Iterator<Item = (String, String)>) -> Self {
        let members: Vec<_> = members.collect::<BTreeSet<_>>().into_iter().collect();
        let digest = Sha256::of(json!([kind, members]).to_string()).to_string();
        Self { kind, members, digest }
    }
}

impl Row {
    pub(crate) fn of(receipt: &Receipt, received_at: Time) -> Self {
        let summary = Summary::of(receipt, received_at);
        let readiness = receipt.statement().readiness();
        let lock = readiness.and_then(|readiness| readiness.lock.as_ref());
        let tools = readiness.iter().flat_map(|readiness| &readiness.observation.catalog.tools);
        let dependencies = readiness.iter().flat_map(|it| it.dependencies()).map(|it| &it.purl);
        // No wider than the verdict's series, so `current` drops nothing that a verdict would
        // weigh. Nothing overrules a revocation.
        let launch = readiness.map_or(json!(summary.id), |r| {
            json!([r.entry_point, r.entry_point_is_default, r.server, lock.map(Lock::digest)])
        });
        let mut series = vec![json!(summary.signer), json!(summary.subject), launch];
        // A receipt under one tag must not retire the one that records another.
        series.extend(
            receipt
                .statement()
                .readiness()
                .into_iter()
                .flat_map(|it| &it.tags)
                .flatten()
                .map(|tag| json!(tag.name)),
        );
        Self {
            series: Sha256::of(json!(series).to_string()),
            tools: List::new("tool", tools.map(|tool| (key(&tool.name), String::new()))),
            dependencies: List::new(
                "dependency",
                dependencies.map(|p| (key(p.package()), key(p.version().unwrap_or_default()))),
            ),
            bundle: receipt.bundle().as_line().to_owned(),
            words: texts::words(receipt.statement()),
            summary,
        }
    }
}

impl Database {
    /// Commits all of `rows` durably, and counts those that were new.
    pub(crate) async fn insert(&self, rows: &[Row]) -> Result<usize, Unavailable> {
        let are_new = self.insert_each(&Vec::from_iter(rows)).await?;
        Ok(are_new.into_iter().filter(|is_new| *is_new).count())
    }

    pub(crate) fn has_one_writer(&self) -> bool {
        self.writers.options().get_max_connections() == 1
    }

    /// In one transaction. It says of each whether it was new.
    pub(crate) async fn insert_each(&self, rows: &[&Row]) -> Result<Vec<bool>, Unavailable> {
        patiently(async {
            let mut lease = Lease::take(&self.writers).await?;
            let mut transaction = lease.connection()?.begin().await?;
            let mut are_new = Vec::new();
            for rows in rows.chunks(ROWS_PER_STATEMENT) {
                are_new.extend(insert_rows(&mut transaction, rows).await?);
            }
            transaction.commit().await?;
            lease.give_back();
            Ok(are_new)
        })
        .await
    }
}

async fn insert_rows(connection: &mut AnyConnection, rows: &[&Row]) -> sqlx::Result<Vec<bool>> {
    let sql = format!(
        "INSERT INTO receipts (entry, id, signer, package, name, sha256, sha512, status, time_ms, \
         series, tools, dependencies, summary, bundle) VALUES {} ON CONFLICT DO NOTHING RETURNING entry",
        placeholders(rows.len(), 14)
    );
    let mut insert = sqlx::query_scalar(AssertSqlSafe(sql));
    for Row { summary, series, tools, dependencies, bundle, .. } in rows {
        let subject = &summary.subject;
        insert = insert
            .bind(summary.entry().to_string())
            .bind(summary.id.to_string())
            .bind(key(&summary.signer))
            .bind(key(subject.name.package()))
            .bind(key(&subject.name))
            .bind(subject.digest.sha256.map(String::from).unwrap_or_default())
            .bind(subject.digest.sha512.map(String::from).unwrap_or_default())
            .bind(summary.status.as_str())
            .bind(summary.time.as_millis())
            .bind(series.to_string())
            .bind(&tools.digest)
            .bind(&dependencies.digest)
            .bind(json!(summary).to_string())
            .bind(bundle);
    }
    let mut added = BTreeSet::<String>::from_iter(insert.fetch_all(&mut *connection).await?);
    let (mut are_new, mut lists, mut words) = (Vec::new(), BTreeMap::new(), Vec::new());
    for row in rows {
        let entry = added.take(&row.summary.entry().to_string());
        are_new.push(entry.is_some());
        if let Some(entry) = entry {
            lists.extend([&row.tools, &row.dependencies].map(|list| (&list.digest, list)));
            words.push((row.words.as_str(), entry));
        }
    }
    for list in lists.into_values() {
        insert_list(connection, list).await?;
    }
    texts::insert(connection, &words).await.map(|()| are_new)
}

async fn insert_list(connection: &mut AnyConnection, list: &List) -> sqlx::Result<()> {
    if list.members.is_empty() {
        return Ok(());
    }
    let claim = sqlx::query("INSERT INTO lists (list) VALUES ($1) ON CONFLICT DO NOTHING");
    if claim.bind(&list.digest).execute(&mut *connection).await?.rows_affected() == 0 {
        return Ok(());
    }
    for members in list.members.chunks(MEMBERS_PER_STATEMENT) {
        let values: Vec<String> = (0..members.len())
            .map(|n| format!("($1, $2, ${}, ${})", 2 * n + 3, 2 * n + 4))
            .collect();
        let sql =
            format!("INSERT INTO members (kind, list, name, version) VALUES {}", values.join(", "));
        let mut query = sqlx::query(AssertSqlSafe(sql)).bind(list.kind).bind(&list.digest);
        for (name, version) in members {
            query = query.bind(name).bind(version);
        }
        query.execute(&mut *connection).await?;
    }
    Ok(())
}
