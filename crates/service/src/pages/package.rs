//! One package: its timeline and its releases.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};
use mcp_probe_receipt::Literal;

use super::{
    error::{PageResult, not_found},
    layout, parts, plot,
};
use crate::{
    Service,
    database::Filter,
    query::{Query, href},
    summary::Summary,
    verdict_cache::Release,
};

/// Each costs a verdict.
const MOST_RELEASES: usize = 25;
const PLOTTED_RECEIPTS: usize = 200;
const LISTED_RECEIPTS: usize = 10;

pub(super) async fn page(State(service): State<Arc<Service>>, query: Query) -> PageResult {
    let package = Literal::new(query.get("purl")).package();
    let filter =
        Filter { purl: Some(package.clone()), limit: Some(PLOTTED_RECEIPTS), ..Filter::default() };
    let history = service.database.summaries(&filter).await?.items;
    let all = service.releases(filter).await?;
    let mut releases = Vec::new();
    for newest in all.iter().take(MOST_RELEASES).cloned() {
        releases.push(Release { standing: service.standing(&newest.subject).await?, newest });
    }
    let latest = releases.first().ok_or_else(|| not_found("This package has no receipt here."))?;

    let advisories =
        super::advisories::section(&service, &all[..all.len().min(MOST_RELEASES)]).await?;
    let body = html! {
        div.title { h1 { (package) } (parts::standing_pill(&latest.standing)) }
        p.lead {
            "The latest release is " (parts::release_label(&latest.newest.subject)) ", last probed "
            (parts::ago(latest.newest.time)) ". "
            a href=(href("v1/badge", &[("purl", package.raw())])) { "Badge" }
        }
        (advisories)
        section.card { h2 { "Status and latency" } (plot::timeline(&history)) }
        section.card {
            h2 { "Releases" }
            (release_table(&service, &releases, &all))
            @if all.len() > 1 { (comparison_form(&all)) }
        }
        section.card {
            h2 { "Latest receipts" }
            (parts::receipt_table(&service, &history[..history.len().min(LISTED_RECEIPTS)]))
        }
        p { a href=(href("receipts", &[("purl", package.raw())])) { "All receipts of this package" } }
    };
    Ok(layout::page(&package.to_string(), "", body))
}

fn release_table(service: &Service, releases: &[Release], all: &[Summary]) -> Markup {
    html! {
        table {
            thead { tr {
                th { "Release" } th { "State" } th.wide { "Freshness" } th.wide { "Probed" }
                th.wide { "Signer" } th { "Changes" }
            } }
            tbody { @for (index, release) in releases.iter().enumerate() {
                @let newest = &release.newest;
                tr {
                    td {
                        a.name href=(parts::receipt_href(newest.id)) { (parts::release_label(&newest.subject)) }
                        div.narrow { (parts::explanation(release)) }
                    }
                    td { (parts::standing_pill(&release.standing)) }
                    td.wide { (parts::explanation(release)) }
                    td.wide { (parts::ago(newest.time)) }
                    td.wide { (parts::signer(service, &newest.signer)) }
                    td { @if let Some(previous) = all.get(index + 1) {
                        a href={ "diff?from=" (previous.id) "&to=" (newest.id) } {
                            "since " (parts::release_label(&previous.subject))
                        }
                    } }
                }
            } }
        }
    }
}

fn comparison_form(releases: &[Summary]) -> Markup {
    html! {
        form.compare action="diff" {
            @for (name, label, selected) in [("from", "From", 1), ("to", "To", 0)] {
                label {
                    (label) " "
                    select name=(name) {
                        @for (index, release) in releases.iter().enumerate() {
                            option value=(release.id) selected[index == selected] {
                                (parts::release_label(&release.subject))
                            }
                        }
                    }
                }
            }
            button { "Compare" }
        }
    }
}
