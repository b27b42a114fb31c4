//! Search by one word, and plain lists of receipts.

use std::sync::Arc;

use axum::extract::State;
use maud::html;
use mcp_probe_receipt::{Digests, Redacted};

use super::{error::PageResult, layout, overview, parts};
use crate::{
    Service,
    query::{self, Query, href},
    summary::Outcome,
};

const SECTION_SIZE: usize = 25;
const SHORTEST_ID: usize = 6;

pub(super) async fn page(State(service): State<Arc<Service>>, query: Query) -> PageResult {
    let word = query.get("q");
    let shown = Redacted::scrub(&word).shortened(200);
    let lowercase = word.to_lowercase();
    let mut packages = service.database.packages().await?;
    packages.retain(|package| package.key.to_lowercase().contains(&lowercase));
    let more_packages = packages.len().saturating_sub(SECTION_SIZE);
    packages.truncate(SECTION_SIZE);
    let releases = overview::judge(&service, &packages).await?;

    let is_hex = word.len() >= SHORTEST_ID && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let ids = if is_hex { service.database.ids_starting(&lowercase).await? } else { Vec::new() };
    let mut sections = Vec::new();
    for (title, key, applies) in [
        ("Receipts for this digest", "digest", word.parse::<Digests>().is_ok()),
        ("Receipts for this release", "purl", releases.is_empty()),
        ("Servers that expose this tool", "tool", true),
        ("Servers that ship this dependency", "dependency", true),
        ("Receipts from this signer", "signer", true),
    ] {
        if applies {
            let link = href("receipts", &[(key, &word), ("current", "true")]);
            let mut filter = query::filter(&service, link.split_once('?').map(|parts| parts.1))?;
            filter.limit = Some(SECTION_SIZE);
            sections.push((title, link, service.database.summaries(&filter).await?));
        }
    }
    sections.retain(|(.., page)| !page.items.is_empty());

    let body = html! {
        h1 { "Search" }
        @if releases.is_empty() && ids.is_empty() && sections.is_empty() {
            p.lead { "Nothing matches “" (shown) "”." }
            p {
                "Part of a package's name is enough. A tool, a signer or a digest must be exact, and a dependency is "
                code { "zod" } ", " code { "zod@3.25.1" } " or " code { "pkg:pypi/httpx" } "."
            }
        } @else if !word.is_empty() {
            p.lead { "Results for “" (shown) "”" }
        }
        @for id in ids { p { "Receipt " a.id href={ "receipt?id=" (id) } { (id) } } }
        @if !releases.is_empty() {
            section.card { h2 { "Packages" } (parts::package_table(&service, &releases)) }
            @if more_packages > 0 { p { "And " (more_packages) " more; type more of the name." } }
        }
        @for (title, link, page) in sections {
            section.card { h2 { (title) } (parts::receipt_table(&service, &page.items)) }
            @if page.next.is_some() { p { a href=(link) { "All " (title.to_lowercase()) } } }
        }
    };
    Ok(layout::page("Search", shown.as_str(), body))
}

/// Takes the parameters of `GET /v1/receipts`.
pub(super) async fn list(State(service): State<Arc<Service>>, query: Query) -> PageResult {
    let filter = query::filter(&service, Some(&query.0))?;
    let page = service.database.summaries(&filter).await?;
    let pairs: Vec<_> = url::form_urlencoded::parse(query.0.as_bytes()).collect();
    let pairs = || pairs.iter().map(|(key, value)| (&**key, &**value)).filter(|p| p.0 != "cursor");
    let with = |key, value: &str| {
        let mut kept: Vec<_> = pairs().filter(|pair| pair.0 != key).collect();
        kept.extend((!value.is_empty()).then_some((key, value)));
        href("receipts", &kept)
    };
    let body = html! {
        h1 { "Receipts" }
        p.lead {
            "Newest first"
            @for (key, value) in pairs() { "; " (key) " " code { (Redacted::scrub(value).shortened(200)) } }
        }
        nav.tabs aria-label="Filter by outcome" {
            @for outcome in [None].into_iter().chain(Outcome::ALL.map(Some)) {
                a href=(with("status", outcome.map_or("", Outcome::as_str)))
                    aria-current=[(filter.status == outcome).then_some("true")] {
                    (outcome.map_or("all", Outcome::as_str))
                }
            }
        }
        @if page.items.is_empty() {
            p { "There are none." }
        } @else {
            section.card { (parts::receipt_table(&service, &page.items)) }
        }
        @if let Some(next) = page.next { p { a rel="next" href=(with("cursor", &next.to_string())) { "Older" } } }
    };
    Ok(layout::page("Receipts", "", body))
}
