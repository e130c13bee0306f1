//! `http --rewrite-resource` finds the metadata wherever the specification lets it be.

use crate::support::{Home, PING};
use crate::web::{Listening, Upstream};
use serde_json::{Value, json};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

fn start_proxy(home: &Home, server: &Upstream) -> Listening {
    let flags = "--rewrite-resource --header 'X-Tenant: north'";
    Listening::start(home, &format!("http --target {}/mcp {flags}", server.origin))
}

/// Has the server refuse a request for `path`, and returns the challenge as the client gets it.
fn refuse(proxy: &Listening, server: &Upstream, path: &str, challenge: &str) -> String {
    let mut client = proxy.ask(&format!("POST {path}"), PING);
    let mut wire = server.accept();
    wire.request();
    wire.answer(&format!("401 No\nWWW-Authenticate: {challenge}"), "");
    client.head()
}

/// Asks for `path` while `host` has the metadata only at `served`. Returns the `resource` that the client
/// gets, and the head of the request that found it.
fn fetch(proxy: &Listening, host: &Upstream, path: &str, served: &str) -> (String, String) {
    let mut client = proxy.ask(&format!("GET {path}\nConnection: close"), "");
    let head = loop {
        let mut wire = host.accept();
        let head = wire.head();
        if head.starts_with(&format!("GET {served} ")) {
            wire.answer("200 OK", json!({"resource": "http://tides.test/mcp"}).to_string());
            break head;
        }
        wire.answer("404 No", "nothing here");
    };
    client.head();
    let metadata: Value = serde_json::from_str(&client.rest()).unwrap();
    (metadata["resource"].as_str().unwrap().to_owned(), head)
}

#[test]
fn at_either_well_known_path_for_either_url_of_the_proxy() {
    let home = Home::new();
    let server = Upstream::new();
    let proxy = start_proxy(&home, &server);
    let specific = format!("{WELL_KNOWN}/mcp");
    let cases = [
        ("/mcp", specific.as_str(), specific.as_str()),
        ("/mcp", WELL_KNOWN, WELL_KNOWN),
        ("/", WELL_KNOWN, specific.as_str()),
        ("/", WELL_KNOWN, WELL_KNOWN),
    ];
    for (endpoint, asked, served) in cases {
        refuse(&proxy, &server, endpoint, "Bearer");
        let (resource, _) = fetch(&proxy, &server, asked, served);
        assert_eq!(resource, format!("http://{}{endpoint}", proxy.address), "{served}");
    }
}

#[test]
fn at_any_url_that_the_challenge_names() {
    let home = Home::new();
    let server = Upstream::new();
    let other_host = Upstream::new();
    let proxy = start_proxy(&home, &server);
    for (host, gets_our_headers) in [(&server, true), (&other_host, false)] {
        let challenge = format!("Bearer Resource_Metadata=\"{}/about?v=1\"", host.origin);
        let head = refuse(&proxy, &server, "/mcp", &challenge);
        let (_, path) = head.split_once(&format!("\"http://{}", proxy.address)).expect(&head);
        let (path, _) = path.split_once('"').unwrap();
        let (resource, request) = fetch(&proxy, host, path, "/about?v=1");
        assert_eq!(resource, proxy.url);
        assert_eq!(request.contains("x-tenant"), gets_our_headers, "{request}");
    }
}
