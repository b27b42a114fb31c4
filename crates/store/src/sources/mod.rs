//! The places that receipts come from: a service, a directory, or the URL of a file.
//!
//! A source is trusted with nothing. What it gives is admitted under the policy and kept in the
//! receipt store, and the verdict reads only the store. Everything here blocks, so call it outside
//! any async runtime.

mod directory;
mod http;
mod intake;
mod push;
mod service;
mod times;

use std::{
    path::PathBuf,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use mcp_probe_receipt::{
    Digests, Literal, LockedPackage, Policy, Reason, Receipt, Redacted, Statement, Time,
};
use url::Url;

pub use self::{
    directory::receipt_files,
    push::{Pushed, push},
};
use self::{
    http::Http,
    intake::{Failure, Intake},
    times::{Event, Times},
};
use crate::{Error, Home, Reach, ReceiptStore};

/// Holds the token that a service asks of its readers.
pub const READ_TOKEN_VARIABLE: &str = "MCP_PROBE_READ_TOKEN";
/// A URL with one of these endings is a file. Any other is tried as a service first.
const FILE_ENDINGS: [&str; 5] = [".json", ".jsonl", ".ndjson", ".sigstore", ".bundle"];

/// What to ask the sources about.
#[derive(Clone, Debug)]
pub struct Lookup {
    name: Literal,
    digest: Digests,
    reach: Reach,
    /// Of receipts that the sources may not have.
    dependencies: Vec<LockedPackage>,
}

impl Lookup {
    /// Every subject with this name. A purl with no version means every release.
    pub fn by_name(name: &Literal) -> Self {
        Self::by_digest(name, Digests::default())
    }

    /// These bytes, whatever their receipts call them, and for a purl the release of that name.
    pub fn by_digest(name: &Literal, digest: Digests) -> Self {
        Self { name: name.clone(), digest, reach: Reach::Current, dependencies: Vec::new() }
    }

    /// Also the receipts that newer ones have overruled, which only an audit needs.
    pub fn with_history(self) -> Self {
        Self { reach: Reach::WithHistory, ..self }
    }

    /// Also the revocations of these, beside those of what the answering receipts depend on.
    pub fn with_dependencies(self, dependencies: Vec<LockedPackage>) -> Self {
        Self { dependencies, ..self }
    }

    /// A tree keeps its name from commit to commit, so its digest is the better question.
    fn asks_by_name(&self) -> bool {
        self.name.raw().starts_with("pkg:") || self.digest == Digests::default()
    }

    fn is_answered_by(&self, statement: &Statement) -> bool {
        statement.digest.matches(&self.digest)
            || statement.name == self.name
            || statement.name.package() == self.name
    }
}

/// What came of asking.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Refreshed {
    /// How many receipts are new in the store.
    pub stored: usize,
    /// One line for each source that did not answer in full.
    pub notices: Vec<Redacted>,
    /// Why receipts that were offered were not kept; worth showing when nothing verifies.
    pub rejections: Vec<Reason>,
    /// Failures and revocations that could not be stored. A verdict must be handed them.
    pub unkept: Vec<Receipt>,
}

/// The policy's sources.
#[derive(Clone, Debug)]
pub struct Sources {
    sources: Vec<Source>,
    store: ReceiptStore,
    times: Times,
}

#[derive(Clone, Debug)]
enum Source {
    /// A directory, or one file.
    Path(PathBuf),
    File(Url),
    Service(Url),
}

