//! Command lines and files that were written for the Go mcpsnoop.

use crate::support::{Home, PING, column, every_byte};
use crate::terminal::Terminal;
use crate::web::{Listening, Upstream};
use serde_json::{Value, json};

const FILE: &str = ".mcpsnoop.toml";
const CALL: &str = concat!(
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay","#,
    r#""arguments":{"pin":"seven","card":"4111-9","note":"gull"}}}"#,
    "\n"
);
const ANSWER: &str = "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n";

#[test]
fn the_project_file_redacts_along_with_the_flags() {
    let home = Home::new();
    home.write(FILE, "\u{feff}label = till\r\nredact-key = pin\r\nredact-value = \"\\d{4}-\\d\"\r\ntrace-file = out/t.jsonl");
    let ran = home.feed("--redact-key note -- cat", CALL).exits(0);
    assert_eq!((ran.out.as_str(), ran.err.as_str()), (CALL, ""));

    let stored = String::from_utf8_lossy(&every_byte(&home.read("out/t.jsonl"))).into_owned();
    assert!(stored.contains("pay"));
    for secret in ["seven", "4111-9", "gull"] {
        assert!(!stored.contains(secret), "{secret}");
    }
    assert_eq!(home.stats("out/t.jsonl")["label"], "till");

    home.feed("--label own -w own.mcpcap -- cat", CALL);
    assert_eq!(home.stats("own.mcpcap")["label"], "own");
    assert!(!home.run("show own.mcpcap --raw c2s").out.contains("seven"));
}

#[test]
fn the_proxy_reads_the_project_file_too() {
    let home = Home::new();
    home.write(FILE, "redact-key = pin");
    let server = Upstream::new();
    let proxy = Listening::start(&home, &format!("http --target {}", server.origin));
    let _client = proxy.ask("POST /", CALL);
    server.accept().until("seven");
    crate::support::wait_until("the call", || home.run("show --raw c2s").out.contains("gull"));
    assert!(!home.run("show --raw c2s").out.contains("seven"));
}

#[test]
fn a_broken_project_file_stops_the_recording_and_not_the_server() {
    let home = Home::new();
    home.write(FILE, "redact-kye = pin");
    let ran = home.feed("-- cat", CALL).exits(0);
    assert_eq!(ran.out, CALL);
    assert!(ran.err.contains("not recording") && ran.err.contains("line 1: `redact-kye`"), "{}", ran.err);
    assert_eq!(home.session_count(), 0);

    home.write(FILE, "no-trace = 1");
    assert!(home.feed("-- cat", CALL).err.contains("sets no-trace"));
    assert_eq!(home.session_count(), 0);
}

#[test]
fn a_project_file_cannot_write_outside_its_folder_or_displace_a_file() {
    let home = Home::new();
    let outside = Home::new();
    home.write("server.js", "source");
    let escape = format!("../{}/t", outside.path("").file_name().unwrap().display());
    let mut paths = vec![escape, outside.path("t").display().to_string(), "server.js".to_owned()];
    if cfg!(unix) {
        crate::system::symlink(outside.path(""), home.path("link")).unwrap();
        crate::system::symlink(outside.path("t"), home.path("dangling")).unwrap();
        paths.extend(["link/new/t".to_owned(), "dangling".to_owned()]);
    }
    for path in &paths {
        home.write(FILE, format!("trace-file = {path}"));
        let ran = home.feed("-- cat", PING).exits(0);
        assert!(ran.err.contains("recording to the state folder"), "{path}: {}", ran.err);
    }
    assert_eq!(home.session_count(), paths.len());
    assert_eq!(outside.path("").read_dir().unwrap().count(), 0);
    assert_eq!(home.read("server.js"), b"source");
}

#[test]
fn a_server_needs_no_dashes_and_keeps_its_own_flags() {
    let home = Home::new();
    assert_eq!(home.feed("cat", PING).exits(0).out, PING);
    let printed = home.run("--label mine PEER arguments --label its --help -- x").exits(0);
    assert_eq!(printed.json(), json!(["--label", "its", "--help", "--", "x"]));
    assert_eq!(home.stats("")["label"], "mine");
    home.run("--label gone no-such-server").exits(127);
}

