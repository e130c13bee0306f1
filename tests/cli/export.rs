//! `export`. The interop tests check its formats against other people's tools.

use crate::sdk::{Era, converse_with};
use crate::support::{Home, PING, Ran, column, wait_until};
use crate::web::{Listening, Upstream, converse_over, serve_tides};
use serde_json::{Value, json};

const TRACE_ID: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT_SPAN_ID: &str = "00f067aa0ba902b7";

fn spans(request: &Value) -> Vec<Value> {
    request["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone()
}

fn attribute<'a>(span: &'a Value, key: &str) -> &'a Value {
    let attributes = span["attributes"].as_array().unwrap();
    let attribute = attributes.iter().find(|attribute| attribute["key"] == key).unwrap();
    &attribute["value"]["stringValue"]
}

fn home_with_session() -> Home {
    let home = Home::new();
    converse_with(home.command("-- PEER serve"), Era::Legacy);
    home
}

/// Exports two calls, of which the second failed.
fn export_get_tide(home: &Home, format: &str) -> Ran {
    home.run(&format!("export -T {format} -f tool:get_tide")).exits(0)
}

#[test]
fn every_format_holds_the_calls_that_the_filter_keeps() {
    let home = home_with_session();

    let json = export_get_tide(&home, "json").json();
    assert_eq!(json["frames"], json!(home.frames("-f tool:get_tide")));
    assert_eq!(json["calls"][1]["error"], "no such port: Atlantis");
    assert_eq!(json["calls"][1]["answer"], json["frames"][3]["n"]);

    let text = export_get_tide(&home, "text").out;
    assert_eq!(text.matches("\nFrame ").count(), 4);

    let entries = &export_get_tide(&home, "har").json()["log"]["entries"];
    assert_eq!(entries[0]["response"]["status"], 200);
    assert_eq!(entries[1]["response"]["status"], 500);
    assert!(entries[0]["request"]["postData"]["text"].as_str().unwrap().contains("Gullhaven"));

    let spans = spans(&export_get_tide(&home, "otlp").json());
    assert_eq!(column(&spans, "name"), ["tools/call get_tide"; 2]);
    assert_eq!(spans[0]["status"], Value::Null);
    assert_eq!(attribute(&spans[1], "error.type"), "tool_error");
}

#[test]
fn without_a_format_the_name_of_the_output_must_give_one() {
    let home = home_with_session();
    home.run("export -o out.har").exits(0);
    assert!(home.read("out.har").starts_with(b"{\"log\""));
    home.run("export").refuses("-T json");
}

#[test]
fn a_har_of_http_has_the_real_heads() {
    let home = Home::new();
    let proxy = Listening::start(&home, &format!("http --target {}", serve_tides(None)));
    let url = proxy.url.clone();
    converse_over(&url, Era::Modern);
    proxy.interrupt();

    let entries = &home.run("export -T har -f tool:add").json()["log"]["entries"];
    assert_eq!(entries.as_array().unwrap().len(), 1);
    let request = &entries[0]["request"];
    assert_eq!(request["url"], url);
    assert!(request["headers"].as_array().unwrap().contains(&json!({"name": "mcp-name", "value": "add"})));
    let response = &entries[0]["response"];
    assert_eq!(response["status"], 200);
    assert!(response["content"]["text"].as_str().unwrap().contains("\"5\""));
}

#[test]
fn captured_text_is_never_markup() {
    let home = Home::new();
    let markup = "</script><!--<img src=x>";
    let call = json!({"jsonrpc": "2.0", "id": markup, "method": "tools/call", "params": {"name": markup}});
    home.feed(&format!("--label '{markup}' -- cat"), format!("{call}\n{markup}\n"));

    let page = home.run("export -T html").exits(0).out;
    assert!(page.contains("&lt;img"));
    assert!(page.contains("\\u003cimg"));
    assert!(!page.contains("<img"));
    assert!(!page.contains("<!--"));
}

#[test]
fn a_page_names_no_command_and_no_folder() {
    let home = Home::new();
    converse_with(home.command("-w t.mcpcap -- PEER serve"), Era::Legacy);
    home.write("private/bug.mcpcap", home.read("t.mcpcap"));
    let page = home.run("export private/bug.mcpcap -T html").exits(0).out;
    assert!(page.contains("href=\"#call-"));
    assert!(!page.contains("mcpsnoop show"));
    assert!(!page.contains("private/bug"));
}

/// Takes one post, answers it with `status`, and returns its spans.
fn receive_spans(collector: &Upstream, status: &str) -> Vec<Value> {
    let mut post = collector.accept();
    let head = post.head();
    assert!(head.starts_with("POST /v1/traces "), "{head}");
    assert!(head.contains("x-team: tides"), "{head}");
    let request: Value = serde_json::from_str(&post.until("}]}]}\n")).unwrap();
    post.answer(status, "{}");
    spans(&request)
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_live_session_is_posted_call_by_call_under_its_callers_trace() {
    let home = Home::new();
    let collector = Upstream::new();
    let error = json!({"jsonrpc": "2.0", "id": 7, "error": {"code": -32602, "message": "no"}});
    home.write("server", format!("read call; echo '{error}'; cat >/dev/null"));
    let mut shim = home.spawn("-- sh server");
    wait_until("a live session", || home.run("ls --json").json()[0]["live"] == true);
    let url = &collector.origin;
    let mut exporter =
        home.spawn(&format!("export --follow --otlp-endpoint {url} --otlp-header x-team=tides"));

    let params =
        json!({"name": "tide", "_meta": {"traceparent": format!("00-{TRACE_ID}-{PARENT_SPAN_ID}-01")}});
    let call = json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params});
    shim.send(format!("{call}\n{PING}"));

    let first_try = receive_spans(&collector, "503 Busy");
    let spans = receive_spans(&collector, "200 OK");
    assert_eq!(spans, first_try);
    assert_eq!(spans.len(), 1);
    assert_eq!(spans[0]["traceId"], TRACE_ID);
    assert_eq!(spans[0]["parentSpanId"], PARENT_SPAN_ID);
    assert_eq!(attribute(&spans[0], "error.type"), "-32602");

    // The unanswered ping is posted when the session ends.
    shim.finish();
    let spans = receive_spans(&collector, "200 OK");
    assert_eq!(attribute(&spans[0], "mcpsnoop.status"), "pending");
    assert!(exporter.finish().success());
}

#[test]
fn a_post_that_the_collector_refuses_fails_the_export() {
    let home = Home::new();
    home.feed("-- cat", PING);
    let collector = Upstream::new();
    let url = &collector.origin;
    let mut exporter = home.spawn(&format!("export --otlp-endpoint {url} --otlp-header 'x-team: tides'"));
    receive_spans(&collector, "401 No");
    assert_eq!(exporter.finish().code(), Some(2));
}
