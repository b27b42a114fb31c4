//! The receipts kept on this machine. They are authenticated again each time they are used.
//!
//! ```text
//! v1/subjects/DIGEST/current/TIME.KIND.SERIES.ID.json   what a verdict needs
//! v1/subjects/DIGEST/history/…                          overruled by a newer receipt of its series
//! v1/index/HASH/DIGEST                                  finds DIGEST by package name or by sha512
//! ```
//! A look-up reads one subject's `current`, so its cost does not grow with the store.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::SystemTime,
};

use mcp_probe_files::{self as files, Access, Cause};
use mcp_probe_receipt::{
    Bundle, Code, Digests, Evidence, Literal, Lock, Policy, Reason, Receipt, Role, Sha256, Span,
    Statement, Time, limits,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Error;

const CURRENT: &str = "current";
const HISTORY: &str = "history";

#[derive(Clone, Debug)]
pub struct ReceiptStore {
    root: PathBuf,
}

/// Whether a look-up includes receipts that newer ones have overruled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Current,
    WithHistory,
}

/// A subject that has receipts. It only says where to look, and proves nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub name: Literal,
    pub digest: Digests,
    /// What the subject's latest stored receipt excluded from its tree.
    pub excluded: Vec<Literal>,
}

/// One stored receipt, known by its file's name.
#[derive(Clone, Debug)]
pub struct Stored {
    path: PathBuf,
    time: Time,
    kind: Kind,
    series: String,
    id: Sha256,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Pass,
    Failure,
    Revocation,
}

const KINDS: [(Kind, &str); 3] =
    [(Kind::Pass, "pass"), (Kind::Failure, "fail"), (Kind::Revocation, "revoke")];

