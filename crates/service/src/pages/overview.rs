//! The fleet: each package's latest release, those that need attention first.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::extract::State as Extract;
use maud::{Markup, html};
use mcp_probe_review::State;

use super::{error::PageResult, layout, parts};
use crate::{
    Service,
    database::{Package, Unavailable},
    query::{Query, href},
    verdict_cache::Release,
};

/// A large fleet is judged over several requests, each of which says how much is left.
const JUDGING_PATIENCE: Duration = Duration::from_secs(5);
const PAGE_SIZE: usize = 200;
const GROUPS: [(&str, &str, &str); 4] = [
    ("good", "Fresh", "verified"),
    ("caution", "Expiring", "verified, but renew soon"),
    ("stale", "Expired", "too old to start"),
    ("bad", "Refused", "failing, revoked or against policy"),
];

pub(super) async fn page(Extract(service): Extract<Arc<Service>>, query: Query) -> PageResult {
    let packages = service.database.packages().await?;
    let (mut releases, unjudged) = judge(&service, &packages).await?;
    let chosen = query.get("show");
    let tiles = tiles(&releases, &chosen);
    releases.retain(|release| chosen.is_empty() || group(release.standing.state) == chosen);
    let start = query.get("skip").parse().unwrap_or(0).min(releases.len());
    let end = releases.len().min(start + PAGE_SIZE);
    let receipts: i64 = packages.iter().map(|package| package.receipts).sum();

    let body = html! {
        h1 { "Fleet" }
        p.lead {
            "The latest release of each server, judged under this service's policy from "
            (receipts) @if receipts == 1 { " receipt." } @else { " receipts." }
        }
        @if packages.is_empty() {
            section.card.padded {
                h2 { "No receipts yet" }
                p { "Push one from a signer that the service's policy trusts:" }
                pre { "mcp-probe attest --push URL -- npx -y @modelcontextprotocol/server-everything" }
            }
        } @else {
            (tiles)
            @if unjudged > 0 { p.notice { "Not judged yet, and left out: " (unjudged) ". Reload to go on." } }
            section.card { (parts::package_table(&service, &releases[start..end])) }
            @if end < releases.len() {
                p { a rel="next" href=(href("./", &[("show", &chosen), ("skip", &end.to_string())])) { "More" } }
            }
        }
    };
    Ok(layout::page("Fleet", "", body))
}

/// As many of `packages` as time allows, those that need attention first, and how many are left.
pub(super) async fn judge(
    service: &Service,
    packages: &[Package],
) -> Result<(Vec<Release>, usize), Unavailable> {
    let deadline = Instant::now() + JUDGING_PATIENCE;
    let (mut releases, mut unjudged) = (Vec::new(), 0);
    for package in packages {
        let judged = match Instant::now() < deadline {
            true => Some(service.latest(package).await?),
            false => service.remembered(package),
        };
        unjudged += usize::from(judged.is_none());
        releases.extend(judged.into_iter().flatten());
    }
    releases.sort_by_key(|Release { standing, newest, .. }| {
        (standing.state, standing.verified_by.map_or(newest.time, |(_, until)| until))
    });
    Ok((releases, unjudged))
}

fn group(state: State) -> String {
    let found = GROUPS.iter().find(|(tone, ..)| *tone == parts::state_tone(state));
    found.map(|(_, label, _)| label.to_lowercase()).unwrap_or_default()
}

fn tiles(releases: &[Release], chosen: &str) -> Markup {
    html! {
        nav.tiles aria-label="Filter by state" {
            @for (tone, label, meaning) in GROUPS {
                @let key = label.to_lowercase();
                @let is_chosen = key == chosen;
                a class={ "tile " (tone) } aria-current=[is_chosen.then_some("true")]
                    href=(if is_chosen { "./".into() } else { href("./", &[("show", &key)]) }) {
                    span.label { (label) }
                    strong { (releases.iter().filter(|r| parts::state_tone(r.standing.state) == tone).count()) }
                    span.small { (meaning) }
                }
            }
        }
    }
}
