//! What `replay` sends over HTTP, and how it bears a server that talks a lot.

use crate::support::Home;
use crate::web::{Listening, Upstream, Wire};
use serde_json::{Value, json};

fn call(id: u32) -> String {
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
    let params = json!({"name": "get_tide", "_meta": meta});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string()
}

fn result_for(request: &str) -> String {
    let request: Value = serde_json::from_str(request).unwrap();
    json!({"jsonrpc": "2.0", "id": request["id"], "result": {"content": []}}).to_string()
}

/// Answers the next request, and returns its head.
fn answer_next(server: &Upstream) -> String {
    let mut wire = server.accept();
    let (head, body) = wire.request();
    wire.answer("200 OK\nContent-Type: application/json", result_for(&body));
    head
}

/// Records one call with each set of headers, as `t.mcpcap`.
fn record(home: &Home, server: &Upstream, header_sets: &[&str]) {
    let proxy = Listening::start(home, &format!("http -w t.mcpcap --target {}", server.origin));
    for (id, headers) in (1..).zip(header_sets) {
        let mut client = proxy.ask(&format!("POST /\nConnection: close\n{headers}"), &call(id));
        answer_next(server);
        client.rest();
    }
    proxy.interrupt();
}

#[test]
fn plain_headers_are_sent_again() {
    let home = Home::new();
    let server = Upstream::new();
    let same = "User-Agent: harbor/2\nX-Port: north\nX-Unit: feet\nX-Api-Key: k\nAccept-Encoding: gzip";
    record(&home, &server, &[&format!("{same}\nX-Try: 1"), &format!("{same}\nX-Try: 2")]);

    let _replay = home.spawn("replay t.mcpcap --yes --header 'X-Unit: metres'");
    let head = answer_next(&server);
    for sent in ["user-agent: harbor/2", "x-port: north", "x-unit: metres"] {
        assert!(head.contains(sent), "{sent}: {head}");
    }
    for unsent in ["feet", "x-api-key", "accept-encoding", "x-try", "chunked"] {
        assert!(!head.contains(unsent), "{unsent}: {head}");
    }
}

fn send_event(stream: &mut Wire, message: impl std::fmt::Display) {
    stream.chunk(&format!("data: {message}\n\n"));
}

#[test]
fn a_ping_is_answered_while_notifications_pile_up() {
    let home = Home::new();
    let server = Upstream::new();
    record(&home, &server, &["X-Port: north"]);
    let mut replay = home.spawn("replay t.mcpcap --yes --json --timeout 1m");
    answer_next(&server);

    let mut stream = server.accept();
    let (_, request) = stream.request();
    let ping = json!({"jsonrpc": "2.0", "id": "p", "method": "ping"});
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": {}});
    // In one piece, so that the queue is full before the ping's answer goes out.
    let notifications = format!("\n\ndata: {notification}").repeat(200);
    send_event(stream.open_stream(), format!("{ping}{notifications}"));

    let mut pong = server.accept();
    assert!(pong.request().1.contains(r#""id":"p""#));
    pong.answer("202 Accepted", "");
    send_event(&mut stream, result_for(&request));
    stream.chunk("");
    replay.finish();
    let report: Value = serde_json::from_reader(replay.0.stdout.take().unwrap()).unwrap();
    assert_eq!(report["compared"], 1, "{report}");
    assert_eq!(report["problems"], json!([]), "{report}");
}
