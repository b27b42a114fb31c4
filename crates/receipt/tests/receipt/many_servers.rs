//! An index by server name reads less, and answers as the whole evidence does.

use std::collections::BTreeMap;

use mcp_probe_receipt::{Evidence, Question, ServerIndex, Sha256, Verdict, decide};
use serde_json::json;

use crate::draft::*;

/// The verdict, and for each release its newest probe and the last sighting of its tag.
fn answers(court: &Court, evidence: &Evidence, server: &str) -> String {
    let question = Question::new(&court.subject).for_server(Some(server));
    let verdict = match decide(evidence, question, &court.policy, ago(0)) {
        Verdict::Verified(verified) => Ok(verified.receipt().id()),
        Verdict::Refused(reasons) => Err(reasons),
    };
    let mut releases = BTreeMap::new();
    for release in evidence.releases(&court.policy, ago(0)) {
        let (probed, tagged) = releases.entry(release.statement.digest.to_string()).or_default();
        *probed = Some(release.statement.time()).max(*probed);
        *tagged = release.tagged_at("latest").max(*tagged);
    }
    format!("{verdict:?} {releases:?}")
}

#[test]
fn every_server_gets_the_same_answer() {
    for seed in 0..12 {
        let mut court = court();
        court.policy.rules[0].threshold = 1 + seed % 2;
        let receipt = |number: usize| {
            let [kind, server, age, seen, signer, ..] = Sha256::of(format!("{seed} {number}")).0;
            let tag = json!([{ "name": "latest", "seenAt": ago(i64::from(seen) * DAY) }]);
            let draft = match kind % 32 {
                0 => revocation(),
                1..=3 => failure(),
                4..=6 => pass().of_digest(digests("other")),
                7 => pass().with("entryPointIsDefault", false),
                8..=20 => pass().with("tags", tag),
                _ => pass(),
            };
            let draft = match kind % 32 {
                0 => draft,
                _ => draft
                    .aged((i64::from(age % 40) - 2) * DAY)
                    .with("server", format!("s{}", server % 8)),
            };
            draft.by(["acme", "auditor"][usize::from(signer % 2)])
        };
        let whole = court.evidence(&Vec::from_iter((0..40).map(receipt)));
        assert_eq!(whole.rejections(), []);
        let index = ServerIndex::new(whole.clone(), ago(0));
        for server in (0..9).map(|number| format!("s{number}")) {
            let part = index.evidence_for(Some(&server));
            assert_eq!(answers(&court, &part, &server), answers(&court, &whole, &server));
        }
    }
}

#[test]
fn a_question_reads_few_receipts_of_other_servers() {
    let receipt = |n: i64| pass().aged(n * SECOND).with("server", format!("s{n}")).by("acme");
    let index = ServerIndex::new(court().evidence(&Vec::from_iter((0..50).map(receipt))), ago(0));
    assert_eq!(index.evidence_for(Some("s20")).receipts().count(), 4);
    assert_eq!(index.evidence_for(None).receipts().count(), 50);
}
