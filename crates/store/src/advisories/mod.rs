//! Records in the OSV format, from the services, folders and zips that the user named.
//!
//! A folder or zip is read at each question. A service's last answers are kept, so that a decision
//! needs no network. Everything here blocks.

mod index;
mod local;
mod record;
mod service;

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use mcp_probe_receipt::{Advisory, Redacted, Sha256, Span, Time};

pub use self::record::Releases;
use self::{local::Local, service::Service};
use crate::{Error, Home, Settings};

/// Advisories are published by the hour, and each question tells the service what is installed.
const USUAL_INTERVAL: Span = Span::from_secs(3600);

pub struct Advisories {
    local: Vec<PathBuf>,
    services: Vec<Service>,
    cache: PathBuf,
    interval: Span,
}

impl Advisories {
    /// Touches neither the disk nor the network.
    pub fn new(home: &Home, settings: &Settings) -> Self {
        let cache = home.cache_dir().join("advisories/v1");
        let places = BTreeSet::from_iter(&settings.advisories);
        let (services, local): (Vec<_>, Vec<_>) =
            places.into_iter().partition(|place| place.contains("://"));
        Self {
            local: local.into_iter().map(PathBuf::from).collect(),
            services: services.into_iter().map(|url| Service::new(url, &cache)).collect(),
            cache,
            interval: settings.source_interval.unwrap_or(USUAL_INTERVAL),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.local.is_empty() && self.services.is_empty()
    }

    /// The records that may be about these locks. It asks no service.
    pub fn read(&self, locks: &[Releases]) -> Result<Vec<Arc<Advisory>>, Error> {
        let releases = Releases::from_iter(locks.iter().flatten().cloned());
        let read = || -> Result<_, String> {
            let mut records = Vec::new();
            for path in &self.local {
                records.extend(Local::find(path)?.about(&releases, &self.cache)?);
            }
            for service in &self.services {
                records.extend(service.remembered(&releases)?);
            }
            Ok(records.into_iter().map(Arc::new).collect())
        };
        read().map_err(|why| {
            let hint = "mend or download them again, or correct `advisories` in the policy or --advisories";
            Error::Invalid(format!("the advisories could not be read: {}\n{hint}", Redacted::scrub(why)))
        })
    }

    /// Changes whenever a folder or zip does, or can no longer be read.
    pub fn fingerprint(&self) -> Vec<Option<Sha256>> {
        self.local
            .iter()
            .map(|path| Local::find(path).ok().map(|local| local.fingerprint))
            .collect()
    }

    /// Whether some service has not answered about `lock` within the interval.
    pub fn is_due(&self, lock: &Releases, now: Time) -> bool {
        let is_recent = |time: Time| (time..=time.plus(self.interval)).contains(&now);
        self.services.iter().any(|service| !service.answered_at(lock).is_some_and(is_recent))
    }

    /// Says so if some service has never answered about `lock`.
    pub fn unchecked(&self, lock: &Releases) -> Option<Redacted> {
        let silent = self.services.iter().find(|service| service.answered_at(lock).is_none())?;
        Some(Redacted::scrub(format!(
            "its advisories are not checked yet: {silent} has not answered about it"
        )))
    }

    /// Asks each service and keeps its answers. It gives a line for each that did not answer in full.
    pub fn ask(&self, locks: &[Releases], now: Time, patience: Duration) -> Vec<Redacted> {
        let failure = |service: &Service| {
            let why = service.ask(locks, now, Instant::now() + patience).err()?;
            Some(Redacted::scrub(format!("advisories from {service}: {why}")))
        };
        self.services.iter().filter(|_| !locks.is_empty()).filter_map(failure).collect()
    }
}
