//! `run`, with the test itself as the client. `tests/interop` has the tests with TLS and real clients.

use crate::support::{Home, PING, Running, column, every_byte};
use crate::web::{Upstream, Wire};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use std::io::Read;
use std::net::TcpStream;
use std::process::Command;

const PONG: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;
const JSON: &str = "200 OK\nContent-Type: application/json";

/// A `run` whose client only tells us the proxy's URL, and ends with its stdin.
struct Run {
    process: Running,
    address: String,
    credentials: String,
}

impl Run {
    fn command(home: &Home, flags: &str) -> Command {
        home.command(&format!("run {flags} -- PEER variable HTTPS_PROXY"))
    }

    fn start(home: &Home, flags: &str) -> Self {
        Self::of_command(Self::command(home, flags))
    }

    fn of_command(mut command: Command) -> Self {
        let mut process = Running(command.spawn().unwrap());
        let url = process.line();
        let (credentials, address) = url.trim().trim_start_matches("http://").split_once('@').unwrap();
        Self { process, address: address.to_owned(), credentials: BASE64_STANDARD.encode(credentials) }
    }

    fn connect(&self) -> Wire {
        Wire::new(TcpStream::connect(&self.address).unwrap())
    }

    fn ask(&self, method: &str, target: &str, body: &str) -> Wire {
        let password = format!("Proxy-Authorization: Basic {}", self.credentials);
        let length = format!("Content-Length: {}", body.len());
        let mut wire = self.connect();
        wire.send(format!("{method} {target} HTTP/1.1\r\n{password}\r\n{length}\r\n\r\n{body}"));
        wire
    }

    fn tunnel(&self, origin: &str) -> Wire {
        let mut wire = self.ask("CONNECT", origin.trim_start_matches("http://"), "");
        assert!(wire.head().starts_with("HTTP/1.1 200"));
        wire
    }

    /// One whole exchange. Returns the head of the request as the server got it.
    fn post(&self, server: &Upstream, path: &str, body: &str, answer: &str) -> String {
        let mut client = self.ask("POST", &format!("{}{path}", server.origin), body);
        let mut wire = server.accept();
        let (head, received) = wire.request();
        assert_eq!(received, body);
        wire.answer(JSON, answer);
        client.until(answer);
        head
    }

    /// Ends the client, and returns all that mcpsnoop has said.
    fn finish(mut self) -> String {
        assert!(self.process.finish().success());
        let mut said = String::new();
        self.process.0.stderr.take().unwrap().read_to_string(&mut said).unwrap();
        said
    }
}

fn configure(home: &Home, servers: &[(&str, String)]) {
    let mut config = json!({"mcpServers": {"notes": {"command": "cat"}}});
    for (name, url) in servers {
        config["mcpServers"][name] = json!({"type": "http", "url": url});
    }
    home.write(".mcp.json", config.to_string());
}

fn labels(home: &Home) -> Vec<String> {
    let mut labels = column(home.run("ls --json").json().as_array().unwrap(), "label");
    labels.sort();
    labels
}

#[test]
fn each_server_gets_a_session_and_other_traffic_gets_none() {
    let home = Home::new();
    let hub = Upstream::new();
    let model = Upstream::new();
    let servers = ["tides", "winds", "idle"].map(|name| (name, format!("{}/{name}", hub.origin)));
    configure(&home, &servers);
    let run = Run::start(&home, "");

    let head = run.post(&hub, "/tides", PING, PONG);
    assert!(!head.to_lowercase().contains("proxy-authorization"), "{head}");
    run.post(&hub, "/winds", PING, PONG);
    run.post(&hub, "/v1/messages", "a private prompt", "{}");
    run.post(&model, "/mcp", PING, PONG);
    let said = run.finish();

    assert_eq!(labels(&home), ["tides", "winds"]);
    assert_eq!(column(&home.frames("tides"), "kind"), ["req", "resp"]);
    for line in ["tides: 1 call", "idle: no request", "1 request passed unrecorded", "`mcpsnoop wrap notes`"]
    {
        assert!(said.contains(line), "{said}");
    }
}

#[test]
fn only_the_client_can_use_the_proxy() {
    let home = Home::new();
    let server = Upstream::new();
    let mut run = Run::start(&home, &format!("--host {}", server.origin));
    run.credentials = BASE64_STANDARD.encode("mcpsnoop:guess");
    assert!(run.ask("POST", &server.origin, PING).head().starts_with("HTTP/1.1 407"));
    assert!(run.finish().contains("without the password"));
}

#[test]
fn a_server_that_is_down_is_a_fault_of_the_network_and_no_status() {
    let home = Home::new();
    let origin = Upstream::new().origin;
    let run = Run::start(&home, &format!("--host {origin} -w t.mcpcap"));
    assert_eq!(run.ask("POST", &format!("{origin}/mcp"), PING).rest(), "");
    assert!(run.finish().contains("server-unreachable"));
    assert!(home.findings("t.mcpcap")[0]["message"].as_str().unwrap().contains("Nothing listens"));
}

