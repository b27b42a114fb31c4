//! A receipt that a renewal may follow. It may be too old to start anything, so it is no verdict.

use mcp_probe_package::{Launch, Runnable};
use mcp_probe_receipt::{Allowed, Reason, Receipt, Subject, Verdict, Verified};

use super::{
    decision::{Decision, Error},
    gate::Gate,
    locally::Aim,
};

#[derive(Clone, Debug)]
pub struct Renewable(Box<Verified>);

impl Gate {
    /// Finds the receipt that a renewal would follow, or says why there is none. Nothing is installed.
    pub fn renewable(&self, launch: &Launch) -> Result<Result<Renewable, Vec<Reason>>, Error> {
        Ok(match self.decide_with_sources(launch, Aim::Renew)?.verdict {
            Verdict::Verified(verified) => Ok(Renewable(verified)),
            Verdict::Refused(reasons) => Err(reasons),
        })
    }
}

impl Renewable {
    pub fn subject(&self) -> &Subject {
        self.0.subject()
    }

    pub fn receipt(&self) -> &Receipt {
        self.0.receipt()
    }

    /// The definitions and fields that were attested.
    pub fn attested(&self) -> &Allowed {
        self.0.allowed()
    }

    /// Installs and checks its bytes, for a probe. An endpoint has none.
    pub fn open(
        &self,
        gate: &Gate,
        launch: &Launch,
    ) -> Result<Result<Option<Runnable>, Vec<Reason>>, Error> {
        let opened = gate.opened(launch, Decision::new(None, Verdict::Verified(self.0.clone())))?;
        Ok(match opened.verdict {
            Verdict::Verified(_) => Ok(opened.runnable),
            Verdict::Refused(reasons) => Err(reasons),
        })
    }
}
