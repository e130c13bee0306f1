//! What is kept when things break, and what hostile input costs.

use crate::support::{Home, PING, wait_until};
use crate::terminal::Terminal;
use mcpcap::{Body, Channel, Payload, Record, Start, Stream, Transport, Writer};
use std::io::{self, Read, Write};

/// The server's stdout as far as the capture holds it.
fn recorded(home: &Home, name: &str) -> Vec<u8> {
    let capture = std::fs::read(home.path(name)).unwrap_or_default();
    if capture.is_empty() {
        return Vec::new();
    }
    let mut stdout = Vec::new();
    let keep_stdout = |record: Record<'_>| {
        if let Body::Payload(payload) = record.body
            && payload.stream.channel == Channel::ServerToClient
        {
            stdout.extend_from_slice(&payload.bytes);
        }
    };
    mcpcap::read(capture.as_slice(), keep_stdout).unwrap();
    stdout
}

/// A linear congruential generator, so that every run gets the same numbers.
fn next_random(state: &mut u64) -> u64 {
    const MULTIPLIER: u64 = 6_364_136_223_846_793_005;
    *state = state.wrapping_mul(MULTIPLIER).wrapping_add(1);
    *state >> 33
}

#[test]
fn a_recorder_killed_at_any_moment_leaves_a_prefix_with_all_that_it_had_flushed() {
    let home = Home::new();
    let sent: Vec<u8> = (1..=100_000).flat_map(|number| format!("{number:0100}\n").into_bytes()).collect();
    home.write("sent", &sent);
    let mut random_state = 1;
    for round in 0..200 {
        let name = format!("{round}.mcpcap");
        let mut shim = home.spawn(&format!("-w {name} -- cat sent -"));
        let read_length = next_random(&mut random_state) % 3_000_000;
        let stdout = shim.0.stdout.as_mut().unwrap();
        io::copy(&mut stdout.take(read_length), &mut io::sink()).unwrap();
        // The other rounds may kill it before its first flush.
        if round % 2 == 1 {
            wait_until("a flush", || !recorded(&home, &name).is_empty());
        }
        let flushed = recorded(&home, &name).len();
        drop(shim);
        let kept = recorded(&home, &name);
        assert!(sent.starts_with(&kept), "round {round}");
        assert!(kept.len() >= flushed, "round {round}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn fifty_shims_with_one_file_name_keep_fifty_captures() {
    let home = Home::new();
    let mut viewer = Terminal::start(&home, "");
    let start_shim = |index| home.spawn(&format!("-w t.mcpcap -- sh -c 'echo {index}; cat'"));
    let mut shims: Vec<_> = (0..50).map(start_shim).collect();
    for shim in &mut shims {
        shim.line();
    }
    viewer.shows("50 live");
    for shim in &mut shims {
        assert!(shim.finish().success());
    }

    let sessions = home.run("ls --json").json();
    let mut indexes: Vec<u32> = Vec::new();
    for session in sessions.as_array().unwrap() {
        let stdout = recorded(&home, session["path"].as_str().unwrap());
        let line = String::from_utf8(stdout).unwrap();
        indexes.push(line.trim().parse().unwrap());
    }
    indexes.sort();
    assert_eq!(indexes, Vec::from_iter(0..50));
}

#[test]
fn a_capture_that_is_deleted_while_written_still_reaches_a_viewer_whole() {
    let home = Home::new();
    let mut shim = home.spawn("-w t.mcpcap -- cat");
    shim.send("before\n");
    wait_until("the first frame", || recorded(&home, "t.mcpcap") == b"before\n");
    std::fs::remove_file(home.path("t.mcpcap")).unwrap();
    shim.send("after\n");
    let mut viewer = Terminal::start(&home, "");
    viewer.shows("1 live").press("\r").shows("before").shows("after").shows("4/4");
    assert!(shim.finish().success());
}

fn request(id: u64) -> Payload<'static> {
    let line = PING.replace('1', &id.to_string());
    Payload::new(Stream::stdio(Channel::ClientToServer), line.into_bytes())
}

fn response(id: u64) -> Payload<'static> {
    let line = format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{}}}}\n");
    Payload::new(Stream::stdio(Channel::ServerToClient), line.into_bytes())
}

/// A capture of many chunks. Its first request is answered last, and the machine sleeps early on.
fn large_capture() -> Vec<u8> {
    const FRAMES_PER_CHUNK: u64 = 10_000;
    const FRAME_BEFORE_SLEEP: u64 = 10;
    let mut payloads = vec![request(0)];
    for id in 1..=50_000 {
        payloads.push(request(id));
        payloads.push(response(id));
    }
    payloads.push(response(0));

    let mut start = Start::default();
    start.transport = Transport::Stdio;
    let mut writer = Writer::new(Vec::new()).unwrap();
    writer.write(&Record::unnumbered(0, Body::Start(start.into()))).unwrap();
    writer.close_chunk(&Default::default()).unwrap();
    // Each frame's number is also its time.
    for (frame, payload) in (1..).zip(payloads) {
        writer.write(&Record::frame(frame, Body::Payload(payload))).unwrap();
        if frame == FRAME_BEFORE_SLEEP {
            writer.write(&Record::unnumbered(frame, Body::Clock(1 << 50))).unwrap();
        }
        if frame % FRAMES_PER_CHUNK == 0 {
            writer.close_chunk(&Default::default()).unwrap();
        }
    }
    writer.finish().unwrap();
    writer.into_inner()
}

