//! `doctor` on many ordinary sessions, and beside many more that are too old to count.

use super::measure::{Bench, Comparison, compare};
use super::report::{self, milliseconds};
use super::size::record_filesystem_session;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

const RECENT: usize = 1000;
const OLD: usize = 10_000;

pub fn run(_: &Bench) {
    let recent = bench_with_sessions(0);
    let first = recent.run("mcpsnoop doctor").time;
    let with_old = bench_with_sessions(OLD);
    let again = || recent.run("mcpsnoop doctor").time;
    let comparison = compare(9, || with_old.run("mcpsnoop doctor").time, again);

    report::amount("1,000 sessions, once it has seen them", milliseconds(comparison.baseline), "ms", 1000.0);
    report::ratio(
        "  the same",
        Comparison { ours: comparison.baseline, baseline: first },
        "its first run",
        0.1,
    );
    report::ratio("beside 10,000 old sessions", comparison, "none", 2.0);
}

/// Each is a copy of one session with 400 calls to server-filesystem.
fn bench_with_sessions(old_count: usize) -> Bench {
    let bench = Bench::new();
    record_filesystem_session(&bench, "files.mcpcap");
    fs::create_dir_all(bench.path("state/sessions")).unwrap();
    let session = |number: usize| bench.path(&format!("state/sessions/{number:012x}.mcpcap"));
    for number in 0..RECENT {
        fs::hard_link(bench.path("files.mcpcap"), session(number)).unwrap();
    }
    fs::copy(bench.path("files.mcpcap"), bench.path("old.mcpcap")).unwrap();
    let long_ago = SystemTime::now() - Duration::from_hours(30 * 24);
    File::open(bench.path("old.mcpcap")).unwrap().set_modified(long_ago).unwrap();
    for number in RECENT..RECENT + old_count {
        fs::hard_link(bench.path("old.mcpcap"), session(number)).unwrap();
    }
    bench
}
