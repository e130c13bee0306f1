//! A private home for each test, and ways to run and wait.

use serde_json::Value;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const MCPSNOOP: &str = env!("CARGO_BIN_EXE_mcpsnoop");
pub const PING: &str = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n";

pub fn peer() -> String {
    let peer = Path::new(MCPSNOOP).with_file_name("examples").join("peer");
    assert!(peer.exists(), "build the test servers first: cargo build --example peer");
    peer.to_str().unwrap().to_owned()
}

pub fn testdata(name: &str) -> String {
    format!("{}/testdata/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

pub fn signal(process: u32, signal: libc::c_int) {
    // SAFETY: `kill` takes no pointers, and the id is that of a process which the test started.
    assert_eq!(unsafe { libc::kill(process as libc::pid_t, signal) }, 0);
}

/// Gives every signal its default action, and unblocks it. A child would otherwise inherit what
/// the test runner ignores, such as `SIGHUP` under `nohup` or `SIGINT` in a background job.
fn reset_signals() -> std::io::Result<()> {
    const STANDARD_SIGNALS: std::ops::Range<libc::c_int> = 1..32;
    // SAFETY: `SIG_DFL` is a valid handler, and the set is initialised before it is used.
    unsafe {
        for signal in STANDARD_SIGNALS {
            // This fails for SIGKILL and SIGSTOP, which cannot be ignored anyway.
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut blocked: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&raw mut blocked);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const blocked, std::ptr::null_mut());
    }
    Ok(())
}

/// A process that ends with its test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Running {
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    /// Reads byte by byte, so that nothing after the line is taken.
    pub fn line(&mut self) -> String {
        read_line(self.0.stdout.as_mut().unwrap())
    }

    pub fn finish(&mut self) -> std::process::ExitStatus {
        drop(self.0.stdin.take());
        wait_for("the process to end", || self.0.try_wait().unwrap())
    }
}

pub fn read_line(stream: &mut impl std::io::Read) -> String {
    let (mut line, mut byte) = (Vec::new(), [0]);
    while stream.read(&mut byte).unwrap() == 1 && byte != *b"\n" {
        line.push(byte[0]);
    }
    String::from_utf8(line).unwrap()
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}{}", self.out, self.err))
    }

    /// It could not do the job, and its last line names the cause.
    #[track_caller]
    pub fn refuses(self, cause: &str) {
        let ran = self.exits(2);
        assert!(ran.err.lines().last().unwrap().contains(cause), "{}", ran.err);
    }
}

pub fn run(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(32 << 20)]).into_owned();
    Ran {
        code: output.status.code(),
        out: text(&output.stdout),
        err: text(&output.stderr),
        bytes: output.stdout,
    }
}

/// A home and working folder, with the bare environment that SDK clients give a server.
pub struct Home(tempfile::TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn state(&self, name: &str) -> PathBuf {
        self.path(".local/state/mcpsnoop").join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.0.path())
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("TZ", "UTC");
        command
            .current_dir(self.0.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // SAFETY: `reset_signals` makes only async-signal-safe calls.
        unsafe { command.pre_exec(reset_signals) };
        command
    }

    /// `line` is split as a shell would. `PEER` stands for the test server, `DATA/` for `testdata/`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(MCPSNOOP);
        command.args(Self::words(line));
        command
    }

    pub fn words(line: &str) -> Vec<String> {
        let expand = |word: String| match word.strip_prefix("DATA/") {
            Some(name) => testdata(name),
            None if word == "PEER" => peer(),
            None => word,
        };
        shell_words::split(line).unwrap().into_iter().map(expand).collect()
    }

    pub fn spawn(&self, line: &str) -> Running {
        Running(self.command(line).spawn().unwrap())
    }

    pub fn run(&self, line: &str) -> Ran {
        self.feed(line, "")
    }

    pub fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Ran {
        run(&mut self.command(line), input.as_ref())
    }

    /// What `show --json` prints, given its other arguments.
    pub fn frames(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("show --json {arguments}"))
            .out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn findings(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("check --format json {arguments}")).json()["findings"].as_array().unwrap().clone()
    }

    pub fn stats(&self, arguments: &str) -> Value {
        self.run(&format!("stats --json {arguments}")).exits(0).json()
    }
}

/// One field of each object, with strings unquoted.
pub fn column<'a>(objects: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<String> {
    objects
        .into_iter()
        .map(|object| object[field].as_str().map_or_else(|| object[field].to_string(), str::to_owned))
        .collect()
}

/// A capture as it is, with its chunks and the columns of its indexes decompressed.
pub fn every_byte(capture: &[u8]) -> Vec<u8> {
    let mut bytes = [capture, &zstd::decode_all(capture).unwrap()].concat();
    let mut decoder = mcpcap::Decoder::new();
    decoder.feed(capture);
    while let Some(event) = decoder.next_event(mcpcap::Input::Ended).unwrap() {
        if let mcpcap::Event::Chunk(chunk) = event {
            bytes.extend(zstd::decode_all(chunk.columns.bytes.as_slice()).unwrap());
        }
    }
    bytes
}
