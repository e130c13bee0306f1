//! The stdio shim: neither side can tell that it is there.

use crate::support::{Home, MCPSNOOP, PING, column, run, wait_until};
use std::fs::File;
use std::io::{self, Read};

fn has_finding(home: &Home, capture: &str, rule: &str) -> bool {
    home.findings(capture).iter().any(|finding| finding["rule"] == rule)
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn every_stream_passes_and_comes_back_exactly() {
    let home = Home::new();
    let sent: &[u8] = b"{\"a\":1}\r\n\xff\xfe\0\n\n\x1b[2Jno line end";
    let ran = home.feed("-- sh -c 'cat; printf \"warn\\r\\nhalf\" >&2; exit 7'", sent).exits(7);
    assert_eq!(ran.bytes, sent);
    assert_eq!(ran.err, "warn\r\nhalf");
    for (stream, expected) in [("c2s", sent), ("s2c", sent), ("stderr", b"warn\r\nhalf")] {
        assert_eq!(home.run(&format!("show --raw {stream}")).exits(0).bytes, expected);
    }
    assert!(!home.run("show").out.contains('\x1b'));
}

#[test]
fn half_a_line_passes_at_once_and_reads_as_one_frame() {
    let home = Home::new();
    let mut shim = home.spawn("-- cat");
    shim.send(&PING[..9]);
    shim.0.stdout.as_mut().unwrap().read_exact(&mut [0; 9]).unwrap();
    wait_until("the fragments", || column(&home.frames(""), "size") == ["9", "9"]);
    shim.send(&PING[9..]);
    shim.line();
    shim.finish();
    assert_eq!(column(&home.frames("-f -kind:event"), "method"), ["ping", "ping"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_line_over_the_limit_passes_whole_and_is_recorded_as_cut() {
    const TEXT_LEN: usize = 200 << 20;
    const BEFORE: &str = r#"{"result":""#;
    const AFTER: &str = r#"","jsonrpc":"2.0","id":1}"#;
    let line_length = BEFORE.len() + TEXT_LEN + AFTER.len() + "\n".len();
    let home = Home::new();
    let print_text = format!(r"head -c {TEXT_LEN} /dev/zero | tr '\0' a");
    home.write("server", format!("read line; printf '{BEFORE}'; {print_text}; echo '{AFTER}'"));
    assert_eq!(home.feed("-- sh server", PING).exits(0).bytes.len(), line_length);

    let stats = home.stats("");
    assert_eq!(stats["calls"]["ok"], 1);
    assert_eq!(stats["largest"][0]["result_bytes"], line_length);
    assert!(has_finding(&home, "", "message-cut"));
    let raw = home.run("show --raw s2c");
    assert_eq!(raw.bytes.len(), mcpcap::MESSAGE_LIMIT);
    assert!(raw.err.contains("cut short"), "{}", raw.err);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn the_end_of_stdout_passes_while_the_server_lives() {
    let home = Home::new();
    let mut shim = home.spawn("-- sh -c 'exec >&-; read line; exit 4'");
    assert_eq!(shim.0.stdout.as_mut().unwrap().read(&mut [0]).unwrap(), 0);
    assert_eq!(shim.finish().code(), Some(4));
}

#[cfg(unix)]
#[test]
fn signals_reach_the_server_as_themselves() {
    use std::os::unix::process::ExitStatusExt;

    for (number, name) in [(libc::SIGTERM, "TERM"), (libc::SIGINT, "INT"), (libc::SIGHUP, "HUP")] {
        let home = Home::new();
        let mut shim = home.spawn("-- cat");
        shim.send(PING);
        shim.line();
        crate::system::signal(shim.0.id(), number);
        // Stdin stays open, so that only the signal can end the server.
        let stdin = shim.0.stdin.take();
        assert_eq!(shim.finish().signal(), Some(number));
        drop(stdin);
        assert_eq!(
            home.stats("")["ended"],
            format!("the server was ended by SIG{name}, which the client sent")
        );
    }
}

#[cfg(unix)]
#[test]
fn a_signal_that_the_shim_starts_out_ignoring_is_ignored_by_the_server() {
    let home = Home::new();
    home.write("server", "kill -HUP $$; echo alive");
    let mut launcher = home.program("sh");
    launcher.args(["-c", "trap '' HUP; exec \"$0\" -- sh server", MCPSNOOP]);
    assert_eq!(run(&mut launcher, b"").exits(0).out, "alive\n");
}

#[cfg(unix)]
#[test]
fn a_grandchild_that_holds_a_pipe_does_not_keep_the_shim_alive() {
    let home = Home::new();
    let mut shim = home.spawn("-- sh -c 'sleep 600 & echo $!'");
    let grandchild = shim.line().parse().unwrap();
    assert!(shim.finish().success());
    crate::system::kill(grandchild);
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_shim_leaves_a_capture_and_no_server() {
    let home = Home::new();
    let mut shim = home.spawn("-- sh -c 'echo $$; exec sleep 600'");
    let server = shim.line();
    wait_until("the frame", || home.frames("").len() == 1);
    drop(shim);
    wait_until("the server to end", || {
        match std::fs::read_to_string(format!("/proc/{server}/stat")) {
            // A zombie has ended, and only waits to be reaped.
            Ok(stat) => stat.contains(") Z "),
            Err(_) => true,
        }
    });
    let shown = home.run("show --raw s2c").exits(0);
    assert_eq!(shown.out, format!("{server}\n"));
    assert!(!shown.err.contains("warning"), "{}", shown.err);
}

#[test]
fn a_command_that_cannot_start_says_why() {
    let home = Home::new();
    home.write("notes", "");
    let refusal = if cfg!(windows) { "os error 193" } else { "Permission denied" };
    let cases = [("no-such-server", 127, "not found on PATH"), ("./notes", 126, refusal)];
    for (program, code, cause) in cases {
        let ran = home.run(&format!("-- {program}")).exits(code);
        assert!(ran.err.contains(program), "{}", ran.err);
        assert_eq!(ran.out, "");
        let ended = home.stats("")["ended"].to_string();
        assert!(ended.contains(cause), "{ended}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn traffic_outlives_a_capture_that_cannot_be_written() {
    let home = Home::new();
    let mut without_home = home.command("-- cat");
    without_home.env("HOME", home.path("missing"));
    home.write("file", "");
    let mut state_under_a_file = home.command("-- cat");
    state_under_a_file.env("MCPSNOOP_HOME", home.path("file/state"));
    let mut with_size_limit = home.program("sh");
    with_size_limit.args(["-c", "ulimit -f 0; exec \"$0\" -w full.mcpcap -- cat", MCPSNOOP]);

    let sent = PING.repeat(50_000);
    for mut command in [without_home, state_under_a_file, with_size_limit] {
        let ran = run(&mut command, sent.as_bytes()).exits(0);
        assert_eq!(ran.bytes.len(), sent.len());
        assert!(ran.err.starts_with("mcpsnoop: warning: "), "{}", ran.err);
        assert_eq!(ran.err.lines().count(), 1, "{}", ran.err);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_stalled_write_costs_a_counted_gap_and_no_traffic() {
    const RANDOM_LEN: u64 = 90_000_000;
    const BASE64_LEN: u64 = RANDOM_LEN / 3 * 4;
    const LINE_LEN: u64 = 76;
    let home = Home::new();
    assert!(home.program("mkfifo").arg("pipe").status().unwrap().success());
    let server = format!("head -c {RANDOM_LEN} /dev/urandom | base64; read line");
    let mut shim = home.spawn(&format!("-w pipe -- sh -c '{server}'"));

    // Nothing reads the capture yet, and the traffic passes all the same.
    let mut capture_pipe = File::open(home.path("pipe")).unwrap();
    let mut stdout = shim.0.stdout.take().unwrap();
    let passed = io::copy(&mut stdout.by_ref().take(BASE64_LEN), &mut io::sink()).unwrap();
    assert_eq!(passed, BASE64_LEN);
    assert!(shim.error_line().contains("stalled"));

    let drain = std::thread::spawn(move || io::copy(&mut stdout, &mut io::sink()));
    drop(shim.0.stdin.take());
    let mut capture = File::create(home.path("kept.mcpcap")).unwrap();
    io::copy(&mut capture_pipe, &mut capture).unwrap();
    drain.join().unwrap().unwrap();

    let stats = home.stats("kept.mcpcap -f kind:invalid");
    let kept = stats["frames"].as_u64().unwrap();
    let dropped = stats["dropped"].as_u64().unwrap();
    assert!(dropped > 0);
    assert_eq!(kept + dropped, BASE64_LEN.div_ceil(LINE_LEN), "{kept} kept and {dropped} dropped");
    assert!(has_finding(&home, "kept.mcpcap", "capture-gap"));
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn a_restarted_server_does_not_overwrite_its_capture() {
    let home = Home::new();
    for word in ["first", "second", "third"] {
        home.run(&format!("--trace-file t.mcpcap -- echo {word}")).exits(0);
    }
    let recorded = ["t.1", "t.2", "t"].map(|name| home.run(&format!("show {name}.mcpcap --raw s2c")).out);
    assert_eq!(recorded, ["first\n", "second\n", "third\n"]);
    assert_eq!(home.run("ls --json").json().as_array().unwrap().len(), 3);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn credentials_on_the_command_line_and_in_the_environment_are_not_recorded() {
    let home = Home::new();
    let secret = "Zq7".repeat(8);
    let mut command = home.command(&format!("-w t.mcpcap -- true --token {secret} -e API_KEY={secret}"));
    command.env("OTHER", &secret);
    run(&mut command, b"").exits(0);

    let records = zstd::decode_all(home.read("t.mcpcap").as_slice()).unwrap();
    let records = String::from_utf8_lossy(&records);
    assert!(records.contains("OTHER"));
    assert!(records.contains("API_KEY"));
    assert!(!records.contains(&secret));
}
