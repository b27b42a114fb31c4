//! From a launch to a decision.

mod asking;
mod hearing;
mod live;
mod readings;
mod retention;
mod snapshot;

use std::time::SystemTime;

use mcp_probe_package::{self as package, Depth, Launch, Network, Packages, Runnable};
use mcp_probe_receipt::{Binding, Evidence, Reason, Redacted, Subject, Time, Verdict, Verified};
use mcp_probe_store::{Home, Settings};

use self::hearing::Aim;
pub use self::{live::check_live_catalog, readings::attested_readings, retention::locks_in_use};

/// Why nothing could be decided.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{message}\n{hint}")]
    Undecided { message: Redacted, hint: Redacted },
    #[error(transparent)]
    Store(#[from] mcp_probe_store::Error),
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Receipts named by flag. With them, stored ones can only refuse.
    pub given: Option<Evidence>,
    pub server: Option<String>,
    /// Decide as of this time.
    pub at: Option<Time>,
    pub depth: Depth,
    pub network: Network,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Decision {
    /// `None` when the launch could not be read.
    pub subject: Option<Subject>,
    pub verdict: Verdict,
    /// The verified bytes, when they are on this machine.
    pub runnable: Option<Runnable>,
    pub notices: Vec<Redacted>,
    /// What may run that the receipt does not bind.
    pub not_bound: Vec<Redacted>,
}

#[derive(Clone)]
pub struct Gate {
    home: Home,
    settings: Settings,
    options: Options,
    packages: Packages,
    snapshot: Option<snapshot::Snapshot>,
}

impl Gate {
    pub fn new(home: Home, settings: Settings, options: Options) -> Result<Self, Error> {
        if let (Some(_), Some(path)) = (options.at, &settings.locked_by) {
            return Err(Error::Undecided {
                message: Redacted::scrub(format!(
                    "--at is not allowed: {} is locked",
                    path.display()
                )),
                hint: "leave it out".into(),
            });
        }
        Ok(Self {
            packages: Packages::new(home.packages_dir()),
            home,
            settings,
            options,
            snapshot: None,
        })
    }

    /// Installs through `packages`, which may confine install scripts.
    pub fn with_packages(self, packages: Packages) -> Self {
        Self { packages, ..self }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Decides about what the launcher itself would run. It installs nothing and starts nothing.
    pub fn verify(&self, launch: &Launch) -> Result<Decision, Error> {
        let is_guess = self.options.network == Network::Offline && launch.is_from_registry();
        let aim = if is_guess { Aim::Start } else { Aim::Describe };
        let mut decision = self.inspected(launch, self.judge(launch, aim)?)?;
        if decision.verified().is_some() {
            let loose = "dependencies are pinned only under mcp-probe exec, or the launch that verify prints";
            decision.notices.extend((launch.binding() == Binding::Closure).then(|| loose.into()));
            decision.notices.extend(launch.notices());
            let guess = "the registry was not asked: this is the release that exec would start";
            decision.notices.extend(is_guess.then(|| guess.into()));
        }
        Ok(decision)
    }

    /// Decides as [`Self::admit`] would, and installs nothing.
    pub fn preview(&self, launch: &Launch) -> Result<Decision, Error> {
        self.inspected(launch, self.judge(launch, Aim::Start)?)
    }

    /// Decides about the attested bytes that fit the launch, and gets them ready to start.
    pub fn admit(&self, launch: &Launch) -> Result<Decision, Error> {
        self.opened(launch, self.judge(launch, Aim::Start)?)
    }

    /// Finds the receipt that a renewal would follow, however old. Nothing is installed yet.
    pub fn find_renewable(&self, launch: &Launch) -> Result<Decision, Error> {
        self.judge(launch, Aim::Renew)
    }

    /// Gets the bytes of a verified decision ready. Changed bytes turn it into a refusal.
    pub fn opened(&self, launch: &Launch, decision: Decision) -> Result<Decision, Error> {
        let Options { depth, network, .. } = self.options;
        decision.with_bytes(launch, |verified| match launch.url() {
            Some(_) => Ok(None),
            None => self.packages.open(launch, verified, depth, network).map(Some),
        })
    }

    fn inspected(&self, launch: &Launch, decision: Decision) -> Result<Decision, Error> {
        decision.with_bytes(launch, |verified| {
            self.packages.inspect(launch, verified, self.options.depth)
        })
    }

    /// The time that decisions are made for.
    pub fn now(&self) -> Time {
        self.options.at.unwrap_or_else(|| SystemTime::now().into())
    }
}

impl Decision {
    /// What becomes of a launch that could not be read or hashed.
    pub fn from_package_error(error: package::Error) -> Result<Self, Error> {
        Ok(Self::new(None, Verdict::refused(vec![refusal(error)?])))
    }

    fn new(subject: Option<Subject>, verdict: Verdict) -> Self {
        Self { subject, verdict, runnable: None, notices: Vec::new(), not_bound: Vec::new() }
    }

    pub fn verified(&self) -> Option<&Verified> {
        match &self.verdict {
            Verdict::Verified(verified) => Some(verified),
            Verdict::Refused(_) => None,
        }
    }

    /// Empty when verified.
    pub fn reasons(&self) -> &[Reason] {
        match &self.verdict {
            Verdict::Verified(_) => &[],
            Verdict::Refused(reasons) => reasons,
        }
    }

    fn with_bytes(
        mut self,
        launch: &Launch,
        find: impl FnOnce(&Verified) -> Result<Option<Runnable>, package::Error>,
    ) -> Result<Self, Error> {
        match self.verified().map(find) {
            Some(Ok(runnable)) => self.runnable = runnable,
            Some(Err(error)) => self.verdict = Verdict::refused(vec![refusal(error)?]),
            None => {}
        }
        self.not_bound =
            self.verified().map(|it| launch.not_bound(it.subject())).unwrap_or_default();
        Ok(self)
    }
}

fn refusal(error: package::Error) -> Result<Reason, Error> {
    match error {
        package::Error::Refused(reason) => Ok(reason),
        package::Error::Undecided { message, hint } => Err(Error::Undecided { message, hint }),
    }
}
