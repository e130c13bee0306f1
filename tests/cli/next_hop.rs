//! Commands that dial a server go through the user's own proxy.

use crate::support::{Home, PING, Running};
use crate::web::{Listening, Upstream};

/// `user:pw`, as `Proxy-Authorization` has it.
const PASSWORD: &str = "Basic dXNlcjpwdw==";

fn url_with_password(proxy: &Upstream) -> String {
    proxy.origin.replace("//", "//user:pw@")
}

#[test]
fn https_is_tunnelled_and_a_refusal_names_the_proxy() {
    let home = Home::new();
    let company = Upstream::new();
    let mut command = home.command("http --target https://tides.test/mcp");
    command.env("HTTPS_PROXY", url_with_password(&company));
    let proxy = Listening::of_command(command);

    let mut client = proxy.ask("POST /mcp\nConnection: close", PING);
    let mut tunnel = company.accept();
    let head = tunnel.head();
    assert!(head.starts_with("CONNECT tides.test:443 "), "{head}");
    assert!(head.contains(PASSWORD), "{head}");
    tunnel.answer("407 Who", "");
    let reply = client.rest();
    assert!(reply.contains(&format!("through the proxy {}", company.origin)), "{reply}");
    assert!(!reply.contains("pw"), "{reply}");
}

#[test]
fn plain_http_is_relayed_for_replay_and_for_spans() {
    let home = Home::new();
    home.feed("-w t.mcpcap -- cat", PING);
    let commands = [
        ("replay t.mcpcap --target http://tides.test/mcp", "http://tides.test/mcp"),
        ("export t.mcpcap --otlp-endpoint http://spans.test", "http://spans.test/v1/traces"),
    ];
    for (line, url) in commands {
        let company = Upstream::new();
        let mut command = home.command(line);
        let _process = Running(command.env("http_proxy", url_with_password(&company)).spawn().unwrap());
        let (head, _) = company.accept().request();
        assert!(head.starts_with(&format!("POST {url} ")), "{head}");
        assert!(head.contains(PASSWORD), "{head}");
        assert!(head.contains("user-agent: mcpsnoop/"), "{head}");
    }
}

#[test]
fn a_server_on_this_machine_is_reached_directly() {
    let home = Home::new();
    let company = Upstream::new();
    let server = Upstream::new();
    let mut command = home.command(&format!("http --target {}", server.origin));
    command.env("HTTP_PROXY", url_with_password(&company));
    let proxy = Listening::of_command(command);
    let _client = proxy.ask("POST /", PING);
    let head = server.accept().head();
    assert!(head.starts_with("POST / "), "{head}");
    assert!(!head.contains(PASSWORD), "{head}");
}
