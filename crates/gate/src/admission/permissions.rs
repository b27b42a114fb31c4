//! Whether a verified server's permissions may stand on this machine, and the plan that holds it to them.

use mcp_probe_package::{Launch, Runnable, Sandboxed};
use mcp_probe_receipt::{
    Binding, Code, Fix, Grants, NetworkAccess, Permissions, Reason, Receipt, Redacted,
    SandboxTerms, Subject, Verified, wording::listed,
};
use mcp_probe_sandbox::{Plan, gaps_here};
use mcp_probe_store::Allowances;

use super::{decision::Error, gate::Gate};
use crate::sandboxing::{
    Containment, Occasion, Past, PlanError, Planning, Temporary, is_by_local_key,
};

/// What a server starts under.
#[derive(Clone, Copy)]
pub struct Basis<'a> {
    pub subject: &'a Subject,
    pub receipt: &'a Receipt,
    pub declared: Option<&'a Permissions>,
}

impl<'a> From<&'a Verified> for Basis<'a> {
    fn from(verified: &'a Verified) -> Self {
        Self {
            subject: verified.subject(),
            receipt: verified.receipt(),
            declared: verified.permissions(),
        }
    }
}

impl Gate {
    /// What is asked of the sandbox for this server. `None` for an endpoint, which has none.
    pub fn sandbox_terms(&self, subject: &Subject) -> Option<SandboxTerms> {
        let is_a_process = subject.binding != Binding::Endpoint || subject.name.is_catalog_only();
        is_a_process.then(|| self.settings.sandbox_terms(&subject.name, &self.options.sandbox))
    }

    /// The same, and `None` also where it is declined.
    pub fn sandbox_for(&self, verified: &Verified) -> Option<SandboxTerms> {
        self.sandbox_terms(verified.subject()).filter(|terms| !terms.is_off)
    }

    /// What the server could do if it started here now. Nothing is recorded.
    pub fn planned(
        &self,
        launch: &Launch,
        basis: Basis<'_>,
        runnable: Option<&Runnable>,
    ) -> Result<Option<Plan>, Error> {
        let terms = self.sandbox_terms(basis.subject);
        terms.map(|terms| plan(&self.planning(launch, basis, runnable, &terms))).transpose()
    }

    /// Refuses a declaration that is wider than the accepted one, or a required sandbox with a gap.
    pub(super) fn check_permissions(
        &self,
        launch: &Launch,
        verified: &Verified,
    ) -> Result<Option<Reason>, Error> {
        let name = &verified.subject().name;
        let wider = Allowances::of(&self.home, name)?.unaccepted(verified.permissions());
        if !wider.is_empty() && !self.is_users_own(verified) {
            return Ok(Some(
                Reason::new(
                    Code::PolicyUnmet,
                    format!(
                        "{name} asks for more than was accepted on this machine: {}",
                        listed(&wider, ", ")
                    ),
                    format!(
                        "if it should have that, run mcp-probe trust accept {:.12}",
                        verified.receipt().id()
                    ),
                )
                .with_fix(Fix::Accept),
            ));
        }
        let Some(terms) = self.sandbox_terms(verified.subject()).filter(|terms| terms.is_required)
        else {
            return Ok(None);
        };
        let gaps = match verified.subject().binding {
            Binding::Image => engine_gaps(launch, verified, &terms),
            _ => gaps_here(),
        };
        Ok((!gaps.is_empty()).then(|| {
            Reason::new(
                Code::PolicyUnmet,
                format!("the policy has require-sandbox, and here {}", gaps.join("; ")),
                "run it where all of the sandbox holds (docs/sandbox.md), or put sandbox = true in place of require-sandbox",
            )
        }))
    }

