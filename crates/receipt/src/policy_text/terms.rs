//! The keys that may stand both at the top of a policy and in an entry.

use crate::{Binding, Demands, Grants, OnDrift, Pattern, Span};

/// The demands that one table makes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Terms {
    pub max_age: Option<Span>,
    pub allow_warn: Vec<String>,
    pub grants: Grants,
    pub(super) sandbox: bool,
    pub(super) require_sandbox: bool,
    pub(super) require_contract: bool,
    pub(super) require_confinement: bool,
    pub(super) bindings: Option<Vec<Binding>>,
    pub(super) forbid_tools: Vec<String>,
    pub(super) only_probed_tools: bool,
    pub(super) on_drift: OnDrift,
}

impl Terms {
    /// Applies the terms that can only tighten.
    pub fn restrict(&self, demands: &mut Demands) {
        demands.require_contract |= self.require_contract;
        demands.require_confinement |= self.require_confinement;
        demands.sandbox.is_on |= self.sandbox || self.require_sandbox;
        demands.sandbox.is_required |= self.require_sandbox;
        demands.only_probed_tools |= self.only_probed_tools;
        demands.on_drift = demands.on_drift.max(self.on_drift);
        demands.forbid_tools.extend(self.forbid_tools.iter().map(Pattern::new));
        if let Some(allowed) = &self.bindings {
            demands
                .bindings
                .get_or_insert_with(|| allowed.clone())
                .retain(|binding| allowed.contains(binding));
        }
    }
}
