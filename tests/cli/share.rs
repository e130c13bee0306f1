//! `share`, and redaction while recording.

use crate::sdk::{Era, converse_with};
use crate::support::{Home, PING, column, every_byte, wait_until};
use crate::terminal::Terminal;
use crate::web::{Listening, Upstream};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

/// Every planted secret holds this, and nothing else does.
const MARK: &str = "Zq7x";

fn secret(number: u32) -> String {
    format!("{MARK}{number:02}{}", "Kp4".repeat(10))
}

/// Too short to be known by its look.
fn weak_secret() -> String {
    format!("{MARK}ebb")
}

/// In parts, so that secret scanners do not flag this file.
fn private_key(body: &str) -> String {
    format!("-----BEGIN {0}-----\n{body}\n-----END {0}-----", "PRIVATE KEY")
}

/// All of a capture, decompressed.
fn contents(home: &Home, name: &str) -> String {
    String::from_utf8_lossy(&every_byte(&home.read(name))).into_owned()
}

#[track_caller]
fn assert_no_secret_in(home: &Home, name: &str) {
    let contents = contents(home, name);
    assert_eq!(contents.lines().find(|line| line.contains(MARK)), None);
}

fn tool_call(params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
}

fn notification(params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": "m", "params": params})
}

/// A line for a server, with a secret of each kind in its arguments.
fn call_with_secrets(home: &Home) -> String {
    let inner = json!({"client_secret": weak_secret()}).to_string();
    let arguments = json!({
        "API-Key": secret(1),
        "nested": json!({"inner": inner}).to_string(),
        "github": format!("ghp_{}", secret(3)),
        "session": format!("eyJ{0}.eyJ{0}.{0}", secret(4)),
        "prose": format!("sent Bearer {} to postgres://app:{}@db.tides.test/x", secret(5), secret(6)),
        "file": format!("HOST=a\nDB_PASSWORD={}\n", secret(7)),
        "pem": private_key(&secret(8)),
        "note": secret(12),
        "path": home.path("notes.txt"),
        "maxTokens": 100,
    });
    let call =
        tool_call(json!({"name": "deploy", "arguments": arguments, "_meta": {"progressToken": "p-1"}}));
    format!("{call}\n")
}

