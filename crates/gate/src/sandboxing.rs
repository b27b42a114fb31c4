//! Puts an admitted server into its sandbox, and tells the user of each thing that it stops.

use std::{
    collections::BTreeSet,
    io,
    sync::{Arc, Mutex, PoisonError},
};

use mcp_probe_package::{Runnable, Sandboxed};
use mcp_probe_sandbox::{Event, MadeFolder, Plan, Target};
use mcp_probe_store::Allowances;

use crate::{admission::Containment, announcer::Announcer, guard::Notices};

/// A server that tries everything must not fill the host's log.
const MOST_REFUSALS: usize = 100;

/// Keep both until the session has ended: the supervisor and its explanations last as long.
pub(crate) fn sandbox(
    runnable: Runnable,
    containment: &Containment,
    notices: &mut Notices,
) -> io::Result<(Sandboxed, Announcer)> {
    let notify: Arc<dyn Fn(&str) + Send + Sync> =
        std::mem::replace(&mut notices.notify, Box::new(|_| {})).into();
    let (for_guard, for_refusals, redactor) =
        (Arc::clone(&notify), Arc::clone(&notify), notices.redactor.clone());
    notices.notify = Box::new(move |text| for_guard(text));
    // The server waits for the supervisor, which must not wait for a host that does not read stderr.
    let refusals = Announcer::start(move |text| for_refusals(redactor.text(text).as_str()))?;
    let announce = refusals.voice();

    let (own, told) = (containment.clone(), Mutex::new(BTreeSet::new()));
    let sandboxed = Sandboxed::new(runnable, containment.plan.clone(), move |plan, event| {
        let mut told = told.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((cure, text)) =
            (told.len() < MOST_REFUSALS).then(|| explained(plan, event, &own)).flatten()
            && told.insert(cure)
        {
            announce(text);
        }
    })?;
    match sandboxed.gaps().join("; ") {
        gaps if gaps.is_empty() => {}
        gaps if containment.is_required => {
            return Err(io::Error::other(format!(
                "the policy has require-sandbox, and here {gaps}"
            )));
        }
        gaps => notify(&format!("the sandbox is not whole here: {gaps}")),
    }
    Ok((sandboxed, refusals))
}

/// What would cure a refusal, by which repeats are known, and the words for it.
fn explained(plan: &Plan, event: &Event, containment: &Containment) -> Option<(String, String)> {
    let refusal = plan.refusal(event)?;
    if let Target::MakeFolder(wanted) = &event.target
        && let Some(MadeFolder::Own(folder)) = plan.make_own_folder(wanted)
        && Allowances::add_folder(&containment.home, &containment.subject, folder).is_ok()
    {
        let text = format!(
            "the sandbox stopped the server's attempt to {}; that folder is its own from its next start",
            refusal.attempt
        );
        return Some((refusal.attempt, text));
    }
    let cure = refusal
        .grant
        .as_ref()
        .map_or(refusal.attempt.clone(), |(flag, value)| format!("{flag} {value}"));
    Some((cure, refusal.to_string()))
}
