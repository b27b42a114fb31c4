//! Every published version of a package, so that an audit can name those with no receipt.

use super::{install_dir::InstallDir, npm, pypi};
use crate::{
    error::{Error, Result},
    kinds::invocation::Invocation,
    spec::{Ecosystem, Release, Request},
};

pub(crate) fn releases(invocation: Invocation<'_>, package: &str) -> Result<Vec<Release>> {
    let (ecosystem, name) = match package.split_once('/') {
        Some(("pkg:npm", name)) => (Ecosystem::Npm, name),
        Some(("pkg:pypi", name)) => (Ecosystem::Pypi, name),
        _ => {
            return Err(Error::undecided(
                format!("{package} has no list of releases"),
                "name pkg:npm/NAME or pkg:pypi/NAME",
            ));
        }
    };
    let mut request = Request::new(ecosystem, "");
    request.add_root(name)?;
    let mut releases = Vec::new();
    for root in &request.roots {
        releases.extend(match ecosystem {
            Ecosystem::Npm => npm::releases(&InstallDir::new(invocation, &request)?, &root.name)?,
            Ecosystem::Pypi => pypi::releases(invocation.environment, &root.name)?,
        });
    }
    releases.sort_by_cached_key(|release| ecosystem.version(&release.version));
    Ok(releases)
}
