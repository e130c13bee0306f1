//! `doctor` on clients' configs, with nothing recorded.

use crate::support::{Home, MCPSNOOP, column, run};
use serde_json::{Value, json};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

const DESKTOP: &str = "claude_desktop_config.json";
const CODE: &str = ".claude.json";
const PROJECT: &str = ".mcp.json";
const VSCODE: &str = ".vscode/mcp.json";
const GEMINI: &str = ".gemini/settings.json";

/// A home with `server.js`, and with programs in `bin` that only the shell's `PATH` has.
fn home() -> Home {
    let home = Home::new();
    home.write("server.js", "");
    for (name, interpreter) in [
        ("npx", "sh"),
        ("node", "sh"),
        ("uv", "sh"),
        ("docker", "sh"),
        ("tides", "sh"),
        ("ssh", "sh"),
        ("needy", "tides"),
    ] {
        let path = format!("bin/{name}");
        home.write(
            &path,
            format!("#!/usr/bin/env {interpreter}\ntouch {}\n", home.path("started").display()),
        );
        fs::set_permissions(home.path(&path), Permissions::from_mode(0o755)).unwrap();
    }
    home
}

fn doctor(home: &Home, flags: &str) -> Value {
    let mut command = home.command(&format!("doctor --format json {flags}"));
    command.env("PATH", format!("{}:/usr/bin:/bin", home.path("bin").display())).env("IS_SET", "yes");
    let ran = run(&mut command, b"");
    assert!(!home.path("started").exists());
    let report = ran.json();
    let fails = report["findings"].as_array().unwrap().iter().any(|finding| finding["signal"] != "suspect");
    ran.exits(fails.into());
    report
}

fn rules(report: &Value) -> Vec<String> {
    column(report["findings"].as_array().unwrap(), "rule")
}

/// `HOME` in the entry stands for the home folder.
fn report_on(file: &str, entry: &Value) -> Value {
    let home = home();
    let key = if file == VSCODE { "servers" } else { "mcpServers" };
    let config = json!({key: {"tides": entry}}).to_string();
    home.write(file, config.replace("HOME/", &home.path("").to_string_lossy()));
    doctor(&home, &format!("--config {file}"))
}

fn command(words: &[&str]) -> Value {
    json!({"command": words[0], "args": words[1..]})
}

fn with_variable(value: Value) -> Value {
    json!({"command": "cat", "env": {"TIDE_KEY": value}})
}

