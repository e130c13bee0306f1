//! A private home for each test, and ways to run programs in it and wait for them.

use crate::system;
use serde_json::Value;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub const MCPSNOOP: &str = env!("CARGO_BIN_EXE_mcpsnoop");
pub const PING: &str = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n";

/// How long a test waits for anything before it fails.
pub const TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// How much of a program's output is also kept as text.
const TEXT_LIMIT: usize = 32 << 20;

/// The path of the program in `tests/peer`.
pub fn peer() -> String {
    let peer =
        Path::new(MCPSNOOP).with_file_name("examples").join(format!("peer{}", std::env::consts::EXE_SUFFIX));
    assert!(peer.exists(), "build the test servers first: cargo build --example peer");
    std::path::absolute(peer).unwrap().to_str().unwrap().to_owned()
}

pub fn testdata(name: &str) -> String {
    format!("{}/testdata/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Calls `probe` until it returns a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < TIMEOUT, "gave up waiting for {what}");
        std::thread::sleep(POLL_INTERVAL);
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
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

    /// The next line of its stdout.
    pub fn line(&mut self) -> String {
        read_line(self.0.stdout.as_mut().unwrap())
    }

    /// The next line of its stderr.
    pub fn error_line(&mut self) -> String {
        read_line(self.0.stderr.as_mut().unwrap())
    }

    /// Closes its stdin and waits for it to end.
    pub fn finish(&mut self) -> ExitStatus {
        drop(self.0.stdin.take());
        wait_for("the process to end", || self.0.try_wait().unwrap())
    }
}

/// Reads byte by byte, so that nothing after the line is taken.
pub fn read_line(stream: &mut impl Read) -> String {
    let mut line = Vec::new();
    let mut byte = [0];
    while stream.read(&mut byte).unwrap() == 1 && byte != *b"\n" {
        line.push(byte[0]);
    }
    String::from_utf8(line).unwrap()
}

/// A program that has ended.
#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    /// Its stdout as it came. `out` is the same as text.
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

    /// Asserts that it could not do the job, and that its last line names the cause.
    #[track_caller]
    pub fn refuses(self, cause: &str) {
        let ran = self.exits(2);
        let last_line = ran.err.lines().last().unwrap();
        assert!(last_line.contains(cause), "{}", ran.err);
    }
}

/// Runs `command` to its end, with `input` on its stdin.
pub fn run(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    // Another thread writes, since the program may fill its stdout before it has read everything.
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });

    Ran {
        code: output.status.code(),
        out: to_text(&output.stdout),
        err: to_text(&output.stderr),
        bytes: output.stdout,
    }
}

fn to_text(bytes: &[u8]) -> String {
    let kept = &bytes[..bytes.len().min(TEXT_LIMIT)];
    String::from_utf8_lossy(kept).into_owned()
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

    /// A path in the state folder.
    pub fn state(&self, name: &str) -> PathBuf {
        self.path(".local/state/mcpsnoop").join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// A command that runs any program in this home, with pipes for its streams.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(system::environment(self.0.path()));
        command
            .current_dir(self.0.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        system::prepare(&mut command);
        command
    }

    /// A command that runs mcpsnoop with the [`words`](Self::words) of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(MCPSNOOP);
        command.args(Self::words(line));
        command
    }

    /// Splits `line` as a shell would. `PEER` stands for the test server, `DATA/` for `testdata/`.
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

    /// Runs mcpsnoop with `input` on its stdin.
    pub fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Ran {
        run(&mut self.command(line), input.as_ref())
    }

    pub fn session_count(&self) -> usize {
        self.run("ls --json").json().as_array().unwrap().len()
    }

    /// What `show --json` prints, given its other arguments.
    pub fn frames(&self, arguments: &str) -> Vec<Value> {
        let shown = self.run(&format!("show --json {arguments}"));
        shown.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The findings of `check`, given its other arguments.
    pub fn findings(&self, arguments: &str) -> Vec<Value> {
        let report = self.run(&format!("check --format json {arguments}")).json();
        report["findings"].as_array().unwrap().clone()
    }

    /// What `stats --json` prints, given its other arguments.
    pub fn stats(&self, arguments: &str) -> Value {
        self.run(&format!("stats --json {arguments}")).exits(0).json()
    }
}

/// One field of each object, with strings unquoted.
pub fn column<'a>(objects: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<String> {
    let unquoted = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    objects.into_iter().map(|object| unquoted(&object[field])).collect()
}

/// All that could be read from a capture: the file itself, and its chunks and their index columns
/// decompressed.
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
