//! What the machines run, judged under the service's policy from the service's receipts.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use mcp_probe_receipt::{Bundle, Digests, Literal, Receipt, Span, Time};
use mcp_probe_review::{
    Case, MachineStatus,
    audit::{
        Concern, Report, Server,
        fleet::{self, Auditor, Belief, Inquiry},
    },
};

use crate::{
    Service,
    database::{Filter, Slot, Unavailable},
    reports::{Audit, Counts},
    runtime::{now, off_thread},
};

/// A push, a change of policy or a receipt's ageing ends a remembered audit at once; this covers the age of a report.
const AUDIT_HOLDS_FOR: Span = Span::from_secs(60);

impl Service {
    /// A machine that is no longer among the `reporters` is retired, and its report is left out.
    pub(crate) async fn report_slots(&self) -> Result<Vec<Slot>, Unavailable> {
        let reporters = self.trust.settings().policy.reporter_names();
        let mut slots = self.database.report_slots().await?;
        slots.retain(|slot| slot.reporter.parse().is_ok_and(|key| reporters.contains_key(&key)));
        Ok(slots)
    }

    /// Its servers are in order: those that need attention first. Its findings are only what it may be missing.
    pub(crate) async fn audit_machines(&self) -> Result<(Arc<Report>, Counts), Unavailable> {
        let (settings, tally) = (self.trust.settings(), self.database.tally().await?);
        // The guard goes along to each thread, since the work outlives a client that hangs up.
        let mut reports = Arc::clone(&self.reports).lock_owned().await;
        reports
            .audit
            .take_if(|it| it.tally != tally || it.policy != settings.digest || it.until <= now());
        if let Some(audit) = &reports.audit {
            return Ok((Arc::clone(&audit.report), audit.counts));
        }
        let (mut report, mut current) = (Report::new(now()), HashSet::new());
        for Slot { slot, reporter, id, .. } in self.report_slots().await? {
            let key = (id, reporter.clone());
            current.insert(key.clone());
            if reports.has(&key) {
                continue;
            }
            let (line, settings) =
                (self.database.report(slot).await?.unwrap_or_default(), Arc::clone(&settings));
            let read;
            (read, reports) =
                off_thread(move || (reports.read(key, &line, &settings.policy), reports)).await;
            if let Err(reason) = read {
                report.find(Concern::NotChecked, self.trust.label(&reporter), reason);
            }
        }
        reports.refresh(|key| current.contains(key), &settings.policy);
        let lines = self.receipts_for(&reports.machines()).await?;
        Ok(off_thread(move || {
            let (policy, now, machines) =
                (&settings.policy, report.generated_at, reports.machines());
            let receipts = Vec::from_iter(
                lines.iter().flat_map(|line| Receipt::admit(Bundle::parse(line)?, policy, now)),
            );
            fleet::find_silent(&machines, policy, &mut report);
            let inquiry = Inquiry {
                auditor: Auditor::new(policy, &receipts, now),
                unsigned: Belief::OnlyOwnReceipts,
                keeps: &mut |_| true,
            };
            fleet::audit(&machines, inquiry, &mut report);
            report.findings.retain(|finding| {
                matches!(
                    finding.kind,
                    Concern::NotChecked | Concern::StaleReport | Concern::PolicyDiffers
                )
            });
            report.sort();
            report.servers.sort_by_key(|Server { status, protection, .. }| {
                (status.verified && !protection.is_unprotected(), status.state, *protection)
            });
            let all =
                Case { name: &Literal::default(), receipts: &receipts, rejected: &[], policy, now };
            let ends =
                report.servers.iter().filter_map(|it| it.status.expires_at).filter(|it| *it >= now);
            let until = ends.chain(all.next_change()).fold(now.plus(AUDIT_HOLDS_FOR), Time::min);
            let (counts, report) = (Counts::of(&report.servers), Arc::new(report));
            reports.audit = Some(Audit {
                report: Arc::clone(&report),
                counts,
                tally,
                policy: settings.digest,
                until,
            });
            (report, counts)
        })
        .await)
    }

    /// The current receipts about each subject, those that the machines name, and every revocation.
    async fn receipts_for(&self, machines: &[&MachineStatus]) -> Result<Vec<String>, Unavailable> {
        let (mut ids, mut digests, mut names) = (BTreeSet::new(), HashSet::new(), HashSet::new());
        for entry in machines.iter().flat_map(|machine| &machine.servers) {
            ids.extend(entry.receipt.as_ref().map(|receipt| receipt.id));
            let Some(subject) = &entry.subject else { continue };
            digests.insert(subject.digest);
            // A machine with no receipt for a release knows only its name.
            names
                .extend(Some(&subject.name).filter(|it| !entry.verified && it.version().is_some()));
        }
        for name in names {
            let named = Filter { purl: Some(name.clone()), ..Filter::default() };
            for summary in self.database.one_of_each_release(&named).await? {
                digests.insert(summary.subject.digest);
            }
        }
        digests.remove(&Digests::default());
        for digest in digests {
            ids.extend(self.ids_about(digest).await?);
        }
        ids.extend(self.revocations().await?.iter().map(|summary| summary.id));
        self.lines_of(ids).await
    }
}
