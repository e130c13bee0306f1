//! How a command finds its capture and its state folder.

use crate::support::{Home, PING, column};

const SERVER: &str = "sh -c 'read line'";

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_label_wins_over_a_file_that_is_no_capture() {
    let home = Home::new();
    home.feed(&format!("--label tides -- {SERVER}"), PING).exits(0);
    for content in [&b"\x7fELF\x02\x01\x01"[..], b"#!/bin/sh\n", b"", b"PK\x03\x04 not a zip"] {
        home.write("tides", content);
        assert_eq!(home.run("stats tides --json").exits(0).json()["label"], "tides");
        // A path means the file, whatever that holds.
        assert!(home.run("stats ./tides").exits(2).err.contains("./tides"));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_capture_wins_over_a_label() {
    let home = Home::new();
    home.feed(&format!("--label other -w tides -- {SERVER}"), PING).exits(0);
    home.feed(&format!("--label tides -- {SERVER}"), PING).exits(0);
    assert_eq!(home.run("stats tides --json").exits(0).json()["label"], "other");
}

#[test]
fn every_command_takes_a_state_folder() {
    let home = Home::new();
    home.run("demo --home elsewhere -w demo.mcpcap").exits(0);
    assert_eq!(home.run("ls --json").json().as_array().unwrap().len(), 0);
    for line in ["ls --json --home elsewhere", "--home elsewhere ls --json"] {
        assert_eq!(column(home.run(line).json().as_array().unwrap(), "label"), ["demo"]);
    }
    let commands = [
        "show demo",
        "stats demo",
        "check demo --fail-on size",
        "check --rules",
        "diff demo demo",
        "replay demo --dry-run",
        "mock demo",
        "share demo -o copy.mcpcap",
        "export demo -T json",
        "prune --older-than 30d",
        "wrap",
    ];
    for command in commands {
        home.run(&format!("{command} --home elsewhere")).exits(0);
    }
}

#[test]
fn other_flags_may_not_stand_before_a_command() {
    let home = Home::new();
    home.run("--label tides ls").refuses("only --home may stand before a command");
    home.run("--slow 2s ls").refuses("only --home may stand before a command");
}

#[test]
fn the_command_in_a_fix_runs_as_it_is_printed() {
    let home = Home::new();
    home.run("demo --home elsewhere -w 'my demo.mcpcap'").exits(0);
    for name in ["'my demo.mcpcap'", "demo --home elsewhere"] {
        let report = home.run(&format!("check {name} --json")).exits(1).json();
        let fixes = column(report["findings"].as_array().unwrap(), "fix").join("\n");
        let commands: Vec<_> =
            fixes.split('`').filter_map(|part| part.strip_prefix("mcpsnoop show ")).collect();
        assert!(!commands.is_empty(), "{fixes}");
        for command in commands {
            assert!(home.run(&format!("show {command}")).exits(0).out.contains("→"), "{command}");
        }
    }
}
