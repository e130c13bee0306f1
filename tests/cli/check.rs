//! `check`, on the scripted cases and in CI.

use crate::sdk::{self, Era};
use crate::support::{Home, PING, column, testdata};
use crate::web::{Listening, Upstream};
use script::{Case, Sender};
use serde_json::Value;
use std::fs;

#[path = "../peer/script.rs"]
mod script;

/// The one finding that a case in `testdata/cases` must give.
struct Expected {
    case: &'static str,
    rule: &'static str,
    /// The side at fault.
    side: &'static str,
    /// What its message must contain.
    evidence: &'static [&'static str],
}

const CASES: &[Expected] = &[
    Expected {
        case: "array-without-items",
        rule: "array-without-items",
        side: "server",
        evidence: &["compare_ports", "inputSchema.properties.ports", "VS Code"],
    },
    Expected {
        case: "content-length-framing",
        rule: "content-length-framing",
        side: "server",
        evidence: &["Content-Length", "answer to initialize"],
    },
    Expected {
        case: "duplicate-inflight-id",
        rule: "id-collision",
        side: "client",
        evidence: &["id 2", "uncertain"],
    },
    Expected {
        case: "exit-before-initialize",
        rule: "server-died",
        side: "server",
        evidence: &["status 1", "initialize", "nothing to stdout", "module"],
    },
    Expected {
        case: "id-type-mismatch",
        rule: "id-changed",
        side: "server",
        evidence: &["the string \"2\"", "the number 2"],
    },
    Expected {
        case: "launcher-cannot-find-runtime",
        rule: "command-not-found",
        side: "client",
        evidence: if cfg!(windows) {
            &["status 127", "node", "PATH=", "peer.exe"]
        } else {
            &["status 127", "node", "PATH=/", "peer play"]
        },
    },
    Expected {
        case: "lone-surrogate",
        rule: "lone-surrogate",
        side: "server",
        evidence: &["result.content[0].text", "\\ud83c", "id 2"],
    },
    Expected {
        case: "oversize-result",
        rule: "result-too-large",
        side: "server",
        evidence: &["dump_almanac", "144,000 characters", "estimated 36,000", "25,000"],
    },
    Expected {
        case: "pretty-printed-json",
        rule: "multi-line-message",
        side: "server",
        evidence: &["12 lines", "never received", "id 2"],
    },
    Expected {
        case: "reply-to-notification",
        rule: "reply-to-notification",
        side: "server",
        evidence: &["notifications/initialized"],
    },
    Expected {
        case: "root-level-oneof",
        rule: "root-combinator",
        side: "server",
        evidence: &["find_port", "oneOf", "Anthropic and OpenAI"],
    },
    Expected {
        case: "stdout-banner",
        rule: "stray-output",
        side: "server",
        evidence: &["\"[", "Strict clients disconnect"],
    },
    Expected {
        case: "structured-content-missing",
        rule: "structured-content-missing",
        side: "server",
        evidence: &["read_gauge", "id 2"],
    },
    Expected {
        case: "timeout-then-late-result",
        rule: "late-result",
        side: "client",
        evidence: &["get_tide", "timeout after", "progress was arriving", "later"],
    },
    Expected {
        case: "tool-name-with-dot",
        rule: "tool-name",
        side: "server",
        evidence: &["\"ports.list\"", "\"ports_list\"", "Claude Desktop"],
    },
    Expected {
        case: "utf8-bom",
        rule: "byte-order-mark",
        side: "server",
        evidence: &["EF BB BF", "otherwise valid"],
    },
    Expected {
        case: "version-refused",
        rule: "version-refused",
        side: "server",
        evidence: &["2025-11-25", "2025-03-26"],
    },
];

/// Records a case as `NAME.mcpcap`.
pub fn play(home: &Home, name: &str) {
    let mut shim = home.spawn(&format!("-w {name}.mcpcap -- PEER play DATA/cases/{name}.json"));
    let from_server = shim.0.stdout.as_mut().unwrap();
    let to_server = shim.0.stdin.as_mut().unwrap();
    let path = testdata(&format!("cases/{name}.json"));
    Case::read(path.as_ref()).play(Sender::Client, from_server, to_server);
    shim.finish();
}

#[test]
fn each_case_is_one_finding_with_its_evidence_also_when_shared() {
    assert_eq!(fs::read_dir(testdata("cases")).unwrap().count(), CASES.len());
    let home = Home::new();
    for expected in CASES {
        play(&home, expected.case);
        let capture = format!("{}.mcpcap", expected.case);
        let findings = home.findings(&capture);
        assert_eq!(column(&findings, "rule"), [expected.rule], "{findings:?}");
        let finding = &findings[0];
        assert_eq!(finding["side"], expected.side, "{finding}");
        let message = finding["message"].as_str().unwrap();
        for evidence in expected.evidence {
            assert!(message.contains(evidence), "no {evidence:?} in: {message}");
        }

        let rows = home.run(&format!("show {capture} -f rule:{}", expected.rule)).out;
        let numbers: Value = rows.lines().map(frame_number).collect();
        assert_eq!(numbers, finding["frames"], "{rows}");

        assert_copies_keep_the_finding(&home, &capture, finding);
    }
}

