//! What makes a check pass, fail, or say that it could not judge.

use super::{listing, session};
use crate::analysis::Verdict;
use crate::analysis::check::{Comparison, Expectations, Findings, Gate, Signal};
use crate::analysis::toolset::Baseline;
use crate::testing;
use mcpcap::Traits;
use std::time::Duration;

const HUNG_BY_WRONG_ID: &str = r#"
    HELLO
    CALL
    < {@"id":"2","result":{"content":[]}}
    +5000
    eof
"#;

fn findings(script: &str) -> Findings {
    let session = session(script);
    Findings::of(&session, testing::timing(&session)).unwrap()
}

fn rules(findings: &Findings) -> Vec<&str> {
    findings.findings.iter().map(|finding| finding.rule).collect()
}

fn fails_on(signal: Signal, findings: &Findings) -> bool {
    matches!(Gate(vec![signal]).verdict(findings), Verdict::Failed { .. })
}

#[test]
fn a_hung_call_fails_the_gate_although_it_is_explained() {
    let found = findings(HUNG_BY_WRONG_ID);
    assert_eq!(rules(&found), ["id-changed"]);
    assert!(fails_on(Signal::Pending, &found));
    assert!(!fails_on(Signal::Error, &found));
}

#[test]
fn to_allow_a_cause_does_not_allow_the_hang() {
    let mut found = findings(HUNG_BY_WRONG_ID);
    found.allow(&["id-changed"]);
    assert_eq!(rules(&found), ["call-hung"]);

    let mut found = findings(HUNG_BY_WRONG_ID);
    found.allow(&["call-hung"]);
    assert_eq!(rules(&found), ["id-changed"]);
    assert!(!fails_on(Signal::Pending, &found));
}

#[test]
fn a_failed_call_fails_the_gate_although_a_violation_explains_it() {
    let found = findings(
        r#"HELLO
        > {@"id":2,"method":"prompts/list"}
        < {@"id":2,"error":{"code":-32601,"message":"no"}}"#,
    );
    assert_eq!(rules(&found), ["capability-unavailable"]);
    assert!(fails_on(Signal::Error, &found));
}

#[test]
fn to_allow_a_kind_of_failure_allows_its_calls() {
    let mut found = findings(
        r#"HELLO
        LIST
        > {@"id":2,"method":"tools/call","params":{"name":"other"}}
        < {@"id":2,"error":{"code":-32602,"message":"no"}}"#,
    );
    assert_eq!(rules(&found), ["tool-unknown"]);
    found.allow(&["tool-unknown"]);
    assert!(found.findings.is_empty());
}

fn unchecked(script: &str) -> Vec<String> {
    let found = findings(script);
    assert!(matches!(Gate::default().verdict(&found), Verdict::Passed { .. }), "{found:#?}");
    found.unchecked.into_iter().map(|unchecked| unchecked.what).collect()
}

#[test]
fn a_pass_says_what_it_did_not_look_at() {
    assert_eq!(unchecked("HELLO\nLIST\nCALL\nDONE\neof\nexit 0"), [""; 0]);
    assert_eq!(unchecked("HELLO\nCALL\nDONE"), ["the arguments and results of tide"]);
    assert_eq!(unchecked("LIST"), ["what only some revisions require"]);
    assert_eq!(unchecked("HELLO\nLIST\nCALL\neof\nexit 0"), ["whether tide (id 2) would have hung"]);
    assert_eq!(unchecked("HELLO\nkilled SIGTERM"), ["who sent SIGTERM"]);
    assert!(unchecked("MODERN_POST\ndrop 1").contains(&"whether tide (id 2) timed out".to_owned()));
}

#[test]
fn a_value_that_is_too_costly_to_validate_is_named() {
    let conditions = [r#"{"minProperties":1}"#; 600].join(",");
    let schema = format!(r#"{{"type":"object","allOf":[{conditions}]}}"#);
    let arguments = format!(r#"{{"p0":"{}"}}"#, "w".repeat(100_000));
    let script = listing(&format!(r#"{{"name":"tide","inputSchema":{schema}}}"#))
        + &format!(
            r#"> {{@"id":2,"method":"tools/call","params":{{"name":"tide","arguments":{arguments}}}}}"#
        )
        + "\nDONE";
    assert_eq!(unchecked(&script), ["the arguments of tide"]);
}

#[test]
fn drift_cannot_be_judged_without_a_list_of_tools() {
    let expectations = Expectations {
        baseline: Comparison::With(Baseline::of_capture(&session("HELLO\nLIST")).into()),
        ..Expectations::default()
    };
    let first_page = listing("TOOL").replace("[TOOL]", r#"[TOOL],"nextCursor":"2""#);
    for script in ["HELLO", &first_page] {
        let session = session(script);
        let found = Findings::against(&session, testing::timing(&session), &expectations).unwrap();
        assert!(matches!(Gate(vec![Signal::Drift]).verdict(&found), Verdict::CouldNotJudge { .. }));
        assert!(matches!(Gate::default().verdict(&found), Verdict::Passed { .. }));
    }
}

#[test]
fn a_claim_about_all_calls_cannot_be_judged_from_some() {
    let mut session = session("HELLO\nLIST");
    session.start.traits |= Traits::FILTERED;
    let claims = [
        Expectations { called: vec!["tide".into()], ..Expectations::default() },
        Expectations { not_called: vec!["tide".into()], ..Expectations::default() },
        Expectations { max_duration: Some(Duration::from_secs(1)), ..Expectations::default() },
    ];
    for expectations in claims {
        let found = Findings::against(&session, testing::timing(&session), &expectations).unwrap();
        assert!(matches!(Gate::default().verdict(&found), Verdict::CouldNotJudge { .. }));
    }
}

#[test]
fn a_hang_cannot_be_judged_if_the_answer_may_be_lost() {
    let found = findings("HELLO\nCALL\ngap\n+5000\neof");
    assert!(matches!(Gate(vec![Signal::Pending]).verdict(&found), Verdict::CouldNotJudge { .. }));
    assert!(matches!(Gate(vec![Signal::Invalid]).verdict(&found), Verdict::Passed { .. }));
}

#[test]
fn no_gate_passes_a_session_without_traffic() {
    let found = findings("eof\nexit 0");
    assert!(matches!(Gate(vec![Signal::Error]).verdict(&found), Verdict::CouldNotJudge { .. }));
}
