//! What the gate says of a configured server: under its own flags if it is wrapped, else as it would be.

use std::iter;

use anyhow::{Result, anyhow};
use clap::Parser;
use mcp_probe_attest::launch_of;
use mcp_probe_gate::{self as gate, Decision, Gate, hosts::Configured};
use mcp_probe_package::{self as package, Launch};
use mcp_probe_receipt::{Code, Reason, Redacted, Signer, Verified};
use mcp_probe_store::{Home, Overrides, Settings, read_public_key};

use super::inventory::Item;
use crate::gate_options::GateOptions;

pub(super) struct Judge<'a> {
    home: &'a Home,
    pub(super) settings: Settings,
    /// For entries whose flags change neither whom to trust nor which receipts to read.
    gate: Gate,
    /// The local key, which is the only signer that `exec` can renew for.
    local: Option<Signer>,
}

pub(super) struct Standing {
    pub(super) decision: Decision,
    /// The flags that `exec` has, or should be given.
    pub(super) flags: Vec<String>,
    /// A receipt that is too old, but that `exec` would renew before the launch.
    renewable: Option<Decision>,
    asked: Option<(Gate, Launch)>,
}

/// The flags of a wrapped entry, read as `exec` reads them.
#[derive(Parser)]
struct ExecFlags {
    #[command(flatten)]
    gate: GateOptions,
    #[arg(long)]
    renew: bool,
    #[arg(long)]
    warn_only: bool,
}

impl<'a> Judge<'a> {
    pub(super) fn new(home: &'a Home) -> Result<Self> {
        let local = read_public_key(&home.local_public_key_file())
            .ok()
            .map(|(key, _)| Signer::Key(key.id()));
        let settings = Settings::load(home, &Overrides::default())?;
        let gate = Gate::new(home.clone(), settings.clone(), gate::Options::default())?;
        Ok(Self { home, settings, gate, local })
    }

    /// For a command that stores no receipt. Entries for one package then share one reading.
    pub(super) fn reading_once(home: &'a Home) -> Result<Self> {
        let judge = Self::new(home)?;
        Ok(Self { gate: judge.gate.with_snapshot(), ..judge })
    }

    /// As the entry stands.
    pub(super) fn as_it_is(&self, item: &Item) -> Result<Standing> {
        match &item.launch {
            Ok(configured) if item.server.is_wrapped() => {
                self.judge(item, |launch| self.under_flags(configured.exec_flags.clone(), launch))
            }
            _ => self.if_wrapped(item),
        }
    }

    /// Under the flags that `wrap` would give it now.
    pub(super) fn if_wrapped(&self, item: &Item) -> Result<Standing> {
        self.judge(item, |launch| {
            let mut flags = vec!["--server".to_owned(), item.series.clone(), "--renew".to_owned()];
            for server in [Some(item.series.clone()), None] {
                let found = self.gate.for_server(server).find_renewable(&launch)?;
                // A series of its own that refuses must not be escaped by naming none.
                let has_spoken =
                    found.reasons().first().is_some_and(|reason| reason.code <= Code::NotYetValid);
                if self.is_ours(&found) || (has_spoken && flags.len() > 1) {
                    return self.under_flags(flags, launch);
                }
                flags = vec!["--renew".to_owned()];
            }
            self.under_flags(Vec::new(), launch)
        })
    }

    fn judge(
        &self,
        item: &Item,
        decide: impl FnOnce(Launch) -> Result<Standing>,
    ) -> Result<Standing> {
        let unbound = |why: &String| {
            let hint = "only an entry with a command or a URL can be attested and wrapped";
            package::Error::Refused(Reason::new(Code::Unbound, why, hint))
        };
        let read = |configured: &Configured| launch_of(&item.declaration(configured));
        match item.launch.as_ref().map_err(unbound).and_then(read) {
            Ok(launch) => decide(launch),
            Err(error) => {
                let decision = Decision::from_package_error(error)?;
                Ok(Standing { decision, flags: Vec::new(), renewable: None, asked: None })
            }
        }
    }

    fn under_flags(&self, flags: Vec<String>, launch: Launch) -> Result<Standing> {
        let words =
            iter::once("exec").chain(flags.iter().map(String::as_str)).chain(["--", "server"]);
        let exec = ExecFlags::try_parse_from(words)
            .map_err(|error| anyhow!("exec would not accept its flags: {}", error.kind()))?;
        let is_usual = |flag: &String| {
            !flag.starts_with('-')
                || ["--server", "--renew", "--warn-only"].contains(&flag.as_str())
        };
        let gate = match flags.iter().all(is_usual) {
            true => self.gate.for_server(exec.gate.server.clone()),
            false => exec.gate.gate(self.home)?,
        };
        let decision = gate.preview(&launch)?;
        let renewable = match decision.verified() {
            None if exec.renew => {
                Some(gate.find_renewable(&launch)?).filter(|found| self.is_ours(found))
            }
            _ => None,
        };
        let is_only_old =
            decision.reasons().first().is_some_and(|reason| reason.code == Code::Expired);
        Ok(Standing {
            decision,
            flags,
            renewable: renewable.filter(|_| is_only_old),
            asked: Some((gate, launch)),
        })
    }

    fn is_ours(&self, decision: &Decision) -> bool {
        decision.verified().is_some_and(|verified| self.is_local(verified.receipt().signer()))
    }

    pub(super) fn is_local(&self, signer: &Signer) -> bool {
        self.local.as_ref() == Some(signer)
    }
}

impl Standing {
    /// The receipt that it would start under, at once or after a renewal.
    pub(super) fn basis(&self) -> Option<&Verified> {
        self.renewable.as_ref().unwrap_or(&self.decision).verified()
    }

    /// What would run that this receipt does not bind.
    pub(super) fn not_bound(&self) -> Vec<Redacted> {
        let asked = self.asked.as_ref().zip(self.basis());
        asked.map(|((_, launch), basis)| launch.not_bound(basis.subject())).unwrap_or_default()
    }

    /// Decides instead about what the launcher would fetch today, which is what runs with no gate.
    pub(super) fn without_gate(mut self) -> Result<Self> {
        if let (Some((gate, launch)), Some(_)) = (&self.asked, self.decision.verified())
            && launch.is_from_registry()
        {
            self.decision = gate.verify(launch)?;
        }
        Ok(Self { renewable: None, ..self })
    }

    /// Installs the attested bytes, so that the first start is quick.
    pub(super) fn installed(self) -> Result<Decision> {
        let decision = self.renewable.unwrap_or(self.decision);
        Ok(match &self.asked {
            Some((gate, launch)) => gate.opened(launch, decision)?,
            None => decision,
        })
    }
}
