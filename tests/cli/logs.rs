//! Logs of the Go mcpsnoop.

use crate::support::{Home, column, testdata};
use crate::terminal::Terminal;
use serde_json::{Value, json};
use std::{fs, mem};

fn log(name: &str) -> String {
    fs::read_to_string(testdata(&format!("go-logs/{name}.jsonl"))).unwrap()
}

#[test]
fn both_transports_open_in_every_command() {
    let home = Home::new();
    let outcomes = ["total", "ok", "err", "pending", "cancelled"];
    for (name, counts) in [("stdio", [11, 8, 2, 0, 1]), ("http", [11, 8, 2, 1, 0])] {
        home.write("t.jsonl", log(name));
        let stats = home.stats("t.jsonl");
        assert_eq!(outcomes.map(|outcome| &stats["calls"][outcome]), counts, "{name}");
        assert_eq!(stats["revisions"], json!(["2026-07-28"]));
        assert_eq!(stats["dropped"], 0);
        assert_eq!(column(&home.findings("t.jsonl"), "rule"), ["call-failed"; 2]);

        home.run("share t.jsonl -o t.mcpcap").exits(0);
        assert_eq!(home.frames("t.mcpcap"), home.frames("t.jsonl"));
        home.run("diff t.jsonl t.mcpcap --exit-code").exits(0);
        home.run("replay t.jsonl --yes").refuses("name the server");
    }
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let home = Home::new();
    let clean = log("stdio");
    home.write("t.jsonl", &clean);
    let frames = home.frames("t.jsonl");

    let with_blank_lines = format!("\u{feff}\n{}", clean.replace('\n', "\r\n\r\n")).into_bytes();
    let with_cut_last_line = format!("{clean}{}", &clean[..70]).into_bytes();
    let without_last_newline = clean.trim_end().as_bytes().to_vec();
    let as_utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [with_blank_lines, with_cut_last_line, without_last_newline, as_utf16] {
        home.write("t.jsonl", &bytes);
        assert_eq!(home.frames("t.jsonl"), frames);
        let piped = home.feed("stats --json -", bytes).json();
        assert_eq!(piped["frames"], frames.len());
    }
}

/// The log's lines, with the call of `add` numbered and stamped after its response.
fn with_late_request(log: &str) -> Vec<String> {
    let mut lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let index = lines.iter().position(|line| line["raw"]["params"]["name"] == "add").unwrap();
    let [request, response] = lines.get_disjoint_mut([index, index + 1]).unwrap();
    mem::swap(&mut request["seq"], &mut response["seq"]);
    mem::swap(&mut request["ts"], &mut response["ts"]);
    lines.swap(index, index + 1);
    lines.iter().map(Value::to_string).collect()
}

#[test]
fn a_response_before_its_request_pairs_and_a_bad_line_costs_one_frame() {
    for name in ["stdio", "http"] {
        let home = Home::new();
        let mut lines = with_late_request(&log(name));
        lines[11].truncate(90);
        home.write("t.jsonl", lines.join("\n"));

        let stats = home.run("stats --json t.jsonl").exits(0);
        assert!(stats.err.contains("line 12 was skipped"), "{}", stats.err);
        assert_eq!(stats.json()["dropped"], 1);
        assert_eq!(column(&home.frames("t.jsonl -f 'id:3 status:ok'"), "kind"), ["req", "resp"]);
    }
}

/// One log in which the lines of the two sessions alternate.
fn interleaved_logs() -> String {
    let stdio = log("stdio");
    let http = log("http");
    let mut http_lines = http.split_inclusive('\n');
    let mut mixed = String::new();
    for line in stdio.split_inclusive('\n') {
        mixed.push_str(line);
        mixed.push_str(http_lines.next().unwrap_or("\n"));
    }
    mixed
}

#[test]
fn of_several_sessions_commands_take_the_newest_and_the_ui_shows_all() {
    let home = Home::new();
    home.write("both.jsonl", interleaved_logs());
    let newest = home.run("stats --json both.jsonl");
    assert_eq!(newest.json()["label"], "modern-http");
    assert!(newest.err.contains("--session"), "{}", newest.err);
    assert_eq!(home.stats("both.jsonl --session modern-19")["transport"], "stdio");
    home.run("stats both.jsonl --session modern").refuses("must name one");
    Terminal::start(&home, "open both.jsonl").shows("modern-http").shows("stdio");
}

#[test]
fn each_session_of_a_log_in_the_sessions_folder_is_listed() {
    let home = Home::new();
    home.write(".local/state/mcpsnoop/sessions/both.jsonl", interleaved_logs());
    let listed = home.run("ls --json").json();
    let sessions = listed.as_array().unwrap();
    assert_eq!(column(sessions, "label"), ["modern-http", "modern"]);
    assert_eq!(column(sessions, "frames"), ["33", "35"]);
    assert_eq!(home.stats("modern")["transport"], "stdio");

    let mut viewer = Terminal::start(&home, "");
    viewer.shows("1/2");
    viewer.press("j\r").shows("server/discover").shows("1/35");
}

