use super::*;
use crate::query::Query;
use crate::testing;
use serde_json::{Value, json};

fn entries(script: &str) -> Vec<Value> {
    let session = testing::session(script);
    let mut output = Vec::new();
    write(&Export::filtered(&session, &Query::default()), &mut output).unwrap();
    let har: Value = serde_json::from_slice(&output).unwrap();
    har["log"]["entries"].as_array().unwrap().clone()
}

fn statuses(entries: &[Value]) -> Vec<&Value> {
    entries.iter().map(|entry| &entry["response"]["status"]).collect()
}

#[test]
fn on_stdio_the_status_follows_the_outcome() {
    let entries = entries(
        r#"
        > {@"id":1,"method":"ping"}
        < {@"id":1,"result":{}}
        > {@"id":2,"method":"tools/call","params":{"name":"get tide"}}
        < {@"id":2,"result":{"isError":true}}
        > {@"id":3,"method":"ping"}
        > {@"method":"notifications/cancelled","params":{"requestId":3}}
        > {@"id":4,"method":"ping"}
        "#,
    );
    assert_eq!(statuses(&entries), [200, 500, 0, 0]);
    assert_eq!(entries[1]["request"]["url"], "stdio://server/tides/tools/call/get%20tide");
}

#[test]
fn each_call_in_a_batch_has_its_own_entry() {
    let entries = entries(
        r#"
        > [{@"id":1,"method":"ping"},{@"id":2,"method":"nope"}]
        < [{@"id":1,"result":{}},{@"id":2,"error":{"code":-32601,"message":"no"}}]
        "#,
    );
    assert_eq!(statuses(&entries), [200, 500]);
    assert_eq!(entries[1]["request"]["postData"]["text"], r#"{"jsonrpc":"2.0","id":2,"method":"nope"}"#);
}

#[test]
fn on_http_the_status_is_the_recorded_one() {
    let entries = entries(
        r#"
        req 1 POST /mcp?port=Gull%20haven host=tides.test
        1> {@"id":1,"method":"nope"}
        res 1 200
        1< {@"id":1,"error":{"code":-32601,"message":"no"}}
        end 1
        req 2 POST /mcp
        2> {@"id":2,"method":"ping"}
        "#,
    );
    assert_eq!(statuses(&entries), [200, 0]);
    assert_eq!(entries[0]["request"]["queryString"], json!([{"name": "port", "value": "Gull haven"}]));
}
