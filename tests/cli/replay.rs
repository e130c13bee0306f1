//! diff, replay and mock, with the official Rust SDK.

use crate::sdk::{Era, converse_with};
use crate::support::{Home, PING, column, read_line, wait_for, wait_until};
use crate::terminal::Terminal;
use crate::web::{Listening, converse_over, serve_tides};
use serde_json::{Value, json};

fn recorded(era: Era) -> (Home, Vec<Value>) {
    let home = Home::new();
    let results = converse_with(home.command("-w t.mcpcap -- PEER serve"), era);
    (home, results)
}

/// Less latency, which is up to the machine.
fn changes(report: &Value) -> Vec<String> {
    let changes = report["changes"].as_array().unwrap().iter().filter(|change| change["kind"] != "latency");
    changes.map(|change| format!("{} {}", change["kind"], change["subject"]).replace('"', "")).collect()
}

#[test]
fn the_same_server_gives_no_changes_and_another_build_exactly_its_three() {
    for era in [Era::Legacy, Era::Modern] {
        let (home, _) = recorded(era);
        let same = home.run("replay t.mcpcap --yes --json").exits(0).json();
        assert_eq!((changes(&same).len(), &same["compared"]), (0, &json!(3)));

        let three = ["schema hang", "description add", "result add"];
        let replayed = home.run("replay t.mcpcap --json -- PEER serve changed").exits(1).json();
        assert_eq!(changes(&replayed), three);
        assert_eq!(
            replayed["changes"][2]["details"],
            json!([{"path": "$.result.content[0].text", "before": "5", "after": "999"}])
        );

        converse_with(home.command("-w u.mcpcap -- PEER serve changed"), era);
        assert_eq!(changes(&home.run("diff t.mcpcap u.mcpcap --json --exit-code").exits(1).json()), three);
        home.run("diff t.mcpcap t.mcpcap --exit-code").exits(0);
        assert_eq!(
            column(home.run("ls --json").json().as_array().unwrap(), "replay"),
            ["false", "true", "true", "false"]
        );
    }
}

#[test]
fn equal_results_from_a_server_that_now_breaks_the_protocol_do_not_pass() {
    let (home, _) = recorded(Era::Legacy);
    home.write("server", format!("echo Ready.; exec {} serve", crate::support::peer()));
    let replayed = home.run("replay t.mcpcap --json -- sh server").exits(1).json();
    assert_eq!((changes(&replayed).len(), &replayed["findings"][0]["rule"]), (0, &json!("stray-output")));
    assert!(home.run("replay t.mcpcap --read-only --yes").exits(0).out.contains("not marked read-only"));
    assert!(home.run("replay t.mcpcap sh server").exits(2).err.contains("goes after `--`"));
    assert!(home.run("repaly").exits(2).err.contains("did you mean the command `replay`?"));
}

#[test]
fn a_client_gets_the_same_from_the_mock_on_both_transports() {
    for era in [Era::Legacy, Era::Modern] {
        let (home, results) = recorded(era);
        assert_eq!(converse_with(home.command("mock t.mcpcap"), era), results);
        let mock = Listening::start(&home, "mock t.mcpcap");
        assert_eq!(converse_over(&mock.url, era), results);
        assert!(mock.ask("POST /mcp\nOrigin: https://elsewhere.test", PING).head().contains("403"));
        mock.interrupt();
    }
}

#[test]
fn a_stdio_capture_replays_over_http() {
    for era in [Era::Legacy, Era::Modern] {
        let (home, _) = recorded(era);
        let report =
            home.run(&format!("replay t.mcpcap --json --target {}", serve_tides(None))).exits(0).json();
        assert_eq!((changes(&report).len(), &report["compared"]), (0, &json!(3)));
    }
}

#[test]
fn the_mock_names_the_nearest_request() {
    let request = r#"{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"get_tide","arguments":{"port":"Atlantic"}}}"#;
    let answer = recorded(Era::Legacy).0.feed("mock t.mcpcap", request).exits(0).json();
    assert_eq!(answer["id"], "x");
    assert!(answer["error"]["message"].as_str().unwrap().ends_with("get_tide port=\"Atlantis\""), "{answer}");
}

#[test]
fn a_capture_runs_nothing_unless_it_is_local_and_the_user_agrees() {
    let home = Home::new();
    home.feed("-w t.mcpcap -- sh -c 'echo >>ran; cat'", PING);
    let unasked = home.run("replay t.mcpcap");
    assert!(unasked.err.contains("sh -c 'echo >>ran; cat'") && unasked.err.contains("side effects"));
    unasked.refuses("--yes");
    assert!(home.run("replay t.mcpcap --dry-run").exits(0).out.contains("ping"));

    let stranger = Home::new();
    stranger.write("t.mcpcap", home.read("t.mcpcap"));
    stranger.run("replay t.mcpcap --yes").refuses("It recorded: sh -c");
    assert_eq!(home.read("ran"), b"\n");
}

#[test]
fn one_call_takes_other_arguments_and_a_new_tool_is_sketched() {
    let (home, _) = recorded(Era::Legacy);
    let frame = &home.frames("t.mcpcap -f tool:add")[1]["n"];
    assert!(
        home.run(&format!("replay t.mcpcap --yes --frame {frame} --arg b=40"))
            .exits(1)
            .out
            .contains("\"5\" → \"42\"")
    );
    let planned = |flags: &str| {
        home.run(&format!("replay t.mcpcap --dry-run --json {flags}")).exits(0).json()["calls"].clone()
    };
    assert_eq!(planned("--tool get_tide --arg port=7")[0]["params"]["arguments"], json!({"port": "7"}));
    assert_eq!(planned("--tool add")[0]["params"]["arguments"], json!({"a": 1, "b": 1}));
    assert_eq!(column(planned("--read-only").as_array().unwrap(), "method"), ["tools/list", "tools/call"]);
    home.run("replay t.mcpcap --tool subtract").refuses("it has add");
}

#[test]
fn a_server_that_fails_gives_the_cause_and_leaves_no_process() {
    let (home, _) = recorded(Era::Legacy);
    home.run("replay t.mcpcap -- no-such-server").refuses("command not found");
    let died = home.run("replay t.mcpcap -- sh -c 'echo no module >&2; exit 3'");
    assert!(died.out.contains("no module"));
    died.refuses("status 3");

    let mut stuck = home.spawn("replay t.mcpcap -- sh -c 'trap \"\" TERM; sleep 600 & echo $! >pid; wait'");
    let grandchild: i32 =
        wait_for("the server", || std::fs::read_to_string(home.path("pid")).ok()?.trim().parse().ok());
    crate::support::signal(stuck.0.id(), libc::SIGINT);
    assert_eq!(stuck.finish().code(), Some(2));
    assert!(read_line(stuck.0.stderr.as_mut().unwrap()).contains("sh -c"));
    let state =
        || home.program("ps").args(["-o", "stat=", "-p", &grandchild.to_string()]).output().unwrap().stdout;
    wait_until("the grandchild's end", || matches!(state().trim_ascii(), [] | [b'Z', ..]));
}

#[test]
fn the_ui_asks_once_and_shows_both_results() {
    let (home, _) = recorded(Era::Legacy);
    let mut terminal = Terminal::start(&home, "open t.mcpcap -- PEER serve changed");
    terminal.shows("exit 0").press("/tool:add\r").shows("1/2").press("r").shows("side effects").press("y");
    terminal.shows("\"5\" → \"999\"").shows("Recorded");
    terminal
        .press("a")
        .shows("ctrl-s")
        .press("x\x13")
        .shows("expected a value")
        .press("\x7f\x13")
        .shows("Now");
}
