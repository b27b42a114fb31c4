//! Wheels: their file names, and what an installed one says about itself.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{BufRead as _, BufReader},
    path::{Path, PathBuf},
};

use mcp_probe_receipt::{Literal, Sha256};
use pep440_rs::Version;

use crate::{
    error::{At as _, Error, Result},
    files::listing::Budget,
    spec::{Ecosystem, Requirement, pypi},
};

pub(super) struct WheelName {
    pub(super) name: String,
    pub(super) version: Version,
    /// Such as `py3-none-any`, after a build number if there is one.
    pub(super) tags: String,
}

impl WheelName {
    pub(super) fn parse(file_name: &str) -> Option<Self> {
        let mut parts = file_name.strip_suffix(".whl")?.splitn(3, '-');
        let name = pypi::normalised(parts.next().filter(|name| pypi::is_name(name))?);
        let version = parts.next()?.parse().ok()?;
        let tags = parts.next().filter(|tags| tags.matches('-').count() >= 2)?.to_owned();
        Some(Self { name, version, tags })
    }

    pub(super) fn of(path: &Path) -> Result<Self> {
        path.metadata().at(path)?;
        Self::parse(&path.file_name().unwrap_or_default().to_string_lossy()).ok_or_else(|| {
            Error::undecided(
                format!(
                    "{} is not named as a wheel is, NAME-VERSION-PYTHON-ABI-PLATFORM.whl",
                    path.display()
                ),
                "keep the name that uv build gave it",
            )
        })
    }
}

pub(crate) fn read_wheel_name(path: &Path) -> Result<Requirement> {
    WheelName::of(path)
        .and_then(|wheel| pypi::parse_spec(&format!("{}=={}", wheel.name, wheel.version)))
}

pub(crate) fn purl_of(path: &Path) -> Result<Literal> {
    WheelName::of(path).map(|wheel| Ecosystem::Pypi.purl(&wheel.name, &wheel.version.to_string()))
}

/// Refuses a wheel that would unpack past the limits, before uv unpacks it.
pub(super) fn check_size(path: &Path) -> Result<()> {
    let unreadable = |error: zip::result::ZipError| {
        Error::undecided(
            format!("{} is not a wheel: {error}", path.display()),
            "make it with uv build",
        )
    };
    let mut archive =
        zip::ZipArchive::new(BufReader::new(File::open(path).at(path)?)).map_err(unreadable)?;
    let budget = Budget::default();
    (0..archive.len()).try_for_each(|index| {
        budget.spend(archive.by_index_raw(index).map_err(unreadable)?.size(), path)
    })
}

/// A `.dist-info` directory.
pub(super) struct Distribution {
    pub(super) name: String,
    pub(super) version: Option<Version>,
    directory: PathBuf,
}

impl Distribution {
    pub(super) fn all_in(site: &Path) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for child in fs::read_dir(site).at(site)? {
            let directory = child.at(site)?.path();
            let stem =
                directory.file_name().and_then(|name| name.to_str()?.strip_suffix(".dist-info"));
            if let Some((name, version)) =
                stem.map(|stem| stem.rsplit_once('-').unwrap_or((stem, "")))
            {
                let (name, version) =
                    (pypi::normalised(name), version.replace('_', "+").parse().ok());
                found.push(Self { name, version, directory });
            }
        }
        Ok(found)
    }

    /// The values of a header in `METADATA` or `WHEEL`.
    pub(super) fn headers(&self, file: &str, header: &str) -> Vec<String> {
        let lines = File::open(self.directory.join(file))
            .into_iter()
            .flat_map(|f| BufReader::new(f).lines());
        let value = |line: String| {
            let (name, value) = line.split_once(':')?;
            name.eq_ignore_ascii_case(header).then(|| value.trim().to_owned())
        };
        lines.map_while(Result::ok).take_while(|line| !line.is_empty()).filter_map(value).collect()
    }

    /// Its files, relative to `site-packages`.
    pub(super) fn record(&self) -> Result<Vec<String>> {
        let path = self.directory.join("RECORD");
        let first_column = |line: &str| {
            let field = line.rsplitn(3, ',').nth(2)?;
            let quoted = field.strip_prefix('"').and_then(|field| field.strip_suffix('"'));
            Some(
                quoted
                    .map_or(field.to_owned(), |field| field.replace("\"\"", "\""))
                    .replace('\\', "/"),
            )
        };
        Ok(fs::read_to_string(&path).at(&path)?.lines().filter_map(first_column).collect())
    }

    /// Which of `wheels` this was installed from, if its tags tell.
    pub(super) fn source<'a>(&self, wheels: &'a Wheels) -> Option<(&'a String, &'a Sha256)> {
        let ours: BTreeSet<String> =
            self.headers("WHEEL", "Tag").iter().flat_map(|tag| expand(tag)).collect();
        let only = |fits: &dyn Fn(BTreeSet<String>) -> bool| {
            let mut fitting = wheels.iter().filter(|(tags, _)| fits(expand(tags)));
            fitting.next().filter(|_| fitting.next().is_none())
        };
        (only(&|_| true))
            .or_else(|| only(&|tags| tags == ours))
            .or_else(|| only(&|tags| !tags.is_disjoint(&ours)))
    }
}

/// `py2.py3-none-any` is `py2-none-any` and `py3-none-any`.
fn expand(tags: &str) -> BTreeSet<String> {
    let mut parts = tags.rsplit('-').map(|part| part.split('.').take(16));
    let (Some(platforms), Some(abis), Some(pythons)) = (parts.next(), parts.next(), parts.next())
    else {
        return BTreeSet::new();
    };
    let pairs = pythons.flat_map(|python| abis.clone().map(move |abi| format!("{python}-{abi}")));
    pairs
        .flat_map(|pair| platforms.clone().map(move |platform| format!("{pair}-{platform}")))
        .collect()
}

/// By the tags in their file names.
pub(super) type Wheels = BTreeMap<String, Sha256>;
