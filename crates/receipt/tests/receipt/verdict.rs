//! Signers, subjects, series and time.

use mcp_probe_receipt::{
    Binding, Code::*, Digests, Literal, Policy, Question, Reason, Sha256, Sha512, Signer, Span,
    Verdict, decide,
};
use serde_json::{Value, json};

use crate::draft::*;

#[test]
fn a_fresh_trusted_pass_verifies() {
    let verified = court().verifies(&[pass().by("acme")]);
    assert_eq!(verified.subject().entry_point, Some(Literal::new("crm")));
    assert_eq!(verified.fresh_until(), ago(3600 * SECOND - 30 * DAY));
}

#[test]
fn no_receipt() {
    assert_eq!(court().refuses(NoReceipt, &[]), format!("there is no receipt for {NAME}"));
}

#[test]
fn a_key_that_the_policy_lacks_earns_no_trust() {
    court().refuses(UntrustedSigner, &[pass().by("stranger")]);
}

#[test]
fn borrowing_a_trusted_keys_hint_is_a_bad_signature() {
    let [mut forged, honest] =
        ["stranger", "acme"].map(|by| serde_json::from_str::<Value>(&pass().by(by)).unwrap());
    forged["verificationMaterial"] = honest["verificationMaterial"].clone();
    court().refuses(BadSignature, &[forged.to_string()]);
}

#[test]
fn a_signer_trusted_for_one_scope_cannot_vouch_for_another() {
    let mut court = court();
    court.policy.rules =
        vec![rule("pkg:npm/@other/*", &["other"]), rule("pkg:npm/@acme/*", &["acme"])];
    court.verifies(&[pass().by("acme")]);
    court.refuses(UntrustedSigner, &[pass().by("other")]);
    court.refuses(UntrustedSigner, &[pass().named("pkg:npm/@other/x@1.0.0").by("other")]);
    court.verifies(&[pass().by("acme"), failure().aged(0).by("other"), revocation().by("other")]);
}

#[test]
fn other_bytes_and_other_packages_do_not_match() {
    let changed = court().refuses(SubjectMismatch, &[pass().of_digest(digests("x")).by("acme")]);
    assert!(changed.contains("is not the bytes that were attested"), "{changed}");
    for digest in [digests("x"), digests("crm")] {
        let borrowed = court()
            .refuses(SubjectMismatch, &[pass().named("pkg:npm/x@1").of_digest(digest).by("acme")]);
        assert_eq!(borrowed, format!("the receipt is for pkg:npm/x@1, not for {NAME}"));
    }
}

#[test]
fn one_shared_digest_is_enough_and_one_that_differs_refuses() {
    let mut court = court();
    court.refuses(
        SubjectMismatch,
        &[pass().of_digest(Digests { sha512: Some(Sha512::of("x")), ..digests("crm") }).by("acme")],
    );
    court.verifies(&[pass().of_digest(Sha512::of("crm")).by("acme")]);
    court.subject.digest = Sha512::of("crm").into();
    assert_eq!(court.verifies(&[pass().by("acme")]).subject().digest, digests("crm"));
    court.refuses(SubjectMismatch, &[pass().of_digest(Sha256::of("crm")).by("acme")]);
}

#[test]
fn bad_news_under_the_other_digest_still_counts() {
    let mut court = court();
    court.subject.digest = Sha512::of("crm").into();
    court.refuses(
        Revoked,
        &[pass().by("acme"), revocation().of_digest(Sha256::of("crm")).by("acme")],
    );
    court.refuses(
        ProbeFailed,
        &[pass().by("acme"), failure().aged(0).of_digest(Sha256::of("crm")).by("acme")],
    );
    court.verifies(&[pass().by("acme"), revocation().of_digest(Sha256::of("x")).by("acme")]);
}

