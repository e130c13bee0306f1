//! Neither side can tell that the shim is there.

use crate::support::{Home, MCPSNOOP, PING, column, run, signal, wait_until};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;

#[test]
fn every_stream_passes_and_comes_back_exactly() {
    let (home, bytes) = (Home::new(), b"{\"a\":1}\r\n\xff\xfe\0\n\n\x1b[2Jno line end");
    let ran = home.feed("-- sh -c 'cat; printf \"warn\\r\\nhalf\" >&2; exit 7'", bytes).exits(7);
    assert_eq!((ran.bytes.as_slice(), ran.err.as_str()), (&bytes[..], "warn\r\nhalf"));
    for (stream, expected) in [("c2s", &bytes[..]), ("s2c", bytes), ("stderr", b"warn\r\nhalf")] {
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
fn a_line_over_the_limit_passes_whole_and_is_recorded_as_cut() {
    let home = Home::new();
    let script =
        r#"printf '{"result":"'; head -c 209715200 /dev/zero | tr '\0' a; echo '","jsonrpc":"2.0","id":1}'"#;
    home.write("server", format!("read line; {script}"));
    assert_eq!(home.feed("-- sh server", PING).exits(0).bytes.len(), (200 << 20) + 37);
    let stats = home.stats("");
    assert_eq!(
        (&stats["calls"]["ok"], &stats["largest"][0]["result_bytes"]),
        (&1.into(), &((200 << 20) + 37).into())
    );
    assert!(column(&home.findings(""), "rule").contains(&"message-cut".to_owned()));
    let raw = home.run("show --raw s2c");
    assert!(raw.bytes.len() == 128 << 20 && raw.err.contains("cut short"), "{}", raw.err);
}

#[test]
fn the_end_of_stdout_passes_while_the_server_lives() {
    let home = Home::new();
    let mut shim = home.spawn("-- sh -c 'exec >&-; read line; exit 4'");
    assert_eq!(shim.0.stdout.as_mut().unwrap().read(&mut [0]).unwrap(), 0);
    assert_eq!(shim.finish().code(), Some(4));
}

#[test]
fn signals_reach_the_server_as_themselves() {
    for (number, name) in [(libc::SIGTERM, "TERM"), (libc::SIGINT, "INT"), (libc::SIGHUP, "HUP")] {
        let home = Home::new();
        let mut shim = home.spawn("-- cat");
        shim.send(PING);
        shim.line();
        signal(shim.0.id(), number);
        let stdin = shim.0.stdin.take();
        assert_eq!(shim.finish().signal(), Some(number));
        drop(stdin);
        assert_eq!(
            home.stats("")["ended"],
            format!("the server was ended by SIG{name}, which the client sent")
        );
    }
}

#[test]
fn a_signal_that_the_shim_starts_out_ignoring_is_ignored_by_the_server() {
    let home = Home::new();
    home.write("server", "kill -HUP $$; echo alive");
    let mut launcher = home.program("sh");
    launcher.args(["-c", "trap '' HUP; exec \"$0\" -- sh server", MCPSNOOP]);
    assert_eq!(run(&mut launcher, b"").exits(0).out, "alive\n");
}

#[test]
fn a_grandchild_that_holds_a_pipe_does_not_keep_the_shim_alive() {
    let home = Home::new();
    let mut shim = home.spawn("-- sh -c 'sleep 600 & echo $!'");
    let grandchild = shim.line().parse().unwrap();
    assert!(shim.finish().success());
    signal(grandchild, libc::SIGKILL);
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
        std::fs::read_to_string(format!("/proc/{server}/stat")).map_or(true, |stat| stat.contains(") Z "))
    });
    let shown = home.run("show --raw s2c").exits(0);
    assert!(shown.out == server + "\n" && !shown.err.contains("warning"), "{shown:?}");
}

