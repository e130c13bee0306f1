//! The proxy against nginx, with buffering off and a keep-alive upstream, in front of the same server.

use super::measure::{self, Bench, compare};
use super::report;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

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

const NGINX_CONFIG: &str = "
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    keepalive_requests 100000000;
    client_body_temp_path tmp;
    proxy_temp_path tmp;
    fastcgi_temp_path tmp;
    uwsgi_temp_path tmp;
    scgi_temp_path tmp;
    upstream server {
        server 127.0.0.1:SERVER_PORT;
        keepalive 64;
        keepalive_requests 100000000;
    }
    server {
        listen 127.0.0.1:PROXY_PORT;
        location / {
            proxy_pass http://server;
            proxy_http_version 1.1;
            proxy_set_header Connection '';
            proxy_buffering off;
            proxy_request_buffering off;
        }
    }
}";

pub fn run(bench: &Bench) {
    raise_open_file_limit();
    let server_port = start_server();
    let ours = Proxy::mcpsnoop(bench, server_port);
    let nginx = Proxy::nginx(bench, server_port);
    let compare_calls = |clients, calls_each| {
        compare(11, || ours.time_calls(clients, calls_each), || nginx.time_calls(clients, calls_each))
    };
    report::ratio("round trip", compare_calls(1, 5000), "nginx", 1.1);
    report::ratio("time per call, 16 clients at once", compare_calls(16, 1000), "nginx", 1.25);
    assert_eq!(bench.json("mcpsnoop stats --json")["dropped"], 0);

    let ours = Proxy::mcpsnoop(bench, server_port);
    let mut streams: Vec<_> = (0..1000).map(|_| ours.connect()).collect();
    for stream in &mut streams {
        call(stream, "?stream");
    }
    report::amount("1,000 open streams", ours.peak_megabytes(), "MB", 100.0);

    let ours = Proxy::mcpsnoop(bench, server_port);
    call(&mut ours.connect(), "?huge");
    report::amount("a 1 GiB body", ours.peak_megabytes(), "MB", 100.0);
}

fn raise_open_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
}

/// The head of a request or response.
struct Head {
    first_line: String,
    content_length: u64,
}

/// Returns `None` at the end of the stream.
fn read_head(stream: &mut impl BufRead) -> Option<Head> {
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

fn serve_connection(stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut input = BufReader::new(&stream);
    let mut output = &stream;
    while let Some(request) = read_head(&mut input) {
        skip(&mut input, request.content_length);
        if request.first_line.contains("?stream") {
            output.write_all(OPEN_STREAM)?;
        } else if request.first_line.contains("?huge") {
            output.write_all(response_head(HUGE_BODY_SIZE).as_bytes())?;
            let body = io::repeat(b' ').take(HUGE_BODY_SIZE);
            io::copy(&mut BufReader::with_capacity(256 * 1024, body), &mut output)?;
        } else {
            let response = response_head(RESULT.len() as u64) + RESULT;
            output.write_all(response.as_bytes())?;
        }
    }
    Ok(())
}

/// Returns the server's port.
fn start_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(|| serve_connection(stream));
        }
    });
    port
}

fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

struct Proxy {
    process: Child,
    port: u16,
}

impl Proxy {
    fn start(bench: &Bench, line: &str, port: u16) -> Self {
        let process = bench.command(line).stderr(Stdio::null()).spawn().expect("nginx is on PATH");
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            thread::sleep(Duration::from_millis(10));
        }
        Self { process, port }
    }

    fn mcpsnoop(bench: &Bench, server_port: u16) -> Self {
        let port = free_port();
        let line = format!("mcpsnoop http --target http://127.0.0.1:{server_port}/mcp --listen :{port}");
        Self::start(bench, &line, port)
    }

    fn nginx(bench: &Bench, server_port: u16) -> Self {
        let port = free_port();
        let config = NGINX_CONFIG.replace("SERVER_PORT", &server_port.to_string());
        let config = config.replace("PROXY_PORT", &port.to_string());
        fs::write(bench.path("nginx.conf"), config).unwrap();
        let line = format!("nginx -e stderr -c nginx.conf -p '{}'", bench.path("").display());
        Self::start(bench, &line, port)
    }

    fn connect(&self) -> BufReader<TcpStream> {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_nodelay(true).unwrap();
        BufReader::with_capacity(64 * 1024, stream)
    }

    /// The mean time of a call, with this many clients calling at once.
    fn time_calls(&self, clients: u32, calls_each: u32) -> Duration {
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

    fn peak_megabytes(&self) -> f64 {
        measure::peak_megabytes(self.process.id())
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn call(stream: &mut BufReader<TcpStream>, query: &str) {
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
