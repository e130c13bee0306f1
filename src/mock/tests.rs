use super::action::Action;
use super::state::Sink;
use super::{Matching, Mock, Options};
use crate::json::JsonBuf;
use crate::protocol::meta;
use crate::testing::{self, HANDSHAKE};
use anyhow::Result;
use serde_json::{Value, json};
use std::sync::{Arc, mpsc};

const COUNTER: &str = r#"
> {@"id":1,"method":"tools/call","params":{"name":"count","arguments":{}}}
< {@"id":1,"result":{"n":1}}
> {@"id":2,"method":"tools/call","params":{"name":"count","arguments":{}}}
< {@"id":2,"result":{"n":2}}
"#;

fn mock(script: &str) -> Mock {
    mock_with(&format!("{HANDSHAKE}{script}"), Options::default()).unwrap()
}

fn mock_with(script: &str, options: Options) -> Result<Mock> {
    let session = testing::session(script);
    let calls = session.calls().map(|(id, _)| id).collect();
    Mock::new(Arc::new(session), calls, options)
}

/// All that the mock sends on the stream of this request. A line that is no JSON is given as a string.
fn ask(mock: &Mock, method: &str, params: Value) -> Vec<Value> {
    let request = json!({"jsonrpc": "2.0", "id": "live", "method": method, "params": params});
    let (sender, sent) = mpsc::channel();
    let sink = Sink::new(move |line| sender.send(serde_json::from_str(line).unwrap_or(json!(line))).unwrap());
    match mock.receive(JsonBuf::of(request)) {
        Action::Ignore => {}
        Action::Crash => sink.send_line("crash"),
        Action::Reject { error, .. } => sink.send(&error),
        Action::Run(job) => mock.run(job, sink),
    }
    sent.try_iter().collect()
}

