//! How the shim finds, starts and ends a server on Windows.

use crate::sdk::{Era, converse_with};
use crate::support::{Home, column, peer, wait_until};
use crate::system;
use serde_json::json;
use std::fs;

const ARGUMENTS: [&str; 5] = ["two words", "a&b", "https://tides.test/?a=1&b=2", "(x)|<y>", ""];

#[test]
fn a_batch_file_in_the_working_folder_serves_a_session_and_its_replay() {
    let home = Home::new();
    home.write("my project/srv.cmd", format!("@\"{}\" serve\r\n", peer()));
    let mut shim = home.command("-- srv");
    shim.current_dir(home.path("my project"));
    converse_with(shim, Era::Legacy);
    assert_eq!(home.stats("")["calls"]["total"], 5);
    // The replay starts elsewhere, and must look in the recorded folder.
    home.run("replay --yes -f tool:add").exits(0);
}

#[test]
fn arguments_reach_a_batch_file_unchanged() {
    let home = Home::new();
    home.write("srv.cmd", format!("@\"{}\" arguments %*\r\n", peer()));
    let printed = home.run(&format!("-- srv {}", shell_words::join(ARGUMENTS)));
    assert_eq!(printed.exits(0).json(), json!(ARGUMENTS));
}

#[test]
fn a_script_is_run_by_the_interpreter_that_it_names() {
    let home = Home::new();
    home.write("server.js", "#!/usr/bin/env peer arguments\n");
    let printed = home.run("-- server.js a&b").exits(0).json();
    assert_eq!(printed, json!([home.path("server.js"), "a&b"]));
}

#[test]
fn a_servers_child_ends_with_the_shim_unless_it_breaks_away() {
    let home = Home::new();
    let mut shim = home.spawn("-- PEER daemon");
    let child = shim.line().parse().unwrap();
    assert!(shim.finish().success());
    wait_until("the child's end", || system::has_ended(child));

    // This returns only if the child holds none of our pipes.
    let child = home.run("-- PEER daemon breakaway").exits(0).out.trim().parse().unwrap();
    assert!(!system::has_ended(child));
    system::kill(child);
}

#[test]
fn the_server_ends_when_the_shim_is_killed() {
    let home = Home::new();
    // With no stdin to close, only the job can end it.
    home.write("srv.cmd", format!("@\"{}\" daemon\r\n@cat\r\n", peer()));
    let mut shim = home.spawn("-- srv");
    let child = shim.line().parse().unwrap();
    drop(shim);
    wait_until("the child's end", || system::has_ended(child));
}

#[test]
fn a_capture_that_is_still_written_moves_aside_for_the_next() {
    let home = Home::new();
    let mut first = home.spawn("-w t.mcpcap -- cat");
    first.send("first\n");
    wait_until("the first capture", || home.frames("t.mcpcap").len() == 2);
    let second = home.feed("-w t.mcpcap -- cat", "second\n").exits(0);
    assert_eq!(second.err, "");
    first.send("more\n");
    first.finish();
    assert_eq!(home.run("show t.1.mcpcap --raw c2s").out, "first\nmore\n");
    assert_eq!(home.run("show t.mcpcap --raw c2s").out, "second\n");
}

#[test]
fn a_config_is_wrapped_while_its_client_has_it_open() {
    let home = Home::new();
    home.write(".mcp.json", json!({"mcpServers": {"echo": {"command": "cat"}}}).to_string());
    let _open = fs::File::open(home.path(".mcp.json")).unwrap();
    home.run("wrap echo").exits(0);
    assert!(String::from_utf8(home.read(".mcp.json")).unwrap().contains("mcpsnoop.exe"));
}

#[test]
fn doctor_finds_a_command_as_the_client_would() {
    let home = Home::new();
    home.write("srv.cmd", "");
    home.write("server.js", "#!/usr/bin/env node\n");
    let entry = |command| json!({"command": command, "cwd": home.path("")});
    let servers = json!({"batch": entry("srv"), "script": entry("./server.js"), "gone": entry("gone")});
    home.write(".vscode/mcp.json", json!({"servers": servers}).to_string());
    let report = home.run("doctor --json").json();
    assert_eq!(column(report["findings"].as_array().unwrap(), "rule"), ["command-missing"]);
}
