//! `diff`, `replay` and `mock`, with the official Rust SDK.

use crate::sdk::{Era, converse_with};
use crate::support::{Home, PING, column, peer, read_line, wait_for, wait_until};
use crate::system;
use crate::terminal::Terminal;
use crate::web::{Listening, converse_over, serve_tides};
use serde_json::{Value, json};
use std::io::Write;
use std::net::TcpListener;

const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];

/// Records a conversation as `t.mcpcap`, and returns the results that the client got.
fn record(home: &Home, era: Era) -> Vec<Value> {
    converse_with(home.command("-w t.mcpcap -- PEER serve"), era)
}

fn home_with_capture(era: Era) -> Home {
    let home = Home::new();
    record(&home, era);
    home
}

/// `KIND SUBJECT` for each change, except in latency, which depends on the machine.
fn changes(report: &Value) -> Vec<String> {
    let mut changes = Vec::new();
    for change in report["changes"].as_array().unwrap() {
        let kind = change["kind"].as_str().unwrap();
        if kind != "latency" {
            changes.push(format!("{kind} {}", change["subject"].as_str().unwrap()));
        }
    }
    changes
}

#[track_caller]
fn assert_no_changes(report: &Value) {
    assert_eq!(changes(report), Vec::<String>::new());
}

#[test]
fn the_same_server_gives_no_changes_and_another_build_exactly_its_three() {
    for era in ERAS {
        let home = home_with_capture(era);
        let same = home.run("replay t.mcpcap --yes --json").exits(0).json();
        assert_no_changes(&same);
        assert_eq!(same["compared"], 3);

        let expected = ["schema hang", "description add", "result add"];
        let replayed = home.run("replay t.mcpcap --json -- PEER serve changed").exits(1).json();
        assert_eq!(changes(&replayed), expected);
        let detail = json!({"path": "$.result.content[0].text", "before": "5", "after": "999"});
        assert_eq!(replayed["changes"][2]["details"], json!([detail]));

        converse_with(home.command("-w u.mcpcap -- PEER serve changed"), era);
        let diff = home.run("diff t.mcpcap u.mcpcap --json --exit-code").exits(1).json();
        assert_eq!(changes(&diff), expected);
        home.run("diff t.mcpcap t.mcpcap --exit-code").exits(0);

        let sessions = home.run("ls --json").json();
        assert_eq!(column(sessions.as_array().unwrap(), "replay"), ["false", "true", "true", "false"]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn equal_results_from_a_server_that_breaks_the_protocol_do_not_pass() {
    let home = home_with_capture(Era::Legacy);
    home.write("server", format!("echo Ready.; exec {} serve", peer()));
    let replayed = home.run("replay t.mcpcap --json -- sh server").exits(1).json();
    assert_no_changes(&replayed);
    assert_eq!(replayed["findings"][0]["rule"], "stray-output");
}

#[test]
fn read_only_says_what_it_left_out() {
    let home = home_with_capture(Era::Legacy);
    let report = home.run("replay t.mcpcap --read-only --yes").exits(0).out;
    assert!(report.contains("not marked read-only"), "{report}");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_mistyped_command_line_gets_a_hint() {
    let home = home_with_capture(Era::Legacy);
    assert!(home.run("replay t.mcpcap sh server").exits(2).err.contains("goes after `--`"));
    assert!(home.run("repaly").exits(2).err.contains("did you mean the command `replay`?"));
}

#[test]
fn a_client_gets_the_same_from_the_mock_on_both_transports() {
    for era in ERAS {
        let home = Home::new();
        let results = record(&home, era);
        assert_eq!(converse_with(home.command("mock t.mcpcap"), era), results);

        let mock = Listening::start(&home, "mock t.mcpcap");
        assert_eq!(converse_over(&mock.url, era), results);
        let mut from_another_origin = mock.ask("POST /mcp\nOrigin: https://elsewhere.test", PING);
        assert!(from_another_origin.head().contains("403"));
        mock.interrupt();
    }
}

#[test]
fn a_stdio_capture_replays_over_http() {
    for era in ERAS {
        let home = home_with_capture(era);
        let url = serve_tides(None);
        let report = home.run(&format!("replay t.mcpcap --json --target {url}")).exits(0).json();
        assert_no_changes(&report);
        assert_eq!(report["compared"], 3);
    }
}

#[test]
fn the_mock_names_the_nearest_request() {
    let home = home_with_capture(Era::Legacy);
    let params = json!({"name": "get_tide", "arguments": {"port": "Atlantic"}});
    let request = json!({"jsonrpc": "2.0", "id": "x", "method": "tools/call", "params": params});
    let answer = home.feed("mock t.mcpcap", request.to_string()).exits(0).json();
    assert_eq!(answer["id"], "x");
    let message = answer["error"]["message"].as_str().unwrap();
    assert!(message.ends_with("get_tide port=\"Atlantis\""), "{message}");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_capture_runs_nothing_unless_it_is_local_and_the_user_agrees() {
    let home = Home::new();
    home.feed("-w t.mcpcap -- sh -c 'echo >>ran; cat'", PING);
    let unconfirmed = home.run("replay t.mcpcap");
    assert!(unconfirmed.err.contains("sh -c 'echo >>ran; cat'"));
    assert!(unconfirmed.err.contains("side effects"));
    unconfirmed.refuses("--yes");
    assert!(home.run("replay t.mcpcap --dry-run").exits(0).out.contains("ping"));

    let stranger = Home::new();
    stranger.write("t.mcpcap", home.read("t.mcpcap"));
    stranger.run("replay t.mcpcap --yes").refuses("It recorded: sh -c");

    assert_eq!(home.read("ran"), b"\n", "only the recording ran the server");
}

#[test]
fn one_call_takes_other_arguments_and_a_new_tool_is_sketched() {
    let home = home_with_capture(Era::Legacy);
    let frame = &home.frames("t.mcpcap -f tool:add")[1]["n"];
    let report = home.run(&format!("replay t.mcpcap --yes --frame {frame} --arg b=40")).exits(0).out;
    assert!(report.contains("\"5\" → \"42\""), "{report}");

    let planned = |flags: &str| {
        let plan = home.run(&format!("replay t.mcpcap --dry-run --json {flags}")).exits(0).json();
        plan["calls"].as_array().unwrap().clone()
    };
    assert_eq!(planned("--tool get_tide --arg port=7")[0]["params"]["arguments"], json!({"port": "7"}));
    assert_eq!(planned("--tool add")[0]["params"]["arguments"], json!({"a": 1, "b": 1}));
    assert_eq!(column(&planned("--read-only"), "method"), ["tools/list", "tools/call"]);
    home.run("replay t.mcpcap --tool subtract").refuses("it has add");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_frame_with_a_batch_sends_and_shows_each_call() {
    let home = Home::new();
    let add = |id: u32, a: u32| {
        let params = json!({"name": "add", "arguments": {"a": a, "b": 2}});
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
    };
    let batch = json!([add(1, 7000), add(2, 8000)]);
    home.feed("-w t.mcpcap -- sh -c 'cat >/dev/null'", format!("{batch}\n"));

    // The recorded calls were never answered, so the answers are a difference.
    let replayed = home.run("replay t.mcpcap --frame 1 -- PEER serve").exits(1);
    assert!(replayed.err.contains("a=7000") && replayed.err.contains("a=8000"), "{}", replayed.err);
    let results: Vec<_> = replayed.out.split("New result").skip(1).collect();
    assert!(results[0].contains("7002") && results[1].contains("8002"), "{}", replayed.out);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_server_that_fails_gives_the_cause() {
    let home = home_with_capture(Era::Legacy);
    home.run("replay t.mcpcap -- no-such-server").refuses("command not found");
    let crashed = home.run("replay t.mcpcap -- sh -c 'echo no module >&2; exit 3'");
    assert!(crashed.out.contains("no module"));
    crashed.refuses("status 3");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn an_interrupted_replay_leaves_no_process() {
    let home = home_with_capture(Era::Legacy);
    let mut replay = home.spawn("replay t.mcpcap -- sh -c 'trap \"\" TERM; sleep 600 & echo $! >pid; wait'");
    let grandchild: u32 = wait_for("the server", || {
        let pid = std::fs::read_to_string(home.path("pid")).ok()?;
        pid.trim().parse().ok()
    });

    system::interrupt(replay.0.id());
    assert_eq!(replay.finish().code(), Some(2));
    assert!(read_line(replay.0.stderr.as_mut().unwrap()).contains("sh -c"));
    wait_until("the grandchild's end", || system::has_ended(grandchild));
}

#[test]
fn the_ui_asks_once_and_shows_both_results() {
    const CTRL_S: &str = "\x13";
    const BACKSPACE: &str = if cfg!(windows) { "\x08" } else { "\x7f" };

    let home = home_with_capture(Era::Legacy);
    let mut terminal = Terminal::start(&home, "open t.mcpcap -- PEER serve changed");
    terminal.shows("exit 0");
    terminal.press("/tool:add\r").shows("1/2");
    terminal.press("r").shows("side effects");
    terminal.press("y").shows("\"5\" → \"999\"").shows("Recorded");

    terminal.press("a").shows("ctrl-s");
    terminal.press("x").press(CTRL_S).shows("expected a value");
    terminal.press(BACKSPACE).press(CTRL_S).shows("Now");
}

/// Gives out another id on each run, and knows only its own.
const TICKETS: &str = r#"
reply() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$1}"; }
say() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]$2}"; }
while read -r line; do
  id=$(echo "$line" | sed 's/^{"jsonrpc":"2.0","id":\([^,]*\),.*/\1/')
  case $line in
    *notifications/*) ;;
    *'"initialize"'*) reply '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"create"'*) title=${line##*\"title\":\"}; title=${title%%\"*}; say "{\\\"id\\\":$$,\\\"at\\\":$(date +%s%3N)}" ;;
    *"\"id\":$$}"*) say "Ticket $$, $title, is ${1:-open}." ;;
    *) say "No such ticket." ',"isError":true' ;;
  esac
done
"#;

/// Records a client that creates a ticket, and gets it by the id that came back.
fn record_tickets(home: &Home, capture: &str) {
    let mut shim = home.spawn(&format!("-w {capture} -- sh server"));
    let mut stdin = shim.0.stdin.take().unwrap();
    let mut stdout = shim.0.stdout.take().unwrap();
    let mut ask = |id: u32, method: &str, params: Value| {
        writeln!(stdin, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            .unwrap();
        serde_json::from_str::<Value>(&read_line(&mut stdout)).unwrap()["result"].take()
    };
    let info = json!({"name": "test", "version": "1"});
    ask(1, "initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}));
    let created = ask(2, "tools/call", json!({"name": "create", "arguments": {"title": "leak"}}));
    let ticket: Value = serde_json::from_str(created["content"][0]["text"].as_str().unwrap()).unwrap();
    ask(3, "tools/call", json!({"name": "get", "arguments": {"id": ticket["id"]}}));
    drop(stdin);
    shim.finish();
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn an_id_is_carried_forward_and_a_real_change_still_shows() {
    let home = Home::new();
    home.write("server", TICKETS);
    record_tickets(&home, "t.mcpcap");
    let same = home.run("replay t.mcpcap --json -- sh server").exits(0).json();
    assert_no_changes(&same);
    assert!(same["uncompared"].to_string().contains("carried into later calls"), "{same}");
    assert_eq!(
        changes(&home.run("replay t.mcpcap --json -- sh server shut").exits(1).json()),
        ["result get"]
    );
    assert_no_changes(&home.run("replay t.mcpcap --json --arg title=flood -- sh server").exits(0).json());

    record_tickets(&home, "u.mcpcap");
    let diff = home.run("diff t.mcpcap u.mcpcap --json --fail-on breaking,result").exits(0).json();
    assert_no_changes(&diff);
    assert_eq!(diff["compared"], 2);
}

#[test]
fn fail_on_chooses_the_severities_and_junit_follows_it() {
    let home = home_with_capture(Era::Legacy);
    let junit = |flags: &str, status| {
        let command = format!("replay t.mcpcap --format junit --out u.mcpcap {flags} -- PEER serve changed");
        home.run(&command).exits(status).out
    };
    assert_eq!(junit("", 1).matches("<failure").count(), 3);
    assert_eq!(junit("--fail-on trust", 1).matches("<failure").count(), 1);
    assert_eq!(junit("--fail-on result --skip-tool add", 0).matches("<failure").count(), 0);

    home.run("diff t.mcpcap u.mcpcap --fail-on result").exits(0);
    let diff = home.run("diff t.mcpcap u.mcpcap --fail-on breaking --json").exits(1).json();
    assert_eq!(column(diff["changes"].as_array().unwrap(), "severity")[..2], ["breaking", "trust"]);
}

#[test]
fn a_command_beside_a_target_is_started_first() {
    let home = home_with_capture(Era::Legacy);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let replay = format!("replay t.mcpcap --target http://127.0.0.1:{port}/mcp --");
    let server = format!("'{}' mock t.mcpcap --listen :{port}", crate::support::MCPSNOOP);
    home.run(&format!("{replay} {server}")).exits(0);
    // The port is free again.
    home.run(&format!("{replay} cat missing")).refuses("status 1 before it listened");
}

#[test]
fn the_mock_serves_a_client_of_the_other_era_and_passes_a_probe() {
    for (recorded, live) in [(Era::Legacy, Era::Modern), (Era::Modern, Era::Legacy)] {
        let home = home_with_capture(recorded);
        let contents = |results: Vec<Value>| column(&results, "content");
        let expected = contents(converse_with(home.command("--no-trace -- PEER serve"), live));
        assert_eq!(contents(converse_with(home.command("mock t.mcpcap"), live)), expected);

        let mock = env!("CARGO_BIN_EXE_mcpsnoop");
        let report =
            home.run(&format!("probe --call --json -- {mock} mock t.mcpcap --match tool")).exits(0).json();
        assert_eq!(report["findings"], json!([]));
        assert_eq!(report["revisions"], json!(["2025-11-25", "2026-07-28"]));
    }
}

#[test]
fn the_mock_crashes_only_after_it_has_answered_what_came_before() {
    let home = home_with_capture(Era::Legacy);
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "add"}});
    let crashed =
        home.feed("mock t.mcpcap --fault add=crash", format!("{}\n{call}\n", PING.trim_end())).exits(1);
    assert_eq!(crashed.out.lines().count(), 1);
}
