//! What makes a check pass, fail, or say that it could not judge.

use super::session;
use crate::analysis::Verdict;
use crate::analysis::check::{Findings, Gate, Signal};
use crate::testing;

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
