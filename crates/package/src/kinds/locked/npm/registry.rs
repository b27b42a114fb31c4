//! Asks npm's registry over HTTP, with the credentials that npm would send.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::{kinds::locked::fetch, options::Depth, process::npmrc::Npmrc};

const PUBLIC: &str = "https://registry.npmjs.org";
/// The short form, which npm asks for when it installs. It has no dates.
const SHORT: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8";
const WHOLE: &str = "application/json";
const PAGE_BYTES: usize = 64 << 20;
/// With one of these, only npm knows how to reach the registry.
const OF_THE_WAY: &str = "offline proxy https-proxy noproxy ca ca[] local-address scope";
/// With one of these, only npm knows what it would pick.
const OF_THE_CHOICE: &str = "before min-release-age tag";
/// An archive is held in memory, so that it cannot change between its hash and its use.
pub(super) const ARCHIVE_BYTES: usize = 128 << 20;
const ARCHIVE_PATIENCE: Duration = Duration::from_secs(20);

/// Each `None` leaves the question to npm, which also words any error.
pub(super) struct Registry(Npmrc);

#[derive(Deserialize)]
struct Releases<'a> {
    #[serde(rename = "dist-tags")]
    tags: BTreeMap<String, String>,
    #[serde(borrow, default)]
    versions: BTreeMap<String, &'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct History {
    pub(super) versions: BTreeMap<String, IgnoredAny>,
    #[serde(default)]
    pub(super) time: Value,
}

impl Registry {
    pub(super) fn of(settings: Npmrc) -> Option<Self> {
        (!has_any(&settings, OF_THE_WAY)).then_some(Self(settings))
    }

    /// What an install needs to know of the release that a version or a tag means.
    pub(super) fn release(&self, name: &str, wanted: &str) -> Option<Value> {
        self.release_in(SHORT, name, wanted)
    }

    /// The same, with who published it.
    pub(super) fn whole_release(&self, name: &str, wanted: &str) -> Option<Value> {
        self.release_in(WHOLE, name, wanted)
    }

    pub(super) fn history(&self, name: &str) -> Option<History> {
        serde_json::from_slice(&self.page(name, WHOLE)?).ok()
    }

    fn release_in(&self, form: &str, name: &str, wanted: &str) -> Option<Value> {
        let page = self.page(name, form)?;
        let Releases { tags, versions } = serde_json::from_slice(&page).ok()?;
        serde_json::from_str(
            versions.get(wanted).or_else(|| versions.get(tags.get(wanted)?))?.get(),
        )
        .ok()
    }

    pub(super) fn archive(&self, url: &str) -> Option<Vec<u8>> {
        self.get(url, "*/*", ARCHIVE_BYTES, ARCHIVE_PATIENCE)
    }

    fn page(&self, name: &str, accept: &str) -> Option<Vec<u8>> {
        let url = Some(page_of(&self.0, name)).filter(|_| !has_any(&self.0, OF_THE_CHOICE))?;
        self.get(&url, accept, PAGE_BYTES, fetch::patience(Depth::Quick))
    }

    fn get(&self, url: &str, accept: &str, limit: usize, patience: Duration) -> Option<Vec<u8>> {
        let (roots, login) = (self.0.path("cafile"), authorization(&self.0, url));
        fetch::get_trusting(roots.as_deref(), url, login.as_deref(), accept, limit, patience)
            .ok()?
    }
}

fn has_any(settings: &Npmrc, keys: &str) -> bool {
    keys.split(' ').any(|key| settings.get(key).is_some_and(|it| it != "false"))
}

/// Where most registries keep it.
pub(super) fn archive_of(settings: &Npmrc, name: &str, version: &str) -> String {
    let short = name.rsplit('/').next().unwrap_or(name);
    format!("{}/{name}/-/{short}-{version}.tgz", registry_of(settings, name))
}

fn page_of(settings: &Npmrc, name: &str) -> String {
    format!("{}/{}", registry_of(settings, name), name.replace('/', "%2f"))
}

fn registry_of<'a>(settings: &'a Npmrc, name: &str) -> &'a str {
    let of_scope =
        name.split_once('/').and_then(|(scope, _)| settings.get(&format!("{scope}:registry")));
    of_scope.or(settings.get("registry")).unwrap_or(PUBLIC).trim_end_matches('/')
}

/// The variable that gives a registry's login to the rest of its host. An install sends it to a tarball
/// there by itself, as GitLab needs, but `npm pack` does not.
pub(super) fn login_for_host(settings: &Npmrc, spec: &str) -> Option<(String, String)> {
    let url = page_of(settings, spec);
    let (scheme, rest) = url.split_once("//")?;
    let host = rest.split('/').next()?;
    authorization(settings, &format!("{scheme}//{host}/")).is_none().then_some(())?;
    let login = authorization(settings, &url)?;
    let (kind, value) = login.split_once(' ')?;
    let key = if kind == "Bearer" { "_authToken" } else { "_auth" };
    Some((format!("npm_config_//{host}/:{key}"), value.into()))
}

/// The header for `url`, from the longest `//HOST/PATH/:` that has credentials.
pub(super) fn authorization(settings: &Npmrc, url: &str) -> Option<String> {
    let place = url.split_once(':')?.1;
    let ends = place.rmatch_indices('/').map(|(end, _)| end).filter(|end| *end > 1);
    ends.flat_map(|end| [&place[..=end], &place[..end]]).find_map(|prefix| {
        let setting = |key: &str| settings.get(&format!("{prefix}:{key}"));
        let with_password = || {
            let password = String::from_utf8(STANDARD.decode(setting("_password")?).ok()?).ok()?;
            Some(STANDARD.encode(format!("{}:{password}", setting("username")?)))
        };
        let basic = setting("_auth").map(str::to_owned).or_else(with_password);
        setting("_authToken")
            .map(|token| format!("Bearer {token}"))
            .or(basic.map(|it| format!("Basic {it}")))
    })
}