#[test]
fn the_same_digest_under_another_binding_does_not_match() {
    let mut court = court();
    court.subject.binding = Binding::File;
    court.refuses(SubjectMismatch, &[pass().by("acme")]);
}

#[test]
fn the_entry_point_is_bound() {
    let mut court = court();
    let admin = pass().with("entryPoint", "admin").with("entryPointIsDefault", false);
    court.refuses(SubjectMismatch, &[admin.by("acme")]);
    court.subject.entry_point = Some(Literal::new("admin"));
    court.refuses(SubjectMismatch, &[pass().by("acme")]);
    court.verifies(&[admin.by("acme"), failure().aged(0).by("acme")]);
}

#[test]
fn a_tree_may_not_leave_out_more_than_its_receipt_did() {
    let mut court = court();
    court.subject.excluded = vec![Literal::new("plugins/**")];
    court.refuses(SubjectMismatch, &[pass().by("acme")]);
    court.verifies(&[pass().with("excluded", ["plugins/**"]).by("acme")]);
}

#[test]
fn a_lock_that_cannot_serve_the_launch_is_refused() {
    let court = court();
    let check = |_: &_| Err("the lock lacks six".to_owned());
    let question = Question::new(&court.subject).with_lock_check(&check);
    let verdict = decide(&court.evidence(&[pass().by("acme")]), question, &court.policy, ago(0));
    assert!(
        matches!(verdict, Verdict::Refused(r) if r[0].message.as_str() == "the lock lacks six")
    );
}

#[test]
fn age_counts_from_the_probe_to_the_millisecond() {
    court().verifies(&[pass().aged(30 * DAY).by("acme")]);
    court().refuses(Expired, &[pass().aged(30 * DAY + 1).by("acme")]);
    let message = court().refuses(Expired, &[pass().aged(34 * DAY).by("acme")]);
    assert_eq!(
        message,
        "the newest receipt from acme was probed 34 days ago; the policy allows 30 days"
    );
}

#[test]
fn the_signers_expiry_can_shorten_a_life_and_not_lengthen_it() {
    assert_eq!(
        court().verifies(&[pass().with("expiresAt", ago(0)).by("acme")]).fresh_until(),
        ago(0)
    );
    let message =
        court().refuses(Expired, &[pass().with("expiresAt", ago(90 * SECOND)).by("acme")]);
    assert!(message.contains("expired 90 seconds ago"), "{message}");
    court().refuses(Expired, &[pass().aged(31 * DAY).with("expiresAt", ago(-DAY)).by("acme")]);
}

#[test]
fn the_last_quarter_of_a_life_is_near_expiry() {
    let is_near = |age| court().verifies(&[pass().aged(age).by("acme")]).is_near_expiry(ago(0));
    assert!(!is_near(30 * DAY / 4 * 3 - 1));
    assert!(is_near(30 * DAY / 4 * 3));
}

#[test]
fn five_minutes_of_skew_and_no_more() {
    court().verifies(&[pass().aged(-300 * SECOND).by("acme")]);
    court().refuses(NotYetValid, &[pass().aged(-300 * SECOND - 1).by("acme")]);
}

#[test]
fn the_newest_receipt_of_a_series_speaks_and_failure_wins_a_tie() {
    let message = court().refuses(ProbeFailed, &[failure().by("acme")]);
    assert!(message.ends_with("failed 1 hour ago: MCP protocol handshake: it exited"), "{message}");
    court().refuses(ProbeFailed, &[pass().aged(2).by("acme"), failure().aged(1).by("acme")]);
    court().refuses(ProbeFailed, &[pass().aged(1).by("acme"), failure().aged(1).by("acme")]);
    court().verifies(&[pass().aged(1).by("acme"), failure().aged(2).by("acme")]);
    court().refuses(
        PolicyUnmet,
        &[pass().aged(2).by("acme"), pass().aged(1).with("status", "warn").by("acme")],
    );
}

