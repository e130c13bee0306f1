//! Commands on a capture of a million frames, against decompressing it.

use super::captures::{Shape, capture};
use super::measure::{Bench, Comparison, compare};
use super::report;

struct Target {
    /// The time of the command over that of `zstd -t`.
    ratio: f64,
    megabytes: f64,
}

const COMMANDS: [(&str, Target); 5] = [
    ("stats FILE", Target { ratio: 1.0, megabytes: 100.0 }),
    ("show FILE -f 'tool:=reef status:err'", Target { ratio: 1.0, megabytes: 100.0 }),
    ("show FILE -f 4242x", Target { ratio: 2.0, megabytes: 150.0 }),
    ("check FILE", Target { ratio: 10.0, megabytes: 300.0 }),
    ("export FILE -T json", Target { ratio: 15.0, megabytes: 200.0 }),
];
const DIFF_TARGET: Target = Target { ratio: 10.0, megabytes: 400.0 };

pub fn run(bench: &Bench) {
    let file = capture(bench, Shape::Varied, 1_000_000);
    let stats = bench.json(&format!("mcpsnoop stats --json {file}"));
    assert_eq!(stats["calls"]["pending"], 0);

    for (command, target) in COMMANDS {
        let work = command.replace(" FILE", "");
        against_zstd(bench, &work, &command.replace("FILE", &file), &file, target);
    }
    for shape in [Shape::Varied, Shape::Identical] {
        let before = capture(bench, shape, 1_000_000);
        let after = capture(bench, shape, 999_998);
        let files = format!("{before} {after}");
        let work = format!("diff, {} calls", shape.name());
        against_zstd(bench, &work, &format!("diff {files}"), &files, DIFF_TARGET);
    }
    share(bench);
}

fn against_zstd(bench: &Bench, work: &str, command: &str, files: &str, target: Target) {
    let mut peak_megabytes = 0.0_f64;
    let ours = || {
        let cost = bench.run(&format!("mcpsnoop {command}"));
        peak_megabytes = peak_megabytes.max(cost.megabytes);
        cost.time
    };
    let zstd = || bench.run(&format!("zstd -t {files}")).time;
    let is_fast = target.ratio < 5.0;
    let rounds = if is_fast { 15 } else { 3 };
    report::ratio(work, compare(rounds, ours, zstd), "zstd -t", target.ratio);
    report::amount("  its memory", peak_megabytes, "MB", target.megabytes);
}

fn share(bench: &Bench) {
    let time = |frames| {
        let file = capture(bench, Shape::Varied, frames);
        bench.median_cost(&format!("mcpsnoop share {file} -o copy.mcpcap")).time
    };
    let comparison = Comparison { ours: time(1_000_000), baseline: time(250_000) };
    report::ratio("share, 1M frames", comparison, "250,000", 4.4);
}
