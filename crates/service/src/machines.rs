//! What the machines run, judged under the service's policy from the service's receipts.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use mcp_probe_receipt::{Bundle, Receipt};
use mcp_probe_review::audit::{
    Concern, Report,
    fleet::{self, Auditor, Belief, Inquiry, Machine, Wanted},
};

use crate::{
    Service,
    database::{Slot, Unavailable},
    runtime::{now, off_thread},
};

impl Service {
    /// A machine that is no longer among the `reporters` is retired, and its report is left out.
    pub(crate) async fn report_slots(&self) -> Result<Vec<Slot>, Unavailable> {
        let reporters = self.trust.settings().policy.reporter_names();
        let mut slots = self.database.report_slots().await?;
        slots.retain(|slot| slot.reporter.parse().is_ok_and(|key| reporters.contains_key(&key)));
        Ok(slots)
    }

    /// Also counts the servers that could not be searched for `wanted`.
    pub(crate) async fn audit_machines(
        &self,
        wanted: Option<Wanted>,
    ) -> Result<(Report, usize), Unavailable> {
        let (settings, mut report, mut machines) =
            (self.trust.settings(), Report::new(now()), Vec::new());
        for Slot { slot, reporter, .. } in self.report_slots().await? {
            let (line, settings) =
                (self.database.report(slot).await?.unwrap_or_default(), Arc::clone(&settings));
            match off_thread(move || Machine::signed(&Bundle::parse(&line)?, &settings.policy))
                .await
            {
                Ok(machine) => machines.push(machine),
                Err(reason) => {
                    report.find(Concern::NotChecked, self.trust.label(&reporter), reason)
                }
            }
        }
        let lines = self.receipts_for(&machines).await?;
        Ok(off_thread(move || {
            let (policy, now) = (&settings.policy, report.generated_at);
            let receipts = Vec::from_iter(
                lines.iter().flat_map(|line| Receipt::admit(Bundle::parse(line)?, policy, now)),
            );
            fleet::find_silent(&machines, policy, &mut report);
            let inquiry = Inquiry {
                auditor: Auditor::new(policy, &receipts, now),
                unsigned: Belief::OnlyOwnReceipts,
                wanted: wanted.as_ref(),
            };
            let unsearched = fleet::audit(machines, inquiry, &mut report);
            report.sort();
            (report, unsearched)
        })
        .await)
    }

    /// The current receipts about each subject, those that the machines name, and every revocation.
    async fn receipts_for(&self, machines: &[Machine]) -> Result<Vec<String>, Unavailable> {
        let entries = || machines.iter().flat_map(|machine| &machine.servers);
        let digests: HashSet<_> =
            entries().filter_map(|entry| Some(entry.subject.as_ref()?.digest)).collect();
        let mut ids =
            BTreeSet::from_iter(entries().filter_map(|entry| Some(entry.receipt.as_ref()?.id)));
        for digest in digests.into_iter().filter(|digest| *digest != Default::default()) {
            ids.extend(self.ids_about(digest).await?);
        }
        ids.extend(self.revocations().await?.iter().map(|summary| summary.id));
        self.lines_of(ids).await
    }
}
