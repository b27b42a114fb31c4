//! Which attested images a reference may mean, best first.

use std::cmp::Reverse;

use mcp_probe_receipt::{AttestedRelease, Binding, Literal, Subject};

use crate::{kinds::choice::LATEST, spec::Reference};

pub(super) fn choose(image: &Reference, releases: &[AttestedRelease<'_>]) -> Vec<Subject> {
    let package = image.package();
    let mut own: Vec<(&AttestedRelease<'_>, Subject)> = releases
        .iter()
        .filter_map(|release| Some((release, release.statement.subject()?)))
        .filter(|(_, found)| {
            found.binding == Binding::Image && found.name.package().raw() == package
        })
        .collect();
    own.sort_by_key(|(release, _)| Reverse(release.statement.time()));
    let tag = image.tag.as_deref().unwrap_or(LATEST);
    if image.digest.is_some() {
        own.retain(|(_, subject)| subject.digest.sha256 == image.digest);
    } else if tag != LATEST || own.iter().any(|(release, _)| release.tagged_at(tag).is_some()) {
        own.retain(|(release, _)| release.tagged_at(tag).is_some());
        own.sort_by_key(|(release, _)| Reverse(release.tagged_at(tag)));
        own.iter_mut().for_each(|(_, found)| found.name = Literal::new(format!("{package}@{tag}")));
    } else {
        // A reference with no tag at all also takes an image whose tag is no version.
        let has_stable = own.iter().any(|(_, subject)| stable_version(subject).is_some());
        own.retain(|(_, subject)| {
            stable_version(subject).is_some() || (image.tag.is_none() && !has_stable)
        });
        own.sort_by_key(|(_, subject)| Reverse(stable_version(subject)));
    }
    own.into_iter().map(|(_, subject)| subject).collect()
}

/// The numbers of a tag such as `2`, `1.4` or `v1.4.2`.
fn stable_version(subject: &Subject) -> Option<Vec<u64>> {
    let tag = subject.name.version()?;
    tag.raw().trim_start_matches('v').split('.').map(|number| number.parse().ok()).collect()
}
