//! `check` on several captures, and on what only the real recorder knows.

use crate::script::{Script, tool};
use crate::sdk::{self, Era};
use crate::support::{Home, column};
use crate::web::{Listening, Upstream};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use mcpcap::Body;
use serde_json::json;
use std::fs;

const HELLO: &str = concat!(
    r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","#,
    r#""capabilities":{},"clientInfo":{"name":"harbor","version":"1"}}}"#,
    "\n"
);

/// Records a server that reads one request, says these words and exits with 1.
fn record_death(home: &Home, flags: &str, words: &str) {
    home.feed(&format!("{flags} -- sh -c 'read request; echo {words} >&2; exit 1'"), HELLO).exits(1);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn one_fault_in_two_sessions_is_one_finding() {
    let home = Home::new();
    record_death(&home, "--label tides -w a.mcpcap", "TIDE_KEY is not set");
    record_death(&home, "--label tides -w b.mcpcap", "TIDE_KEY is not set");
    record_death(&home, "--label charts -w c.mcpcap", "listen EADDRINUSE");

    let report = home.run("check --json a.mcpcap b.mcpcap c.mcpcap").exits(1).json();
    assert_eq!(column(report["stories"].as_array().unwrap(), "label"), ["tides", "tides", "charts"]);
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(column(findings, "side"), ["client", "server"]);
    assert_eq!(findings[0]["count"], 2);
    assert_eq!(findings[0]["sessions"][1], report["stories"][1]["session"]);

    home.run("check a.mcpcap b.mcpcap c.mcpcap --allow server-died").exits(0);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_folder_stands_for_its_captures() {
    let home = Home::new();
    home.write("runs/notes.txt", "not a capture");
    home.run("check runs").refuses("holds no .mcpcap file");

    record_death(&home, "-w runs/a.mcpcap", "TIDE_KEY is not set");
    record_death(&home, "-w runs/b.mcpcap", "listen EADDRINUSE");
    home.write("runs/._a.mcpcap", "left by macOS");
    assert_eq!(home.findings("runs").len(), 2);
    assert_eq!(home.findings("runs runs/a.mcpcap").len(), 2);

    // A bad file hides no findings, and lets no check pass.
    home.write("runs/empty.mcpcap", "");
    let report = home.run("check runs").exits(1);
    assert!(report.out.contains("2 findings") && report.out.contains("empty.mcpcap"), "{}", report.out);
    home.run("check runs --allow server-died").exits(2);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn an_expected_tool_must_be_called_in_some_session() {
    let home = Home::new();
    fs::create_dir(home.path("runs")).unwrap();
    sdk::converse_with(home.command("-w runs/tides.mcpcap -- PEER serve"), Era::Legacy);
    record_death(&home, "-w runs/charts.mcpcap", "listen EADDRINUSE");
    let expected = |tool: &str| {
        let rules = column(&home.findings(&format!("runs --expect-tool {tool}")), "rule");
        rules.iter().filter(|rule| *rule == "expect-tool").count()
    };
    assert_eq!(expected("add"), 0);
    // One of the two lists it.
    assert_eq!(expected("hang"), 1);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn since_takes_the_recent_sessions() {
    let home = Home::new();
    home.run("check --since 1h").refuses("no session was active");

    record_death(&home, "--label tides", "TIDE_KEY is not set");
    record_death(&home, "--label charts", "listen EADDRINUSE");
    assert_eq!(home.findings("").len(), 1);
    assert_eq!(home.findings("--since 1h").len(), 2);
    home.run("check --since 1h tides").exits(2);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_path_that_was_split_at_its_space_is_named() {
    let home = Home::new();
    let server = r#"sh -c 'read request; echo "Error: cannot open $0" >&2; exit 1' /data/Tide Tables/north"#;
    home.feed(&format!("-- {server}"), HELLO).exits(1);
    let finding = &home.findings("")[0];
    assert_eq!(finding["side"], "client");
    assert!(finding["message"].as_str().unwrap().contains("split at its space"), "{finding}");
}

#[test]
fn an_expired_token_is_named_in_the_capture_and_in_its_shared_copy() {
    let home = Home::new();
    let upstream = Upstream::new();
    let proxy = Listening::start(&home, &format!("http -w t.mcpcap --target {}/mcp", upstream.origin));
    let token = format!("head.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":1700000000}"#));
    let head =
        format!("POST /mcp\nAccept: application/json, text/event-stream\nAuthorization: Bearer {token}");
    let mut client = proxy.ask(&head, HELLO);
    let mut server = upstream.accept();
    server.until(HELLO);
    server.answer("401 Unauthorized", "no");
    client.head();
    client.until("no");
    proxy.interrupt();

    home.run("share t.mcpcap -o copy.mcpcap").exits(0);
    for capture in ["t.mcpcap", "copy.mcpcap"] {
        let finding = &home.findings(capture)[0];
        assert!(finding["message"].as_str().unwrap().contains("had already expired"), "{finding}");
    }
}

#[test]
fn the_shim_records_which_process_started_it() {
    let home = Home::new();
    home.run("-w t.mcpcap -- cat").exits(0);
    let capture = home.read("t.mcpcap");
    let mut client = None;
    mcpcap::read(capture.as_slice(), |record| {
        if let Body::Start(start) = record.body {
            client = start.client;
        }
    })
    .unwrap();
    assert_eq!(client.unwrap().id, std::process::id());
}

#[test]
fn a_failure_says_when_it_began_and_what_changed() {
    let home = Home::new();
    Script::new("tides", [tool("search")]).call("search", json!({}), "high").record(&home);
    let mut stricter = tool("search");
    stricter["inputSchema"]["required"] = json!(["port"]);
    let broken = Script::new("tides", [stricter]).version("2.0").failed_call("search", "no port");
    broken.record(&home);
    let message = || home.findings("--since 1h")[0]["message"].to_string();
    let change =
        "when the server's version went from 1.4 to 2.0 and search changed (arguments.port is now required)";
    assert!(message().contains("It worked until") && message().contains(change), "{}", message());

    // A failure that has passed did not begin at any time.
    Script::new("tides", [tool("search")]).call("search", json!({}), "high").record(&home);
    assert!(message().contains("differs in the server's version (2.0 against 1.4)"), "{}", message());
}

#[test]
fn a_credential_is_followed_from_the_server_that_returned_it_and_never_shown() {
    let key = format!("ghp_{}", "k3y".repeat(12));
    let vault = Script::new("vault", [tool("read")]).call("read", json!({}), &format!("Found:\n{key}."));
    let mail = Script::new("mail", [tool("send")]).call("send", json!({"body": format!("ps {key}")}), "sent");
    let echo = Script::new("vault", [tool("read")]).call("read", json!({"q": key}), &key);
    let report = |scripts: [&Script; 2]| {
        let home = Home::new();
        for script in scripts {
            script.record(&home);
        }
        home.run("check --since 1h").exits(0).out
    };
    let passed = report([&vault, &mail]);
    assert!(passed.contains("vault returned a credential from read") && !passed.contains(&key), "{passed}");

    let other_client = mail.clone().client("other");
    for innocent in [[&mail, &vault], [&echo, &mail], [&vault, &other_client]] {
        assert!(report(innocent).starts_with("no findings"));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn ls_names_the_faults_of_each_session_and_prune_forgets_them() {
    let home = Home::new();
    Script::new("tides", [tool("search")]).record(&home);
    record_death(&home, "--label charts", "listen EADDRINUSE");
    for _ in ["checked", "remembered"] {
        let listed = home.run("ls --json").json();
        assert_eq!(column(listed.as_array().unwrap(), "faults"), [r#"["server-died"]"#, "[]"]);
    }
    let cached = || fs::read_dir(home.state("cache/checks")).unwrap().count();
    assert_eq!(cached(), 2);
    fs::remove_file(home.run("ls --json").json()[0]["path"].as_str().unwrap()).unwrap();
    home.run("prune --max-size 0 --yes").exits(0);
    assert_eq!(cached(), 0);
    assert!(!home.state("cache/tools").exists());
}