#[test]
fn a_config_above_this_folder_counts_and_its_headers_are_withheld() {
    let home = Home::new();
    let server = Upstream::new();
    let secret = format!("ebb{}", std::process::id());
    let entry = json!({"url": format!("{}/mcp", server.origin), "headers": {"X-Tenant": secret}});
    home.write("project/.mcp.json", json!({"mcpServers": {"tides": entry}}).to_string());
    home.write("project/src/main.c", "");
    let mut command = Run::command(&home, "");
    command.current_dir(home.path("project/src"));
    let mut run = Run::of_command(command);
    run.credentials += &format!("\r\nX-Tenant: {secret}");

    assert!(run.post(&server, "/mcp", PING, PONG).contains(&secret));
    run.finish();
    assert!(home.run("show tides --frame 1").out.contains("x-tenant: [redacted]"));
}

#[test]
fn a_web_socket_passes_unrecorded() {
    let home = Home::new();
    let server = Upstream::new();
    let run = Run::start(&home, &format!("--host {}", server.origin));
    let mut client = run.tunnel(&server.origin);
    let request = "GET /mcp HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
    let response = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";

    client.send(request);
    let mut wire = server.accept();
    assert_eq!(wire.head(), request);
    wire.send(format!("{response}ebb"));
    assert_eq!(client.head(), response);
    client.until("ebb");
    client.send("flow");
    wire.until("flow");
    drop(wire);
    assert_eq!(client.rest(), "");

    assert!(run.finish().contains("1 WebSocket passed unrecorded"));
    assert_eq!(labels(&home), [""; 0]);
}

#[test]
fn a_token_request_on_another_host_is_kept_without_its_secrets() {
    let home = Home::new();
    let server = Upstream::new();
    let issuer = Upstream::new();
    let run = Run::start(&home, &format!("--host {} -w t.mcpcap", server.origin));
    run.post(&server, "/mcp", PING, PONG);

    let metadata = json!({"authorization_servers": [issuer.origin]}).to_string();
    let mut client = run.ask("GET", &format!("{}/.well-known/oauth-protected-resource", server.origin), "");
    let mut wire = server.accept();
    wire.head();
    wire.answer(JSON, &metadata);
    client.until(&metadata);
    let secret = format!("ebb{}", std::process::id());
    let token = json!({"access_token": secret, "token_type": "Bearer"}).to_string();
    run.post(&issuer, "/swap", &format!("grant_type=authorization_code&code={secret}"), &token);
    run.finish();

    let recorded = String::from_utf8_lossy(&every_byte(&home.read("t.mcpcap"))).into_owned();
    assert!(recorded.contains(&format!("{}/swap", issuer.origin)));
    assert!(recorded.contains("grant_type=authorization_code"));
    assert!(!recorded.contains(&secret));
}

#[test]
fn the_users_own_proxy_is_the_next_hop() {
    let home = Home::new();
    let next_hop = Upstream::new();
    let mut command = Run::command(&home, "");
    command.env("HTTPS_PROXY", &next_hop.origin);
    let run = Run::of_command(command);

    let mut client = run.ask("CONNECT", "model.test:443", "");
    let mut wire = next_hop.accept();
    assert!(wire.head().starts_with("CONNECT model.test:443 "));
    wire.send("HTTP/1.1 200 OK\r\n\r\n");
    assert!(client.head().starts_with("HTTP/1.1 200"));
    client.send("unread");
    wire.until("unread");
}

#[test]
fn traffic_passes_when_the_capture_cannot_be_written() {
    let home = Home::new();
    let server = Upstream::new();
    home.write("file", "");
    let run = Run::start(&home, &format!("--host {} -w file/t.mcpcap", server.origin));
    run.post(&server, "/mcp", PING, PONG);
    let said = run.finish();
    assert!(said.contains("file/t.mcpcap"), "{said}");
}

#[cfg(unix)]
#[test]
fn the_client_keeps_its_exit_status_and_its_signals() {
    use std::os::unix::process::ExitStatusExt;

    let home = Home::new();
    let ran = home.run("run --host tides.test -- sh -c 'exit 7'").exits(7);
    assert!(ran.err.contains("never used the proxy"), "{}", ran.err);
    home.run("run -- no-such-client").exits(127);

    let mut run = Run::start(&home, "");
    let _stdin = run.process.0.stdin.take();
    crate::system::signal(run.process.0.id(), libc::SIGTERM);
    assert_eq!(run.process.finish().signal(), Some(libc::SIGTERM));
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn the_client_gets_a_certificate_and_no_key() {
    let home = Home::new();
    let script = "echo $SSL_CERT_FILE; cat $(dirname $SSL_CERT_FILE)/*";
    let ran = home.run(&format!("run -- sh -c '{script}'")).exits(0);
    assert!(ran.out.contains("BEGIN CERTIFICATE"));
    assert!(!ran.out.contains("PRIVATE KEY"));
    assert!(!std::fs::exists(ran.out.lines().next().unwrap()).unwrap());
}