    /// Plans the sandbox, and remembers the declaration that the server starts under.
    pub(super) fn containment(
        &self,
        launch: &Launch,
        verified: &Verified,
        runnable: &Runnable,
        notices: &mut Vec<Redacted>,
    ) -> Result<Option<Containment>, Error> {
        let Some(terms) = self.sandbox_terms(verified.subject()) else { return Ok(None) };
        let (home, subject, declared) =
            (&self.home, &verified.subject().name, verified.permissions());
        let planning = self.planning(launch, verified.into(), Some(runnable), &terms);
        let mut plan = plan(&Planning { occasion: Occasion::Start, ..planning })?;
        let is_held = !terms.is_off && verified.subject().binding != Binding::Image;
        let temporary = is_held.then(|| Temporary::of(home, &launch.identity())).flatten();
        plan.for_session(temporary.as_ref().map(|it| it.path.clone()));
        let mut notice = |text: String| notices.push(Redacted::scrub(text));
        let asked = &self.options.sandbox.grants;
        if let Some(policy) = &self.settings.locked_by
            && !(asked.net.iter().all(|it| terms.grants.net.contains(it))
                && asked.read.iter().all(|it| terms.grants.read.contains(it))
                && asked.write.iter().all(|it| terms.grants.write.contains(it)))
        {
            notice(format!(
                "--allow-net, --allow-read and --allow-write are ignored: {} is locked",
                policy.display()
            ));
        }
        if self.options.sandbox.is_off && !terms.is_off {
            notice("--no-sandbox is ignored: the policy is locked, or asks for the sandbox".into());
        }
        match (Allowances::accept(home, subject, declared), declared) {
            (Ok(true), Some(declared)) if !terms.is_off => {
                notice(format!("{subject} is sandboxed, and may use: {}", declared.summary()))
            }
            (Err(error), Some(_)) => {
                notice(format!("its permissions could not be remembered: {error}"))
            }
            _ => {}
        }
        Ok(Some(Containment {
            plan,
            is_required: terms.is_required,
            home: home.clone(),
            identity: launch.identity(),
            series: self.options.server.clone().unwrap_or_default(),
            _temporary: temporary,
        }))
    }

    fn planning<'a>(
        &'a self,
        launch: &'a Launch,
        basis: Basis<'a>,
        runnable: Option<&'a Runnable>,
        terms: &'a SandboxTerms,
    ) -> Planning<'a> {
        Planning {
            home: &self.home,
            occasion: Occasion::Report,
            launch,
            subject: basis.subject,
            runnable,
            declared: basis.declared,
            terms,
            series: self.options.server.as_deref().unwrap_or_default(),
            configured: &[],
            past: Past { is_in_use: self.options.has_entry, receipt: Some(basis.receipt) },
            is_read_only: self.tool_rules(&basis.subject.name).is_read_only(),
            hidden: &[],
        }
    }

    /// Whether the user signed this very declaration. Signing with none accepts nobody else's.
    fn is_users_own(&self, verified: &Verified) -> bool {
        let receipt = verified.receipt();
        is_by_local_key(&self.home, receipt)
            && (receipt.statement().permissions().is_some() || verified.permissions().is_none())
    }
}

fn plan(planning: &Planning<'_>) -> Result<Plan, Error> {
    planning.plan().map_err(|error| match error {
        PlanError::Store(error) => error.into(),
        PlanError::Grant(message) => {
            Error::Undecided { message, hint: "docs/sandbox.md says what can be granted".into() }
        }
    })
}

fn engine_gaps(launch: &Launch, verified: &Verified, terms: &SandboxTerms) -> Vec<String> {
    let (granted, declared) = (&terms.grants.net, verified.permissions().map(|it| &it.network));
    let is_listed = granted
        .iter()
        .any(|host| ![Grants::NO_NETWORK, Grants::ANY_NETWORK].contains(&host.as_str()))
        || (granted.is_empty()
            && matches!(declared, Some(NetworkAccess::Public | NetworkAccess::Hosts(_))));
    let options = launch.not_bound(verified.subject()).into_iter();
    let options = options.map(|what| format!("the launch hands the container {what}"));
    is_listed.then(|| Sandboxed::ENGINE_GAP.to_owned()).into_iter().chain(options).collect()
}
