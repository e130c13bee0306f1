//! Sessions in which one thing is unusually large. Each can make a careless reader take quadratic time.

use serde_json::{Value, json};

/// A line from the client, and the server's answer.
pub struct RoundTrip {
    pub request: Value,
    pub response: Value,
}

/// Makes a session, given how many there are of its large thing.
pub type Script = fn(usize) -> Vec<RoundTrip>;

pub const SCRIPTS: [(&str, Script); 7] = [
    ("batch", batch),
    ("polls", polls),
    ("minified-code", minified_code),
    ("look-ahead", look_ahead),
    ("letter-patterns", letter_patterns),
    ("enum", big_enum),
    ("properties", many_properties),
];

fn batch(members: usize) -> Vec<RoundTrip> {
    let calls = (0..members).map(|id| call(id, json!({"port": id}), "high"));
    let (requests, responses) = calls.map(|call| (call.request, call.response)).unzip();
    vec![
        opening("2025-03-26"),
        RoundTrip { request: Value::Array(requests), response: Value::Array(responses) },
    ]
}

fn polls(count: usize) -> Vec<RoundTrip> {
    let time = "2026-01-01T00:00:00Z";
    let task =
        json!({"taskId": "t", "status": "working", "createdAt": time, "lastUpdatedAt": time, "ttl": null});
    let start = round_trip("start", "tools/call", json!({"name": "tide", "task": {}}), json!({"task": task}));
    let mut session = vec![opening("2025-11-25"), start];
    session.extend((0..count).map(|id| round_trip(id, "tasks/get", json!({"taskId": "t"}), task.clone())));
    session
}

fn minified_code(count: usize) -> Vec<RoundTrip> {
    vec![opening("2025-11-25"), call(0, json!({}), &"token:f(a),".repeat(10 * count))]
}

fn look_ahead(count: usize) -> Vec<RoundTrip> {
    let tool = tool("tide", json!({"port": {"type": "string", "pattern": "(?=.*z)a"}}));
    let call = call(0, json!({"port": "a".repeat(10 * count)}), "high");
    vec![opening("2025-11-25"), listing(vec![tool]), call]
}

fn letter_patterns(count: usize) -> Vec<RoundTrip> {
    let with_pattern = |index: usize| {
        let pattern = format!(r"^\p{{L}}{{1,9}}{index}$");
        tool(&format!("tide_{index}"), json!({"port": {"type": "string", "pattern": pattern}}))
    };
    vec![opening("2025-11-25"), listing((0..count / 10).map(with_pattern).collect())]
}

/// Every call has a value that is not among the members.
fn big_enum(count: usize) -> Vec<RoundTrip> {
    let members: Vec<_> = (0..count).map(|index| format!("port {index}")).collect();
    let tool = tool("tide", json!({"port": {"enum": members}}));
    let mut session = vec![opening("2025-11-25"), listing(vec![tool])];
    session.extend((0..count).map(|id| call(id, json!({"port": format!("pier {id}")}), "high")));
    session
}

fn many_properties(count: usize) -> Vec<RoundTrip> {
    let properties = (0..count / 4).map(|index| (format!("p{index}"), json!({"type": "string"})));
    let mut session = vec![opening("2025-11-25"), listing(vec![tool("tide", properties.collect())])];
    session.extend((0..count).map(|id| call(id, json!({"p0": id.to_string()}), "high")));
    session
}

fn round_trip(id: impl Into<Value>, method: &str, params: Value, result: Value) -> RoundTrip {
    let id = id.into();
    RoundTrip {
        request: json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}),
        response: json!({"jsonrpc": "2.0", "id": id, "result": result}),
    }
}

pub fn opening(revision: &str) -> RoundTrip {
    let party = json!({"name": "bench", "version": "1"});
    let capabilities = json!({"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}});
    let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": party});
    let result = json!({"protocolVersion": revision, "capabilities": capabilities, "serverInfo": party});
    round_trip("open", "initialize", params, result)
}

pub fn tool(name: &str, properties: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}})
}

pub fn listing(tools: Vec<Value>) -> RoundTrip {
    round_trip("list", "tools/list", json!({}), json!({"tools": tools}))
}

fn call(id: usize, arguments: Value, text: &str) -> RoundTrip {
    let params = json!({"name": "tide", "arguments": arguments});
    round_trip(id, "tools/call", params, json!({"content": [{"type": "text", "text": text}]}))
}