#[test]
fn each_mistake_in_an_entry_is_one_finding() {
    let cases = [
        (CODE, command(&["no-such-tides"]), "command-missing", "failing", "no-such-tides"),
        (CODE, command(&["HOME/bin/gone"]), "command-missing", "failing", "does not exist"),
        (CODE, command(&["HOME/server.js"]), "command-missing", "failing", "not executable"),
        (
            CODE,
            json!({"command": "tides", "env": {"PATH": "/bin"}}),
            "command-missing",
            "failing",
            "`env` sets",
        ),
        (CODE, command(&["/gone/mcpsnoop", "--", "cat"]), "command-missing", "failing", "no longer exists"),
        (DESKTOP, command(&["tides"]), "command-not-on-path", "suspect", "short PATH"),
        (DESKTOP, command(&["HOME/bin/needy"]), "command-not-on-path", "suspect", "needs tides"),
        (CODE, json!({"command": "npx -y tides"}), "arguments-joined", "failing", "one string"),
        (CODE, command(&["uv", "run server.py"]), "arguments-joined", "suspect", "argument 1"),
        (CODE, command(&["node", "HOME/gone.js"]), "path-missing", "failing", "gone.js"),
        (PROJECT, command(&["npx", "-y", "tsx", "src/gone.ts"]), "path-missing", "failing", "src/gone.ts"),
        (
            CODE,
            command(&["uv", "--directory", "HOME/gone", "run", "a.py"]),
            "path-missing",
            "failing",
            "directory",
        ),
        (DESKTOP, command(&["HOME/bin/node", "server.js"]), "path-relative", "failing", "server.js"),
        (CODE, command(&["node", "server.js"]), "path-relative", "suspect", "right folder"),
        (DESKTOP, command(&["cat", "./data"]), "path-relative", "suspect", "./data"),
        (CODE, command(&["node", "~/server.js"]), "tilde-unexpanded", "failing", "argument 1"),
        (CODE, command(&["cat", "~/data"]), "tilde-unexpanded", "suspect", "expands it itself"),
        (CODE, with_variable(json!("${NOT_SET}")), "variable-unset", "suspect", "NOT_SET"),
        (GEMINI, with_variable(json!("$NOT_SET")), "variable-unset", "suspect", "NOT_SET"),
        (VSCODE, with_variable(json!("${input:key}")), "variable-unset", "suspect", "`inputs`"),
        (DESKTOP, with_variable(json!("${IS_SET}")), "variable-unexpanded", "suspect", "${IS_SET}"),
        (CODE, with_variable(json!("${env:IS_SET}")), "variable-unexpanded", "suspect", "${env:IS_SET}"),
        (CODE, with_variable(json!("<your token>")), "placeholder-left", "suspect", "TIDE_KEY"),
        (CODE, with_variable(json!("YOUR_API_KEY_HERE")), "placeholder-left", "suspect", "TIDE_KEY"),
        (CODE, with_variable(json!("")), "placeholder-left", "suspect", "no value"),
        (CODE, command(&["node", "/path/to/server.js"]), "placeholder-left", "suspect", "/path/to/"),
        (CODE, command(&["npx", "tides", "-y"]), "npx-without-yes", "suspect", "`-y`"),
        (CODE, command(&["docker", "run", "--rm", "tides"]), "docker-without-stdin", "failing", "`-i`"),
        (CODE, command(&["docker", "run", "--rm", "tides", "-i"]), "docker-without-stdin", "failing", "`-i`"),
        (CODE, command(&["docker", "run", "-it", "tides"]), "docker-with-terminal", "suspect", "`-t`"),
        (DESKTOP, with_variable(json!("$TIDE_KEY")), "variable-unexpanded", "suspect", "$TIDE_KEY"),
        (CODE, json!({"type": "sse", "url": "https://t.test/mcp"}), "transport-wrong", "suspect", "/mcp"),
        (
            CODE,
            json!({"type": "http", "url": "https://t.test/sse?a=b"}),
            "transport-wrong",
            "suspect",
            "/sse",
        ),
        (CODE, json!({"url": "https://t.test/mcp"}), "transport-wrong", "failing", "no `type`"),
        (
            VSCODE,
            json!({"type": "stdio", "url": "https://t.test/"}),
            "transport-wrong",
            "failing",
            "has a URL",
        ),
        (CODE, with_variable(json!(7)), "entry-invalid", "failing", "not a string"),
        (CODE, json!({"comand": "cat"}), "entry-invalid", "failing", "neither"),
        (CODE, json!({"command": "gone", "disabled": true}), "entry-disabled", "unseen", "disabled"),
        (CODE, command(&[MCPSNOOP, "--", "cat"]), "never-started", "unseen", "never started"),
    ];
    let manual = include_str!("../../docs/doctor.md");
    for (file, entry, rule, state, words) in cases {
        let report = report_on(file, &entry);
        assert_eq!(rules(&report), [rule], "{entry} in {file}: {report:#}");
        let finding = &report["findings"][0];
        assert!(finding["message"].as_str().unwrap().contains(words), "{finding}");
        assert_eq!((&finding["side"], &finding["servers"]), (&json!("client"), &json!(["tides"])));
        assert_eq!(report["servers"][0]["state"], state, "{entry}");
        assert!(manual.contains(&format!("`{rule}`")), "{rule} is not in the manual");
    }
}

