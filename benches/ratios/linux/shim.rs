//! What the shim adds to traffic, against the plainest relay: `cat | server | cat`.

use super::captures;
use super::measure::{self, Bench, compare, on_one_core};
use super::report;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

const RELAY: &str = "the relay";
const ECHO_SERVER: &str = "SELF serve echo";
const BUFFER_SIZE: usize = 64 * 1024;

pub fn run(bench: &Bench) {
    on_one_core(|| round_trips(bench, "200-byte round trip, one core", 200, 20_000, 1.05));
    round_trips(bench, "1 MB round trip, a burst of 30", 1_000_000, 30, 1.25);
    flood(bench);

    let wrapped = || time_first_answer(shim(bench));
    let bare = || time_first_answer(bench.command(ECHO_SERVER));
    report::difference("added to a server's start", compare(101, wrapped, bare), 2.0);
    report::against_floor(compare(101, wrapped, || time_first_answer(floor(bench))));

    at_rest(bench);
}

/// A server that answers each line with itself, once it has all of it.
pub fn serve_echo() {
    // A `File` avoids the line buffering of `Stdout`.
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned().unwrap());
    let mut input = BufReader::with_capacity(BUFFER_SIZE, io::stdin());
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line).unwrap() > 0 {
        output.write_all(&line).unwrap();
        line.clear();
    }
}

fn shim(bench: &Bench) -> Command {
    bench.command(&format!("mcpsnoop -- {ECHO_SERVER}"))
}

fn floor(bench: &Bench) -> Command {
    bench.command(&format!("SELF floor shim {ECHO_SERVER}"))
}

fn relay(bench: &Bench) -> Command {
    bench.command(&format!(r#"sh -c 'cat | "$0" "$@" | cat' {ECHO_SERVER}"#))
}

fn spawn_piped(mut command: Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

/// A request of about `size` bytes. Its text repeats, with digits that vary so that it does not compress
/// to nothing.
fn message(size: usize) -> Vec<u8> {
    const START: &[u8] =
        br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"e","arguments":{"t":""#;
    const SENTENCE: &[u8] = b"high water at the north pier, low water at the reef; ";
    const DIGITS: usize = 4;

    let mut message = START.to_vec();
    for position in 0..size - START.len() - 1 {
        let repetition = position / SENTENCE.len();
        let column = position % SENTENCE.len();
        if column < DIGITS {
            let bits = ((repetition * 7919) >> (column * 3)) as u8;
            message.push(b'0' + bits % 10);
        } else {
            message.push(SENTENCE[column]);
        }
    }
    message.extend_from_slice(b"\"}}}\n");
    message
}

fn round_trips(bench: &Bench, work: &str, size: usize, count: u32, target: f64) {
    let message = message(size);
    let time = |command| time_round_trip(command, &message, count);
    report::ratio(work, compare(15, || time(shim(bench)), || time(relay(bench))), RELAY, target);
    report::against_floor(compare(15, || time(shim(bench)), || time(floor(bench))));
}

/// The mean time of a round trip, after one to warm up.
fn time_round_trip(command: Command, message: &[u8], count: u32) -> Duration {
    let mut child = spawn_piped(command);
    let mut input = child.stdin.take().unwrap();
    let mut output = child.stdout.take().unwrap();
    let mut answer = vec![0; message.len()];
    let mut round_trip = || {
        input.write_all(message).unwrap();
        output.read_exact(&mut answer).unwrap();
    };

    round_trip();
    let started = Instant::now();
    for _ in 0..count {
        round_trip();
    }
    let elapsed = started.elapsed();
    drop(input);
    child.wait().unwrap();
    elapsed / count
}

fn flood(bench: &Bench) {
    // The echo doubles these frames.
    captures::write_flood(bench, "flood", 500_000);
    let recorded = || time_flood(bench, bench.command(&format!("mcpsnoop -w flood.mcpcap -- {ECHO_SERVER}")));
    let relayed = || time_flood(bench, relay(bench));
    report::ratio("flood of 1M frames", compare(5, recorded, relayed), RELAY, 2.5);

    let sent = fs::read(bench.path("flood")).unwrap();
    for stream in ["c2s", "s2c"] {
        let captured = bench.output(&format!("mcpsnoop show flood.mcpcap --raw {stream}"));
        assert!(captured == sent, "the flood's {stream} stream was not recorded whole and in order");
    }
}

/// Waits until the command has ended, so that the recorder's backlog counts.
fn time_flood(bench: &Bench, mut command: Command) -> Duration {
    let started = Instant::now();
    let input = File::open(bench.path("flood")).unwrap();
    let mut child = command.stdin(input).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::with_capacity(BUFFER_SIZE, child.stdout.take().unwrap());
    while output.skip_until(b'\n').unwrap() > 0 {}
    child.wait().unwrap();
    started.elapsed()
}

fn time_first_answer(command: Command) -> Duration {
    let started = Instant::now();
    let mut child = spawn_piped(command);
    child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let elapsed = started.elapsed();
    child.wait().unwrap();
    elapsed
}

fn at_rest(bench: &Bench) {
    const SETTLING: Duration = Duration::from_secs(2);
    const WATCHING: Duration = Duration::from_secs(10);

    let mut child = spawn_piped(shim(bench));
    child.stdin.as_mut().unwrap().write_all(&message(1 << 20)).unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).skip_until(b'\n').unwrap();
    thread::sleep(SETTLING);

    let before = count_wake_ups(child.id());
    thread::sleep(WATCHING);
    let megabytes = measure::resident_megabytes(child.id(), "RssAnon");
    let wake_ups = count_wake_ups(child.id()) - before;
    report::amount("at rest after a 1 MB call: RssAnon", megabytes, "MB", 6.0);
    report::amount("at rest: wake-ups", wake_ups / WATCHING.as_secs_f64(), "/s", 1.0);
    child.wait().unwrap();
}

fn count_wake_ups(process: u32) -> f64 {
    let mut count = 0.0;
    for thread in fs::read_dir(format!("/proc/{process}/task")).unwrap() {
        let status = thread.unwrap().path().join("status");
        count += measure::proc_field(status, "voluntary_ctxt_switches");
    }
    count
}
