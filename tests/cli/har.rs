//! HAR files as captures. `testdata/fuzz/har` has two that Chromium and mitmproxy wrote.

use crate::support::{Home, column, every_byte};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

const URL: &str = "https://tides.test/mcp";
const STREAM: &str = "text/event-stream";
const JSON: &str = "application/json";

/// One entry, which takes 10 ms.
#[derive(Clone)]
struct Entry(Value);

impl Entry {
    fn new(second: u32, method: &str, url: &str) -> Self {
        Self(json!({
            "startedDateTime": format!("2021-03-04T05:06:{second:02}.000+01:00"),
            "time": 10,
            "request": {"method": method, "url": url, "headers": [{"name": ":method", "value": method}]},
            "response": {"status": 0, "headers": [], "content": {"size": 0}},
        }))
    }

    fn post(second: u32, url: &str, mut message: Value) -> Self {
        message["jsonrpc"] = "2.0".into();
        let mut entry = Self::new(second, "POST", url);
        entry.0["request"]["postData"] = json!({"text": message.to_string()});
        entry.sends("Content-Type", JSON).sends("Accept", &format!("{JSON}, {STREAM}"))
    }

    fn sends(self, name: &str, value: &str) -> Self {
        self.with_header("request", name, value)
    }

    fn with_header(mut self, side: &str, name: &str, value: &str) -> Self {
        self.0[side]["headers"].as_array_mut().unwrap().push(json!({"name": name, "value": value}));
        self
    }

    fn status(mut self, status: u16) -> Self {
        self.0["response"]["status"] = status.into();
        self
    }

    fn answer(mut self, media_type: &str, body: &str) -> Self {
        self.0["response"]["content"] = json!({"text": BASE64_STANDARD.encode(body), "encoding": "base64"});
        self.status(200).with_header("response", "Content-Type", media_type)
    }

    fn fails(mut self, error: &str) -> Self {
        self.0["response"]["_error"] = error.into();
        self
    }
}

fn initialize() -> Value {
    let client = json!({"name": "page", "version": "1"});
    let params = json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client});
    json!({"id": 0, "method": "initialize", "params": params})
}

fn offer() -> String {
    let server = json!({"name": "tides", "version": "1"});
    let result =
        json!({"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": server});
    json!({"jsonrpc": "2.0", "id": 0, "result": result}).to_string()
}

fn call(id: u32) -> Value {
    json!({"id": id, "method": "tools/call", "params": {"name": "height", "arguments": {"session_id": 1}}})
}

fn result(id: u32) -> String {
    json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"type": "text", "text": "4 m"}]}}).to_string()
}

fn handshake(url: &str) -> Vec<Entry> {
    vec![
        Entry::post(1, url, initialize()).answer(JSON, &offer()),
        Entry::post(2, url, json!({"method": "notifications/initialized"})).status(202),
    ]
}

fn home_with(creator: &str, entries: impl IntoIterator<Item = Entry>) -> Home {
    let entries: Vec<_> = entries.into_iter().map(|entry| entry.0).collect();
    let home = Home::new();
    home.write("t.har", json!({"log": {"creator": {"name": creator}, "entries": entries}}).to_string());
    home
}

fn only_message(home: &Home) -> String {
    let findings = home.findings("t.har");
    assert_eq!(findings.len(), 1, "{findings:?}");
    findings[0]["message"].as_str().unwrap().to_owned()
}

#[test]
fn what_real_writers_save_is_read_as_it_was_sent() {
    let home = Home::new();
    for writer in ["chromium", "mitmproxy"] {
        let har = format!("DATA/fuzz/har/{writer}");
        assert_eq!(home.findings(&har), [Value::Null; 0]);
        assert_eq!(column(&home.frames(&format!("{har} -f 'Zürich 🌊'")), "kind"), ["req", "resp"]);
    }
}

#[test]
fn entries_are_put_in_order_and_other_traffic_is_left_out() {
    let mut entries = handshake(URL);
    entries.push(Entry::post(3, URL, call(1)).answer(STREAM, &format!("data: {}\n\n", result(1))));
    entries.push(Entry::new(3, "GET", "https://tides.test/logo.png").answer("image/png", "logo"));
    entries.push(Entry::new(4, "GET", "data:text/plain,a"));
    entries[0].0["response"]["status"] = "200".into();
    entries[1].0["response"]["status"] = 202.0.into();
    entries.reverse();
    let home = home_with("Charles Proxy", entries);

    assert_eq!(column(&home.frames("t.har"), "kind"), ["req", "resp", "notify", "http", "req", "resp"]);
    assert_eq!(home.findings("t.har"), [Value::Null; 0]);
    assert_eq!(home.feed("stats --json -", home.read("t.har")).json()["calls"]["ok"], 2);
    assert_eq!(home.stats(".")["sessions"], 1);
}

