//! Tells apart different servers that share a name, as two scripts called `server.js` do.

use std::collections::{BTreeSet, HashMap};

use mcp_probe_receipt::{Bundle, Purl, Redacted, Sha256};

use crate::{Service, database::Unavailable, runtime::off_thread, summary::Summary};

/// Each costs the reading of a receipt. Older ones count as the newest server's.
const MOST_COMPARED: usize = 100;
/// A receipt may be megabytes.
const READ_AT_ONCE: usize = 10;

/// The releases of one server, latest first. There is at least one.
pub(crate) struct Lineage {
    /// Set when another server has the same name.
    pub(crate) label: Option<Redacted>,
    pub(crate) releases: Vec<Summary>,
}

/// What a probe saw. A revocation, or a probe that failed at its start, saw nothing.
#[derive(Default)]
struct Traits {
    own_name: Option<Redacted>,
    tools: BTreeSet<Redacted>,
}

impl Traits {
    /// With the receipt's id.
    fn of(line: &str) -> Option<(Sha256, Self)> {
        let bundle = Bundle::parse(line).ok()?;
        let statement = bundle.unverified_statement().ok()?;
        let observation = &statement.readiness()?.observation;
        Some((
            bundle.id(),
            Self {
                own_name: observation.server_info.as_ref().map(|info| info.name.clone()),
                tools: observation.catalog.tools.iter().map(|tool| tool.name.clone()).collect(),
            },
        ))
    }

    /// Two releases of one server call themselves the same, and keep at least one tool.
    fn is_kin_of(&self, other: &Self) -> bool {
        self.own_name.as_ref().zip(other.own_name.as_ref()).is_none_or(|(one, other)| one == other)
            && (self.tools.is_empty()
                || other.tools.is_empty()
                || !self.tools.is_disjoint(&other.tools))
    }

    fn label(&self) -> Redacted {
        let tool = self.tools.first().map(|tool| format!("with {tool}"));
        let parts = Vec::from_iter(self.own_name.iter().map(ToString::to_string).chain(tool));
        Redacted::scrub(parts.join(", ")).shortened(80)
    }
}

impl Lineage {
    /// What a launch with no version gets: a pre-release only if there is nothing else.
    pub(crate) fn latest(&self) -> Option<&Summary> {
        let is_stable = |release: &&Summary| {
            Purl::parse(release.subject.name.raw())
                .and_then(Purl::version)
                .is_some_and(|version| version.is_stable())
        };
        self.releases.iter().find(is_stable).or(self.releases.first())
    }
}

impl Service {
    /// `releases` share a name. A registry gives a name to one package only.
    pub(crate) async fn lineages(
        &self,
        releases: Vec<Summary>,
    ) -> Result<Vec<Lineage>, Unavailable> {
        let is_ambiguous = releases.len() > 1
            && releases.iter().all(|release| Purl::parse(release.subject.name.raw()).is_none());
        let mut found: Vec<(Traits, Vec<Summary>)> = Vec::new();
        let mut compared = HashMap::new();
        let reads = if is_ambiguous { MOST_COMPARED / READ_AT_ONCE } else { 0 };
        for some in releases.chunks(READ_AT_ONCE).take(reads) {
            let lines = self.database.bundles_with_ids(some.iter().map(|it| it.id)).await?;
            compared.extend(
                off_thread(move || Vec::from_iter(lines.iter().filter_map(|it| Traits::of(it))))
                    .await,
            );
        }
        for release in releases {
            let traits = compared.remove(&release.id).unwrap_or_default();
            match found.iter_mut().find(|(known, _)| known.is_kin_of(&traits)) {
                Some((known, kin)) => {
                    known.own_name = known.own_name.take().or(traits.own_name);
                    known.tools.extend(traits.tools);
                    kin.push(release);
                }
                None => found.push((traits, vec![release])),
            }
        }
        let is_shared = found.len() > 1;
        Ok(found
            .into_iter()
            .map(|(traits, releases)| Lineage {
                label: is_shared.then(|| traits.label()),
                releases,
            })
            .collect())
    }
}
