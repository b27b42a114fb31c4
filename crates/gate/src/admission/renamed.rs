//! Names that 0.1.0 had, and that programs may still use.

use mcp_probe_package::Launch;

use super::{
    decision::{Decision, Error},
    gate::Gate,
    locally::Aim,
};

impl Gate {
    /// Finds the receipt that a renewal would follow, however old. Never start a session on it.
    #[deprecated(note = "use Gate::renewable, whose answer cannot be taken for a verdict")]
    pub fn find_renewable(&self, launch: &Launch) -> Result<Decision, Error> {
        self.decide_with_sources(launch, Aim::Renew)
    }
}