#[test]
fn a_word_that_is_no_server_gets_advice_and_records_nothing() {
    let home = Home::new();
    for (line, advice) in [
        ("chekc t.mcpcap", "did you mean the command `check`"),
        ("--home state stat", "did you mean the command `stats`"),
        ("frobnicate", "that is no command"),
        ("inventory --tools", "mcpsnoop doctor"),
        ("clients --format markdown", "mcpsnoop doctor"),
        ("remote me@devbox --remote-home /home/me", "ssh -N -R"),
        ("--metrics-listen :9090", "--otlp-endpoint"),
        ("--history-limit 5", "mcpsnoop prune"),
        ("stats --limit 5", "--since"),
        ("--redact-value --redact-secrets -- cat", "the pattern is missing"),
        ("--redact-value -- cat", "the pattern is missing"),
    ] {
        let error = home.run(line).exits(2).err;
        assert!(error.contains(advice), "{line}: {error}");
    }
    assert_eq!(home.session_count(), 0);
}

#[test]
#[cfg_attr(windows, ignore = "needs a terminal for stdin")]
fn a_program_that_is_typed_in_a_terminal_is_not_run() {
    let home = Home::new();
    home.write("t.mcpcap", "");
    Terminal::start(&home, "cat t.mcpcap").shows("that is no command");
    Terminal::start(&home, "./t.mcpcap").shows("mcpsnoop open FILE");
    assert_eq!(home.session_count(), 0);
}

#[test]
fn the_shims_flags_may_be_spelled_as_in_go() {
    let home = Home::new();
    let flags =
        "--no-trace=false --redact-secrets=true --label a --label b --redact-value -9 --redact-key pin";
    assert_eq!(home.feed(&format!("{flags} -- cat"), CALL).exits(0).out, CALL);
    let recorded = home.run("show b --raw c2s").exits(0).out;
    assert!(!recorded.contains("seven") && !recorded.contains("4111-9"), "{recorded}");
    home.feed("--no-trace=true --redact-value=--header=.* cat", CALL).exits(0);
    assert_eq!(home.session_count(), 1);
}

#[test]
fn the_earlier_sessions_of_a_trace_file_are_named_or_checked() {
    let home = Home::new();
    home.feed("--trace-file run.jsonl -- cat", "banner\n");
    home.feed("--trace-file run.jsonl -- cat", PING);
    assert!(home.run("check run.jsonl --fail-on invalid").exits(0).err.contains("run.1.jsonl"));
    home.run("check run.jsonl --fail-on invalid --with-earlier").exits(1);

    // A user may have left a gap in the numbers.
    std::fs::rename(home.path("run.1.jsonl"), home.path("run.3.jsonl")).unwrap();
    home.run("check run.jsonl --fail-on invalid --with-earlier").exits(1);
}

#[test]
fn no_redaction_flag_of_an_entry_is_lost_without_a_word() {
    let home = Home::new();
    let servers = json!({
        "fetched": {"command": "npx", "args": ["-y", "mcpsnoop@0.27", "--redact-secrets", "--", "cat"]},
        "flagged": {"command": "mcpsnoop", "args": ["--label", "a", "--redact-secrets", "node", "s.js"]},
        "agent": {"command": "npx", "args": ["mcpsnoop-rs", "mcp-server"]},
        "proxy": {"command": "mcpsnoop", "args": ["http", "--target", "http://localhost:1"]},
    });
    home.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    assert!(home.run("wrap").out.contains("node s.js"));
    let wrapped = home.run("wrap --all --dry-run").out;
    assert!(wrapped.contains("fetched cannot be wrapped") && wrapped.contains("wrapped agent"), "{wrapped}");
    let unwrapped = home.run("unwrap --all").out;
    assert!(unwrapped.contains("will not bring back its --redact-secrets\n"), "{unwrapped}");
    assert!(!unwrapped.contains("proxy"), "{unwrapped}");
}