#[test]
fn a_command_that_cannot_start_says_why() {
    let home = Home::new();
    home.write("notes", "");
    for (program, code, cause) in
        [("no-such-server", 127, "not found on PATH"), ("./notes", 126, "Permission denied")]
    {
        let ran = home.run(&format!("-- {program}")).exits(code);
        assert!(ran.err.contains(program) && ran.out.is_empty());
        assert!(home.stats("")["ended"].as_str().unwrap().contains(cause));
    }
}

#[test]
fn traffic_outlives_a_capture_that_cannot_be_written() {
    let home = Home::new();
    home.write("file", "");
    let mut commands = [home.command("-- cat"), home.command("-- cat"), home.program("sh")];
    commands[0].env("HOME", home.path("missing"));
    commands[1].env("MCPSNOOP_HOME", home.path("file/state"));
    commands[2].args(["-c", "ulimit -f 0; exec \"$0\" -w full.mcpcap -- cat", MCPSNOOP]);
    for mut command in commands {
        let ran = run(&mut command, PING.repeat(50_000).as_bytes()).exits(0);
        assert_eq!(ran.bytes.len(), PING.len() * 50_000);
        assert!(ran.err.starts_with("mcpsnoop: warning: ") && ran.err.lines().count() == 1, "{}", ran.err);
    }
}

#[test]
fn a_stalled_write_costs_a_counted_gap_and_no_traffic() {
    let home = Home::new();
    assert!(home.program("mkfifo").arg("pipe").status().unwrap().success());
    let mut shim = home.spawn("-w pipe -- sh -c 'head -c 90000000 /dev/urandom | base64; read line'");
    let mut pipe = std::fs::File::open(home.path("pipe")).unwrap();
    let lines = (120_000_000_u64).div_ceil(76);
    let passed =
        std::io::copy(&mut shim.0.stdout.as_mut().unwrap().take(120_000_000), &mut std::io::sink()).unwrap();
    assert_eq!(passed, 120_000_000);
    assert!(crate::support::read_line(shim.0.stderr.as_mut().unwrap()).contains("stalled"));
    let mut rest = shim.0.stdout.take().unwrap();
    let drain = std::thread::spawn(move || std::io::copy(&mut rest, &mut std::io::sink()));
    drop(shim.0.stdin.take());
    std::io::copy(&mut pipe, &mut std::fs::File::create(home.path("kept.mcpcap")).unwrap()).unwrap();
    drain.join().unwrap().unwrap();
    let stats = home.stats("kept.mcpcap -f kind:invalid");
    let (kept, dropped) = (stats["frames"].as_u64().unwrap(), stats["dropped"].as_u64().unwrap());
    assert!(dropped > 0 && kept + dropped == lines, "{kept} kept and {dropped} dropped of {lines}");
    assert!(column(&home.findings("kept.mcpcap"), "rule").contains(&"capture-gap".to_owned()));
}

#[test]
fn a_restarted_server_does_not_overwrite_its_capture() {
    let home = Home::new();
    for word in ["first", "second", "third"] {
        home.run(&format!("--trace-file t.mcpcap -- echo {word}")).exits(0);
    }
    let said = ["t.1", "t.2", "t"].map(|name| home.run(&format!("show {name}.mcpcap --raw s2c")).out);
    assert_eq!(said, ["first\n", "second\n", "third\n"]);
    assert_eq!(home.run("ls --json").json().as_array().unwrap().len(), 3);
}

#[test]
fn credentials_on_the_command_line_and_in_the_environment_are_not_recorded() {
    let (home, secret) = (Home::new(), "Zq7".repeat(8));
    run(
        home.command(&format!("-w t.mcpcap -- true --token {secret} -e API_KEY={secret}"))
            .env("OTHER", &secret),
        b"",
    )
    .exits(0);
    let content =
        String::from_utf8_lossy(&zstd::decode_all(home.read("t.mcpcap").as_slice()).unwrap()).into_owned();
    assert!(content.contains("OTHER") && content.contains("API_KEY") && !content.contains(&secret));
}
