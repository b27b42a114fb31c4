//! Search by one word, and plain lists of receipts.

use std::sync::Arc;

use axum::extract::State;
use maud::html;
use mcp_probe_receipt::{Digests, Redacted};

use super::{error::PageResult, layout, overview, parts};
use crate::{
    Service,
    database::{Filter, LARGEST_PAGE, Unavailable},
    query::{self, Query, href},
    summary::{Outcome, Summary},
    verdict_cache::Release,
};

const SECTION_SIZE: usize = 25;
/// Anything shorter is in nearly every description.
const SHORTEST_TEXT: usize = 3;

pub(super) async fn page(State(service): State<Arc<Service>>, query: Query) -> PageResult {
    let word = query.get("q");
    let shown = Redacted::scrub(&word).shortened(200);
    let lowercase = word.to_lowercase();
    let mut packages = service.database.packages().await?;
    packages.retain(|package| package.key.to_lowercase().contains(&lowercase));
    let more_packages = packages.len().saturating_sub(SECTION_SIZE);
    packages.truncate(SECTION_SIZE);
    let (releases, unjudged) = overview::judge(&service, &packages).await?;
    let more_packages = more_packages + unjudged;

    let is_hex =
        word.len() >= parts::SHORTEST_ID && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let ids = if is_hex { service.database.ids_starting(&lowercase).await? } else { Vec::new() };
    let mut sections = Vec::new();
    for (title, key, applies) in [
        ("Releases with this digest", "digest", word.parse::<Digests>().is_ok()),
        ("Servers that expose this tool", "tool", true),
        ("Servers that ship this dependency", "dependency", true),
        ("Releases from this signer", "signer", true),
    ] {
        if applies {
            let link = href("receipts", &[(key, &word)]);
            let filter = query::filter(&service, link.split_once('?').map(|parts| parts.1))?;
            sections.push((title, Some(link), find(&service, filter, &[]).await?));
        }
    }
    // A digest is shown cut short, and may be copied with its ellipsis.
    let text = word.trim_end_matches('…');
    if text.chars().count() >= SHORTEST_TEXT {
        let listed = Vec::from_iter(
            sections
                .iter()
                .flat_map(|(.., (found, _))| found)
                .chain(&releases)
                .map(|release| release.newest.subject.digest),
        );
        let filter = Filter { text: Some(text.replace("%40", "@")), ..Filter::default() };
        sections.push(("Releases that mention this", None, find(&service, filter, &listed).await?));
    }
    sections.retain(|(.., (found, _))| !found.is_empty());
    let body = html! {
        h1 { "Search" }
        @if releases.is_empty() && ids.is_empty() && sections.is_empty() {
            p.lead { "Nothing matches “" (shown) "”." }
            p {
                "Part of a name, a digest, a description or a revocation’s reason is enough. A signer must be exact, and a dependency is "
                code { "zod" } ", " code { "zod@3.25.1" } " or " code { "pkg:pypi/httpx" } "."
            }
        } @else if !word.is_empty() {
            p.lead { "Results for “" (shown) "”, each as it stands now" }
        }
        @for id in ids { p { "Receipt " a.id href={ "receipt?id=" (id) } { (id) } } }
        @if !releases.is_empty() {
            section.card { h2 { "Packages" } (parts::package_table(&service, &releases)) }
        }
        @if more_packages > 0 { p { "And " (more_packages) " more packages; type more of the name." } }
        @for (title, link, (found, has_more)) in sections {
            section.card { h2 { (title) } (parts::package_table(&service, &found)) }
            @if has_more { p { @match link {
                Some(link) => a href=(link) { "There are more; list all their receipts" },
                None => "There are more; type more of the text.",
            } } }
        }
        @if !word.is_empty() {
            p.notice {
                "Only npm and PyPI packages list their dependencies. Projects, scripts, images and URLs were not searched for one. "
                a href=(href("machines", &[("runs", &word)])) { "Find where it runs" }
            }
        }
    };
    Ok(layout::page("Search", shown.as_str(), body))
}

/// The releases that any receipt in `filter` is about, but for those `listed`, and whether there are more.
/// An overruled receipt counts, since a release that has failed since may still be running.
async fn find(
    service: &Service,
    filter: Filter,
    listed: &[Digests],
) -> Result<(Vec<Release>, bool), Unavailable> {
    let (mut matches, mut has_more) = (Vec::<Summary>::new(), false);
    // Current ones first, so that one release's many renewals cannot crowd out the others.
    for current in [true, false] {
        let page = service
            .database
            .summaries(&Filter { current, limit: Some(LARGEST_PAGE), ..filter.clone() })
            .await?;
        has_more |= page.next.is_some();
        for summary in page.items {
            let is_it = |digest: &Digests| digest.matches(&summary.subject.digest);
            if !listed.iter().any(is_it)
                && !matches.iter().any(|known| is_it(&known.subject.digest))
            {
                matches.push(summary);
            }
        }
    }
    has_more |= matches.len() > SECTION_SIZE;
    let mut found = Vec::new();
    for summary in matches.into_iter().take(SECTION_SIZE) {
        let of_release = service
            .releases(Filter { digest: Some(summary.subject.digest), ..Filter::default() })
            .await?;
        found.push(service.release(of_release.into_iter().next().unwrap_or(summary)).await?);
    }
    found.sort_by_key(|release| release.standing.state);
    Ok((found, has_more))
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
            section.card { (parts::receipt_table(&service, &page.items, page.items.len())) }
        }
        @if let Some(next) = page.next { p { a rel="next" href=(with("cursor", &next.to_string())) { "Older" } } }
    };
    Ok(layout::page("Receipts", "", body))
}
