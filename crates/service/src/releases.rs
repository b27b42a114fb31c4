//! The releases of a package, and where each stands under the service's policy.

use mcp_probe_receipt::{Bundle, Digests, Lock, Reason, Receipt, Sha256, Span, Statement, Time};
use mcp_probe_review::{ReleaseStatus, State, compare_versions};

use crate::{
    Service,
    database::{Filter, LARGEST_PAGE, Package, Unavailable},
    runtime::{now, off_thread},
    summary::{Outcome, SubjectSummary, Summary},
    verdict_cache::Release,
};

/// Older passes of the same bytes expire sooner, so leaving them out can hardly refuse.
const MOST_PASSES: usize = 16;
/// An advisory can arrive without a push.
const ADVISORIES_HOLD_FOR: Span = Span::from_secs(10);

impl Service {
    /// The newest receipt of each release that `filter` finds, latest release first.
    pub(crate) async fn releases(&self, filter: Filter) -> Result<Vec<Summary>, Unavailable> {
        let filter = Filter { current: true, limit: Some(LARGEST_PAGE), ..filter };
        let mut summaries = self.database.summaries(&filter).await?.items;
        summaries.sort_by_key(|summary| summary.probe.is_none());
        let mut releases: Vec<Summary> = Vec::new();
        for summary in summaries {
            if !releases.iter().any(|known| known.subject.digest.matches(&summary.subject.digest)) {
                releases.push(summary);
            }
        }
        releases.sort_by(|a, b| compare_versions(&b.subject.name, &a.subject.name));
        Ok(releases)
    }

    pub(crate) fn remembered(&self, package: &Package) -> Option<Vec<Release>> {
        self.verdicts.get(package, self.trust.settings().digest)
    }

    /// A revocation may be of a dependency, and so change the verdict on any package.
    pub(crate) fn forget_verdicts(&self) {
        self.verdicts.clear();
    }

    /// The latest release of each server that has this name.
    pub(crate) async fn latest(&self, package: &Package) -> Result<Vec<Release>, Unavailable> {
        if let Some(releases) = self.remembered(package) {
            return Ok(releases);
        }
        let policy = self.trust.settings().digest;
        let filter = Filter { package_key: Some(package.key.clone()), ..Filter::default() };
        let revocations =
            if package.revocations > 0 { self.revocations().await? } else { Vec::new() };
        let (mut releases, mut changes_at) = (Vec::new(), None);
        for lineage in self.lineages(self.releases(filter).await?).await? {
            let Some(newest) = lineage.latest().cloned() else { continue };
            let (standing, next_change) = self.judge(&newest.subject).await?;
            changes_at = changes_at.into_iter().chain(next_change).min();
            let mut revoked = Vec::new();
            for other in lineage.releases.into_iter().filter(|other| other.id != newest.id) {
                if revocations.iter().any(|it| it.subject.digest.matches(&other.subject.digest))
                    && self.standing(&other.subject).await?.state == State::Revoked
                {
                    revoked.push(other);
                }
            }
            releases.push(Release { newest, standing, label: lineage.label, revoked });
        }
        self.verdicts.insert(package, policy, changes_at, releases.clone());
        Ok(releases)
    }

    /// `newest` with the verdict on its release.
    pub(crate) async fn release(&self, newest: Summary) -> Result<Release, Unavailable> {
        Ok(Release {
            standing: self.standing(&newest.subject).await?,
            newest,
            label: None,
            revoked: Vec::new(),
        })
    }

    pub(crate) async fn all_summaries(&self, filter: Filter) -> Result<Vec<Summary>, Unavailable> {
        let (mut filter, mut all) = (Filter { limit: Some(LARGEST_PAGE), ..filter }, Vec::new());
        loop {
            let page = self.database.summaries(&filter).await?;
            all.extend(page.items);
            filter.cursor = page.next;
            if page.next.is_none() {
                return Ok(all);
            }
        }
    }

