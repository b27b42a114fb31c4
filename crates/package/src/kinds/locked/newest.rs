//! The release that an update would move to, and the word that pins a launch to one.

use mcp_probe_receipt::Literal;
use pep440_rs::Operator;

use super::{install_dir::InstallDir, npm, pypi};
use crate::{
    error::Result,
    kinds::{choice::LATEST, invocation::Invocation},
    spec::{Ecosystem, Request, Requirement, Versions},
};

/// The newest release of `package` that the launch's tag or range allows. An exact version limits nothing.
pub(super) fn newest(
    invocation: Invocation<'_>,
    request: &Request,
    package: &Literal,
) -> Result<Option<Literal>> {
    let ecosystem = request.ecosystem;
    let is_it = |root: &&Requirement| {
        request.file.is_none() && ecosystem.package(&root.name) == package.raw()
    };
    let Some(root) = request.roots.iter().find(is_it) else { return Ok(None) };
    let (tag, range) = match &root.versions {
        Versions::Tag(tag) => (tag.as_str(), None),
        Versions::Npm(range)
            if ecosystem.version(range.text.trim_start_matches(['=', 'v'])).is_none() =>
        {
            (LATEST, Some(&root.versions))
        }
        Versions::Pep440(specifiers)
            if specifiers.iter().all(|it| *it.operator() != Operator::Equal) =>
        {
            (LATEST, Some(&root.versions))
        }
        _ => (LATEST, None),
    };
    let versions = match (ecosystem, range) {
        (Ecosystem::Npm, None) => {
            let tagged = npm::tagged(&InstallDir::new(invocation, request)?, &root.name, tag)?;
            return Ok(tagged.map(|version| ecosystem.purl(&root.name, &version)));
        }
        (Ecosystem::Npm, Some(_)) => {
            npm::releases(&InstallDir::new(invocation, request)?, &root.name)?
        }
        (Ecosystem::Pypi, _) => pypi::releases(invocation.environment, &root.name)?,
    };
    // A Python release with no wheel cannot be bound.
    let allowed = versions
        .iter()
        .filter(|it| !it.digests.is_empty() && range.is_none_or(|range| range.allow(&it.version)));
    let ranked = allowed.filter_map(|release| {
        ecosystem.version(&release.version).map(|it| (it.is_stable(), it, &release.version))
    });
    Ok(ranked.max().map(|(.., version)| ecosystem.purl(&root.name, version)))
}
