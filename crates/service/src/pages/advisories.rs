//! The advisories about a package's releases and their dependencies.

use std::collections::BTreeMap;

use maud::{Markup, html};
use mcp_probe_receipt::{Advisory, Severity};

use super::parts;
use crate::{Service, database::Unavailable, summary::Summary};

/// Nothing, unless advisories are named and some release has a lock.
pub(super) async fn section(
    service: &Service,
    releases: &[Summary],
) -> Result<Markup, Unavailable> {
    let found =
        service.advisories_of(&Vec::from_iter(releases.iter().map(|release| release.id))).await?;
    let Some((locks, known)) = found.filter(|(locks, _)| locks.iter().any(|lock| !lock.is_empty()))
    else {
        return Ok(html! {});
    };
    let mut rows = BTreeMap::new();
    for (release, lock) in releases.iter().zip(&locks) {
        for (package, advisory) in Advisory::affecting(&known.records, lock) {
            rows.entry((advisory.severity, &advisory.id, package))
                .or_insert((advisory, Vec::new()))
                .1
                .push(release);
        }
    }
    let gap = known.unreadable.as_ref().or(known.unchecked.as_ref());
    Ok(html! {
        section.card #advisories {
            h2 { "Advisories" }
            @if let Some(gap) = gap { p.notice { "Not checked: " (gap) "." } }
            @else if rows.is_empty() { p { "None names these releases or their dependencies." } }
            @for ((severity, id, package), (advisory, releases)) in rows.iter().rev() {
                article.change {
                    h3 { (id) " " (parts::pill(if *severity >= Severity::High { "bad" } else { "caution" }, severity)) }
                    p { (advisory.summary) }
                    p.small {
                        code { (package) } ", in"
                        @for release in releases { " " a href=(parts::receipt_href(release.id)) { (parts::release_label(&release.subject)) } }
                    }
                }
            }
        }
    })
}