#[test]
fn a_folder_is_checked_with_every_session_of_its_logs() {
    let home = Home::new();
    home.write("logs/both.jsonl", interleaved_logs());
    home.write("logs/empty.jsonl", "");
    home.write("logs/other.jsonl", "{\"n\":1}\n");
    let report = home.run("check logs --json").exits(1).json();
    assert_eq!(column(report["stories"].as_array().unwrap(), "label"), ["modern", "modern-http"]);
}

/// A log of HTTP on one connection, in which each line has these fields besides the usual ones.
fn http_log(fields: &[Value]) -> String {
    let mut log = String::new();
    for (index, own) in fields.iter().enumerate() {
        let mut line = json!({"session_id": "s", "seq": index + 1, "ts": "2026-01-01T00:00:00Z",
            "direction": "c2s", "transport": "http", "conn_id": "c"});
        line.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        log += &format!("{line}\n");
    }
    log
}

#[test]
fn the_fields_of_newer_logs_decide_how_calls_ended() {
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
    let call = |id| json!({"jsonrpc": "2.0", "id": id, "method": "tools/list", "params": {"_meta": meta}});
    let answer = |id| json!({"jsonrpc": "2.0", "id": id, "result": {}});
    let traceparent = format!("00-{}-{}-01", "a".repeat(32), "b".repeat(16));
    let home = Home::new();
    let lines = [
        json!({"direction": "meta", "raw": {"target": "http://tides.test/mcp"}}),
        json!({"exchange": 1, "raw": call(1), "trace_context": {"traceparent": traceparent}}),
        json!({"exchange": 2, "raw": call(2), "transport_headers": {"accept": "application/json"}}),
        json!({"exchange": 3, "raw": call(3)}),
        json!({"exchange": 2, "direction": "s2c", "status": 502, "undelivered": true, "text": "refused"}),
        json!({"exchange": 1, "abandoned": true}),
        json!({"exchange": 3, "direction": "s2c", "status": 200, "raw": answer(3), "transport_headers": {}}),
        json!({"exchange": 4, "batch": true, "raw": call(4)}),
        json!({"exchange": 4, "batch": true, "raw": call(5)}),
        json!({"exchange": 4, "batch": true, "direction": "s2c", "status": 200, "raw": answer(5)}),
        json!({"exchange": 4, "batch": true, "direction": "s2c", "status": 200, "raw": answer(4)}),
    ];
    home.write(".local/state/mcpsnoop/sessions/t.jsonl", http_log(&lines));

    let export = home.run("export -T json").json();
    assert_eq!(column(export["calls"].as_array().unwrap(), "status"), ["cancelled", "err", "ok", "ok", "ok"]);
    assert_eq!(home.run("ls --json").json()[0]["frames"], 8);
    assert_eq!(home.frames("").len(), 8);
    let rules = column(&home.findings(""), "rule");
    assert!(rules.contains(&"server-unreachable".to_owned()), "{rules:?}");
    assert!(rules.contains(&"accept-header".to_owned()), "{rules:?}");
    assert!(home.run("export -T otlp").out.contains(&"a".repeat(32)));
    assert!(home.run("export -T har").out.contains("http://tides.test/mcp"));
}

#[test]
fn a_log_with_headers_has_the_findings_of_one_without() {
    let home = Home::new();
    let mut with_headers = String::new();
    for line in log("http").lines() {
        let mut line: Value = serde_json::from_str(line).unwrap();
        line["transport_headers"] = match line["direction"].as_str() {
            Some("c2s") => json!({"accept": "application/json, text/event-stream",
                "content_type": "application/json", "origin": "https://page.test"}),
            _ => json!({"content_type": "text/event-stream"}),
        };
        with_headers += &format!("{line}\n");
    }
    home.write("t.jsonl", with_headers);
    assert_eq!(column(&home.findings("t.jsonl"), "rule"), ["call-failed"; 2]);
}

#[test]
fn bytes_that_are_not_utf_8_stay_as_they_were() {
    let home = Home::new();
    let log = http_log(&[json!({"transport": "stdio", "raw": {"method": "caf?"}})]);
    let latin_1 =
        |text: &str| text.bytes().map(|byte| if byte == b'?' { 0xe9 } else { byte }).collect::<Vec<_>>();
    home.write("t.jsonl", latin_1(&log));
    assert_eq!(home.run("show t.jsonl --raw c2s").bytes, latin_1("{\"method\":\"caf?\"}\n"));
}
