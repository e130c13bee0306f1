//! `diff`, `replay` and `mock`, with the official Rust SDK.

use crate::sdk::{Era, converse_with};
use crate::support::{Home, PING, column, peer, read_line, signal, wait_for, wait_until};
use crate::terminal::Terminal;
use crate::web::{Listening, converse_over, serve_tides};
use serde_json::{Value, json};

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
fn a_server_that_fails_gives_the_cause() {
    let home = home_with_capture(Era::Legacy);
    home.run("replay t.mcpcap -- no-such-server").refuses("command not found");
    let crashed = home.run("replay t.mcpcap -- sh -c 'echo no module >&2; exit 3'");
    assert!(crashed.out.contains("no module"));
    crashed.refuses("status 3");
}

#[test]
fn an_interrupted_replay_leaves_no_process() {
    let home = home_with_capture(Era::Legacy);
    let mut replay = home.spawn("replay t.mcpcap -- sh -c 'trap \"\" TERM; sleep 600 & echo $! >pid; wait'");
    let grandchild: u32 = wait_for("the server", || {
        let pid = std::fs::read_to_string(home.path("pid")).ok()?;
        pid.trim().parse().ok()
    });

    signal(replay.0.id(), libc::SIGINT);
    assert_eq!(replay.finish().code(), Some(2));
    assert!(read_line(replay.0.stderr.as_mut().unwrap()).contains("sh -c"));
    wait_until("the grandchild's end", || has_ended(&home, grandchild));
}

fn has_ended(home: &Home, process: u32) -> bool {
    let output = home.program("ps").args(["-o", "stat=", "-p", &process.to_string()]).output().unwrap();
    let state = output.stdout.trim_ascii();
    let is_zombie = state.starts_with(b"Z");
    state.is_empty() || is_zombie
}

#[test]
fn the_ui_asks_once_and_shows_both_results() {
    const CTRL_S: &str = "\x13";
    const BACKSPACE: &str = "\x7f";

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