#[test]
fn the_go_spellings_mean_what_ours_do() {
    let home = Home::new();
    assert_eq!(home.run("version").exits(0).out, home.run("--version").out);
    let log = "DATA/go-logs/stdio.jsonl";
    assert_eq!(home.run(&format!("stats {log} --format json")).json(), home.stats(log));
    assert_eq!(column(&home.frames(&format!("{log} -f 'status:cancel kind:req'")), "status"), ["cancelled"]);
    home.feed("-w t.mcpcap -- cat", format!("banner\n{PING}"));
    assert_eq!(column(&home.frames("t.mcpcap -f status:bad,late,mismatch"), "kind"), ["invalid"; 2]);
    home.run(&format!("mock {log} --allow-redacted")).exits(0);
    home.run(&format!("check {log} --fail-on duplicate --max-round-trips 0")).exits(0);
    home.run(&format!("check {log} --fail-on duplicate --max-round-trips 1")).exits(1);
    home.run("open --replay-target http://localhost:1 --replay-header 'a: b'").refuses("terminal");
}

#[test]
fn an_entry_without_dashes_counts_as_wrapped() {
    let home = Home::new();
    let entry = |arguments: Value| json!({"command": "mcpsnoop", "args": arguments});
    let servers = json!({
        "bare": entry(json!(["node", "a.js"])),
        "flags": entry(json!(["--otlp-endpoint", "http://c.test", "--no-trace", "npm", "run", "--", "b"])),
    });
    home.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    assert!(home.run("wrap --all").exits(0).out.contains("Nothing was changed"));
    home.run("unwrap --all").exits(0);
    let config: Value = serde_json::from_slice(&home.read(".mcp.json")).unwrap();
    assert_eq!(config["mcpServers"]["bare"], json!({"command": "node", "args": ["a.js"]}));
    assert_eq!(config["mcpServers"]["flags"], json!({"command": "npm", "args": ["run", "--", "b"]}));
}

#[test]
fn the_shim_posts_each_call_as_it_ends_and_the_rest_at_exit() {
    let home = Home::new();
    let collector = Upstream::new();
    let flags = format!("--otlp-endpoint {}/spans --otlp-header x-team=a=b --no-trace", collector.origin);
    // `cat` sends the call back as the server's own request, and the two answers end both.
    let mut shim = home.spawn(&format!("{flags} cat"));
    shim.send(CALL);
    shim.line();
    shim.send(ANSWER);
    let mut post = collector.accept();
    let head = post.head();
    assert!(head.starts_with("POST /spans ") && head.contains("x-team: a=b"), "{head}");
    assert!(post.until("}]}]}\n").contains("tools/call pay"));
    post.answer("200 OK", "{}");

    shim.send(PING);
    drop(shim.0.stdin.take());
    loop {
        let mut post = collector.accept();
        let body = post.until("}]}]}\n");
        post.answer("200 OK", "{}");
        if body.contains("\"ping\"") {
            break;
        }
    }
    assert!(shim.finish().success());
}

#[test]
fn a_collector_that_hangs_or_is_misnamed_costs_no_traffic() {
    let home = Home::new();
    let collector = Upstream::new();
    let mut shim = home.spawn(&format!("--otlp-endpoint {} -- cat", collector.origin));
    shim.send([CALL, ANSWER].concat());
    let _unanswered = collector.accept();
    shim.send("still here\n");
    assert_eq!([shim.line(), shim.line(), shim.line()][2], "still here");
    assert!(shim.finish().success());
    assert!(shim.error_line().contains("the last spans are lost"));

    let ran = home.feed("--otlp-endpoint 'no url' -- cat", PING).exits(0);
    assert_eq!(ran.out, PING);
    assert!(ran.err.contains("no spans are sent"), "{}", ran.err);
    home.run("http --target http://localhost:1 --otlp-endpoint 'no url'").refuses("--otlp-endpoint");
}
