//! Commands on a capture of a million frames, against decompressing it.

use super::captures::{Shape, capture};
use super::measure::{Bench, compare, processor_time};
use super::report;
use std::io::Write;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

struct Target {
    /// The time of the command over that of `zstd -t`.
    ratio: f64,
    megabytes: f64,
}

const SHOW: &str = "show FILE -f 'tool:=reef status:err'";
/// Each with the floor for its work, if it has one.
const COMMANDS: [(&str, Target, Option<&str>); 5] = [
    ("stats FILE", Target { ratio: 1.0, megabytes: 100.0 }, None),
    (SHOW, Target { ratio: 1.0, megabytes: 100.0 }, Some("decompress")),
    ("show FILE -f 4242x", Target { ratio: 2.0, megabytes: 150.0 }, None),
    ("check FILE", Target { ratio: 3.0, megabytes: 300.0 }, Some("parse")),
    ("export FILE -T json", Target { ratio: 15.0, megabytes: 200.0 }, None),
];
const DIFF_TARGET: Target = Target { ratio: 10.0, megabytes: 400.0 };

pub fn run(bench: &Bench) {
    let file = capture(bench, Shape::Varied, 1_000_000);
    let stats = bench.json(&format!("mcpsnoop stats --json {file}"));
    assert_eq!(stats["calls"]["pending"], 0);

    for (command, target, floor) in COMMANDS {
        let work = command.replace(" FILE", "");
        let command = command.replace("FILE", &file);
        against_zstd(bench, &work, &command, &file, target);
        if let Some(floor) = floor {
            let ours = || bench.run(&format!("mcpsnoop {command}")).time;
            report::against_floor(compare(9, ours, || bench.run(&format!("SELF floor {floor} {file}")).time));
        }
    }
    for shape in [Shape::Varied, Shape::Identical] {
        let before = capture(bench, shape, 1_000_000);
        let after = capture(bench, shape, 999_998);
        let files = format!("{before} {after}");
        let work = format!("diff, {} calls", shape.name());
        against_zstd(bench, &work, &format!("diff {files}"), &files, DIFF_TARGET);
    }
    share(bench, &file);
    follow_idle_session(bench);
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

fn share(bench: &Bench, file: &str) {
    let share = || bench.run(&format!("mcpsnoop share {file} -o copy.mcpcap")).time;
    let check = || bench.run(&format!("mcpsnoop check {file}")).time;
    report::ratio("share", compare(3, share, check), "check", 3.0);
}

/// The filter asks about findings, and all calls are pending, so every frame may yet come to match.
fn follow_idle_session(bench: &Bench) {
    const SETTLING: Duration = Duration::from_secs(3);
    const WATCHING: Duration = Duration::from_secs(20);

    let mut shim = bench.command("mcpsnoop -w live.mcpcap -- SELF serve calls unanswered");
    let mut shim = shim.stdin(Stdio::piped()).spawn().unwrap();
    for call in 0..20_000 {
        writeln!(shim.stdin.as_mut().unwrap(), "{}", Shape::Unanswered.request(call)).unwrap();
    }
    thread::sleep(SETTLING);
    let mut follower = bench.command("mcpsnoop show live.mcpcap --follow -f status:warn");
    let mut follower = follower.stdout(Stdio::null()).spawn().unwrap();
    thread::sleep(SETTLING);

    let before = processor_time(follower.id());
    thread::sleep(WATCHING);
    let share = (processor_time(follower.id()) - before).div_duration_f64(WATCHING);
    report::amount("show --follow -f status:warn, idle", 100.0 * share, "%", 5.0);
    shim.wait().unwrap();
    assert!(follower.wait().unwrap().success());
}