#[test]
fn a_sound_entry_has_no_finding() {
    let bridge =
        json!({"command": "cat", "args": ["Authorization:${AUTH}"], "env": {"AUTH": "Bearer a1b2c3"}});
    let cases = [
        (CODE, command(&["npx", "-y", "tides.js", "."])),
        (CODE, command(&["docker", "run", "--rm", "-i", "tides", "node", "/app/index.js"])),
        (CODE, command(&["docker", "run", "--new-flag", "value", "-i", "tides"])),
        (CODE, command(&["ssh", "harbor", "node", "~/server.js"])),
        (CODE, command(&["sh", "-c", "cd ~/work && node ${MAIN} -p 1"])),
        (CODE, command(&["uv", "--directory", "HOME/", "run", "server.js"])),
        (CODE, with_variable(json!("${IS_SET}${NOT_SET:-none}"))),
        (CODE, with_variable(json!("$up3r<b>$ECRET"))),
        (CODE, json!({"type": "http", "url": "https://t.test/sse/mcp"})),
        (PROJECT, command(&["node", "server.js"])),
        (VSCODE, command(&["node", "${workspaceFolder}/server.js", "~/data"])),
        (DESKTOP, json!({"command": "tides", "env": {"PATH": "HOME/bin:/usr/bin:/bin"}})),
        (DESKTOP, bridge),
    ];
    for (file, entry) in cases {
        let report = report_on(file, &entry);
        assert!(rules(&report).is_empty(), "{entry} in {file}: {report:#}");
        assert_eq!(report["servers"][0]["state"], "unseen");
        assert!(report["next"].as_str().unwrap().contains("mcpsnoop wrap"));
    }
}

#[test]
fn a_file_is_held_to_its_own_clients_syntax_and_stops_nothing() {
    let home = home();
    let lenient = |key: &str| format!("{{\"{key}\": {{\n  \"tides\": {{\"command\": \"cat\"}},\n}}}}");
    home.write(PROJECT, lenient("mcpServers"));
    home.write(VSCODE, format!("\u{feff}// mine\r\n{}", lenient("servers")));
    home.write(".codex/config.toml", "[mcp_servers.tides]\ncommand = cat\n");
    home.write(".cursor/mcp.json", r#"{"servers": {"charts": {"command": "cat"}}}"#);
    let report = doctor(&home, "");
    assert_eq!(rules(&report), ["config-unreadable", "config-unreadable", "config-wrong-key"]);
    let messages = column(report["findings"].as_array().unwrap(), "message");
    for (message, words) in
        messages.iter().zip(["line 2, column 11", "line 2, column 30", "charts under `servers`"])
    {
        assert!(message.contains(words), "{message}");
    }
    let servers = report["servers"].as_array().unwrap();
    assert_eq!(column(servers, "client"), ["claude-code", "vscode"]);
    assert_eq!(column(servers, "state"), ["failing", "unseen"]);

    assert!(rules(&doctor(&home, "--client vscode")).is_empty());
    home.run("doctor --config gone.json").refuses("no such file");
}

#[test]
fn a_string_that_only_a_lenient_parser_takes_is_an_error() {
    let home = home();
    for (argument, place) in [(r"C:\Users\kim", "column 4"), ("a\tb", "column 3")] {
        home.write(
            VSCODE,
            format!("{{\"servers\": {{\"a\": {{\"command\": \"cat\", \"args\": [\n\"{argument}\"]}}}}}}"),
        );
        let report = doctor(&home, "");
        assert_eq!(rules(&report), ["config-unreadable"]);
        assert!(report["next"].as_str().unwrap().contains(&format!("line 2, {place}")), "{report:#}");
    }
}

#[test]
fn an_entry_that_another_replaces_or_a_list_turns_off_is_named() {
    let home = home();
    let here = home.path("").to_string_lossy().trim_end_matches('/').to_owned();
    let user = json!({
        "mcpServers": {"tides": {"command": "gone"}, "charts": {"command": "gone"}},
        "projects": {here: {"disabledMcpServers": ["charts"]}},
    });
    home.write(CODE, user.to_string());
    home.write(PROJECT, r#"{"mcpServers": {"tides": {"command": "sh"}, "tides": {"command": "cat"}}}"#);
    let report = doctor(&home, "");
    assert_eq!(rules(&report), ["entry-shadowed", "entry-shadowed", "entry-disabled"]);
    assert_eq!(
        column(report["servers"].as_array().unwrap(), "note"),
        ["shadowed", "disabled", "not wrapped"]
    );
}

#[test]
fn with_nothing_at_all_it_says_how_to_record_and_leaves_nothing_behind() {
    let home = Home::new();
    assert!(home.run("doctor").exits(0).out.contains("mcpsnoop wrap"));
    assert!(!home.state("").exists());
}