/// The params of a request of 2026-07-28, from a client that can show a form.
fn modern(mut params: Value) -> Value {
    params["_meta"] =
        json!({meta::PROTOCOL_VERSION: "2026-07-28", meta::CLIENT_CAPABILITIES: {"elicitation": {}}});
    params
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
    let unknown = error_message(&mock, "tides/list", json!({}));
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

const TIDES: &str = r#"
> {@"id":1,"method":"tools/list"}
< {@"id":1,"result":{"tools":[{"name":"tide"},{"name":"unused"}]}}
> {@"id":2,"method":"tools/call","params":{"name":"tide","arguments":{"port":"Atlantis"}}}
< {@"id":2,"result":{"isError":true}}
> {@"id":3,"method":"tools/call","params":{"name":"tide","arguments":{"port":"Gullhaven"}}}
< {@"id":3,"result":{"at":1}}
> {@"id":4,"method":"tools/call","params":{"name":"tide","arguments":{"port":"Saltreach"}}}
< {@"id":"s1","method":"elicitation/create","params":{"message":"Sure?"}}
> {@"id":"s1","result":{"action":"accept"}}
< {@"id":4,"result":{"at":2}}
"#;

fn tide(port: &str) -> Value {
    json!({"name": "tide", "arguments": {"port": port}})
}

#[test]
fn by_tool_any_call_gets_the_nearest_success() {
    let options = Options { matching: Matching::Tool, ..Options::default() };
    let mock = mock_with(&format!("{HANDSHAKE}{TIDES}"), options).unwrap();
    assert_eq!(ask(&mock, "tools/call", tide("Atlantis"))[0]["result"], json!({"isError": true}));
    assert_eq!(ask(&mock, "tools/call", tide("Atlanthaven"))[0]["result"], json!({"at": 1}));
    assert_eq!(ask(&mock, "tools/call", json!({"name": "unused"}))[0]["result"]["isError"], true);
    assert_eq!(ask(&mock, "tools/call", json!({"name": "unlisted"}))[0]["error"]["code"], -32602);
}

#[test]
fn what_was_declared_is_answered_though_it_was_not_recorded() {
    let declared = r#""capabilities":{"prompts":{},"resources":{},"logging":{},"tools""#;
    let handshake = HANDSHAKE.replace(r#""capabilities":{"tools""#, declared);
    let mock = mock_with(&handshake, Options::default()).unwrap();
    let result = |method| ask(&mock, method, json!({}))[0]["result"].clone();
    assert_eq!(result("prompts/list"), json!({"prompts": []}));
    assert_eq!(result("resources/templates/list"), json!({"resourceTemplates": []}));
    assert_eq!(result("logging/setLevel"), json!({}));
    assert_eq!(ask(&mock, "prompts/get", json!({"name": "p"}))[0]["error"]["code"], -32602);
    assert_eq!(ask(&mock, "completion/complete", json!({}))[0]["error"]["code"], -32601);
}

#[test]
fn a_client_gets_no_later_revision_than_it_asked_for() {
    let mock = mock(COUNTER);
    let agreed = |asked| {
        ask(&mock, "initialize", json!({"protocolVersion": asked}))[0]["result"]["protocolVersion"].clone()
    };
    assert_eq!(agreed("2025-03-26"), "2025-03-26");
    assert_eq!(agreed("2026-07-28"), "2025-11-25");
}

#[test]
fn a_modern_client_is_asked_for_input_in_a_round() {
    let mock = mock(TIDES);
    let listed = &ask(&mock, "tools/list", modern(json!({})))[0]["result"];
    assert_eq!([&listed["resultType"], &listed["cacheScope"]], ["complete", "private"]);

    let first = &ask(&mock, "tools/call", modern(tide("Saltreach")))[0]["result"];
    assert_eq!(
        first["inputRequests"]["input"],
        json!({"method": "elicitation/create", "params": {"message": "Sure?"}})
    );
    let mut retry = modern(tide("Saltreach"));
    retry["requestState"] = first["requestState"].clone();
    assert_eq!(ask(&mock, "tools/call", retry)[0]["result"]["at"], 2);
}

#[test]
fn a_legacy_client_that_cannot_give_input_gets_the_last_round() {
    let script = r#"
        > {@"id":1,"method":"tools/call","params":{"name":"tide",META}}
        < {@"id":1,"result":{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create"}}}}
        > {@"id":2,"method":"tools/call","params":{"name":"tide","inputResponses":{"a":{}},META}}
        < {@"id":2,"result":{"resultType":"complete","at":2}}
    "#;
    let mock = mock_with(script, Options::default()).unwrap();
    let opened = ask(&mock, "initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}}));
    assert_eq!(opened[0]["result"]["protocolVersion"], "2025-06-18");
    assert_eq!(ask(&mock, "tools/call", json!({"name": "tide"}))[0]["result"], json!({"at": 2}));
}

#[test]
fn a_client_is_not_asked_for_input_that_it_cannot_give() {
    let handshake = HANDSHAKE.replace("roots", "elicitation");
    let mock = mock_with(&format!("{handshake}{TIDES}"), Options::default()).unwrap();
    ask(&mock, "initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}}));
    assert_eq!(ask(&mock, "tools/call", tide("Saltreach"))[0]["result"], json!({"at": 2}));
}

#[test]
fn a_call_that_was_a_task_is_matched_for_a_client_that_wants_none() {
    let mock = mock(
        r#"
        > {@"id":1,"method":"tools/call","params":{"name":"tide","task":{}}}
        < {@"id":1,"result":{"task":{"taskId":"t","status":"working"}}}
        > {@"id":2,"method":"tasks/result","params":{"taskId":"t"}}
        < {@"id":2,"result":{"at":2}}
        "#,
    );
    assert_eq!(ask(&mock, "tools/call", json!({"name": "tide"}))[0]["result"], json!({"at": 2}));
}

#[test]
fn a_fault_replaces_the_answer_of_its_tool_alone() {
    let with = |faults: &[&str]| {
        let faults = faults.iter().map(|fault| fault.parse().unwrap()).collect();
        mock_with(&format!("{HANDSHAKE}{TIDES}"), Options { faults, ..Options::default() })
    };
    let sent = |faults: &[&str]| ask(&with(faults).unwrap(), "tools/call", tide("Gullhaven"));
    assert!(sent(&["tide=hang"]).is_empty());
    assert_eq!(sent(&["tide=error", "*=hang"])[0]["error"]["code"], -32603);
    assert_eq!(sent(&["*=crash"]), ["crash"]);
    assert!(sent(&["tools/call=garbage"])[0].is_string());
    assert_eq!(sent(&["tide=delay:1ms"])[0]["result"]["at"], 1);
    assert_eq!(sent(&["unused=hang"])[0]["result"]["at"], 1);
    assert!(with(&["tdie=hang"]).is_err());
}
