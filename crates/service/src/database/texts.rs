//! The text of each receipt that a search reads.

use std::collections::BTreeMap;

use mcp_probe_receipt::{Bundle, ItemKind, Predicate, Sha256, Statement};
use serde_json::Value;
use sqlx::{AnyConnection, AssertSqlSafe, Connection as _, Row as _};

use super::{
    Database, Lease, Unavailable,
    filter::{Parameter, folded},
    patiently, placeholders,
};

/// Ten times the descriptions of the largest servers known.
const MOST_CHARACTERS: usize = 500_000;

/// Its name and digests, and all its text for a model or a revocation's reason.
pub(super) fn words(statement: &Statement) -> String {
    let mut lines = vec![statement.name.raw().to_owned()];
    lines.extend(statement.digest.sha256.map(|digest| format!("sha256:{digest}")));
    lines.extend(statement.digest.sha512.map(|digest| format!("sha512:{digest}")));
    match &statement.predicate {
        Predicate::Revocation(revocation) => lines.push(revocation.reason.to_string()),
        Predicate::Readiness(probe) => {
            let catalog = &probe.observation.catalog;
            for item in ItemKind::ALL.into_iter().flat_map(|kind| catalog.items(kind)) {
                lines.push(item.name.to_string());
                add_wording(&item.definition.parse().unwrap_or_default(), &mut lines);
            }
            for field in
                probe.fields.iter().flatten().filter(|it| !it.name.as_str().ends_with(".icons"))
            {
                add_strings(&field.field_value(), &mut lines);
            }
        }
    }
    let lines = Vec::from_iter(lines.iter().map(|line| folded(line)));
    lines.join("\n").chars().take(MOST_CHARACTERS).collect()
}

/// Instructions, or each title and description in a definition, those of its parameters included.
fn add_wording(value: &Value, lines: &mut Vec<String>) {
    lines.extend(value.as_str().map(str::to_owned));
    let nested = value.as_array().into_iter().flatten();
    nested.filter(|item| !item.is_string()).for_each(|item| add_wording(item, lines));
    for (key, member) in value.as_object().into_iter().flatten() {
        match key.as_str() {
            "_meta" => add_strings(member, lines),
            "title" | "description" | "text" => add_wording(member, lines),
            _ if member.is_string() => {}
            _ => add_wording(member, lines),
        }
    }
}

fn add_strings(value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::String(text) => lines.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| add_strings(item, lines)),
        Value::Object(members) => members.values().for_each(|member| add_strings(member, lines)),
        _ => {}
    }
}

/// Each is a receipt's words, and its entry.
pub(super) async fn insert(
    connection: &mut AnyConnection,
    all: &[(impl AsRef<str>, String)],
) -> sqlx::Result<()> {
    let digests =
        Vec::from_iter(all.iter().map(|(words, _)| Sha256::of(words.as_ref()).to_string()));
    let rows = || digests.iter().map(String::as_str).zip(all);
    let texts = rows().map(|(digest, (words, _))| (digest, words.as_ref()));
    let entries = rows().map(|(digest, (_, entry))| (entry.as_str(), digest));
    // In order, so that replicas take their locks in one order.
    let tables: [(_, BTreeMap<_, _>); 2] = [
        ("texts (digest, words)", texts.collect()),
        ("receipt_texts (entry, digest)", entries.collect()),
    ];
    for (table, rows) in tables.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        let sql = format!(
            "INSERT INTO {table} VALUES {} ON CONFLICT DO NOTHING",
            placeholders(rows.len(), 2)
        );
        let insert = rows
            .into_iter()
            .fold(sqlx::query(AssertSqlSafe(sql)), |it, (key, value)| it.bind(key).bind(value));
        insert.execute(&mut *connection).await?;
    }
    Ok(())
}

impl Database {
    /// For the receipts that an older release stored. It goes on where an interrupted start left off.
    pub(crate) async fn add_missing_texts(&self) -> Result<(), Unavailable> {
        let sql = "SELECT entry, bundle FROM receipts r WHERE entry > $1 \
            AND NOT EXISTS (SELECT 1 FROM receipt_texts t WHERE t.entry = r.entry) ORDER BY entry LIMIT 50";
        let mut last = String::new();
        loop {
            let read = |row: &sqlx::any::AnyRow| {
                let statement = Bundle::parse(&row.try_get::<String, _>(1)?)
                    .and_then(|bundle| bundle.unverified_statement());
                Ok((
                    statement.as_ref().map(words).unwrap_or_default(),
                    row.try_get::<String, _>(0)?,
                ))
            };
            let batch = self.fetch(sql, [Parameter::Text(last)], read).await?;
            let Some((_, entry)) = batch.last() else { return Ok(()) };
            last = entry.clone();

            patiently(async {
                let mut lease = Lease::take(&self.writers).await?;
                let mut transaction = lease.connection()?.begin().await?;
                insert(&mut transaction, &batch).await?;
                transaction.commit().await?;
                lease.give_back();
                Ok(())
            })
            .await?;
        }
    }
}
