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
    let mut servers = Vec::new();
    for lineage in
        service.lineages(service.releases(filter).await?).await?.into_iter().take(MOST_RELEASES)
    {
        let Some(latest) = lineage.latest().cloned() else { continue };
        let mut releases = Vec::new();
        for newest in lineage.releases.iter().take(MOST_RELEASES).cloned() {
            releases.push(service.release(newest).await?);
        }
        servers.push((service.release(latest).await?, releases, lineage));
    }
    let (latest, ..) =
        servers.first().ok_or_else(|| not_found("This package has no receipt here."))?;
    let shown = servers.iter().flat_map(|(_, releases, _)| releases).take(MOST_RELEASES);
    let shown = Vec::from_iter(shown.map(|release| release.newest.clone()));
    let advisories = super::advisories::section(&service, &shown).await?;
    let body = html! {
        div.title {
            h1 { (parts::breakable(&package.to_string())) }
            @if servers.len() == 1 { (parts::standing_pill(&latest.standing)) }
        }
        p.lead {
            @if servers.len() == 1 {
                "The latest release is " (parts::release_label(&latest.newest.subject))
                ", last probed " (parts::ago(latest.newest.time)) ". "
            } @else {
                (servers.len()) " different servers have this name. "
            }
            a href=(href("machines", &[("runs", package.raw())])) { "Where it runs" } " · "
            a href=(href("v1/badge", &[("purl", package.raw())])) { "Badge" }
        }
        (advisories)
        section.card { h2 { "Status and latency" } (plot::timeline(&history)) }
        @for (_, releases, lineage) in &servers {
            section.card {
                h2 { "Releases" @if let Some(label) = &lineage.label { " of " (label) } }
                (release_table(&service, releases, &lineage.releases))
                @if lineage.releases.len() > 1 { (comparison_form(&lineage.releases)) }
            }
        }
        section.card { h2 { "Latest receipts" } (parts::receipt_table(&service, &history, LISTED_RECEIPTS)) }
        p { a href=(href("receipts", &[("purl", package.raw())])) { "All receipts of this package" } }
    };
    Ok(layout::page(&package.to_string(), "", body))
}

fn release_table(service: &Service, releases: &[Release], all: &[Summary]) -> Markup {
    html! {
        table {
            thead { tr {
                th { "Release" } th { "State" } th { "Freshness" } th { "Probed" }
                th { "Signer" } th { "Changes" }
            } }
            tbody { @for (index, release) in releases.iter().enumerate() {
                @let newest = &release.newest;
                tr {
                    td {
                        a.name href=(parts::receipt_href(newest.id)) { (parts::release_label(&newest.subject)) }
                    }
                    td { (parts::standing_pill(&release.standing)) }
                    td.wide { (parts::explanation(release)) }
                    td data-label="probed" { (parts::ago(newest.time)) }
                    td.wide data-label="by" { (parts::signer(service, &newest.signer)) }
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
