//! Two receipts side by side.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::extract::State;
use maud::{Markup, html};
use mcp_probe_receipt::diff::{Area, Change, Impact};
use mcp_probe_review as review;

use super::{error::PageResult, layout, parts, receipt::LoadedReceipt};
use crate::{Service, query::Query, runtime::off_thread};

const MARKING_PATIENCE: Duration = Duration::from_secs(2);

pub(super) async fn page(State(service): State<Arc<Service>>, query: Query) -> PageResult {
    let old = LoadedReceipt::find(&service, &query.get("from")).await?;
    let new = LoadedReceipt::find(&service, &query.get("to")).await?;
    Ok(off_thread(move || layout::page("Changes", "", render(&service, &old, &new))).await)
}

fn render(service: &Service, old: &LoadedReceipt, new: &LoadedReceipt) -> Markup {
    let signers = |side: &LoadedReceipt| -> Vec<_> {
        side.signatures.iter().flatten().map(|receipt| receipt.signer().clone()).collect()
    };
    let mut changes =
        review::changes((&old.statement, &signers(old)), (&new.statement, &signers(new)));
    changes.extend(mcp_probe_receipt::diff::extras(&old.extras, &new.extras));
    let count = |impact| changes.iter().filter(|change| change.impact == impact).count();
    let deadline = Instant::now() + MARKING_PATIENCE;
    html! {
        p.crumb { (parts::package_link(&new.statement.name)) }
        div.title {
            h1 { "Changes" }
            @for impact in [Impact::Breaking, Impact::Risk] {
                @if count(impact) > 0 { (parts::pill(tone(impact), format!("{} {impact}", count(impact)))) }
            }
        }
        div.sides.heads { @for (label, side) in [("Before", old), ("After", new)] {
            a.tile href=(parts::receipt_href(side.id)) {
                span.label { (label) }
                strong { (parts::release_label(&side.subject())) }
                span.small {
                    (parts::minute(side.statement.time())) " UTC"
                    @for signer in signers(side) { ", signed by " (service.trust.label(&signer.to_string())) }
                }
                @if side.signatures.iter().all(Result::is_err) { (parts::pill("bad", "signer no longer trusted")) }
            }
        } }
        @if changes.is_empty() { p.notice { "No differences." } }
        @for in_area in changes.chunk_by(|a, b| a.area == b.area) {
            section.card {
                h2 { (heading(in_area[0].area)) }
                @for change in in_area { (entry(change, deadline)) }
            }
        }
    }
}

fn heading(area: Area) -> &'static str {
    match area {
        Area::Subject => "Subject",
        Area::Signer => "Signer",
        Area::Tool => "Tools",
        Area::Prompt => "Prompts",
        Area::Instructions => "Instructions",
        Area::Dependency => "Dependencies",
        _ => "Contract and coverage",
    }
}

fn tone(impact: Impact) -> &'static str {
    if impact == Impact::Breaking { "bad" } else { "caution" }
}

fn entry(change: &Change, deadline: Instant) -> Markup {
    let [before, after] = review::mark_words(change, deadline);
    html! {
        article.change {
            h3 {
                strong { (change.name) } " " code { (change.field) } " " (change.message) " "
                @if change.impact != Impact::None { (parts::pill(tone(change.impact), change.impact)) }
            }
            div.sides {
                div.before { @for passage in before {
                    @if passage.is_changed { del { (passage.text) } } @else { (passage.text) }
                } }
                div.after { @for passage in after {
                    @if passage.is_changed { ins { (passage.text) } } @else { (passage.text) }
                } }
            }
        }
    }
}