#[test]
fn a_missing_body_is_unchecked() {
    let mut entries = handshake(URL);
    entries.extend([3, 4].map(|second| Entry::post(second, URL, call(second)).answer(STREAM, "")));
    entries.push(Entry::new(5, "GET", URL).sends("Accept", STREAM).answer(STREAM, ""));
    entries.push(Entry::new(50, "DELETE", URL).status(200));
    let home = home_with("mitmproxy", entries);

    let checked = home.run("check t.har --json --fail-on error,pending,suspect,warn").exits(0).json();
    assert_eq!(checked["findings"], json!([]));
    assert!(checked["unchecked"].to_string().contains("the answer to height (id 3) and 1 other call"));
    let calls = &home.stats("t.har")["calls"];
    assert_eq!([&calls["unknown"], &calls["pending"], &calls["hung"]], [2, 0, 0]);
    assert_eq!(column(&home.frames("t.har -f 'status:unknown kind:req'"), "id"), ["3", "4"]);
}

#[test]
fn a_request_that_never_got_a_response_still_hangs() {
    let mut entries = handshake(URL);
    let mut unanswered = Entry::post(3, URL, call(1));
    unanswered.0["time"] = 47_000.into();
    unanswered.0["timings"] = json!({"blocked": 47_000});
    entries.push(unanswered);
    entries.push(Entry::post(50, URL, json!({"id": 2, "method": "ping"})).answer(STREAM, ""));
    assert_eq!(home_with("mitmproxy", entries).stats("t.har")["calls"]["hung"], 1);
}

#[test]
fn the_answers_of_http_with_sse_follow_their_requests() {
    let messages = "https://tides.test/messages?s=1";
    let posts = [initialize(), json!({"method": "notifications/initialized"}), call(1)];
    let posts: Vec<_> =
        (2..).zip(posts).map(|(at, sent)| Entry::post(at, messages, sent).status(202)).collect();
    let with_stream = |body: &str| {
        let stream =
            Entry::new(1, "GET", "https://tides.test/sse").sends("Accept", STREAM).answer(STREAM, body);
        home_with("Firefox", [&posts[..], &[stream]].concat())
    };

    let home = with_stream(&format!(
        "event: endpoint\ndata: {messages}\n\ndata: {}\n\ndata: {}\n\n",
        offer(),
        result(1)
    ));
    assert_eq!(home.stats("t.har")["calls"]["ok"], 2);
    assert_eq!(column(&home.findings("t.har"), "rule"), ["deprecated-transport"]);

    let home = with_stream("");
    assert_eq!(home.stats("t.har")["calls"]["unknown"], 2);
    assert_eq!(home.findings("t.har"), [Value::Null; 0]);
}

#[test]
fn two_streams_on_any_path_keep_their_own_answers() {
    let mut entries = Vec::new();
    for second in [1, 20] {
        let messages = format!("https://tides.test/messages?s={second}");
        let events = format!("event: endpoint\ndata: {messages}\n\ndata: {}\n\n", offer());
        entries.push(Entry::new(second / 10, "GET", "https://tides.test/events").answer(STREAM, &events));
        entries.push(Entry::post(second + 5, &messages, initialize()).status(202));
    }
    assert_eq!(home_with("Firefox", entries).stats("t.har")["calls"]["ok"], 2);
}

#[test]
fn an_answer_that_is_cut_or_on_an_unread_stream_is_unknown() {
    let mut entries = handshake(URL);
    let mut cut = Entry::post(3, URL, call(1)).answer(JSON, &format!("{{{}", " ".repeat(2000)));
    cut.0["response"]["content"]["size"] = 3000.into();
    entries.push(cut);
    entries.push(Entry::post(4, URL, call(2)).answer(STREAM, "id: 7\ndata:\n\n"));
    entries.push(Entry::new(50, "GET", URL).sends("Last-Event-ID", "7").answer(STREAM, ""));
    let home = home_with("Firefox", entries);
    assert_eq!(home.stats("t.har")["calls"]["unknown"], 2);
    home.run("check t.har").exits(0);
}

#[test]
fn a_notification_that_did_not_get_through_is_a_fault() {
    let mut entries = handshake(URL);
    entries[1] = entries[1].clone().status(0).fails("net::ERR_FAILED");
    assert!(only_message(&home_with("WebInspector", entries)).contains("CORS"));
}

