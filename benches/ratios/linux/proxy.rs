//! The proxy against nginx, with buffering off and a keep-alive upstream, in front of the same server.

use super::http::{call, free_port, start_server};
use super::measure::{self, Bench, compare};
use super::report;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::io::BufReader;
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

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
