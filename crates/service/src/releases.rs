//! The releases of a package, and where each stands.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use mcp_probe_receipt::Literal;
use mcp_probe_review::{State, Status, compare_versions};

use crate::{
    Service,
    database::{Filter, Package, Unavailable},
    summary::{Release, Summary},
};

/// A large fleet is judged over several requests, each of which says how much is left.
const JUDGING_PATIENCE: Duration = Duration::from_secs(5);

/// One fewer than SQLite has readers, so that a host's look-up does not wait.
const JUDGED_AT_ONCE: usize = 3;

/// Judges the rows of one page, for as long as a reader will wait.
pub(crate) struct Judge<'a> {
    service: &'a Service,
    deadline: Instant,
    packages: HashMap<Literal, Option<Package>>,
    /// How many were left out for lack of time.
    pub(crate) unjudged: usize,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(service: &'a Service) -> Self {
        let deadline = Instant::now() + JUDGING_PATIENCE;
        Self { service, deadline, packages: HashMap::new(), unjudged: 0 }
    }

    /// The status of the release that this receipt is about.
    pub(crate) async fn status(
        &mut self,
        summary: &Summary,
    ) -> Result<Option<Status>, Unavailable> {
        let name = summary.subject.name.package();
        if !self.packages.contains_key(&name) {
            self.packages.insert(name.clone(), self.service.database.package(&name).await?);
        }
        let Some(Some(package)) = self.packages.get(&name) else { return Ok(None) };
        let known = match Instant::now() < self.deadline {
            true => Some(self.service.status(package, &summary.subject).await?),
            false => self.service.known_status(package, &summary.subject),
        };
        self.unjudged += usize::from(known.is_none());
        Ok(known.map(|(status, _)| status))
    }

    pub(crate) async fn releases(
        &mut self,
        newest: Vec<Summary>,
    ) -> Result<Vec<Release>, Unavailable> {
        let mut releases = Vec::new();
        for summary in newest {
            releases.extend(self.status(&summary).await?.map(|it| Release::new(summary, it)));
        }
        Ok(releases)
    }

    /// The latest release of each server, those that need attention first.
    pub(crate) async fn latest(
        &mut self,
        packages: &[Package],
    ) -> Result<Vec<Release>, Unavailable> {
        let (service, deadline, mut releases) = (self.service, self.deadline, Vec::new());
        let judge = |index: usize| async move {
            match Instant::now() < deadline {
                true => service.latest(&packages[index]).await.map(Some),
                false => Ok(service.known_latest(&packages[index])),
            }
        };
        let mut all = stream::iter(0..packages.len()).map(judge).buffered(JUDGED_AT_ONCE);
        while let Some(judged) = all.try_next().await? {
            self.unjudged += usize::from(judged.is_none());
            releases.extend(judged.into_iter().flatten());
        }
        releases
            .sort_by_key(|it| (it.status.state, it.status.expires_at.unwrap_or(it.newest.time)));
        Ok(releases)
    }
}

impl Service {
    /// The newest receipt of each release that `filter` finds, latest release first.
    pub(crate) async fn releases(&self, filter: Filter) -> Result<Vec<Summary>, Unavailable> {
        let summaries = self.database.all_summaries(Filter { current: true, ..filter }).await?;
        let mut releases = Summary::one_of_each_release(summaries);
        releases.sort_by(|a, b| compare_versions(&b.subject.name, &a.subject.name));
        Ok(releases)
    }

    /// Of one release, or of a package's latest. Of several servers with one name, the worst.
    pub(crate) async fn status_of(&self, name: &Literal) -> Result<Status, Unavailable> {
        let mut statuses = Vec::new();
        match (self.database.package(name.package()).await?, name.version()) {
            (None, _) => {}
            (Some(package), None) => {
                statuses.extend(self.latest(&package).await?.into_iter().map(|it| it.status));
            }
            (Some(package), Some(_)) => {
                let named = Filter { purl: Some(name.clone()), ..Filter::default() };
                if let Some(newest) = self.releases(named).await?.first() {
                    statuses.push(self.status(&package, &newest.subject).await?.0);
                }
            }
        }
        let worst = statuses.into_iter().min_by_key(|status| status.state);
        Ok(worst.unwrap_or_else(|| Status::new(State::NoReceipt)))
    }

    fn known_latest(&self, package: &Package) -> Option<Vec<Release>> {
        Some(self.latest.get(&package.key, &self.grounds(package))?.0)
    }

    /// The latest release of each server that has this name.
    async fn latest(&self, package: &Package) -> Result<Vec<Release>, Unavailable> {
        if let Some(releases) = self.known_latest(package) {
            return Ok(releases);
        }
        let grounds = self.grounds(package);
        let filter = Filter { package_key: Some(package.key.clone()), ..Filter::default() };
        let mut suspects = Vec::new();
        if package.revocations > 0 {
            let holders = Filter { holds_revoked: true, ..filter.clone() };
            suspects =
                [self.revocations().await?, self.database.one_of_each_release(&holders).await?]
                    .concat();
        }
        let (mut releases, mut changes_at) = (Vec::new(), None);
        for lineage in self.lineages(self.releases(filter).await?).await? {
            let Some(newest) = lineage.latest().cloned() else { continue };
            let (status, until) = self.status(package, &newest.subject).await?;
            changes_at = changes_at.into_iter().chain([until]).min();
            let mut revoked = Vec::new();
            for other in lineage.releases.into_iter().filter(|other| other.id != newest.id) {
                if suspects.iter().any(|it| it.subject.digest.matches(&other.subject.digest))
                    && self.status(package, &other.subject).await?.0.state == State::Revoked
                {
                    revoked.push(other);
                }
            }
            releases.push(Release { newest, status, label: lineage.label, revoked });
        }
        self.latest.insert(package.key.clone(), grounds, changes_at, releases.clone());
        Ok(releases)
    }
}
