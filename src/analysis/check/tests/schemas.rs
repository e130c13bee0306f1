//! Schemas that would be slow to check values against.

use super::{only_finding, session};
use crate::analysis::check::Findings;
use crate::testing::{self, HANDSHAKE};
use serde_json::{Value, json};

/// A session that lists a tool for each schema of the property `s`, and calls it with these arguments.
fn script(calls: &[(Value, Value)]) -> String {
    let mut tools = Vec::new();
    let mut traffic = String::new();
    for (index, (property, arguments)) in calls.iter().enumerate() {
        let name = format!("t{index}");
        let schema = json!({"type": "object", "properties": {"s": property, "n": {"type": "integer"}}});
        tools.push(json!({"name": name, "inputSchema": schema}));
        let params = json!({"name": name, "arguments": arguments});
        traffic += &format!("> {{@\"id\":\"{name}\",\"method\":\"tools/call\",\"params\":{params}}}\n");
        traffic += &format!("< {{@\"id\":\"{name}\",\"result\":{{\"content\":[TEXT]}}}}\n");
    }
    let list = json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}});
    format!("{HANDSHAKE}> {{@\"id\":1,\"method\":\"tools/list\"}}\n< {list}\n{traffic}")
}

fn check(script: &str) -> Findings {
    let session = session(script);
    Findings::of(&session, testing::timing(&session)).unwrap()
}

fn violations(findings: &Findings) -> usize {
    findings.findings.iter().filter(|finding| finding.rule == "arguments-invalid").count()
}

fn skipped_tools(findings: &Findings) -> usize {
    findings.unchecked.iter().filter(|unchecked| unchecked.what.starts_with("the arguments of")).count()
}

#[test]
fn the_members_of_an_enum_compare_by_value() {
    let schema = json!({"enum": [{"a": 1, "b": [2.0]}, 1.5, "tide"]});
    let findings = check(&script(&[(schema.clone(), json!({"s": {"b": [2], "a": 1.0}}))]));
    assert_eq!(violations(&findings), 0);

    let message = only_finding(&script(&[(schema, json!({"s": "tides"}))])).message;
    assert!(message.contains(r#"at arguments.s, "tides" is not one of"#), "{message}");
    assert!(message.contains(r#""tide" may be meant"#), "{message}");
}

#[test]
fn a_look_ahead_is_matched_against_short_texts_only() {
    let optional = json!({"anyOf": [{"type": "string", "pattern": "(?=.*z)a"}, {"type": "null"}]});
    let short = check(&script(&[(optional.clone(), json!({"s": "a".repeat(512)}))]));
    assert_eq!((violations(&short), skipped_tools(&short)), (1, 0));

    let long = check(&script(&[(optional, json!({"s": "a".repeat(513)}))]));
    assert_eq!((violations(&long), skipped_tools(&long)), (0, 1));
}

#[test]
fn a_skipped_pattern_neither_hides_a_violation_nor_makes_one() {
    let pattern = json!({"type": "string", "pattern": "(?=.*z)a"});
    let text = "a".repeat(1000);
    let message = only_finding(&script(&[(pattern.clone(), json!({"s": text, "n": "7"}))])).message;
    assert!(message.contains("at arguments.n"), "{message}");

    let negated = check(&script(&[(json!({"not": pattern}), json!({"s": text}))]));
    assert_eq!((violations(&negated), skipped_tools(&negated)), (0, 1));
}

#[test]
fn only_different_large_patterns_count_towards_their_limit() {
    let call = |suffix: usize| (json!({"pattern": format!(r"^\p{{L}}{{1,3}}{suffix}$")}), json!({"s": "!"}));
    let same = check(&script(&vec![call(0); 60]));
    assert_eq!((violations(&same), skipped_tools(&same)), (60, 0));

    let different = check(&script(&(0..60).map(call).collect::<Vec<_>>()));
    assert_eq!((violations(&different), skipped_tools(&different)), (50, 10));
}

#[test]
fn a_broken_pattern_makes_its_schema_unusable() {
    let finding = only_finding(&script(&[(json!({"type": "string", "pattern": "(a"}), json!({}))]));
    assert_eq!(finding.rule, "schema-unusable");
    assert!(finding.message.contains(r#""(a" is not a "regex""#), "{}", finding.message);
}
