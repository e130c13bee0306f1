//! Rules that run only when a flag asks for them.

use super::{check, listing, session};
use crate::analysis::check::Expectations;
use std::time::Duration;

fn count(rule: &str, script: &str, expectations: &Expectations) -> usize {
    let found = check(&session(script), expectations);
    found.iter().filter(|finding| finding.rule == rule).map(|finding| finding.count).sum()
}

/// The server works for 300 ms in each of two rounds, and the client takes 5 s between them.
const TWO_ROUNDS: &str = r#"
MODERN_CALL
+300
< {@"id":2,"result":{"resultType":"input_required","requestState":"s"}}
+5000
> {@"id":3,"method":"tools/call","params":{"name":"tide","requestState":"s",META}}
+300
< {@"id":3,"result":{"resultType":"complete","content":[TEXT]}}
"#;

#[test]
fn the_servers_time_leaves_out_the_wait_for_input() {
    for (limit, expected) in [(500, 1), (700, 0)] {
        let max_server_duration = Some(Duration::from_millis(limit));
        let expectations = Expectations { max_server_duration, ..Expectations::default() };
        assert_eq!(count("max-server-duration", TWO_ROUNDS, &expectations), expected);
    }
}

#[test]
fn round_trips_count_even_while_the_call_is_open() {
    let (open, _) = TWO_ROUNDS.rsplit_once("+300").unwrap();
    for (limit, expected) in [(1, 1), (2, 0)] {
        let expectations = Expectations { max_round_trips: Some(limit), ..Expectations::default() };
        assert_eq!(count("max-round-trips", TWO_ROUNDS, &expectations), expected);
        assert_eq!(count("max-round-trips", open, &expectations), expected);
    }
}

#[test]
fn a_call_is_a_duplicate_only_if_both_may_have_had_an_effect() {
    const CANCEL: &str = r#"> {@"method":"notifications/cancelled","params":{"requestId":2}}"#;
    const REFUSAL: &str = r#"< {@"id":2,"error":{"code":-32602,"message":"no"}}"#;
    const AGAIN: &str =
        r#"> {@"id":3,"method":"tools/call","params":{"arguments":{"port":"a"},"name":"tide"}}"#;
    const SUCCESS: &str = r#"< {@"id":3,"result":{"content":[TEXT]}}"#;
    const FAILURE: &str = r#"< {@"id":3,"result":{"isError":true,"content":[TEXT]}}"#;
    const IDEMPOTENT: &str = r#"{"name":"tide","inputSchema":INPUT,"annotations":{"idempotentHint":true}}"#;

    let other_port = AGAIN.replace(r#""a""#, r#""b""#);
    let asked = Expectations { forbids_duplicates: true, ..Expectations::default() };
    for (tool, steps, expected) in [
        ("TOOL", [CANCEL, AGAIN, SUCCESS], 1),
        ("TOOL", ["+5000", AGAIN, SUCCESS], 1),
        ("TOOL", ["DONE", AGAIN, SUCCESS], 0),
        ("TOOL", [REFUSAL, AGAIN, SUCCESS], 0),
        ("TOOL", [CANCEL, AGAIN, FAILURE], 0),
        ("TOOL", [CANCEL, &other_port, SUCCESS], 0),
        (IDEMPOTENT, [CANCEL, AGAIN, SUCCESS], 0),
    ] {
        let script = format!("{}CALL\n{}", listing(tool), steps.join("\n"));
        assert_eq!(count("call-rerun", &script, &asked), expected, "{script}");
        assert_eq!(count("call-rerun", &script, &Expectations::default()), 0);
    }
}
