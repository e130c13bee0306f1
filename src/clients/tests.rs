//! Wrapping and unwrapping, in each layout that a config can have.

use super::{Client, Config, ConfigFile, Shim};
use crate::store::Store;
use regex::Regex;
use std::fs;

fn config(name: &str, text: &str) -> Config {
    let source = ConfigFile { path: name.into(), client: None, is_project: false };
    source.parse(text.into()).unwrap()
}

fn edit_all(name: &str, text: &str, shim: Option<&Shim>) -> String {
    let config = config(name, text);
    let all: Vec<usize> = (0..config.servers.len()).collect();
    config.edited(&all, shim).unwrap()
}

fn wrap(name: &str, text: &str) -> String {
    edit_all(name, text, Some(&Shim { path: "mcpsnoop".into(), home: None, cached: None }))
}

fn unwrap(name: &str, text: &str) -> String {
    edit_all(name, text, None)
}

/// In `marked`, `«…»` is what wrapping adds, and `‹…›` is the command that it replaces with the shim.
#[track_caller]
fn assert_round_trip(name: &str, marked: &str) {
    let added = Regex::new("(?s)«(.*?)»").unwrap();
    let command = Regex::new("‹(.*?)›").unwrap();
    for line_end in ["\n", "\r\n"] {
        let marked = marked.replace('\n', line_end);
        let plain = added.replace_all(&marked, "");
        let plain = command.replace_all(&plain, "$1");
        let wrapped = added.replace_all(&marked, "$1");
        let wrapped = command.replace_all(&wrapped, "\"mcpsnoop\"");
        assert_eq!(wrap(name, &plain), wrapped);
        assert_eq!(wrap(name, &wrapped), wrapped, "a second wrapping changes nothing");
        assert_eq!(unwrap(name, &wrapped), plain);
    }
}

#[test]
fn json_arguments_are_added_in_the_layout_of_the_list() {
    let on_one_line = r#"{"servers":{"a":{
        "command":‹"${dir}/x"›,"args":[«"--label", "a", "--", "${dir}/x", »"é",7]
    }}}"#;
    assert_round_trip("c.json", on_one_line);

    let one_to_a_line = r#"{"mcpServers": {"a": {"args": [ // first
        «"--label",
        "a",
        "--",
        "x",
        »"y",
    ], "command": ‹"x"›}}}"#;
    assert_round_trip("c.json", one_to_a_line);
}

#[test]
fn an_empty_json_list_stays_and_a_missing_one_stays_missing() {
    let empty = r#"{"projects":{"/p":{"mcpServers":{
        "--":{"command":‹"x"›,"args":[«"--label=--", "--", "x"» ],"env":{}}
    }}}}"#;
    assert_round_trip("c.json", empty);

    let missing = r#"{"mcpServers": {
        "a": {
            "command": ‹"x"›«,
            "args": ["--label", "a", "--", "x"]» // why
        },
    }}"#;
    assert_round_trip("c.json", missing);
    assert_round_trip("c.json", &missing.replace("    ", "\t"));
}

#[test]
fn zeds_nested_command_is_wrapped() {
    let nested = r#"{"context_servers":{
        "a":{"command":{"path":‹"x"›«, "args": ["--label", "a", "--", "x"]»}},"b":{"settings":{}}
    }}"#;
    assert_round_trip("c.json", nested);
}

#[test]
fn a_command_that_is_one_list_gets_the_shim_in_front() {
    let on_one_line = r#"{"mcp":{"a":{"command":[«"mcpsnoop", "--label", "a", "--", »"x","--","y"]}}}"#;
    assert_round_trip("c.json", on_one_line);

    let one_to_a_line = r#"{"mcp": {"off": {"enabled": false}, "a": {"command": [
        «"mcpsnoop",
        "--label",
        "a",
        "--",
        »"x"
    ]}}}"#;
    assert_round_trip("c.json", one_to_a_line);

    let moved = r#"{"mcp":{"a":{"command":["/gone/mcpsnoop","--","x"]}}}"#;
    assert_eq!(wrap("c.json", moved), moved.replace("/gone/", ""));
}

#[test]
fn clines_nested_transport_is_wrapped() {
    let nested =
        r#"{"mcpServers":{"a":{"transport":{"command":‹"x"›,"args":[«"--label", "a", "--", "x", »"y"]}}}}"#;
    assert_round_trip("c.json", nested);
}

