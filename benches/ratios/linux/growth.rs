//! Whether commands take time in step with their input, on the sessions of `awkward`.

use super::awkward::{SCRIPTS, Script};
use super::measure::{Bench, Comparison, compare};
use super::report;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

const SMALL: usize = 2_500;
const LARGE: usize = 4 * SMALL;
/// Linear growth gives 4, and quadratic growth 16.
const TARGET: f64 = 6.0;

const COMMANDS: [&str; 11] = [
    "stats FILE",
    "show FILE",
    "check FILE",
    "diff FILE FILE",
    "export FILE -T json",
    "export FILE -T text",
    "export FILE -T html",
    "export FILE -T har",
    "export FILE -T otlp",
    "share FILE -o copy.mcpcap",
    "mock FILE",
];

/// Reports the command whose time grows most, for each session.
pub fn run(bench: &Bench) {
    for (name, script) in SCRIPTS {
        let small = Recording::of(bench, name, script, SMALL);
        let large = Recording::of(bench, name, script, LARGE);
        let mut growths: Vec<(&str, Comparison)> = Vec::new();
        for command in COMMANDS {
            growths.push((command, compare(3, || large.time(bench, command), || small.time(bench, command))));
        }
        let (command, worst) =
            growths.into_iter().max_by(|a, b| a.1.ratio().total_cmp(&b.1.ratio())).unwrap();
        let work = format!("{name}: {}", command.replace(" FILE", ""));
        report::ratio(&work, worst, "a quarter of it", TARGET);
    }
}

/// Answers each line of stdin with the next line of a file.
pub fn serve(responses: &str) {
    let responses = BufReader::new(File::open(responses).unwrap());
    for (_, response) in io::stdin().lines().zip(responses.lines()) {
        println!("{}", response.unwrap());
    }
}

/// The names of two files.
struct Recording {
    capture: String,
    requests: String,
}

impl Recording {
    fn of(bench: &Bench, name: &str, script: Script, size: usize) -> Self {
        let session = script(size);
        let capture = format!("{name}-{size}.mcpcap");
        let requests = format!("{name}-{size}.jsonl");
        let request_lines: String = session.iter().map(|trip| format!("{}\n", trip.request)).collect();
        let response_lines: String = session.iter().map(|trip| format!("{}\n", trip.response)).collect();
        fs::write(bench.path(&requests), &request_lines).unwrap();
        fs::write(bench.path("responses"), response_lines).unwrap();

        let mut command = bench.command(&format!("mcpsnoop -w {capture} -- SELF serve lines responses"));
        let mut shim = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut responses = BufReader::new(shim.stdout.take().unwrap());
        for line in request_lines.split_inclusive('\n') {
            shim.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
            responses.skip_until(b'\n').unwrap();
        }
        assert!(shim.wait().unwrap().success());
        Self { capture, requests }
    }

    /// The requests are the command's input, since `mock` answers them.
    fn time(&self, bench: &Bench, command: &str) -> Duration {
        let line = format!("mcpsnoop {}", command.replace("FILE", &self.capture));
        let mut command = bench.command(&line);
        command.stdin(File::open(bench.path(&self.requests)).unwrap());
        let started = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        assert!(matches!(status.code(), Some(0 | 1)), "{line} ended with {status}");
        started.elapsed()
    }
}
