//! Runs commands in a scratch folder, and measures their time and memory.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs, mem, thread};

/// The binary that releases ship, unless `MCPSNOOP` names another.
pub fn mcpsnoop() -> PathBuf {
    static SHIPPED: LazyLock<PathBuf> = LazyLock::new(build_shipped_binary);
    match env::var_os("MCPSNOOP") {
        Some(path) => std::path::absolute(path).unwrap(),
        None => SHIPPED.clone(),
    }
}

fn build_shipped_binary() -> PathBuf {
    let target = format!("{}-unknown-linux-musl", env::consts::ARCH);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/build");
    let status = Command::new(script).arg(&target).status().unwrap();
    assert!(status.success(), "cannot build for {target}; to measure another binary, set MCPSNOOP=PATH");
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(target).join("dist/mcpsnoop")
}

pub struct Bench {
    folder: tempfile::TempDir,
}

/// The wall time and peak resident memory of a command.
#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    pub megabytes: f64,
}

#[derive(Clone, Copy)]
pub struct Comparison {
    pub ours: Duration,
    pub baseline: Duration,
}

impl Comparison {
    pub fn ratio(self) -> f64 {
        self.ours.div_duration_f64(self.baseline)
    }
}

impl Bench {
    pub fn new() -> Self {
        // The build must not count as the time of the first command.
        mcpsnoop();
        Self { folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// In `line`, `mcpsnoop` stands for the binary under test and `SELF` for this program.
    pub fn command(&self, line: &str) -> Command {
        let expand = |word: String| match word.as_str() {
            "mcpsnoop" => mcpsnoop(),
            "SELF" => env::current_exe().unwrap(),
            _ => PathBuf::from(word),
        };
        reset_peak_memory();
        let mut words = shell_words::split(line).unwrap().into_iter().map(expand);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.current_dir(self.folder.path());
        command.env("MCPSNOOP_HOME", self.path("state"));
        command.env("HOME", self.folder.path());
        command.env_remove("LD_LIBRARY_PATH");
        command
    }

    pub fn output(&self, line: &str) -> Vec<u8> {
        self.command(line).output().unwrap().stdout
    }

    pub fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_slice(&self.output(line)).unwrap()
    }

    pub fn run(&self, line: &str) -> Cost {
        let started = Instant::now();
        let mut command = self.command(line);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let exit = wait(command.spawn().unwrap());
        // Status 1 stands for findings or differences.
        assert!(matches!(exit.code, Some(0 | 1)), "{line} ended with {:?}", exit.code);
        Cost { time: started.elapsed(), megabytes: exit.peak_megabytes }
    }

    /// The median of a few runs: fewer for a slower command.
    pub fn median_cost(&self, line: &str) -> Cost {
        let first = self.run(line);
        let runs = if first.time > Duration::from_secs(3) {
            1
        } else if first.time > Duration::from_millis(300) {
            3
        } else {
            9
        };
        let mut costs = vec![first];
        while costs.len() < runs {
            costs.push(self.run(line));
        }
        Cost {
            time: median(costs.iter().map(|cost| cost.time)),
            megabytes: median(costs.iter().map(|cost| cost.megabytes)),
        }
    }
}

/// A child's peak memory starts from its parent's.
fn reset_peak_memory() {
    fs::write("/proc/self/clear_refs", "5").unwrap();
}

pub struct Exit {
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub peak_megabytes: f64,
}

pub fn wait(child: Child) -> Exit {
    let mut status = 0;
    // SAFETY: all zeroes is a valid `rusage`.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live values.
    unsafe { libc::wait4(child.id() as libc::pid_t, &raw mut status, 0, &raw mut usage) };
    Exit {
        code: libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)),
        peak_megabytes: to_megabytes(usage.ru_maxrss as f64),
    }
}

/// The number after `name:` in a file such as `/proc/PID/status`.
pub fn proc_field(file: impl AsRef<Path>, name: &str) -> f64 {
    let text = fs::read_to_string(file).unwrap();
    let prefix = format!("{name}:");
    let value = text.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap();
    value.split_whitespace().next().unwrap().parse().unwrap()
}

/// What a process has used so far, in all of its threads.
pub fn processor_time(process: u32) -> Duration {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let (_, after_name) = stat.rsplit_once(')').unwrap();
    let user_and_system = after_name.split_whitespace().skip(11).take(2);
    user_and_system.map(|ticks| TICK * ticks.parse().unwrap()).sum()
}

pub fn resident_megabytes(process: u32, field: &str) -> f64 {
    to_megabytes(proc_field(format!("/proc/{process}/status"), field))
}

pub fn peak_megabytes(process: u32) -> f64 {
    resident_megabytes(process, "VmHWM")
}

fn to_megabytes(kibibytes: f64) -> f64 {
    kibibytes * 1024.0 / 1e6
}

pub fn median<T: Copy + PartialOrd>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap());
    values[values.len() / 2]
}

/// The medians of two measurements, taken in turns so that a busy moment slows both alike.
pub fn compare(
    rounds: usize,
    mut ours: impl FnMut() -> Duration,
    mut baseline: impl FnMut() -> Duration,
) -> Comparison {
    let mut our_times = Vec::new();
    let mut baseline_times = Vec::new();
    for _ in 0..rounds {
        our_times.push(ours());
        baseline_times.push(baseline());
    }
    Comparison { ours: median(our_times), baseline: median(baseline_times) }
}

/// Runs `work`, and the processes that it starts, on one core.
pub fn on_one_core<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let pinned = || {
        // SAFETY: all zeroes is an empty set, and its size is passed with it.
        unsafe {
            let mut cores = mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &raw const cores), 0);
        }
        work()
    };
    thread::scope(|scope| scope.spawn(pinned).join().unwrap())
}
