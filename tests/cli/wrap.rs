//! `wrap` and `unwrap`, on the files of every client.

use crate::sdk::{Era, converse_with};
use crate::support::{Home, MCPSNOOP, column, peer, run};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;

const CLAUDE_DESKTOP: &str = if cfg!(target_os = "macos") {
    "Library/Application Support/Claude/claude_desktop_config.json"
} else if cfg!(windows) {
    "AppData/Roaming/Claude/claude_desktop_config.json"
} else {
    ".config/Claude/claude_desktop_config.json"
};
const GOOSE: &str = if cfg!(windows) {
    "AppData/Roaming/Block/goose/config/config.yaml"
} else {
    ".config/goose/config.yaml"
};
const ZED: &str =
    if cfg!(windows) { "AppData/Roaming/zed/settings.json" } else { ".config/zed/settings.json" };
const CLAUDE_CODE_CONFIG: &str =
    r#"{"n":1e+300,"projects":{"/p":{"mcpServers":{"code":{"command":"cat","args":[],"env":{}}}}}}"#;
const VSCODE_CONFIG: &str = concat!(
    r#"{"servers": {"vscode": {"command": "cat", "args": ["${input:f}",],}, /* c */ "#,
    r#""far": {"url": "https://tides.test/mcp"}}}"#,
);
const CODEX_CONFIG: &str = "model = 'm'\n\n[mcp_servers.codex]\ncommand = \"cat\" # c\n";

/// The text of each file, by its path from the home folder.
type Files = BTreeMap<&'static str, String>;

fn json_config(key: &str, server: &str) -> String {
    format!("{{\n  \"{key}\": {{\n    \"{server}\": {{\n      \"command\": \"cat\"\n    }}\n  }}\n}}\n")
}

