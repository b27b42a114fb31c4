//! Compares the releases that have receipts with those that the registry has.

use mcp_probe_package::Packages;
use mcp_probe_receipt::{Digests, Literal};
use mcp_probe_review::{
    State,
    audit::{Concern, Release, Report, Verdict},
};
use mcp_probe_store::Home;

/// `name` is a package, or one release of it.
pub(super) fn audit(home: &Home, name: &Literal, report: &mut Report) {
    let package = name.package();
    let published = match Packages::new(home.packages_dir()).releases(package.raw()) {
        Ok(published) => published,
        Err(error) => {
            let message =
                format!("its releases could not be listed (--offline skips this): {error}");
            return report.find(Concern::NotChecked, &package, message.replace('\n', "; "));
        }
    };
    let mut bare = Vec::new();
    for release in published.into_iter().rev() {
        let purl = Literal::new(format!("{}@{}", package.raw(), release.version));
        if *name != package && *name != purl {
            continue;
        }
        let attested = report.releases.iter().filter(|known| known.name == purl);
        let attested: Vec<Digests> = attested.filter_map(|known| known.digest).collect();
        if attested.is_empty() {
            bare.push(release.version);
            let verdict = Verdict::new(State::NoReceipt);
            report.releases.push(Release { name: purl, digest: None, verdict });
        } else if attested.iter().all(|digest| is_not_served(digest, &release.digests)) {
            let message = "the registry serves other bytes than those that were attested";
            report.find(Concern::OtherBytes, &purl, message);
        }
    }
    if !bare.is_empty() {
        let message =
            format!("published with no receipt: {}", mcp_probe_probe::listed(&bare, ", "));
        report.find(Concern::NoReceipt, &package, message);
    } else if !report
        .releases
        .iter()
        .any(|known| [&known.name, &known.name.package()].contains(&name))
    {
        report.find(
            Concern::NoReceipt,
            name,
            "it has no receipt, and the registry does not list it",
        );
    }
}

/// Only digests of the same algorithm can tell.
fn is_not_served(attested: &Digests, served: &[Digests]) -> bool {
    let is_comparable = |other: &Digests| {
        attested.sha256.and(other.sha256).is_some() || attested.sha512.and(other.sha512).is_some()
    };
    served.iter().any(is_comparable) && !served.iter().any(|other| other.matches(attested))
}
