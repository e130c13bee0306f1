//! `ls`, `show` and `stats`: choosing a capture, and bad ones.

use crate::support::{Home, PING, column, wait_until};
use std::fs;

/// Where a capture has its format version.
const VERSION_OFFSET: usize = 16;

#[test]
fn a_capture_is_found_by_label_id_or_recency() {
    let home = Home::new();
    let probe = r#"{"jsonrpc":"2.0","id":1,"method":"server/discover"}"#;
    for (label, line) in [("a", "first"), ("a", "second"), ("b", "third"), ("a", probe)] {
        home.feed(&format!("--label {label} -- cat"), format!("{line}\n")).exits(0);
    }
    let listed = home.run("ls --json").json();
    assert_eq!(column(listed.as_array().unwrap(), "label"), ["a", "b", "a", "a"]);
    assert_eq!(listed[0]["frames"], 5);
    assert_eq!(listed[0]["live"], false);

    // The newest session only asked for the server's revisions, so no name or default picks it.
    let oldest = &listed[3]["id"].as_str().unwrap()[..8];
    for (name, sent) in [("", "third\n"), ("a", "second\n"), ("a~1", "first\n"), (oldest, "first\n")] {
        assert_eq!(home.run(&format!("show {name} --raw c2s")).out, sent, "{name}");
    }
    assert!(home.run("show a~1").err.contains(oldest));
    home.run("show a~2").refuses("only 2 sessions");

    let capture = fs::read(listed[1]["path"].as_str().unwrap()).unwrap();
    assert_eq!(home.feed("show - --raw c2s", capture).out, "third\n");
}

#[test]
fn what_is_no_capture_gets_one_line_that_says_so() {
    let home = Home::new();
    home.run("stats").refuses("no sessions");
    home.feed("-w good.mcpcap -- cat", PING);
    let mut newer = home.read("good.mcpcap");
    newer[VERSION_OFFSET] = 9;
    for (content, cause) in [(&b""[..], "empty"), (b"dear diary", "not a capture"), (&newer, "version 9")] {
        home.write("bad", content);
        for command in ["show bad", "stats bad", "show bad --raw c2s", "show bad --follow"] {
            home.run(command).refuses(cause);
        }
    }
    home.run("show missing.mcpcap").refuses("no such file");
    home.run("show -f kind:x").refuses("bad query");
    home.run("show --frame 99").refuses("no frame 99");
}

#[test]
fn damage_costs_one_chunk_and_later_frames_keep_their_numbers() {
    let home = Home::new();
    // Lines of 200 bytes, enough for several chunks.
    home.write("lines", (1..=60_000).map(|number| format!("{number:0200}\n")).collect::<String>());
    home.run("-w t.mcpcap -- cat lines").exits(0);
    let mut capture = home.read("t.mcpcap");
    let middle = capture.len() * 2 / 5;
    capture[middle..middle + 4000].fill(0);
    home.write("t.mcpcap", capture);

    let shown = home.run("show t.mcpcap -f 0060000 --json").exits(0);
    assert!(shown.err.contains("are lost"), "{}", shown.err);
    assert!(shown.json()["n"].as_u64().unwrap() >= 60_000);
    let stats = home.stats("t.mcpcap -f kind:invalid");
    let total = stats["frames"].as_u64().unwrap() + stats["dropped"].as_u64().unwrap();
    assert!((59_999..=60_001).contains(&total), "{total}");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn follow_prints_frames_as_they_come_to_match() {
    let home = Home::new();
    home.write(
        "server",
        r#"read a; read b; echo '{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"no"}}'"#,
    );
    let mut shim = home.spawn("-- sh server");
    shim.send(PING);
    wait_until("a live session", || {
        home.frames("").len() == 1 && home.run("ls --json").json()[0]["live"] == true
    });
    let mut all = home.spawn("show --follow");
    let mut failed = home.spawn("show --follow -f status:err");
    assert!(all.line().contains("PENDING"));

    // A second line makes the server answer, and only then does the request match the filter.
    shim.send("\n");
    assert!(failed.line().contains("→ req"));
    assert!(failed.line().contains("1 no"));
    assert!(all.finish().success());
    assert!(failed.finish().success());
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let home = Home::new();
    home.run("-w t.mcpcap -- seq 100000");
    for command in ["show t.mcpcap", "show t.mcpcap --json", "show t.mcpcap --raw s2c"] {
        let mut child = home.command(command).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert!(output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn json_keeps_big_ids_lone_surrogates_and_batches() {
    let home = Home::new();
    let line = r#"[{"jsonrpc":"2.0","id":18446744073709551617,"method":"a","params":["\ud83c"]},{"jsonrpc":"2.0","method":"b"}]"#;
    home.feed("-- sh -c 'read line'", format!("{line}\n"));
    let shown = home.run("show --json --frame 1").out;
    assert!(shown.contains(line), "{shown}");
    assert!(shown.contains(r#""members":[{"kind":"req","id":18446744073709551617,"#), "{shown}");
}
