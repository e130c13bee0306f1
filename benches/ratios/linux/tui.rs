//! The UI in a pseudo-terminal, timed until the screen shows what was asked for.

use super::captures::{Shape, capture};
use super::measure::{self, Bench, Comparison, median};
use super::report::{self, milliseconds};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::time::{Duration, Instant};
use std::{fs, thread};

const ROWS: u16 = 40;
const COLUMNS: u16 = 140;

/// On the screen once the first frames are.
const FIRST_FRAMES: &str = "query=";
/// On the screen once the whole capture is loaded.
const LOADED: &str = "exit 0";
/// On the screen of help, which `?` opens.
const HELP: &str = "Keys";

pub struct Ui {
    child: Box<dyn Child + Send + Sync>,
    output: Box<dyn Read + Send>,
    keys: Box<dyn Write + Send>,
    screen: vt100::Parser,
    _master: Box<dyn MasterPty + Send>,
}

impl Ui {
    pub fn start(bench: &Bench, arguments: &[&str]) -> Self {
        let size = PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() };
        let pty = native_pty_system().openpty(size).unwrap();
        let mut command = CommandBuilder::new(measure::mcpsnoop());
        command.args(arguments);
        command.cwd(bench.path(""));
        command.env("TERM", "xterm-256color");
        command.env("MCPSNOOP_HOME", bench.path("state"));
        command.env("HOME", bench.path(""));
        Self {
            output: pty.master.try_clone_reader().unwrap(),
            keys: pty.master.take_writer().unwrap(),
            child: pty.slave.spawn_command(command).unwrap(),
            screen: vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0),
            _master: pty.master,
        }
    }

    fn open(bench: &Bench, file: &str) -> Self {
        Self::start(bench, &["open", file])
    }

    /// Returns the time until the screen holds `text`.
    pub fn wait_for(&mut self, text: &str) -> Duration {
        self.press("", text)
    }

    /// Returns the time from typing `keys` until the screen holds `text`.
    fn press(&mut self, keys: &str, text: &str) -> Duration {
        let started = Instant::now();
        let mut buffer = [0; 64 * 1024];
        self.keys.write_all(keys.as_bytes()).unwrap();
        while !self.screen.screen().contents().contains(text) {
            let length = self.output.read(&mut buffer).unwrap();
            self.screen.process(&buffer[..length]);
        }
        started.elapsed()
    }

    /// The median time to move down a row.
    fn time_keypress(&mut self) -> Duration {
        self.press("g", " 1/");
        median((2..200).map(|row| self.press("j", &format!(" {row}/"))))
    }

    fn process(&self) -> u32 {
        self.child.process_id().unwrap()
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn run(bench: &Bench) {
    let small_file = capture(bench, Shape::Varied, 1_000);
    let large_file = capture(bench, Shape::Varied, 1_000_000);
    opening(bench, &large_file);

    let mut small = Ui::open(bench, &small_file);
    let mut large = Ui::open(bench, &large_file);
    small.wait_for(LOADED);
    large.wait_for(LOADED);
    let baseline = small.time_keypress();
    let ours = large.time_keypress();
    report::ratio("a key at 1M frames", Comparison { ours, baseline }, "1,000 frames", 2.0);
    report::amount("  its memory", measure::peak_megabytes(large.process()), "MB", 200.0);

    // A pattern that matches nothing, so that the search reads every frame.
    large.press("//\\d{6}z/\r", "searching");
    report::amount("a key during a search", milliseconds(large.press("?", HELP)), "ms", 50.0);

    idle(&small);
    huge_frame(bench);
}

fn opening(bench: &Bench, file: &str) {
    let stats = bench.median_cost(&format!("mcpsnoop stats {file}")).time;
    let until = |text: &str| {
        let times = (0..9).map(|_| Ui::open(bench, file).wait_for(text));
        Comparison { ours: median(times), baseline: stats }
    };
    report::ratio("first screen of 1M frames", until(FIRST_FRAMES), "stats", 2.0);
    report::ratio("  until all are loaded", until(LOADED), "stats", 2.0);
}

fn idle(ui: &Ui) {
    let bytes_written = || measure::proc_field(format!("/proc/{}/io", ui.process()), "wchar");
    thread::sleep(Duration::from_secs(1));
    let before = bytes_written();
    thread::sleep(Duration::from_secs(3));
    report::amount("drawn while idle", bytes_written() - before, "B", 0.0);
}

fn huge_frame(bench: &Bench) {
    const LINE: &str = "high water at the north pier\\n";
    let text = LINE.repeat(50_000_000 / LINE.len());
    let message = format!(r#"{{"jsonrpc":"2.0","method":"m","params":["{text}"]}}"#);
    fs::write(bench.path("huge"), message + "\n").unwrap();
    bench.run("mcpsnoop -w huge.mcpcap -- cat huge");

    let mut ui = Ui::open(bench, "huge.mcpcap");
    ui.wait_for(LOADED);
    ui.press("/kind:notify\r", "1/1");
    report::amount("a key while a 50 MB frame opens", milliseconds(ui.press("\r?", HELP)), "ms", 50.0);
}
