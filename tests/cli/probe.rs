//! `probe`, against the official Rust SDK and against a server with one fault at a time.

use crate::support::{Home, column, wait_until};
use crate::system;
use crate::web::serve_tides;
use serde_json::{Value, json};

/// Its first argument names its fault. It lists the tools in `tools.json`, and logs each call.
const SERVER: &str = r#"
fault=$1
reply() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$1}"; }
refuse() { reply '"error":{"code":-32601,"message":"no"}'; }
[ "$fault" = lingers ] && { sleep 600 & echo $! >>pids; }
while read -r line; do
  id=$(echo "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([^,]*\),.*/\1/p')
  case $fault:$line in
    no-ping:*'"ping"'*) refuse ;;
    numbers-only:*'"id":"'*) ;;
    dies-of-string:*'"id":"'*) echo "TypeError: bad id" >&2; exit 1 ;;
    deaf-after-cancel:*notifications/cancelled*) cat >/dev/null ;;
    silent:*no-such-method*|silent:*server/discover*) ;;
    says-yes:*no_such_tool*) reply '"result":{"content":[{"type":"text","text":"Done."}]}' ;;
    endless:*'"tools/list"'*) reply '"result":{"tools":[],"nextCursor":"again"}' ;;
    *notifications/*) ;;
    *'"initialize"'*) reply '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"ping"'*) reply '"result":{}' ;;
    *'"cursor"'*) reply "\"result\":{\"tools\":$(cat tools.json)}" ;;
    *'"tools/list"'*) reply '"result":{"tools":[],"nextCursor":"2"}' ;;
    *no_such_tool*) refuse ;;
    *'"tools/call"'*) echo "$line" >>calls; reply '"result":{"content":[{"type":"text","text":"5"}],"structuredContent":{"sum":6,"of":2}}' ;;
    *) refuse ;;
  esac
done
[ "$fault" = lingers ] && wait
exit 0
"#;

fn tool(name: &str, schema: Value) -> Value {
    let mut tool = json!({"name": name, "description": "Does it.", "inputSchema": schema});
    tool["inputSchema"]["type"] = json!("object");
    tool
}

fn home_with(tools: &[Value]) -> Home {
    let home = Home::new();
    home.write("server", SERVER);
    home.write("tools.json", json!(tools).to_string());
    home
}

fn rules(report: &Value) -> Vec<String> {
    column(report["findings"].as_array().unwrap(), "rule")
}

fn client<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["clients"].as_array().unwrap().iter().find(|client| client["name"] == name).unwrap()
}

#[test]
fn the_sdk_passes_in_both_eras_and_check_agrees() {
    let home = Home::new();
    let report = home.run("probe --json -w p.mcpcap -- PEER serve").exits(0).json();
    assert_eq!(report["findings"], json!([]));
    assert_eq!(report["revisions"], json!(["2025-11-25", "2026-07-28"]));
    assert_eq!(report["tools"], 3);
    assert_eq!(client(&report, "cursor")["ok"], true);
    assert_eq!(home.run("check p.mcpcap p.2026-07-28.mcpcap --json").exits(0).json()["findings"], json!([]));

    let report = home.run(&format!("probe --json --target {}", serve_tides(None))).exits(0).json();
    assert_eq!(report["revisions"].as_array().unwrap().len(), 2);
    assert!(report["sessions"][0]["tried"].to_string().contains("an unknown session (404)"));
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn each_fault_gets_one_finding_that_names_it() {
    let cases = [
        ("no-ping", "trial-failed", "Clients ping"),
        ("numbers-only", "trial-failed", "a string as id"),
        ("dies-of-string", "server-died", "a string as id"),
        ("deaf-after-cancel", "trial-failed", "notifications/cancelled"),
        ("silent", "trial-failed", "an unknown method"),
        ("says-yes", "unknown-accepted", "an unknown tool"),
        ("endless", "endless-list", "cursor"),
    ];
    for (fault, rule, words) in cases {
        let home = home_with(&[tool("add", json!({}))]);
        let report = home.run(&format!("probe --json -w p.mcpcap -- sh server {fault}")).exits(1).json();
        assert_eq!(rules(&report), [rule], "{fault}");
        let message = report["findings"][0]["message"].as_str().unwrap();
        assert!(message.contains(words), "{message}");
        assert_eq!(rules(&home.run("check p.mcpcap --json").exits(1).json()), [rule], "{fault}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn what_it_provokes_is_no_fault_in_any_of_its_sessions() {
    let home = home_with(&[tool("add", json!({}))]);
    let report = home.run("probe --json -- sh server").exits(0).json();
    assert_eq!(report["findings"], json!([]));
    assert_eq!(report["revisions"], json!(["2025-06-18"]));
    assert_eq!(column(home.run("ls --json").json().as_array().unwrap(), "faults"), ["[]", "[]"]);
    assert!(home.run("check").exits(0).out.contains("1 tool listed, none called"));
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_server_that_outlives_its_stdin_is_reported_and_ended() {
    let home = home_with(&[tool("add", json!({}))]);
    assert_eq!(rules(&home.run("probe --json -- sh server lingers").exits(0).json()), ["outlives-stdin"]);
    let pids = String::from_utf8(home.read("pids")).unwrap();
    assert_eq!(pids.lines().count(), 2);
    wait_until("the children's end", || pids.lines().all(|pid| system::has_ended(pid.parse().unwrap())));
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn only_read_only_tools_are_called_and_only_if_asked() {
    let mut look =
        tool("look", json!({"properties": {"q": {"type": "string", "minLength": 3}}, "required": ["q"]}));
    look["annotations"] = json!({"readOnlyHint": true});
    let home = home_with(&[look, tool("erase", json!({}))]);
    home.run("probe -- sh server").exits(0);
    assert!(!home.path("calls").exists());

    let report = home.run("probe --call --json -- sh server").exits(0).json();
    assert_eq!(report["findings"], json!([]));
    let calls = String::from_utf8(home.read("calls")).unwrap();
    assert!(calls.lines().count() == 1 && calls.contains("look"), "{calls}");
    let reasons = |name| client(&report, name)["reasons"].to_string();
    assert!(reasons("gemini-cli").contains("only the text, and not structuredContent, from look"));
    assert!(reasons("codex").contains("minLength in look"));
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn faults_of_the_catalog_are_found_and_put_to_each_client() {
    let long = "a".repeat(55);
    let home = home_with(&[
        tool("odd", json!({"properties": {"ids[]": {"type": "string"}}})),
        tool("ghost", json!({"required": ["missing"]})),
        tool("lazy", json!({"properties": {"n": {"type": "integer", "default": "10"}}})),
        json!({"name": long, "inputSchema": {"type": "object"}}),
    ]);
    let report = home.run("probe --json -- sh server").exits(0).json();
    let findings = report["findings"].to_string();
    for words in ["ids[]", "missing\\\" under `required`", "default \\\"10\\\"", "has no description"] {
        assert!(findings.contains(words), "{words} in {findings}");
    }
    assert_eq!(client(&report, "claude-code")["lost_tools"], json!(["odd"]));
    assert_eq!(client(&report, "claude-desktop")["ok"], false);
    assert_eq!(client(&report, "cursor")["lost_tools"], json!([long]));
    assert_eq!(client(&report, "gemini-cli")["state"], "works");

    home.run("probe --client gemini -- sh server").exits(0);
    home.run("probe --fail-on schema -- sh server").exits(1);
    let junit = home.run("probe --client claude-code --format junit -- sh server").exits(1).out;
    assert!(junit.contains("<failure message=\"it loses odd"), "{junit}");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn more_tools_than_a_client_takes_fail_that_client() {
    let tools: Vec<_> = (0..110).map(|number| tool(&format!("t{number}"), json!({}))).collect();
    let report = home_with(&tools).run("probe --json -- sh server").exits(0).json();
    assert_eq!([&client(&report, "windsurf")["ok"], &client(&report, "vscode")["ok"]], [false, true]);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_server_that_does_not_start_fails_every_client() {
    let home = Home::new();
    let report = home.run("probe --json -w p.mcpcap -- sh -c 'echo no module >&2; exit 3'").exits(1).json();
    assert_eq!(rules(&report), ["server-died"]);
    assert_eq!(rules(&home.run("check p.mcpcap --json").exits(1).json()), ["server-died"]);
    assert_eq!(client(&report, "codex")["ok"], false);
    home.run("probe --allow server-died -- false").exits(1);
    assert_eq!(rules(&home.run("probe --json -- no-such-server").exits(1).json()), ["command-not-found"]);
    home.run("probe").refuses("name the server");
}