#[test]
fn one_frame_of_a_large_capture_reads_as_it_does_among_all() {
    let home = Home::new();
    home.write("t.mcpcap", large_capture());
    let among_all = home.frames("t.mcpcap -f id:0,30000");
    assert_eq!(among_all.len(), 4);
    for frame in among_all {
        let alone = home.frames(&format!("t.mcpcap --frame {}", frame["n"]));
        assert_eq!(alone, [frame]);
    }
}

/// Tests that need the resource limits of Linux.
#[cfg(target_os = "linux")]
mod limits {
    use super::*;
    use crate::support::{MCPSNOOP, Ran, Running, run};
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    fn limit_file_size(shim: &Running, bytes: Option<u64>) {
        let limit = Rlimit { current: bytes, maximum: None };
        prlimit(Some(Pid::from_child(&shim.0)), Resource::Fsize, limit).unwrap();
    }

    fn assert_echoes(shim: &mut Running, line: &str) {
        shim.send(format!("{line}\n"));
        assert_eq!(shim.line(), line);
    }

    #[test]
    fn a_disk_that_fills_and_recovers_costs_nothing_that_fits_in_the_queue() {
        let home = Home::new();
        let mut shim = home.spawn("-w t.mcpcap -- cat");
        assert_echoes(&mut shim, "before");
        wait_until("the first frame", || recorded(&home, "t.mcpcap") == b"before\n");

        // The next write gets a few bytes in before it fails.
        let capture_size = home.read("t.mcpcap").len() as u64;
        limit_file_size(&shim, Some(capture_size + 5));
        assert_echoes(&mut shim, "while full");
        assert!(shim.error_line().contains("cannot write"));
        assert_echoes(&mut shim, "still full");

        limit_file_size(&shim, None);
        wait_until("the backlog", || recorded(&home, "t.mcpcap") == b"before\nwhile full\nstill full\n");
        assert!(shim.finish().success());
        assert_eq!(home.run("show t.mcpcap").err, "");
    }

    /// Runs mcpsnoop with about 1 GB of memory.
    fn run_capped(home: &Home, line: &str) -> Ran {
        let script = format!("ulimit -d 1000000; exec \"$0\" {line}");
        run(home.program("sh").args(["-c", &script, MCPSNOOP]), b"")
    }

    fn capture_of(bodies: impl IntoIterator<Item = Body<'static>>) -> Vec<u8> {
        let mut writer = Writer::new(Vec::new()).unwrap();
        for body in bodies {
            writer.write(&Record::frame(0, body)).unwrap();
        }
        writer.finish().unwrap();
        writer.into_inner()
    }

    #[test]
    fn an_endless_record_is_reported_as_damage_under_a_memory_cap() {
        const FILE_HEADER_LEN: usize = 38;
        // In MessagePack, this opens an array of one element.
        const ARRAY_START: u8 = 0x91;
        let home = Home::new();
        let mut capture = capture_of([]);
        capture.truncate(FILE_HEADER_LEN);
        let mut encoder = zstd::Encoder::new(capture, 1).unwrap();
        let mebibyte = vec![ARRAY_START; 1 << 20];
        for _ in 0..2048 {
            encoder.write_all(&mebibyte).unwrap();
        }
        home.write("endless", encoder.finish().unwrap());
        assert!(run_capped(&home, "stats endless").err.contains("damaged"));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn the_shim_reserves_little_address_space() {
        // With an arena for each thread, glibc would reserve more than all the rest.
        let script = "MALLOC_ARENA_MAX=1 exec \"$0\" -- sh -c 'grep VmSize /proc/$PPID/status'";
        let status = run(Home::new().program("sh").args(["-c", script, MCPSNOOP]), b"").out;
        let kibibytes: u64 = status.split_whitespace().nth(1).unwrap().parse().unwrap();
        assert!(kibibytes < 500 << 10, "{status}");
    }

    #[test]
    fn a_decompression_bomb_is_refused_under_a_memory_cap() {
        let home = Home::new();
        let comments = (0..200).map(|_| Body::Comment("a".repeat(7 << 20)));
        home.write("bomb", capture_of(comments));
        run_capped(&home, "stats bomb").refuses("expands");
    }

    /// Records `deep`, in which a schema, a call's arguments and a result are all deeply nested.
    fn record_deep_json(home: &Home) {
        const DEPTH: usize = 50_000;
        let deep = format!("{}1{}", r#"[{"a":"#.repeat(DEPTH), "}]".repeat(DEPTH));
        let list = r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#;
        let tool = format!(r#"{{"name":"t","inputSchema":{{"type":"object","x":{deep}}}}}"#);
        let listing = format!(r#"{{"jsonrpc":"2.0","id":0,"result":{{"tools":[{tool}]}}}}"#);
        let params = format!(r#"{{"name":"t","arguments":{{"a":{deep}}}}}"#);
        let call = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
        let result = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{deep}}}"#);
        home.write("server", format!("read a; echo '{listing}'; read b; echo '{result}'"));
        home.feed("-w deep -- sh server", format!("{list}\n{call}\n")).exits(0);
    }

    #[test]
    fn every_command_takes_deeply_nested_json_under_a_memory_cap() {
        let home = Home::new();
        record_deep_json(&home);
        for line in [
            "export deep -T json",
            "export deep -T text",
            "export deep -T html",
            "export deep -T har",
            "export deep -T otlp",
            "show deep",
            "stats deep",
            "check deep",
            "diff deep deep",
            "share deep -o copy --redact-path '$..a'",
            "replay deep --dry-run",
        ] {
            let ran = run_capped(&home, line);
            assert!(matches!(ran.code, Some(0 | 1)), "{line}: {}", ran.err);
            assert!(!ran.out.is_empty(), "{line}: {}", ran.err);
        }
    }
}
