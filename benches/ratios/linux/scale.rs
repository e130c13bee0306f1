//! How costs grow: with ten times the frames, with difficult traffic, and with many sessions.

use super::captures::{self, Shape, capture};
use super::measure::{Bench, Comparison, compare};
use super::report;
use super::tui::Ui;
use std::time::Duration;

const MILLION: usize = 1_000_000;
const TEN_MILLION: usize = 10 * MILLION;

const COMMANDS: [&str; 7] = [
    "stats FILE",
    "show FILE -f status:err,pending",
    "show FILE -f 4242x",
    "check FILE",
    "diff FILE FILE",
    "export FILE -T json",
    "share FILE -o copy.mcpcap",
];

fn label(command: &str) -> String {
    command.replace(" FILE", "").replace(" -o copy.mcpcap", "")
}

fn command_line(command: &str, file: &str) -> String {
    format!("mcpsnoop {}", command.replace("FILE", file))
}

pub fn tenfold(bench: &Bench) {
    let small_megabytes = captures::record(bench, Shape::Varied, MILLION);
    let large_megabytes = captures::record(bench, Shape::Varied, TEN_MILLION);
    report::amount("the recorder's memory, 10M over 1M", large_megabytes / small_megabytes, "×", 1.1);

    let small_file = capture(bench, Shape::Varied, MILLION);
    let large_file = capture(bench, Shape::Varied, TEN_MILLION);
    let show_small = || slowest_show(bench, &small_file, MILLION);
    let show_large = || slowest_show(bench, &large_file, TEN_MILLION);
    report::ratio("show --frame N, the slowest of four", compare(9, show_large, show_small), "1M", 2.0);

    for command in COMMANDS {
        let small = bench.median_cost(&command_line(command, &small_file));
        let large = bench.median_cost(&command_line(command, &large_file));
        report::ratio(&label(command), Comparison { ours: large.time, baseline: small.time }, "1M", 10.0);
        report::amount("  its memory", large.megabytes / small.megabytes, "×", 10.0);
    }
}

fn slowest_show(bench: &Bench, file: &str, frames: usize) -> Duration {
    let mut slowest = Duration::ZERO;
    for frame in [1, frames / 3, frames / 2, frames] {
        let cost = bench.run(&format!("mcpsnoop show {file} --frame {frame}"));
        slowest = slowest.max(cost.time);
    }
    slowest
}

/// Has no targets, since a command that is quadratic on some shape stands out in the table.
pub fn shapes(bench: &Bench) {
    println!("  seconds and MB on 1M frames: {}", COMMANDS.map(label).join(" | "));
    for shape in Shape::ALL {
        let file = capture(bench, shape, MILLION);
        let mut cells = Vec::new();
        for command in COMMANDS {
            let cost = bench.run(&command_line(command, &file));
            cells.push(format!("{:>6.2} {:>4.0}", cost.time.as_secs_f64(), cost.megabytes));
        }
        println!("  {:<15}{}", shape.name(), cells.join(" |"));
    }
}

pub fn many_sessions(_: &Bench) {
    let few = bench_with_sessions(50);
    let many = bench_with_sessions(5000);
    let report_added_time = |work: &str, arguments: &[&str], expected: &str| {
        let start = |bench| Ui::start(bench, arguments).wait_for(expected);
        let comparison = compare(9, || start(&many), || start(&few));
        report::difference(&format!("{work}, more than 50"), comparison, 50.0);
    };
    report_added_time("ls of 5,000 sessions", &["ls"], "newest");
    report_added_time("the UI's first screen of them", &[], "exit 0");
}

fn bench_with_sessions(count: usize) -> Bench {
    let bench = Bench::new();
    for _ in 0..count {
        bench.run("mcpsnoop -- true");
    }
    bench
}
