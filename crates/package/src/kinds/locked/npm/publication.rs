//! A release's publisher and provenance, from the registry that npm is set to use.

use mcp_probe_receipt::{Digests, Literal, limits::PROVENANCE_BYTES};

use super::{cli::Npm, document, registry};
use crate::{
    error::{Error, Result},
    files::digests::both_digests,
    kinds::locked::{fetch, install_dir::InstallDir},
    options::Depth,
    spec::{Ecosystem, Publication},
};

pub(in crate::kinds::locked) fn publication(
    install_dir: &InstallDir<'_>,
    name: &str,
    version: Option<&str>,
    depth: Depth,
) -> Result<Publication> {
    let node = install_dir.invocation.programs().find("node", "")?;
    let npm = Npm::new(install_dir, &node, install_dir.staging.path())?;
    let spec = format!("{name}@{}", version.unwrap_or("latest"));
    let described =
        match npm.registry().and_then(|it| it.whole_release(name, version.unwrap_or("latest"))) {
            Some(described) => described,
            None => npm.view(&spec, &[])?.pop().unwrap_or_default(),
        };
    let version =
        described["version"].as_str().filter(|version| Ecosystem::Npm.version(version).is_some());
    let version = version.ok_or_else(|| {
        Error::undecided(format!("the registry has no {spec}"), "check the name and the version")
    })?;

    let dist = &described["dist"];
    let provenance = match dist["attestations"]["url"].as_str().zip(dist["tarball"].as_str()) {
        Some((url, tarball)) => Ok(beside(tarball, name, url))
            .and_then(|url| {
                let login = registry::authorization(&npm.settings(), &url);
                fetch::get(
                    &url,
                    login.as_deref(),
                    "application/json",
                    PROVENANCE_BYTES,
                    fetch::patience(depth),
                )
            })
            .map_err(|error| {
                Error::undecided(
                    format!("the registry did not give the provenance of {spec}: {error}"),
                    "check the network and your npm registry settings",
                )
            })?,
        None => None,
    };
    let digest = match (&provenance, depth) {
        (Some(_), Depth::Deep) => both_digests(&npm.download(&format!("{name}@{version}"))?.0)?,
        _ => dist["integrity"]
            .as_str()
            .and_then(document::sha512_in)
            .map(Digests::from)
            .unwrap_or_default(),
    };
    // npm prints a person as `name <address>`.
    let account = &described["_npmUser"];
    let account =
        account["name"].as_str().or_else(|| account.as_str()?.split(" <").next()).map(Literal::new);
    Ok(Publication { release: Ecosystem::Npm.purl(name, version), digest, account, provenance })
}

/// As npm does, asks the registry that serves the package, where a mirror names the public one.
fn beside(tarball: &str, name: &str, url: &str) -> String {
    match (tarball.rsplit_once(&format!("/{name}/-/")), url.find("/-/npm/")) {
        (Some((registry, _)), Some(route)) => format!("{registry}{}", &url[route..]),
        _ => url.to_owned(),
    }
}
