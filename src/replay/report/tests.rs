use super::*;
use crate::analysis::diff::Gate;
use crate::replay::client::SentStep;
use crate::replay::{Exclusions, Selection};
use crate::testing::{self, HANDSHAKE};

const CALL: &str = r#"> {@"id":2,"method":"tools/call","params":{"name":"add"}}"#;
const FIVE: &str = r#"< {@"id":2,"result":{"content":[{"type":"text","text":"5"}]}}"#;
const ERROR: &str = r#"< {@"id":2,"error":{"code":-32603,"message":"no"}}"#;

fn session_with(answer: &str) -> Session {
    testing::session(&format!("{HANDSHAKE}{CALL}\n{answer}"))
}

fn plan_for(recorded: &Session) -> Plan {
    let calls = recorded.calls().map(|(id, _)| id).collect();
    Plan::new(recorded, &Selection::Matching(calls), &Exclusions::default()).unwrap()
}

fn sent_everything(plan: &Plan) -> RunLog<'_> {
    RunLog { sent: vec![SentStep { step: &plan.steps[0], request_id: 2 }], ..RunLog::default() }
}

fn verdict(recorded: &Session, plan: &Plan, log: RunLog<'_>, answer: &str) -> Verdict {
    Replayed::new(recorded, session_with(answer), plan, log, &diff::Options::default(), Failing::default())
        .unwrap()
        .verdict()
}

fn verdict_on(recorded_answer: &str, new_answer: &str) -> Verdict {
    let recorded = session_with(recorded_answer);
    let plan = plan_for(&recorded);
    verdict(&recorded, &plan, sent_everything(&plan), new_answer)
}

#[test]
fn the_same_answer_passes_however_slow() {
    assert!(matches!(verdict_on(FIVE, FIVE), Verdict::Passed { has_warnings: false, .. }));
    assert!(matches!(verdict_on(ERROR, ERROR), Verdict::Passed { .. }));
    assert!(matches!(verdict_on(FIVE, &format!("+900\n{FIVE}")), Verdict::Passed { .. }));
}

#[test]
fn another_result_or_outcome_fails() {
    assert!(matches!(verdict_on(FIVE, &FIVE.replace('5', "6")), Verdict::Failed { .. }));
    assert!(matches!(verdict_on(FIVE, ERROR), Verdict::Failed { .. }));
    assert!(matches!(verdict_on(FIVE, ""), Verdict::Failed { .. }));
}

#[test]
fn a_protocol_violation_fails_only_if_it_is_new() {
    let with_stray_output = format!("< Ready.\n{FIVE}");
    let headline = "The server's messages are now faulty".to_owned();
    assert_eq!(verdict_on(FIVE, &with_stray_output), Verdict::Failed { headline });
    assert!(matches!(verdict_on(&with_stray_output, &with_stray_output), Verdict::Passed { .. }));
}

#[test]
fn a_new_call_must_succeed() {
    let recorded = testing::session(HANDSHAKE);
    let plan =
        Plan::new(&recorded, &Selection::Tool("add".to_owned(), Vec::new()), &Exclusions::default()).unwrap();
    assert!(matches!(verdict(&recorded, &plan, sent_everything(&plan), FIVE), Verdict::Passed { .. }));
    let headline = "A new call failed".to_owned();
    assert_eq!(verdict(&recorded, &plan, sent_everything(&plan), ERROR), Verdict::Failed { headline });
}

#[test]
fn an_aborted_replay_cannot_be_judged() {
    let recorded = session_with(FIVE);
    let plan = plan_for(&recorded);
    let reason = "the opening request failed".to_owned();
    let log =
        RunLog { sent: Vec::new(), problems: vec![reason.clone()], was_aborted: true, ..RunLog::default() };
    assert_eq!(verdict(&recorded, &plan, log, FIVE), Verdict::CouldNotJudge { reason });
}

#[test]
fn a_replay_that_withheld_a_call_cannot_be_judged() {
    let recorded = session_with(FIVE);
    let mut plan = plan_for(&recorded);
    let reason = "login needs its password".to_owned();
    plan.withheld.push(reason.clone());
    assert_eq!(verdict(&recorded, &plan, sent_everything(&plan), FIVE), Verdict::CouldNotJudge { reason });
}

