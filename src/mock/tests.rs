use super::Mock;
use super::action::Action;
use crate::json::JsonBuf;
use crate::testing::{self, HANDSHAKE};
use serde_json::{Value, json};
use std::sync::{Arc, mpsc};

const COUNTER: &str = r#"
> {@"id":1,"method":"tools/call","params":{"name":"count","arguments":{}}}
< {@"id":1,"result":{"n":1}}
> {@"id":2,"method":"tools/call","params":{"name":"count","arguments":{}}}
< {@"id":2,"result":{"n":2}}
"#;

fn mock(script: &str) -> Mock {
    let session = testing::session(&format!("{HANDSHAKE}{script}"));
    let calls = session.calls().map(|(id, _)| id).collect();
    Mock::new(Arc::new(session), calls, false).unwrap()
}

/// All that the mock sends on the stream of this request.
fn ask(mock: &Mock, method: &str, params: Value) -> Vec<Value> {
    let request = json!({"jsonrpc": "2.0", "id": "live", "method": method, "params": params});
    let (sender, sent) = mpsc::channel();
    let sink = move |message: &JsonBuf| sender.send(message.json().to_value()).unwrap();
    match mock.receive(JsonBuf::of(request)) {
        Action::Ignore => {}
        Action::Reject { error, .. } => sink(&error),
        Action::Run(job) => mock.run(job, Arc::new(sink)),
    }
    sent.try_iter().collect()
}

fn error_message(mock: &Mock, method: &str, params: Value) -> String {
    ask(mock, method, params)[0]["error"]["message"].as_str().unwrap().to_owned()
}

#[test]
fn a_request_is_matched_by_its_params_whatever_their_order() {
    let mock = mock(
        r#"
        > {@"id":1,"method":"tools/call","params":{"name":"add","arguments":{"a":1,"b":2}}}
        < {@"id":1,"result":{"sum":3}}
        > {@"id":2,"method":"tools/call","params":{"name":"add","arguments":{"a":40,"b":2}}}
        < {@"id":2,"result":{"sum":42}}
        "#,
    );
    let params = json!({"arguments": {"b": 2, "a": 40}, "name": "add", "_meta": {"run": 7}});
    assert_eq!(
        ask(&mock, "tools/call", params),
        [json!({"jsonrpc": "2.0", "id": "live", "result": {"sum": 42}})]
    );

    let near = error_message(&mock, "tools/call", json!({"name": "add", "arguments": {"a": 400, "b": 2}}));
    assert!(near.contains("the nearest is frame 6"), "{near}");
    let unknown = error_message(&mock, "prompts/list", json!({}));
    assert!(unknown.starts_with("the capture has no such method; it has initialize"), "{unknown}");
}

#[test]
fn repeats_are_answered_in_order_until_a_new_handshake() {
    let mock = mock(COUNTER);
    let count = || ask(&mock, "tools/call", json!({"name": "count"}))[0]["result"]["n"].clone();
    assert_eq!([count(), count(), count()], [1, 2, 2]);

    let handshake = ask(&mock, "initialize", json!({"protocolVersion": "2025-06-18"}));
    assert_eq!(handshake[0]["result"]["serverInfo"]["name"], "tides");
    assert_eq!(count(), 1);
}

#[test]
fn each_call_in_a_batch_gets_only_its_own_progress_and_response() {
    let mock = mock(
        r#"
        > [{@"id":1,"method":"quick"},{@"id":2,"method":"slow","params":{"_meta":{"progressToken":"old"}}}]
        < {@"method":"notifications/progress","params":{"progressToken":"old","progress":1}}
        < [{@"id":1,"result":{"of":"quick"}},{@"id":2,"result":{"of":"slow"}}]
        "#,
    );
    let params = json!({"_meta": {"progressToken": "new"}});

    let quick = ask(&mock, "quick", params.clone());
    assert_eq!(quick.len(), 1);
    assert_eq!(quick[0]["result"]["of"], "quick");

    let slow = ask(&mock, "slow", params);
    assert_eq!(slow[0]["params"]["progressToken"], "new");
    assert_eq!(slow[1]["result"]["of"], "slow");
}

#[test]
fn a_cancelled_call_stays_open_and_one_that_hung_gets_an_error() {
    let mock = mock(
        r#"
        > {@"id":1,"method":"cancelled"}
        > {@"method":"notifications/cancelled","params":{"requestId":1}}
        > {@"id":2,"method":"hung"}
        "#,
    );
    assert!(ask(&mock, "cancelled", json!({})).is_empty());
    assert!(error_message(&mock, "hung", json!({})).starts_with("the capture has no answer to frame 6"));
}

#[test]
fn a_ping_is_answered_though_none_was_recorded() {
    assert_eq!(ask(&mock(COUNTER), "ping", json!({}))[0]["result"], json!({}));
}
