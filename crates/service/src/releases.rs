//! The releases of a package, and where each stands under the service's policy.

use mcp_probe_receipt::{Bundle, Lock, Reason, Receipt, Statement};
use mcp_probe_review::{ReleaseStatus, compare_versions};

use crate::{
    Service,
    database::{Filter, LARGEST_PAGE, Package, Unavailable},
    runtime::{now, off_thread},
    summary::{Outcome, SubjectSummary, Summary},
    verdict_cache::Release,
};

/// Older passes of the same bytes expire sooner, so leaving them out can hardly refuse.
const MOST_PASSES: usize = 16;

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

    pub(crate) fn remembered(&self, package: &Package) -> Option<Release> {
        self.verdicts.get(package, self.trust.settings().digest)
    }

    /// A revocation may be of a dependency, and so change the verdict on any package.
    pub(crate) fn forget_verdicts(&self) {
        self.verdicts.clear();
    }

    pub(crate) async fn latest(&self, package: &Package) -> Result<Option<Release>, Unavailable> {
        if let Some(release) = self.remembered(package) {
            return Ok(Some(release));
        }
        let policy = self.trust.settings().digest;
        let filter = Filter { package_key: Some(package.key.clone()), ..Filter::default() };
        let Some(newest) = self.releases(filter).await?.into_iter().next() else {
            return Ok(None);
        };
        let release = Release { standing: self.standing(&newest.subject).await?, newest };
        self.verdicts.insert(package, policy, release.clone());
        Ok(Some(release))
    }

    /// The revocations of what the receipts in `lines` depend on.
    async fn revoked_dependencies(&self, lines: &[String]) -> Result<Vec<String>, Unavailable> {
        let mut filter = Filter {
            status: Some(Outcome::Revoked),
            limit: Some(LARGEST_PAGE),
            ..Filter::default()
        };
        let (mut statements, mut found) = (None, Vec::new());
        loop {
            let page = self.database.summaries(&filter).await?;
            for Summary { id, subject, .. } in page.items {
                let statements: &Vec<Statement> = statements.get_or_insert_with(|| {
                    lines
                        .iter()
                        .flat_map(|line| Bundle::parse(line)?.unverified_statement())
                        .collect()
                });
                let is_depended_on = statements
                    .iter()
                    .filter_map(|statement| statement.readiness()?.lock.as_ref())
                    .flat_map(Lock::dependencies)
                    .any(|package| package.is(&subject.name, &subject.digest));
                if is_depended_on {
                    found.extend(self.database.bundles_with_id(id).await?);
                }
            }
            filter.cursor = page.next;
            if page.next.is_none() {
                return Ok(found);
            }
        }
    }

    /// Checks the stored signatures again, since the policy may have changed.
    pub(crate) async fn standing(
        &self,
        subject: &SubjectSummary,
    ) -> Result<ReleaseStatus, Unavailable> {
        let mut filter = Filter {
            digest: Some(subject.digest),
            current: true,
            limit: Some(LARGEST_PAGE),
            ..Filter::default()
        };
        let (mut ids, mut passes) = (Vec::new(), 0);
        loop {
            let page = self.database.summaries(&filter).await?;
            for summary in page.items {
                passes += usize::from(!summary.is_bad_news());
                if (summary.is_bad_news() || passes <= MOST_PASSES) && !ids.contains(&summary.id) {
                    ids.push(summary.id);
                }
            }
            filter.cursor = page.next;
            if page.next.is_none() {
                break;
            }
        }
        let mut lines = Vec::new();
        for id in ids {
            lines.extend(self.database.bundles_with_id(id).await?);
        }
        lines.extend(self.revoked_dependencies(&lines).await?);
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
            ReleaseStatus::judge(&name, &receipts, rejected, &policy, now())
                .unless_undecided(known.unreadable)
        })
        .await)
    }
}