impl ReceiptStore {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root: root.join("v1") }
    }

    /// Keeps `receipt`, and says whether it was new.
    pub fn put(&self, receipt: &Receipt) -> Result<bool, Error> {
        let statement = receipt.statement();
        let key = directory_names(&statement.digest).next().unwrap_or_default();
        let subject = self.root.join("subjects").join(&key);
        let name = file_name(receipt);
        let line = format!("{}\n", receipt.bundle().as_line());
        let holds_it = |part| {
            fs::read(subject.join(part).join(&name)).is_ok_and(|kept| kept == line.as_bytes())
        };
        if holds_it(CURRENT) || holds_it(HISTORY) {
            return Ok(false);
        }
        // The index goes first, so that a crash cannot leave a failure where nobody would find it.
        self.index(statement, &key)?;
        files::replace(&subject.join(CURRENT).join(&name), line.as_bytes(), Access::Ordinary)?;
        retire_overruled(&subject)?;
        Ok(true)
    }

    /// The receipts for these bytes.
    pub fn by_digest(&self, digest: &Digests, reach: Reach) -> Result<Vec<Stored>, Error> {
        let mut keys: BTreeSet<String> = directory_names(digest).collect();
        if let Some(sha512) = digest.sha512 {
            let aliases = list(&self.index_dir(&sha512.to_string()))?;
            keys.extend(
                aliases.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())),
            );
        }
        stored_under(keys.iter().map(|key| self.root.join("subjects").join(key)), reach)
    }

    /// Adds the receipts for these bytes to `evidence`.
    pub fn gather(
        &self,
        digest: &Digests,
        reach: Reach,
        role: Role,
        policy: &Policy,
        evidence: &mut Evidence,
    ) -> Result<(), Error> {
        let mut pending = self.by_digest(digest, reach)?;
        while let Some(stored) = pending.pop() {
            match files::read_text(&stored.path, limits::RECEIPT_BYTES + 1) {
                Ok(file) => evidence.add_text(&file.text, stored.label(), role, policy),
                // Overruled since it was listed: the receipt that did it must be read too.
                Err(error) if error.is_missing() && fs::symlink_metadata(&stored.path).is_err() => {
                    pending = self.by_digest(digest, reach)?;
                }
                Err(error) if matches!(error.cause, Cause::NotText { .. } | Cause::TooLarge(_)) => {
                    let hint = "delete that file, and import or attest again";
                    evidence.add_rejection(Reason::new(Code::BadReceipt, error.to_string(), hint));
                }
                // It may be a failure or a revocation, so this is no time to go on.
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// The subjects with this name, in any version.
    pub fn listings(&self, name: &Literal) -> Result<Vec<Listing>, Error> {
        let markers = list(&self.index_dir(name.package().raw()))?;
        Ok(markers
            .iter()
            .filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok())
            .collect())
    }

    /// Every receipt, newest first.
    pub fn all(&self, reach: Reach) -> Result<Vec<Stored>, Error> {
        stored_under(list(&self.root.join("subjects"))?, reach)
    }

    /// Deletes the passes that newer receipts have overruled, and counts them. Bad news is never deleted.
    pub fn forget_overruled_passes(&self) -> Result<usize, Error> {
        let mut deleted = 0;
        for subject in list(&self.root.join("subjects"))? {
            for stored in stored_in(&subject.join(HISTORY))?.iter().filter(|s| s.kind == Kind::Pass)
            {
                fs::remove_file(&stored.path).map_err(|error| Error::at(&stored.path, error))?;
                deleted += 1;
            }
        }
        Ok(deleted)
    }

    fn index(&self, statement: &Statement, key: &str) -> Result<(), Error> {
        let listing = Listing {
            name: statement.name.clone(),
            digest: statement.digest,
            excluded: statement
                .readiness()
                .map(|readiness| readiness.excluded.clone())
                .unwrap_or_default(),
        };
        let text = json!(listing).to_string();
        let sha512 = statement.digest.sha512.map(|digest| digest.to_string());
        for term in sha512.as_deref().into_iter().chain([statement.name.package().raw()]) {
            let marker = self.index_dir(term).join(key);
            let kept = fs::read(&marker).ok();
            // A revocation does not know what the tree excluded.
            let is_settled =
                kept.is_some_and(|kept| kept == text.as_bytes() || statement.readiness().is_none());
            if !is_settled {
                files::replace(&marker, text.as_bytes(), Access::Ordinary)?;
            }
        }
        Ok(())
    }

    fn index_dir(&self, term: &str) -> PathBuf {
        self.root.join("index").join(Sha256::of(term).to_string())
    }
}

impl Stored {
    fn from_path(path: PathBuf) -> Option<Self> {
        let parts: Vec<&str> = path.file_name()?.to_str()?.split('.').collect();
        let [time, kind, series, id, "json"] = parts[..] else {
            return None;
        };
        Some(Self {
            time: Time::from_millis(time.parse().ok()?),
            kind: KINDS.iter().find(|(_, name)| *name == kind)?.0,
            series: series.to_owned(),
            id: id.parse().ok()?,
            path,
        })
    }

    pub fn id(&self) -> Sha256 {
        self.id
    }

    /// The bundle, not yet authenticated.
    pub fn read(&self) -> Result<Bundle, Error> {
        let file = files::read_text(&self.path, limits::RECEIPT_BYTES + 1)?;
        Bundle::parse(&file.text).map_err(|reason| Error::at(&self.path, reason))
    }

    fn label(&self) -> String {
        format!("stored receipt {:.12}", self.id)
    }

    fn is_future(&self) -> bool {
        let skew = Span::from_secs(limits::CLOCK_SKEW_SECONDS);
        self.time > Time::from(SystemTime::now()).plus(skew)
    }
}

fn directory_names(digest: &Digests) -> impl Iterator<Item = String> {
    let sha512 = digest.sha512.map(|digest| format!("sha512-{digest:.64}"));
    digest.sha256.map(|digest| digest.to_string()).into_iter().chain(sha512)
}

fn file_name(receipt: &Receipt) -> String {
    let statement = receipt.statement();
    let kind = match statement.readiness() {
        None => Kind::Revocation,
        Some(_) if receipt.is_bad_news() => Kind::Failure,
        Some(_) => Kind::Pass,
    };
    // At least as narrow as the verdict's series, so that nothing it would weigh is retired.
    let launch = statement.readiness().map(|readiness| {
        let lock = readiness.lock.as_ref().map(Lock::digest);
        json!([
            readiness.binding,
            readiness.entry_point,
            readiness.entry_point_is_default,
            lock,
            readiness.server
        ])
    });
    let mut series =
        vec![json!(receipt.signer().to_string()), json!(statement.digest), json!(launch)];
    // A receipt under one tag must not retire the one that records another.
    series.extend(receipt.claims().tags().into_iter().flatten().map(|tag| json!(tag.name)));
    let series = Sha256::of(json!(series).to_string());
    let kind = KINDS.iter().find(|(known, _)| *known == kind).map_or("", |(_, name)| name);
    format!("{}.{kind}.{series:.32}.{}.json", statement.time().as_millis(), receipt.id())
}

/// Leaves each series its newest receipts and its newest failure, which still refuses an older pass
/// that is given with `--receipt`.
fn retire_overruled(subject: &Path) -> Result<(), Error> {
    let mut current = stored_in(&subject.join(CURRENT))?;
    current.retain(|stored| stored.kind != Kind::Revocation && !stored.is_future());
    let mut newest: HashMap<(&str, Kind), Time> = HashMap::new();
    for stored in &current {
        // A failure overrules passes and failures; a pass overrules only passes.
        for overruled in [Kind::Pass, stored.kind] {
            let time = newest.entry((&stored.series, overruled)).or_insert(stored.time);
            *time = stored.time.max(*time);
        }
    }
    let history = subject.join(HISTORY);
    for stored in
        current.iter().filter(|s| newest.get(&(s.series.as_str(), s.kind)) > Some(&s.time))
    {
        let target = history.join(stored.path.file_name().unwrap_or_default());
        match fs::create_dir_all(&history).and_then(|()| fs::rename(&stored.path, target)) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(Error::at(&stored.path, error));
            }
            _ => {}
        }
    }
    Ok(())
}

fn stored_under(
    subjects: impl IntoIterator<Item = PathBuf>,
    reach: Reach,
) -> Result<Vec<Stored>, Error> {
    let mut found = Vec::new();
    for subject in subjects {
        let current = stored_in(&subject.join(CURRENT))?;
        // A receipt stored while the clock ran ahead may have retired ones that still count.
        if reach == Reach::WithHistory || current.iter().any(Stored::is_future) {
            found.extend(stored_in(&subject.join(HISTORY))?);
        }
        found.extend(current);
    }
    found.sort_by_key(|stored| std::cmp::Reverse((stored.time, stored.id)));
    Ok(found)
}

fn stored_in(directory: &Path) -> Result<Vec<Stored>, Error> {
    Ok(list(directory)?.into_iter().filter_map(Stored::from_path).collect())
}

/// A directory's entries, without the hidden ones that a write in progress leaves.
fn list(directory: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(directory).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match entries {
        Ok(entries) => {
            let shown = entries
                .iter()
                .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
            Ok(shown.map(fs::DirEntry::path).collect())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(Error::at(directory, error)),
    }
}