#[test]
fn a_summary_of_pass_cannot_hide_a_failed_part() {
    court().refuses(ProbeFailed, &[failure().with("status", "pass").by("acme")]);
    let call = json!([{ "tool": "search", "source": "auto", "status": "fail", "latencyMs": 1, "error": "no db" }]);
    assert!(
        court()
            .refuses(ProbeFailed, &[pass().with("calls", call).by("acme")])
            .ends_with("search: no db")
    );
}

#[test]
fn a_failing_series_refuses_its_lock_unless_another_series_is_named() {
    let mut court = court();
    court.refuses(ProbeFailed, &[pass().by("acme"), failure().aged(DAY).by("auditor")]);
    let receipts =
        [pass().with("server", "eu").by("acme"), failure().with("server", "us").by("acme")];
    court.refuses(ProbeFailed, &receipts);
    court.server = Some("eu");
    court.verifies(&receipts);
    court.server = Some("us");
    court.refuses(ProbeFailed, &receipts);
    court.server = Some("typo");
    assert!(court.refuses(NoReceipt, &receipts).contains("server name typo"));
}

#[test]
fn the_newest_passing_lock_is_the_one_launched() {
    let locked = |draft: Draft, document: &str, age| {
        draft.with("lock.document", document).aged(age).by("acme")
    };
    let receipts =
        [locked(pass(), "1", 3 * DAY), locked(pass(), "2", 2 * DAY), locked(failure(), "3", DAY)];
    assert_eq!(
        court().verifies(&receipts).readiness().lock.as_ref().unwrap().document.as_str(),
        "2"
    );
}

#[test]
fn a_revocation_silences_its_signer_for_good_and_nobody_else() {
    let message = court().refuses(Revoked, &[pass().aged(0).by("acme"), revocation().by("acme")]);
    assert!(message.ends_with("it leaks rows"), "{message}");
    court().verifies(&[pass().by("auditor"), pass().by("acme"), revocation().by("acme")]);
    court()
        .refuses(Revoked, &[pass().by("auditor"), failure().by("acme"), revocation().by("acme")]);
}

#[test]
fn a_malformed_or_untrusted_receipt_or_a_future_pass_never_blocks_a_good_one() {
    let future = pass().aged(-DAY).by("acme");
    court().verifies(&[pass().by("acme"), "{".into(), failure().aged(0).by("stranger"), future]);
    court().verifies(&[format!("{{\"broken\n{}\n", pass().by("acme"))]);
}

#[test]
fn stored_receipts_may_refuse_and_never_supply_the_pass() {
    let mut court = court();
    court.stored = vec![pass().aged(0).by("acme"), "{".into(), pass().by("stranger")];
    court.refuses(NoReceipt, &[]);
    court.verifies(&[pass().by("acme")]);
    court.stored = vec![revocation().by("acme")];
    court.refuses(Revoked, &[pass().by("acme")]);
    court.stored = vec![failure().aged(2).by("acme"), pass().aged(1).by("acme")];
    court.refuses(ProbeFailed, &[pass().aged(3).by("acme")]);
    court.verifies(&[pass().aged(3).by("auditor")]);
    court.stored.pop();
    court.refuses(ProbeFailed, &[pass().aged(3).by("auditor")]);
}

#[test]
fn reasons_come_most_specific_first_without_repeats_and_at_most_five() {
    let codes = |reasons: Vec<Reason>| reasons.iter().map(|reason| reason.code).collect::<Vec<_>>();
    let receipts = [
        "".into(),
        "".into(),
        pass().of_digest(digests("x")).by("acme"),
        pass().aged(40 * DAY).by("acme"),
    ];
    assert_eq!(codes(court().decide(&receipts).unwrap_err()), [Expired, BadReceipt]);
    let strangers: Vec<String> = (0..9).map(|n| pass().by(&format!("stranger {n}"))).collect();
    assert_eq!(codes(court().decide(&strangers).unwrap_err()), [UntrustedSigner; 5]);
}

