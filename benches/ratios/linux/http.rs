//! A proxy's process, and the smallest HTTP client and server that it can stand between.

use super::measure::{self, Bench};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

const CALL: &str = concat!(
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_tide","#,
    r#""arguments":{"port":"Gullhaven","days":3,"units":"metric"}}}"#
);
const RESULT: &str = concat!(
    r#"{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","#,
    r#""text":"High tide at Gullhaven is at 14:05, and low tide is at 20:10."}]}}"#
);
const OPEN_STREAM: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n: open\n\n";
const HUGE_BODY_SIZE: u64 = 1 << 30;
const BUFFER_SIZE: usize = 64 * 1024;

/// The head of a request or response.
pub struct Head {
    pub first_line: String,
    content_length: u64,
}

/// Returns `None` at the end of the stream.
pub fn read_head(stream: &mut impl BufRead) -> Option<Head> {
    let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let mut head = Head { first_line: lines.next()?, content_length: 0 };
    for line in lines {
        if let Some(value) = line.to_lowercase().strip_prefix("content-length: ") {
            head.content_length = value.parse().unwrap();
        }
    }
    Some(head)
}

fn skip(stream: &mut impl Read, length: u64) {
    let skipped = io::copy(&mut stream.take(length), &mut io::sink()).unwrap();
    assert_eq!(skipped, length);
}

fn response_head(length: u64) -> String {
    format!("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n")
}

pub fn serve_connection(stream: impl Read + Write) -> io::Result<()> {
    let mut input = BufReader::new(stream);
    while let Some(request) = read_head(&mut input) {
        skip(&mut input, request.content_length);
        let output = input.get_mut();
        if request.first_line.contains("?stream") {
            output.write_all(OPEN_STREAM)?;
        } else if request.first_line.contains("?huge") {
            output.write_all(response_head(HUGE_BODY_SIZE).as_bytes())?;
            let body = io::repeat(b' ').take(HUGE_BODY_SIZE);
            io::copy(&mut BufReader::with_capacity(256 * 1024, body), output)?;
        } else {
            let response = response_head(RESULT.len() as u64) + RESULT;
            output.write_all(response.as_bytes())?;
        }
        output.flush()?;
    }
    Ok(())
}

/// Gives each connection to `serve` on a thread of its own, and returns the port.
pub fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            stream.set_nodelay(true).unwrap();
            let serve = serve.clone();
            thread::spawn(move || serve(stream));
        }
    });
    port
}

pub fn connect(port: u16) -> TcpStream {
    let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

pub fn buffered<S: Read>(stream: S) -> BufReader<S> {
    BufReader::with_capacity(BUFFER_SIZE, stream)
}

pub fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

pub fn call(stream: &mut BufReader<impl Read + Write>, query: &str) {
    let request = format!(
        "POST /mcp{query} HTTP/1.1\r\n\
         Host: localhost\r\n\
         Accept: application/json, text/event-stream\r\n\
         Content-Type: application/json\r\n\
         Mcp-Session-Id: 4f1c\r\n\
         Mcp-Protocol-Version: 2025-11-25\r\n\
         Content-Length: {}\r\n\r\n{CALL}",
        CALL.len()
    );
    stream.get_mut().write_all(request.as_bytes()).unwrap();
    let response = read_head(stream).unwrap();
    assert!(response.first_line.contains("200"), "{}", response.first_line);
    skip(stream, response.content_length);
}

pub struct Proxy {
    process: Child,
    pub port: u16,
}

impl Proxy {
    pub fn start(bench: &Bench, line: &str, port: u16) -> Self {
        let process = bench
            .command(line)
            .stderr(Stdio::null())
            .spawn()
            .unwrap_or_else(|error| panic!("{line}: {error}"));
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            thread::sleep(Duration::from_millis(10));
        }
        Self { process, port }
    }

    pub fn connect(&self) -> BufReader<TcpStream> {
        buffered(connect(self.port))
    }

    /// The mean time of a call, with this many clients calling at once.
    pub fn time_calls(&self, clients: u32, calls_each: u32) -> Duration {
        let started = Instant::now();
        thread::scope(|scope| {
            for _ in 0..clients {
                let mut stream = self.connect();
                scope.spawn(move || {
                    for _ in 0..calls_each {
                        call(&mut stream, "");
                    }
                });
            }
        });
        started.elapsed() / (clients * calls_each)
    }

    pub fn peak_megabytes(&self) -> f64 {
        measure::peak_megabytes(self.process.id())
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