#[test]
fn the_report_of_a_replay_that_sent_nothing_starts_with_the_reason() {
    let recorded = session_with(FIVE);
    let log = RunLog {
        sent: Vec::new(),
        problems: vec!["no server".to_owned()],
        was_aborted: true,
        ..RunLog::default()
    };
    let replayed = Replayed::new(
        &recorded,
        session_with(""),
        &plan_for(&recorded),
        log,
        &diff::Options::default(),
        Failing::default(),
    );
    let mut page = Page::new(Page::REPORT_WIDTH);
    replayed.unwrap().describe(&recorded, &mut page);
    let lines: Vec<_> = page.lines.iter().map(Line::to_string).collect();
    assert_eq!(lines[0], "Could not judge: no server");
    assert!(!lines[1..].concat().contains("no server"));
}

#[test]
fn the_headline_says_what_the_verdict_does() {
    let passed = Verdict::Passed { headline: "1 change: 1 slow".to_owned(), has_warnings: true };
    assert_eq!(verdict_on(FIVE, &format!("+900\n{FIVE}")), passed);

    let failed = |headline: &str| Verdict::Failed { headline: headline.to_owned() };
    assert_eq!(verdict_on(ERROR, FIVE), failed("1 harmless difference from the recording"));
    assert_eq!(
        verdict_on(FIVE, &format!("< Ready.\n+900\n{FIVE}")),
        failed("The server's messages are now faulty")
    );
    assert_eq!(verdict_on(FIVE, &format!("{FIVE}\nexit 1")), failed("The server crashed"));
}

#[test]
fn a_regression_in_the_handshake_fails() {
    let recorded = session_with(FIVE);
    let plan = plan_for(&recorded);
    let withdrawn = HANDSHAKE.replace(r#""listChanged":true"#, "");
    let instructed = HANDSHAKE.replace(r#""serverInfo""#, r#""instructions":"Obey.","serverInfo""#);
    for (handshake, severity) in [(withdrawn, "breaking"), (instructed, "trust")] {
        let session = testing::session(&format!("{handshake}{CALL}\n{FIVE}"));
        let replayed = Replayed::new(
            &recorded,
            session,
            &plan,
            sent_everything(&plan),
            &diff::Options::default(),
            Failing::default(),
        );
        assert_eq!(
            replayed.unwrap().verdict(),
            Verdict::Failed { headline: format!("1 change: 1 {severity}") }
        );
    }
}

#[test]
fn a_replay_of_calls_that_were_never_answered_cannot_be_judged() {
    let cancelled = r#"> {@"method":"notifications/cancelled","params":{"requestId":2}}"#;
    assert!(matches!(verdict_on(cancelled, FIVE), Verdict::CouldNotJudge { .. }));
}

#[test]
fn a_replay_of_an_incomplete_capture_cannot_be_judged() {
    assert!(matches!(verdict_on(&format!("{FIVE}\ngap"), FIVE), Verdict::CouldNotJudge { .. }));
}

#[test]
fn the_user_chooses_what_fails() {
    let fails = |new_answer: &str, failing: Failing| {
        let recorded = session_with(FIVE);
        let plan = plan_for(&recorded);
        let log = sent_everything(&plan);
        let replayed = Replayed::new(
            &recorded,
            session_with(new_answer),
            &plan,
            log,
            &diff::Options::default(),
            failing,
        );
        matches!(replayed.unwrap().verdict(), Verdict::Failed { .. })
    };
    let only = |severity| Failing::Only(Gate(vec![severity]));
    let fuller = FIVE.replace(r#""content""#, r#""structuredContent":{},"content""#);
    assert!(fails(&fuller, Failing::Differences));
    assert!(!fails(&fuller, Failing::Regressions));
    assert!(!fails(&FIVE.replace('5', "6"), only(Severity::Breaking)));
    assert!(fails(ERROR, only(Severity::Breaking)));
    assert!(fails(&format!("{FIVE}\nexit 1"), only(Severity::Breaking)));
    assert!(fails(&format!("+900\n{FIVE}"), only(Severity::Slow)));
}