/// Gives every client one stdio server that is named after it. `work` is a repository.
fn write_client_configs(home: &Home) -> Files {
    let saved_on_windows = format!("\u{feff}{}", json_config("mcpServers", "desktop").replace('\n', "\r\n"));
    let files = Files::from([
        (CLAUDE_DESKTOP, saved_on_windows),
        (".claude.json", CLAUDE_CODE_CONFIG.to_owned()),
        (".cursor/mcp.json", json_config("mcpServers", "cursor")),
        ("work/.vscode/mcp.json", VSCODE_CONFIG.to_owned()),
        (".codeium/windsurf/mcp_config.json", json_config("mcpServers", "windsurf")),
        (".codex/config.toml", CODEX_CONFIG.to_owned()),
        (".gemini/settings.json", json_config("mcpServers", "gemini")),
        (".config/opencode/opencode.jsonc", r#"{"mcp": {"opencode": {"command": ["cat"]}}}"#.to_owned()),
        (".copilot/mcp-config.json", json_config("mcpServers", "copilot")),
        (".cline/data/settings/cline_mcp_settings.json", json_config("mcpServers", "cline")),
        (GOOSE, "extensions:\n  goose:\n    cmd: cat\n    args: []\n".to_owned()),
        (ZED, format!("// c\n{}", json_config("context_servers", "zed"))),
    ]);
    for (name, text) in &files {
        home.write(name, text);
    }
    home.write("work/.git/HEAD", "");
    home.write("work/src/a", "");
    files
}

fn read_text(home: &Home, name: &str) -> String {
    String::from_utf8(home.read(name)).unwrap()
}

fn read_again(home: &Home, files: &Files) -> Files {
    files.keys().map(|&name| (name, read_text(home, name))).collect()
}

/// The texts of all backups, sorted.
fn backups(home: &Home) -> Vec<String> {
    let mut texts = Vec::new();
    for backup in fs::read_dir(home.state("backups")).unwrap() {
        texts.push(fs::read_to_string(backup.unwrap().path()).unwrap());
    }
    texts.sort();
    texts
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[test]
fn every_client_is_wrapped_and_unwrapped_to_the_same_bytes() {
    let home = Home::new();
    let original = write_client_configs(&home);
    let in_project = |line: &str| run(home.command(line).current_dir(home.path("work/src")), b"").exits(0);

    let quoted_program = json!(std::path::absolute(MCPSNOOP).unwrap());
    assert_contains(&in_project("wrap --all --dry-run").out, &format!("+command = {quoted_program} # c"));
    assert_eq!(read_again(&home, &original), original);

    let output = in_project("wrap --all").out;
    assert_contains(&output, "mcpsnoop http --target https://tides.test/mcp");
    assert!(output.lines().last().unwrap().starts_with("Restart Claude Desktop, Claude Code"), "{output}");
    let listed = in_project("wrap --json").json();
    let wrapped_servers = listed.as_array().unwrap().iter().filter(|server| server["wrapped"] == true);
    assert_eq!(
        column(wrapped_servers, "name").join(" "),
        "desktop code cursor vscode windsurf codex gemini zed opencode copilot cline goose"
    );

    let wrapped = read_again(&home, &original);
    assert_contains(&in_project("wrap --all").out, "Nothing was changed");
    assert_eq!(read_again(&home, &original), wrapped);
    let mut original_texts: Vec<String> = original.values().cloned().collect();
    original_texts.sort();
    assert_eq!(backups(&home), original_texts);

    in_project("unwrap --all");
    assert_eq!(read_again(&home, &original), original);
}

#[cfg(unix)]
#[test]
fn a_config_that_is_a_link_into_dotfiles_stays_one_and_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let home = Home::new();
    home.write("dotfile", json_config("mcpServers", "tides"));
    let dotfile = home.path("dotfile");
    let link = home.path(".mcp.json");
    symlink("dotfile", &link).unwrap();
    fs::set_permissions(&dotfile, fs::Permissions::from_mode(0o640)).unwrap();

    home.run("wrap tides").exits(0);
    assert_contains(&read_text(&home, "dotfile"), MCPSNOOP);
    assert!(link.is_symlink());
    assert_eq!(dotfile.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn ambiguity_and_broken_files_change_nothing() {
    let home = Home::new();
    let config = r#"{"mcpServers": {"tides": {"command": "cat"}, "odd": {"command": "npx -y tides"}}}"#;
    home.write(".cursor/mcp.json", config);
    home.write(".mcp.json", config);
    home.write(".gemini/settings.json", "{\n  \"mcpServers\": {}\n  \"theme\": 1\n}");

    let ambiguous = home.run("wrap tides");
    assert_contains(&ambiguous.err, "--client cursor");
    assert_contains(&ambiguous.err, "settings.json: line 2, column 19");
    ambiguous.refuses("2 servers are called tides");
    home.run("wrap tide").refuses("there are tides, odd");
    home.run("wrap odd --client cursor").refuses("move those to args");
    home.run("wrap --all --config .gemini/settings.json").refuses("line 2");
    assert_eq!(read_text(&home, ".mcp.json"), config);
    assert_eq!(read_text(&home, ".cursor/mcp.json"), config);

    assert_contains(&home.run("wrap tides --client cursor").exits(0).out, "Restart Cursor");
    assert_contains(&home.run("unwrap tides").exits(0).out, "unwrapped tides");
}

#[test]
fn entries_and_flags_that_will_not_work_are_named() {
    let home = Home::new();
    let servers = json!({
        "typo": {"command": "mcpsnoop", "args": ["--redact-secret", "--", "cat"]},
        "undashed": {"command": "mcpsnoop", "args": ["--lable", "u", "cat"]},
        "away": {"command": "mcpsnoop", "args": ["--home", "/a", "--", "cat"]},
        "one": {"url": "https://one.test/mcp"},
        "two": {"url": "https://two.test/mcp"},
    });
    home.write(".mcp.json", json!({"mcpServers": servers}).to_string());

    let output = home.run("wrap --all").exits(0).out;
    assert_contains(&output, "cannot start: unexpected argument '--redact-secret'");
    assert_contains(&output, "with an unknown flag");
    assert_contains(&output, "records to /a");
    assert_contains(&output, "one.test/mcp --listen :7000");
    assert_contains(&output, "two.test/mcp --listen :7001");
    assert_contains(&output, "Nothing was changed");

    home.run("wrap one --scope projct").refuses("no server has the scope projct; there are project");
    home.write("t.json", json!({"mcpservers": servers}).to_string());
    home.run("wrap one --config t.json").refuses("t.json has no servers under mcpServers or");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_wrapped_entry_records_and_replays_with_its_own_keys() {
    let home = Home::new();
    let secret = "Zq7".repeat(8);
    // This server starts only if it gets the secret both as a variable and as an argument.
    home.write("server", format!("[ \"$TIDE_KEY $2\" = '{secret} {secret}' ] && exec {} serve", peer()));
    let entry = json!({"command": "sh", "args": ["server", "--token", secret], "env": {"TIDE_KEY": secret}});
    home.write(".cursor/mcp.json", json!({"mcpServers": {"my tides": entry}}).to_string());
    let mcpsnoop = |line: &str| run(home.command(line).env("MCPSNOOP_HOME", "elsewhere"), b"").exits(0);
    mcpsnoop("wrap 'my tides'");

    // The entry is started as a client would, without `MCPSNOOP_HOME`.
    let config: Value = serde_json::from_slice(&home.read(".cursor/mcp.json")).unwrap();
    let wrapped = &config["mcpServers"]["my tides"];
    let mut command = home.program(wrapped["command"].as_str().unwrap());
    for argument in wrapped["args"].as_array().unwrap() {
        command.arg(argument.as_str().unwrap());
    }
    command.env("TIDE_KEY", &secret);
    converse_with(command, Era::Legacy);

    assert!(mcpsnoop("wrap --json").json()[0]["last_seen"].is_string());
    assert!(!mcpsnoop("wrap").out.contains(&secret));
    let replayed = mcpsnoop("replay 'my tides' --yes");
    assert_contains(&replayed.err, "TIDE_KEY from");
    assert!(!replayed.err.contains(&secret), "{}", replayed.err);
}

#[test]
fn the_listing_speaks_of_a_recording_only_when_a_server_is_wrapped() {
    let home = Home::new();
    let remote = json!({"url": "https://tides.test/mcp"});
    home.write(".cursor/mcp.json", json!({"mcpServers": {"remote": remote}}).to_string());
    assert_contains(&home.run("wrap").exits(0).err, "none of these can be wrapped");

    home.write(".gemini/settings.json", json_config("mcpServers", "tides"));
    assert_contains(&home.run("wrap").exits(0).err, "add its name, such as tides");

    home.run("wrap tides").exits(0);
    assert_contains(&home.run("wrap").exits(0).err, "stops the recording");
}

#[test]
fn no_secret_of_a_config_is_printed() {
    let home = Home::new();
    let secret = "s3cr3t".repeat(4);
    let config = json!({"mcpServers": {
        "path": {"url": format!("https://tides.test/s/{secret}1/mcp")},
        "query": {"url": format!("https://harbor:{secret}2@tides.test/mcp?profile={secret}3")},
        "bridge": {"command": "cat", "args": [format!("https://tides.test/{secret}4")]},
        "flag": {"args": ["--token", format!("{secret}5")], "command": "cat"},
        "bare": {"args": [format!("{secret}6")], "command": "cat", "note": format!("was {secret}7")},
    }});
    home.write(".cursor/mcp.json", format!("{config:#}"));
    for command in ["wrap", "wrap --all --dry-run", "wrap --all", "unwrap --all --dry-run", "doctor --json"] {
        let ran = home.run(command);
        assert!(!ran.out.is_empty() && !ran.out.contains(&secret), "{command}: {}", ran.out);
    }
    let advice = home.run("wrap path query").out;
    assert_contains(&advice, "http://localhost:7000/\n");
    assert_contains(&advice, "http://localhost:7001/mcp\n");
    assert_contains(&advice, "put the whole URL");
}

#[test]
fn a_clients_own_variable_says_where_its_file_is() {
    let home = Home::new();
    home.write(".gemini/settings.json", json_config("mcpServers", "unread"));
    home.write("elsewhere/.gemini/settings.json", json_config("mcpServers", "gemini"));
    home.write("work/.github/mcp.json", r#"{"bare": {"command": "cat"}}"#);
    let mut command = home.command("wrap --json");
    command.env("GEMINI_CLI_HOME", home.path("elsewhere")).current_dir(home.path("work"));
    let listed = run(&mut command, b"").json();
    assert_eq!(column(listed.as_array().unwrap(), "name"), ["gemini", "bare"]);
}

#[test]
fn a_program_in_a_cache_is_copied_before_a_config_names_it() {
    let name = format!("mcpsnoop{}", std::env::consts::EXE_SUFFIX);
    for (folder, is_cache) in [
        (".npm/_npx/ab12/node_modules/tool", true),
        ("uv/archive-v0/ab12/bin", true),
        ("bunx-501-tool/bin", true),
        ("tools/lasting/bin", false),
        ("dlx-tools/bin", false),
    ] {
        let home = Home::new();
        for marker in ["uv/CACHEDIR.TAG", "uv/archive-v0/ab12/pyvenv.cfg"] {
            home.write(marker, "");
        }
        for marker in ["tools/lasting/CACHEDIR.TAG", "tools/lasting/pyvenv.cfg"] {
            home.write(marker, "");
        }
        let program = home.path(folder).join(&name);
        fs::create_dir_all(home.path(folder)).unwrap();
        // Windows cannot delete a link to a program that other tests are running.
        if cfg!(windows) || fs::hard_link(MCPSNOOP, &program).is_err() {
            fs::copy(MCPSNOOP, &program).unwrap();
        }
        home.write(".mcp.json", json!({"mcpServers": {"echo": {"command": "cat"}}}).to_string());
        crate::support::run(home.program(program.to_str().unwrap()).args(["wrap", "echo"]), b"").exits(0);

        fs::remove_file(&program).unwrap();
        let config: Value = serde_json::from_slice(&home.read(".mcp.json")).unwrap();
        let command = config["mcpServers"]["echo"]["command"].as_str().unwrap();
        assert_eq!(home.program(command).arg("--version").output().is_ok(), is_cache, "{command}");
    }
}