#[test]
fn an_abbreviation_keeps_its_client() {
    for (short, name) in [("co", "codex"), ("cop", "copilot-cli"), ("g", "gemini-cli")] {
        assert_eq!(Client::named(short).unwrap().name, name);
    }
}

#[test]
fn toml_is_wrapped_in_each_kind_of_table() {
    let with_header = r#"[mcp_servers.a]
        command = ‹'C:\x'› # why«
        args = ["--label", "a", "--", 'C:\x']»
        [mcp_servers.a.env]
        K = "v"
    "#;
    assert_round_trip("c.toml", with_header);

    let dotted = r#"[mcp_servers]
        a.command = ‹"x"›«
        a.args = ["--label", "a", "--", "x"]»"#;
    assert_round_trip("c.toml", dotted);

    let inline = r#"mcp_servers."a b" = { command = ‹"x"›«, args = ["--label", "a b", "--", "x"]» }"#;
    assert_round_trip("c.toml", inline);
}

#[test]
fn yaml_is_wrapped_in_blocks_and_between_brackets() {
    let blocks = r#"
extensions:
  developer: {type: builtin}
  a:
    cmd: ‹npx› # why
    args:
    - «"--label"
    - "a"
    - "--"
    - npx
    - »-y
    - 'é'
    envs: {}
  b:
    cmd: ‹'C:\x'›«
    args: ["--label", "b", "--", 'C:\x']»
  c:
    args: [«"--label=c", "--", x»]
    cmd: ‹x›
  d: {cmd: ‹"x"›«, args: ["--label", "d", "--", "x"]»}
  e: {cmd: ‹x›, args: [«"--label", "e", "--", x, »1, two]}
"#;
    assert_round_trip("c.yaml", blocks);
}

#[test]
fn yaml_that_its_client_has_rewritten_is_unwrapped() {
    let entry = |rest: &str| format!("extensions:\n  a:\n    cmd: {rest}\n    timeout: 9\n");
    let had_empty_list = entry("mcpsnoop\n    args:\n    - --label=a\n    - --\n    - x");
    assert_eq!(unwrap("c.yaml", &had_empty_list), entry("x\n    args: []"));
    let had_no_list = entry("mcpsnoop\n    args:\n    - --label\n    - a\n    - --\n    - x");
    assert_eq!(unwrap("c.yaml", &had_no_list), entry("x"));
}

#[test]
fn what_yaml_shares_between_entries_is_left_alone() {
    let shared = "extensions:
      a: &base {cmd: x, args: [y]}
      b: {<<: *base, cmd: z}
      c: {cmd: x, args: &words [y]}
      d: {cmd: x, args: *words}";
    assert_eq!(config("c.yaml", shared).servers.len(), 4);
    assert_eq!(wrap("c.yaml", shared), shared);
}

#[test]
fn the_servers_own_dashes_stay() {
    let config = r#"[mcp_servers.a]
        command = ‹"x"›
        args = [«"--label", "a", "--", "x", »"--", "y"]
    "#;
    assert_round_trip("c.toml", config);
}

#[test]
fn edits_made_while_wrapped_survive() {
    let wrapped = concat!(
        r#"{"servers":{"a":{"command":"/gone/mcpsnoop","#,
        r#""args":["--redact-secrets", /* c */ "--", "new", "--added"]}}}"#,
    );
    assert_eq!(
        unwrap("c.json", wrapped),
        r#"{"servers":{"a":{"command":"new","args":[/* c */ "--added"]}}}"#
    );
    assert_eq!(wrap("c.json", wrapped), wrapped.replace("/gone/", ""));
}

#[test]
fn a_file_that_has_changed_meanwhile_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path().to_owned());
    let path = folder.path().join("c.json");
    let config = config(path.to_str().unwrap(), "{}");
    fs::write(&path, "{ }").unwrap();

    let error = config.save("[]", &store).unwrap_err();
    assert!(error.to_string().contains("changed meanwhile"), "{error}");
    assert_eq!(fs::read_to_string(path).unwrap(), "{ }");
}

#[test]
fn a_shim_line_without_dashes_may_name_this_program_under_any_name() {
    let program = std::env::current_exe().unwrap().display().to_string();
    let words = [&program, "--redact-key", "pin", "node", "s.js"].map(String::from);
    assert_eq!(super::shim_line::length(&words), 3);
}
