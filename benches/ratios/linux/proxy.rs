//! The proxy against nginx, with buffering off and a keep-alive upstream, in front of the same server.

use super::http::{Proxy, call, free_port, listen, serve_connection};
use super::measure::{Bench, compare};
use super::report;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::fs;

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
    let server_port = listen(serve_connection);
    let ours = start_mcpsnoop(bench, server_port);
    let nginx = start_nginx(bench, server_port);
    let floor = start_floor(bench, server_port);
    let report_calls = |work, clients, calls_each, target| {
        let time = |proxy: &Proxy| proxy.time_calls(clients, calls_each);
        report::ratio(work, compare(11, || time(&ours), || time(&nginx)), "nginx", target);
        report::against_floor(compare(11, || time(&ours), || time(&floor)));
    };
    report_calls("round trip", 1, 5000, 1.1);
    report_calls("time per call, 16 clients at once", 16, 1000, 1.25);
    assert_eq!(bench.json("mcpsnoop stats --json")["dropped"], 0);

    let ours = start_mcpsnoop(bench, server_port);
    let mut streams: Vec<_> = (0..1000).map(|_| ours.connect()).collect();
    for stream in &mut streams {
        call(stream, "?stream");
    }
    report::amount("1,000 open streams", ours.peak_megabytes(), "MB", 100.0);

    let ours = start_mcpsnoop(bench, server_port);
    call(&mut ours.connect(), "?huge");
    report::amount("a 1 GiB body", ours.peak_megabytes(), "MB", 100.0);
}

fn raise_open_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
}

fn start_mcpsnoop(bench: &Bench, server_port: u16) -> Proxy {
    let port = free_port();
    let line = format!("mcpsnoop http --target http://127.0.0.1:{server_port}/mcp --listen :{port}");
    Proxy::start(bench, &line, port)
}

fn start_floor(bench: &Bench, server_port: u16) -> Proxy {
    let port = free_port();
    Proxy::start(bench, &format!("SELF floor proxy {port} {server_port}"), port)
}

fn start_nginx(bench: &Bench, server_port: u16) -> Proxy {
    let port = free_port();
    let config = NGINX_CONFIG.replace("SERVER_PORT", &server_port.to_string());
    let config = config.replace("PROXY_PORT", &port.to_string());
    fs::write(bench.path("nginx.conf"), config).unwrap();
    let line = format!("nginx -e stderr -c nginx.conf -p '{}'", bench.path("").display());
    Proxy::start(bench, &line, port)
}