    pub(crate) async fn revocations(&self) -> Result<Vec<Summary>, Unavailable> {
        self.all_summaries(Filter { status: Some(Outcome::Revoked), ..Filter::default() }).await
    }

    /// The receipts about these bytes that a verdict weighs.
    pub(crate) async fn ids_about(&self, digest: Digests) -> Result<Vec<Sha256>, Unavailable> {
        let (mut ids, mut passes) = (Vec::new(), 0);
        for summary in self
            .all_summaries(Filter { digest: Some(digest), current: true, ..Filter::default() })
            .await?
        {
            passes += usize::from(!summary.is_bad_news());
            if (summary.is_bad_news() || passes <= MOST_PASSES) && !ids.contains(&summary.id) {
                ids.push(summary.id);
            }
        }
        Ok(ids)
    }

    pub(crate) async fn lines_of(
        &self,
        ids: impl IntoIterator<Item = Sha256>,
    ) -> Result<Vec<String>, Unavailable> {
        let mut lines = Vec::new();
        for id in ids {
            lines.extend(self.database.bundles_with_id(id).await?);
        }
        Ok(lines)
    }

    /// The receipts with these ids, and the revocations of what they depend on.
    pub(crate) async fn evidence(&self, ids: Vec<Sha256>) -> Result<Vec<String>, Unavailable> {
        let (mut lines, mut revocations) = (self.lines_of(ids).await?, self.revocations().await?);
        if !revocations.is_empty() {
            let statements: Vec<Statement> =
                lines.iter().flat_map(|line| Bundle::parse(line)?.unverified_statement()).collect();
            revocations.retain(|Summary { subject, .. }| {
                let locks =
                    statements.iter().filter_map(|statement| statement.readiness()?.lock.as_ref());
                locks
                    .flat_map(Lock::dependencies)
                    .any(|package| package.is(&subject.name, &subject.digest))
            });
            lines.extend(
                self.lines_of(std::collections::BTreeSet::from_iter(
                    revocations.iter().map(|it| it.id),
                ))
                .await?,
            );
        }
        Ok(lines)
    }

    pub(crate) async fn standing(
        &self,
        subject: &SubjectSummary,
    ) -> Result<ReleaseStatus, Unavailable> {
        Ok(self.judge(subject).await?.0)
    }

    /// The verdict, and when time alone may change it. It checks the stored signatures again, since the
    /// policy may have changed.
    async fn judge(
        &self,
        subject: &SubjectSummary,
    ) -> Result<(ReleaseStatus, Option<Time>), Unavailable> {
        let lines = self.evidence(self.ids_about(subject.digest).await?).await?;
        let (name, settings) = (subject.name.clone(), self.trust.settings());
        let desk = self.advisories.clone();
        Ok(off_thread(move || {
            let (mut receipts, mut rejected) = (Vec::new(), Vec::<Reason>::new());
            for line in lines {
                match Bundle::parse(&line).and_then(|b| Receipt::authenticate(b, &settings.policy))
                {
                    Ok(receipt) => receipts.push(receipt),
                    Err(reason) => rejected.push(reason),
                }
            }
            let locks = receipts
                .iter()
                .filter_map(|receipt| receipt.statement().readiness()?.lock.as_ref());
            let locks =
                locks.filter(|_| settings.policy.deny_advisories.is_some()).map(Lock::releases);
            let known = desk.about(&settings, &Vec::from_iter(locks));
            let mut policy = settings.policy.clone();
            policy.advisories = known.records;
            let now = now();
            let new_advisory = policy.deny_advisories.map(|_| now.plus(ADVISORIES_HOLD_FOR));
            let ageing = ReleaseStatus::next_change(&receipts, &policy, now);
            let standing = ReleaseStatus::judge(&name, &receipts, rejected, &policy, now);
            (
                standing.unless_undecided(known.unreadable),
                ageing.into_iter().chain(new_advisory).min(),
            )
        })
        .await)
    }
}