/// The first column of a row of `show`.
fn frame_number(row: &str) -> u64 {
    row.split_whitespace().next().unwrap().parse().unwrap()
}

/// Shares a capture whole, and then only the frames of its finding.
fn assert_copies_keep_the_finding(home: &Home, capture: &str, finding: &Value) {
    let rule = finding["rule"].as_str().unwrap();
    let whole = home.run(&format!("share {capture} -o whole.zip")).exits(0);
    assert!(whole.out.contains(rule), "{}", whole.out);
    let findings = home.findings("whole.zip");
    assert_eq!(column(&findings, "rule"), [rule], "{capture}");
    assert_eq!(findings[0]["frames"], finding["frames"], "{capture}");
    assert_eq!(home.stats("whole.zip"), home.stats(capture));

    let part = home.run(&format!("share {capture} -o part.mcpcap -f rule:{rule}")).exits(0);
    assert!(part.out.contains(rule), "{}", part.out);
    assert_eq!(column(&home.findings("part.mcpcap"), "rule"), [rule], "{capture}");
}

#[test]
fn flags_decide_the_exit_status() {
    let home = Home::new();
    play(&home, "oversize-result");
    let statuses = [
        ("", 0),
        ("--fail-on size", 1),
        ("--fail-on SIZE,warn --allow result-too-large", 0),
        ("--expect-tool dump_almanac --forbid-tool other --max-duration 1h", 0),
        ("--expect-tool other --fail-on drift", 1),
        ("--forbid-tool dump_almanac", 1),
        ("--max-duration 1us", 1),
        ("--baseline oversize-result.mcpcap --fail-on drift", 0),
        ("--baseline DATA/v1-stdio.mcpcap --fail-on drift", 1),
    ];
    for (flags, status) in statuses {
        home.run(&format!("check {flags}")).exits(status);
    }
    home.run("check --allow big").refuses("no rule called big");
    home.run("show -f rule:big").refuses("no rule called big");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn reports_for_ci_keep_captured_text_as_text() {
    let home = Home::new();
    home.run(r"-- printf '<a> & \033[2J {0}\n'");
    assert!(!home.run("check").out.contains('\x1b'));

    let junit = home.run("check --format junit").exits(1).out;
    assert!(junit.contains(r#"failures="1""#), "{junit}");
    assert!(junit.contains(r"&lt;a&gt; &amp; \x1b[2J"), "{junit}");

    let sarif = home.run("check --format sarif").exits(1).json();
    let rules = &sarif["runs"][0]["tool"]["driver"]["rules"];
    let result = &sarif["runs"][0]["results"][0];
    let rule_index = result["ruleIndex"].as_u64().unwrap() as usize;
    assert_eq!(rules[rule_index]["id"], "stray-output");
    assert_eq!(result["level"], "error");
    assert!(result["message"]["text"].as_str().unwrap().contains("{{0}}"), "{result}");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_byte_that_is_not_utf8_is_named() {
    let home = Home::new();
    home.run(r#"-- printf '{"jsonrpc":"2.0","method":"Z\374rich"}\n'"#);
    let messages = column(&home.findings(""), "message");
    assert!(messages[0].contains("not UTF-8: byte 28 is FC"), "{messages:?}");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_capture_without_its_end_is_damaged() {
    /// Enough to reach into the last chunk.
    const BYTES_CUT: usize = 290;
    let home = Home::new();
    home.feed("-w t.mcpcap -- sh -c 'read line'", PING);
    let capture = home.read("t.mcpcap");
    home.write("cut.mcpcap", &capture[..capture.len() - BYTES_CUT]);
    let rules = column(&home.findings("cut.mcpcap"), "rule");
    assert!(rules.contains(&"capture-damaged".to_owned()), "{rules:?}");
}

#[test]
fn a_server_that_does_not_listen_is_unreachable() {
    let home = Home::new();
    // The upstream is dropped at once, which closes its port.
    let closed = Upstream::new().origin;
    let proxy = Listening::start(&home, &format!("http --target {closed}/mcp"));
    proxy.ask("POST /mcp\nAccept: application/json, text/event-stream\nConnection: close", PING).rest();
    proxy.interrupt();
    assert_eq!(column(&home.findings(""), "rule"), ["server-unreachable"]);
}

#[test]
fn tokens_are_counted_costliest_first() {
    let home = Home::new();
    sdk::converse_with(home.command("-- PEER serve"), Era::Legacy);
    let tokens = &home.stats("--tokens")["tokens"];
    assert_eq!(tokens["encoding"], "o200k_base");

    let tools = tokens["tools"].as_array().unwrap();
    let cost =
        |tool: &Value| tool["definition_tokens"].as_u64().unwrap() + tool["result_tokens"].as_u64().unwrap();
    assert!(tools.iter().rev().is_sorted_by_key(cost), "{tools:?}");

    let tool_named = |name: &str| tools.iter().find(|tool| tool["name"] == name).unwrap();
    assert_eq!(tool_named("add")["result_tokens"], 1);
    assert_eq!(tool_named("hang")["definition_tokens"], tokens["never_called_tokens"]);
}