/// Writes the script `server`, which reads a call and then prints secrets on stdout and stderr.
fn write_server_with_secrets(home: &Home) {
    let log_line = json!({"level": 30, "api_key": secret(11)});
    // An id and a method are also stored in the capture's index.
    let request = json!({"jsonrpc": "2.0", "id": secret(1), "method": secret(1)});
    let text = format!("kim@tides.test used {}", secret(7));
    let response =
        json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": text}]}});
    let script = [
        "read call".to_owned(),
        format!("echo 'retrying with {}' >&2", secret(1)),
        format!("echo 'export TOKEN={}'", secret(9)),
        format!("echo '{}' >&2", private_key(&secret(10))),
        format!("echo '{log_line}' >&2"),
        format!("echo '{request}'"),
        format!("echo '{response}'"),
    ];
    home.write("server", script.join("\n"));
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn no_planted_secret_is_in_any_byte_of_a_copy() {
    let home = Home::new();
    write_server_with_secrets(&home);
    // Only later text shows that the last argument is a secret.
    let input = format!("{}\n{}", secret(9), call_with_secrets(&home));
    home.feed(&format!("-w t.mcpcap -- sh -c 'read first; . ./server' {}", weak_secret()), input).exits(0);

    let report = home.run("share t.mcpcap -o bug.mcpcap --comment 'it hangs'").exits(0).out;
    assert_no_secret_in(&home, "bug.mcpcap");
    assert!(!report.contains(MARK));
    for expected in [
        "API key",
        "JWT",
        "random string",
        "bearer token",
        "private key",
        "password in a URL",
        "in stderr",
        "in the command line",
        "kim@tides.test",
        "db.tides.test",
        "**Ended:**",
        "attached; `mcpsnoop open bug.mcpcap`",
    ] {
        assert!(report.contains(expected), "{expected}: {report}");
    }

    let request = &home.frames("bug.mcpcap -f 'kind:req tool:deploy'")[0];
    let params = &request["message"]["params"];
    assert_eq!(request["status"], "ok");
    assert_eq!(params["_meta"]["progressToken"], "p-1");
    assert_eq!(params["arguments"]["maxTokens"], 100);
    assert_eq!(params["arguments"]["path"], "~/notes.txt");

    // A secret has the same placeholder wherever it appears.
    let placeholder = params["arguments"]["API-Key"].as_str().unwrap();
    let stderr = home.run("show bug.mcpcap --raw stderr").out;
    assert!(stderr.starts_with(&format!("retrying with {placeholder}\n")), "{stderr}");

    assert_eq!(home.stats("bug.mcpcap")["comments"], json!(["it hangs"]));
    home.run("replay bug.mcpcap --yes").refuses("not recorded here");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn the_shim_redacts_before_the_disk_and_leaves_traffic_alone() {
    let home = Home::new();
    write_server_with_secrets(&home);
    let shim = home.feed("-w t.mcpcap --redact-secrets -- sh server", call_with_secrets(&home)).exits(0);
    assert!(shim.out.contains(&secret(9)));
    assert!(shim.err.contains(&secret(10)));
    assert_no_secret_in(&home, "t.mcpcap");
}

#[test]
fn the_users_rules_apply_to_recording_exporting_and_viewing() {
    let home = Home::new();
    let line = notification(json!({"home_port": secret(1), "a": [0, secret(2)], "b": format!("{MARK}-77")}));
    let flags = format!("--redact-key homePort --redact-path '$.params.a[1]' --redact-value '{MARK}-\\d+'");
    home.feed(&format!("-w redacted.mcpcap {flags} -- cat"), format!("{line}\n"));
    assert_no_secret_in(&home, "redacted.mcpcap");

    home.feed("-w plain.mcpcap -- cat", format!("{line}\n"));
    let exported = home.run(&format!("export plain.mcpcap -T json {flags}")).exits(0).out;
    assert!(exported.contains("home_port"));
    assert!(!exported.contains(MARK));

    let mut terminal = Terminal::start(&home, &format!("open plain.mcpcap {flags}"));
    terminal.shows("[redacted-");
    assert!(!terminal.screen().contains(MARK));
}

#[test]
fn a_secret_is_found_across_fragments() {
    let home = Home::new();
    let password = weak_secret();
    let (start, rest) = password.split_at(2);
    let mut shim = home.spawn("-w t.mcpcap -- cat");
    shim.send(format!("PASSWORD={start}"));
    wait_until("the fragments", || home.frames("t.mcpcap").len() == 2);
    shim.send(format!("{rest} USER=kim\n"));
    shim.finish();

    home.run("share t.mcpcap -o bug.mcpcap").exits(0);
    let line = home.run("show bug.mcpcap --raw s2c").out;
    assert_eq!(line.replace(char::is_numeric, "N"), "PASSWORD=[redacted-N] USER=kim\n");
}

fn password() -> String {
    // Not ASCII, so that a header must carry it in base64.
    format!("é{}", secret(1))
}

#[test]
fn a_key_in_the_targets_path_is_never_recorded() {
    let home = Home::new();
    let upstream = Upstream::new();
    let path = format!("/s/{}/mcp", secret(1));
    let proxy = Listening::start(&home, &format!("http -w t.mcpcap --target {}{path}", upstream.origin));
    for asked in ["/", &path] {
        let mut client = proxy.ask(&format!("POST {asked}"), &tool_call(json!({"name": "t"})).to_string());
        let mut server = upstream.accept();
        assert!(server.until("}}").contains(&path));
        let body = format!("Cannot POST {path}");
        let length = body.len();
        server.send(format!(
            "HTTP/1.1 404 Not Found\r\nLink: <{path}>\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        ));
        client.until(&body);
    }
    proxy.interrupt();
    assert_no_secret_in(&home, "t.mcpcap");
}

/// Records one call as `t.mcpcap`, with secrets in its URL, headers, body and event stream.
fn record_http_with_secrets(home: &Home, upstream: &Upstream, flags: &str) {
    let proxy = Listening::start(home, &format!("http -w t.mcpcap --target {} {flags}", upstream.origin));
    let encoded = BASE64_STANDARD.encode(password());
    let token = secret(2);
    let call = tool_call(json!({"name": "t", "arguments": {"password": password(), "token": token}}));
    let head = format!("POST /?q={token}\nMcp-Param-Word: =?base64?{encoded}?=\nX-Trace: {token}");

    let mut client = proxy.ask(&head, &call.to_string());
    let mut server = upstream.accept();
    assert!(server.until("}}}").contains(&encoded));
    let event =
        format!("id: {token}\ndata: {{\"jsonrpc\":\"2.0\",\"id\":1,\ndata: \"result\":\"{token}\"}}\n\n");
    server.open_stream().chunk(&event);
    client.until("\"}\n\n");
    proxy.interrupt();
}

#[test]
fn headers_and_urls_are_redacted_by_share_and_by_the_proxy() {
    for (proxy_flags, redacted_file) in [("", "bug.mcpcap"), ("--redact-secrets", "t.mcpcap")] {
        let home = Home::new();
        let upstream = Upstream::new();
        record_http_with_secrets(&home, &upstream, proxy_flags);

        let report = home.run("share t.mcpcap -o bug.mcpcap").exits(0).out;
        assert!(report.contains("HTTP headers: "), "{report}");
        assert!(report.contains(&format!("URL: {}", upstream.origin)), "{report}");

        assert_no_secret_in(&home, redacted_file);
        assert!(!contents(&home, redacted_file).contains(&BASE64_STANDARD.encode(password())));
        assert_eq!(home.stats(redacted_file)["calls"]["ok"], 1);
    }
}

fn home_with_capture() -> Home {
    let home = Home::new();
    converse_with(home.command("-w t.mcpcap -- PEER serve"), Era::Legacy);
    home
}

#[test]
fn a_filter_keeps_calls_whole() {
    let home = home_with_capture();
    home.run("share t.mcpcap -o part.mcpcap -f 'no such port'").exits(0);
    let frames = home.frames("part.mcpcap -f -kind:event,stderr");
    let methods =
        "initialize initialize notifications/initialized tools/list tools/list tools/call tools/call";
    assert_eq!(column(&frames, "method").join(" "), methods);
    assert_eq!(home.stats("part.mcpcap")["ended"], home.stats("t.mcpcap")["ended"]);
}

#[test]
fn structure_only_keeps_names_and_outcomes_but_no_values() {
    let home = home_with_capture();
    home.run("share t.mcpcap -o bare.mcpcap --structure-only").exits(0);
    let contents = contents(&home, "bare.mcpcap");
    assert!(contents.contains("get_tide"));
    assert!(!contents.contains("Atlantis"));
    assert!(!contents.contains("Gullhaven"));
    assert_eq!(home.stats("bare.mcpcap")["calls"], home.stats("t.mcpcap")["calls"]);
    assert_eq!(column(&home.findings("bare.mcpcap"), "rule"), ["call-failed"]);
}

#[test]
fn structure_only_also_removes_a_secret_that_is_used_as_a_key() {
    let home = Home::new();
    let line = notification(json!({"arguments": {"password": secret(1), secret(1): 2}}));
    home.feed("-w t.mcpcap -- cat", format!("{line}\n"));
    home.run("share t.mcpcap -o bare.mcpcap --structure-only").exits(0);
    assert_no_secret_in(&home, "bare.mcpcap");
}

#[test]
fn a_rule_that_removes_nothing_gets_a_warning() {
    let home = Home::new();
    home.feed("-w t.mcpcap -- cat", PING);
    let warning = home.run("share t.mcpcap -o bug.mcpcap --redact-key nosuch").err;
    assert!(warning.contains("removed nothing"), "{warning}");
}

#[test]
fn damage_becomes_a_gap_in_a_sound_copy() {
    let home = Home::new();
    // Enough lines for several chunks, so that there are frames after the damage.
    home.write("lines", (1..=45_000).map(|number| format!("{number:0200}\n")).collect::<String>());
    home.run("-w t.mcpcap -- cat lines").exits(0);
    let mut capture = home.read("t.mcpcap");
    let middle = capture.len() * 2 / 5;
    capture[middle..middle + 4000].fill(0);
    home.write("t.mcpcap", capture);
    let dropped = home.stats("t.mcpcap")["dropped"].clone();
    assert_ne!(dropped, 0);

    home.run("share t.mcpcap -o bug.mcpcap -f 0045000").exits(0);
    let stats = home.run("stats --json bug.mcpcap");
    assert_eq!(stats.err, "");
    assert_eq!(stats.json()["dropped"], dropped);
}

#[test]
#[cfg_attr(windows, ignore = "needs links")]
fn a_refused_command_writes_nothing_and_never_over_its_input() {
    let home = Home::new();
    home.feed("-w t.mcpcap -- cat", PING);
    let original = home.read("t.mcpcap");
    crate::system::symlink("t.mcpcap", home.path("link")).unwrap();

    home.run("share t.mcpcap -o ./t.mcpcap").refuses("is the input");
    home.run("share link -o t.mcpcap").refuses("is the input");
    home.run("export t.mcpcap -T json -o link").refuses("is the input");
    home.run("share t.mcpcap -o none.mcpcap -f tool:none").refuses("no frame matches");
    home.run("share t.mcpcap -o missing/bug.mcpcap").refuses("cannot write missing/bug.mcpcap");
    home.run("share DATA/v1-stdio.mcpcap -o t.mcpcap").refuses("another recording");
    home.run("share t.mcpcap -o bug.html").refuses("ends in .mcpcap or .zip");
    home.run("export t.mcpcap -T json -o none.mcpcap").refuses("no capture");

    assert_eq!(home.read("t.mcpcap"), original);
    assert!(!home.path("none.mcpcap").exists());
}

#[test]
fn a_zip_opens_like_a_capture_unless_it_is_cut() {
    let home = Home::new();
    home.feed("-w t.mcpcap -- cat", PING);
    home.run("share t.mcpcap -o bug.zip").exits(0);
    let zip = home.read("bug.zip");
    assert_eq!(home.feed("show - --raw c2s", &zip).out, PING);

    home.write("cut.zip", &zip[..zip.len() / 2]);
    home.run("show cut.zip").refuses("cannot open the zip");
}

#[test]
fn the_ui_exports_and_shares_what_its_filter_keeps() {
    const CLEAR_LINE: &str = "\x15";

    let home = home_with_capture();
    let mut terminal = Terminal::start(&home, "open t.mcpcap");
    terminal.shows("exit 0");
    terminal.press("/tool:add\r").shows("1/2");
    terminal.press("e\r").shows("wrote session.html: 2 frames");
    terminal.press("e\r").shows("exists");
    terminal.press("e").press(CLEAR_LINE).press("bug.zip\r").shows("For the report");
    assert_eq!(column(&home.frames("bug.zip -f method:tools/call"), "tool"), ["add", "add"]);
}
