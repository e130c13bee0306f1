use super::*;
use crate::query::Query;
use crate::testing;
use serde_json::Value;

const CALL: &str = r#"> {@"id":1,"method":"tools/call","params":{"name":"add"}}"#;

fn first_span(script: &str) -> Value {
    let session = testing::session(script);
    let mut output = Vec::new();
    write(&Export::filtered(&session, &Query::default()), &mut output).unwrap();
    let request: Value = serde_json::from_slice(&output).unwrap();
    request["resourceSpans"][0]["scopeSpans"][0]["spans"][0].clone()
}

/// `TYPE: MESSAGE`, if the span has the error status.
fn failure(script: &str) -> Option<String> {
    let span = first_span(script);
    let message = span.get("status")?["message"].as_str().unwrap();
    let attributes = span["attributes"].as_array().unwrap();
    let error_type = attributes.iter().find(|attribute| attribute["key"] == "error.type").unwrap();
    Some(format!("{}: {message}", error_type["value"]["stringValue"].as_str().unwrap()))
}

#[test]
fn a_span_fails_if_its_call_failed_or_hangs() {
    let cases = [
        (r#"< {@"id":1,"result":{"content":[]}}"#, None),
        (r#"< {@"id":1,"error":{"code":-32602,"message":"no"}}"#, Some("-32602: no")),
        (r#"< {@"id":1,"error":{"message":"no"}}"#, Some("_OTHER: no")),
        (
            r#"< {@"id":1,"result":{"isError":true,"content":[{"type":"text","text":"no"}]}}"#,
            Some("tool_error: no"),
        ),
        (r#"> {@"method":"notifications/cancelled","params":{"requestId":1}}"#, None),
        (
            r#"> {@"method":"notifications/cancelled","params":{"requestId":1,"reason":"timed out"}}"#,
            Some("timeout: the requester gave up"),
        ),
        ("! still working", None),
        ("+5000\n! still working", Some("timeout: no answer came")),
    ];
    for (ending, expected) in cases {
        assert_eq!(failure(&format!("{CALL}\n{ending}")).as_deref(), expected, "{ending}");
    }
}

#[test]
fn a_refused_exchange_fails_with_its_http_status() {
    let script =
        format!("req 1 POST /mcp\n1{CALL}\nres 1 502 content-type=text/plain\n1< Bad gateway\nend 1");
    assert_eq!(failure(&script).unwrap(), "502: the exchange ended without an answer");
}

#[test]
fn a_span_joins_its_callers_trace_only_if_the_traceparent_is_valid() {
    let span_under = |trace: &str| {
        let request = r#"> {@"id":1,"method":"ping","params":{"_meta":{"traceparent":"PARENT"}}}"#;
        first_span(&request.replace("PARENT", &format!("00-{trace}-00f067aa0ba902b7-01")))
    };
    let joined = span_under(&"A".repeat(32));
    assert_eq!(joined["traceId"], "a".repeat(32));
    assert_eq!(joined["parentSpanId"], "00f067aa0ba902b7");

    let alone = span_under(&"0".repeat(32));
    assert_ne!(alone["traceId"], "0".repeat(32));
    assert_eq!(alone.get("parentSpanId"), None);
}