#[test]
fn a_login_page_and_a_quoted_token_leave_no_secret() {
    let secret = format!("ebb-and-flow-{}", std::process::id());
    let sent = || Entry::post(1, URL, initialize()).sends("Authorization", &format!("Bearer {secret}"));
    let redirected = sent().status(307).with_header("response", "Location", "/login");
    let mut login = Entry::new(2, "POST", "https://tides.test/login").answer("text/plain", &secret);
    login.0["request"]["postData"] = json!({"text": format!("word={secret}")});
    let refused = sent().answer("text/plain", &format!("bad: {secret}")).status(401);
    let refused = refused.with_header("response", "WWW-Authenticate", &format!("Bearer error=\"{secret}\""));

    let home = home_with("mitmproxy", [redirected, refused, login]);
    let exported = home.run("export t.har -T har").exits(0).out;
    assert!(exported.contains("bad: [redacted]"));
    assert!(!exported.contains(&secret));
}

#[test]
fn each_server_is_a_session() {
    let mut entries = handshake(URL);
    entries.push(Entry::post(3, "https://winds.test/mcp", initialize()).fails("net::ERR_CONNECTION_REFUSED"));
    let home = home_with("WebInspector", entries);

    assert!(only_message(&home).contains("Nothing listens there"));
    let newest = home.run("stats t.har --json");
    assert_eq!(newest.json()["label"], "winds.test");
    assert!(newest.err.contains("--session chooses from winds.test, tides.test"), "{}", newest.err);
    home.run("check t.har --session tides").exits(0);
}

#[test]
fn a_refused_preflight_is_one_finding() {
    let preflight = Entry::new(1, "OPTIONS", URL).sends("Origin", "https://page.test").status(401);
    let home =
        home_with("WebInspector", [preflight, Entry::post(2, URL, initialize()).fails("net::ERR_FAILED")]);
    assert!(only_message(&home).contains("refused the CORS preflight"));
}

#[test]
fn a_header_that_the_browser_removed_is_not_taken_for_missing() {
    let refused = || [Entry::post(1, URL, initialize()).status(401)];
    assert!(only_message(&home_with("mitmproxy", refused())).contains("no Authorization header"));
    assert!(only_message(&home_with("WebInspector", refused())).contains("missing or refused"));

    let [blanked] = refused();
    let home = home_with("Charles Proxy", [blanked.sends("Authorization", "Bearer REDACTED")]);
    assert!(only_message(&home).contains("was never accepted"));
}

#[test]
fn credentials_are_dropped_and_judged_by_the_time_of_the_request() {
    let secret = format!("ebb{}", std::process::id());
    // It expired in 2023, long after the request.
    let jwt = format!("Bearer {secret}.{}.{secret}", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":1700000000}"#));
    let mut token = Entry::new(1, "POST", "https://login.test/token");
    let form = [("grant_type", "refresh_token"), ("refresh_token", &secret), ("resource", URL)];
    token.0["request"]["postData"] =
        json!({"params": form.map(|(name, value)| json!({"name": name, "value": value}))});
    let token = token.answer(JSON, &json!({"access_token": &jwt[7..], "token_type": "Bearer"}).to_string());
    let refused = Entry::post(2, &format!("{URL}?api_key={secret}"), initialize()).status(401);
    let home = home_with("mitmproxy", [token, refused.sends("Authorization", &jwt).sends("Cookie", &secret)]);

    assert!(only_message(&home).contains("rejects the very token that was just issued"));
    let exported = home.run("export t.har -T har").exits(0).out;
    assert!(exported.contains("https://login.test/token"));
    assert!(!exported.contains(&secret));
    home.run("share t.har -o t.mcpcap").exits(0);
    assert!(!String::from_utf8_lossy(&every_byte(&home.read("t.mcpcap"))).contains(&secret));
}

#[test]
fn what_cannot_be_read_is_named() {
    let mut entries = handshake(URL);
    entries.push(Entry(json!({"request": {}})));
    let home = home_with("Firefox", entries);
    assert!(home.run("check t.har").exits(0).err.contains("entry 3 was skipped: missing field `method`"));

    let mut far = Entry::post(1, URL, initialize());
    far.0["startedDateTime"] = "+262142-12-31T23:59:59Z".into();
    home_with("Firefox", [far]).run("check t.har").refuses("its date is out of range");

    home.write("cut.har", &home.read("t.har")[..200]);
    home.run("check cut.har").refuses("cannot read the HAR: EOF");
    home_with("Firefox", []).run("check t.har").refuses("no MCP traffic");
}