impl Sources {
    /// Touches neither the disk nor the network.
    pub fn new(home: &Home, sources: &[String]) -> Self {
        Self {
            sources: sources.iter().map(|source| Source::parse(source)).collect(),
            store: home.receipts(),
            times: Times::new(home.cache_dir()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// Asks every source at once, and returns within `patience` whatever they do.
    ///
    /// It fails only if a failure or a revocation could not be stored: a verdict would then miss it.
    pub fn refresh(
        &self,
        lookup: &Lookup,
        policy: &Policy,
        now: Time,
        patience: Duration,
    ) -> Result<Refreshed, Error> {
        let refreshed = self.ask(lookup, policy, now, patience)?;
        if refreshed.unkept.is_empty() {
            return Ok(refreshed);
        }
        let notices: Vec<&str> = refreshed.notices.iter().map(Redacted::as_str).collect();
        Err(Error::Invalid(notices.join("\n")))
    }

    /// As [`Self::refresh`], but bad news that could not be stored is handed back.
    pub fn ask(
        &self,
        lookup: &Lookup,
        policy: &Policy,
        now: Time,
        patience: Duration,
    ) -> Result<Refreshed, Error> {
        let deadline = Instant::now() + patience;
        let first_service = self.sources.iter().position(|s| matches!(s, Source::Service(_)));
        let mut asked = Vec::new();
        for (index, source) in self.sources.iter().enumerate() {
            let intake = Intake::new(&self.store, lookup, policy, now, source.to_string());
            let (sender, answer) = mpsc::channel();
            let (its_source, its_intake) = (source.clone(), intake.clone());
            // Never joined: a dead mount or a name look-up can outlast any deadline.
            let started = thread::Builder::new().spawn(move || {
                let is_first_service = Some(index) == first_service;
                let _ = sender.send(its_source.ask(&its_intake, deadline, is_first_service));
            });
            started.map_err(|error| Error::Invalid(format!("could not ask {source}: {error}")))?;
            asked.push((source, intake, answer));
        }
        let mut refreshed = Refreshed::default();
        for (source, intake, answer) in asked {
            let answer = answer.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            intake.report_to(&mut refreshed);
            // News that was not kept must be asked for again.
            let note = |event| {
                if refreshed.unkept.is_empty() {
                    self.times.note(event, &source.id(), lookup, now);
                }
            };
            // Only now, so that a session that ends before the answer does not put off the next asking.
            note(Event::Asked);
            match answer.unwrap_or_else(|_| Err(Failure(http::TOO_SLOW.into()))) {
                Ok(()) => note(Event::Answered),
                Err(Failure(why)) => {
                    refreshed.notices.push(Redacted::scrub(format!("source {source}: {why}")));
                }
            }
        }
        Ok(refreshed)
    }

    /// When the source that has been silent longest last answered this in full.
    pub fn answered_at(&self, lookup: &Lookup) -> Option<Time> {
        self.earliest(Event::Answered, lookup)
    }

    /// When every source had last been asked this, whether or not it answered.
    pub fn asked_at(&self, lookup: &Lookup) -> Option<Time> {
        self.earliest(Event::Asked, lookup)
    }

    fn earliest(&self, event: Event, lookup: &Lookup) -> Option<Time> {
        self.sources.iter().map(|source| self.times.last(event, &source.id(), lookup)).min()?
    }
}

impl Source {
    fn parse(text: &str) -> Self {
        let is_file = |url: &Url| {
            url.query().is_some() || FILE_ENDINGS.iter().any(|ending| url.path().ends_with(ending))
        };
        match Url::parse(text) {
            Ok(url) if url.scheme() == "file" => {
                Self::Path(url.to_file_path().unwrap_or_else(|()| text.into()))
            }
            Ok(url) if !matches!(url.scheme(), "http" | "https") => Self::Path(text.into()),
            Ok(url) if is_file(&url) => Self::File(url),
            Ok(url) => Self::Service(url),
            Err(_) => Self::Path(text.into()),
        }
    }

    fn id(&self) -> String {
        match self {
            Self::Path(path) => path.to_string_lossy().into_owned(),
            Self::File(url) | Self::Service(url) => url.to_string(),
        }
    }

    fn ask(
        &self,
        intake: &Intake,
        deadline: Instant,
        is_first_service: bool,
    ) -> Result<(), Failure> {
        match self {
            Self::Path(path) => directory::read(path, intake, deadline),
            Self::File(url) => intake.take_download(&Http::new()?.get(url, None, deadline)?),
            Self::Service(url) => {
                let token = http::read_token(url, is_first_service);
                service::ask(&Http::new()?, url, token.as_deref(), intake, deadline)
            }
        }
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::File(url) | Self::Service(url) => http::without_secrets(url).fmt(f),
        }
    }
}