#[test]
fn a_renewal_overlooks_age_and_silent_sources_and_not_a_revocation() {
    let mut court = court();
    court.policy.max_source_age = Some(Span::from_secs(60));
    let is_renewable = |receipts: &[String]| {
        let question = Question::new(&court.subject).for_renewal();
        let verdict = decide(&court.evidence(receipts), question, &court.policy, ago(0));
        matches!(verdict, Verdict::Verified(_))
    };
    let old = pass().aged(40 * DAY).by("acme");
    assert!(is_renewable(std::slice::from_ref(&old)));
    assert!(!is_renewable(&[old, revocation().by("acme")]));
}

#[test]
fn evidence_offers_only_what_may_pass_and_keeps_what_was_wrong() {
    let mut court = court();
    court.stored = vec![pass().aged(1).by("acme")];
    let evidence = court.evidence(&[pass().aged(2).by("acme"), "{".into()]);
    assert_eq!(Vec::from_iter(evidence.candidates().map(|it| it.statement().time())), [ago(2)]);
    assert_eq!(Vec::from_iter(evidence.rejections().iter().map(|it| it.code)), [BadReceipt]);
}

#[test]
fn a_refusal_names_the_signer_whose_receipt_it_is() {
    assert!(court().refuses(ProbeFailed, &[failure().by("auditor")]).contains("by auditor"));
    let stranger = key("stranger").public().id();
    assert_eq!(court().policy.label(&Signer::Key(stranger)), stranger.to_string());
}

#[test]
fn a_policy_of_one_signer_trusts_no_other() {
    let court = Court { policy: Policy::trusting(signer("acme")), ..court() };
    court.verifies(&[pass().by("acme")]);
    court.refuses(UntrustedSigner, &[pass().by("auditor")]);
}

#[test]
fn bad_news_counts_whatever_its_date_except_in_hindsight() {
    let court = court();
    let revoked = revocation().with("revokedAt", ago(-DAY));
    for (news, code) in [(failure().aged(-DAY), ProbeFailed), (revoked, Revoked)] {
        let receipts = [pass().by("acme"), news.by("acme")];
        court.refuses(code, &receipts);
        let question = Question::new(&court.subject).in_hindsight();
        let verdict = decide(&court.evidence(&receipts), question, &court.policy, ago(0));
        assert!(matches!(verdict, Verdict::Verified(_)));
    }
    court.refuses(ProbeFailed, &[pass().aged(-60 * SECOND).by("acme"), failure().by("acme")]);
}

#[test]
fn revoking_does_not_bring_back_a_failure_that_was_overruled() {
    let acme = [failure().aged(DAY), pass(), revocation()].map(|draft| draft.by("acme"));
    court().verifies(&[&acme[..], &[pass().by("auditor")]].concat());
}

#[test]
fn bad_news_about_another_reading_counts_and_its_pass_only_ends_a_failure() {
    let court = court();
    let others = [mcp_probe_receipt::Subject::new(NAME, digests("other"), Binding::Closure)];
    let first_code = |drafts: &[Draft]| {
        let receipts = Vec::from_iter(drafts.iter().map(|draft| draft.by("acme")));
        let question = Question::new(&court.subject).with_other_readings(&others);
        match decide(&court.evidence(&receipts), question, &court.policy, ago(0)) {
            Verdict::Verified(_) => None,
            Verdict::Refused(reasons) => Some(reasons[0].code),
        }
    };
    let other = |draft: Draft| draft.of_digest(digests("other"));
    assert_eq!(first_code(&[pass(), other(revocation())]), Some(Revoked));
    assert_eq!(first_code(&[pass(), other(failure().aged(0))]), Some(ProbeFailed));
    assert_eq!(first_code(&[pass(), other(failure().aged(DAY))]), None);
    assert_eq!(first_code(&[other(pass())]), Some(NoReceipt));
}
