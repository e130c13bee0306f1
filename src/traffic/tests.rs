use super::{Address, HostPattern, Request, Role, Sorter};
use crate::protocol::oauth::StepKind;

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize"}"#;
const CHALLENGE: &str = r#"Bearer realm="a", resource_metadata="https://docs.test/about""#;
const ISSUER: &str = r#"{"authorization_servers":["https://login.test"]}"#;
const ENDPOINTS: &str = r#"{"token_endpoint":"https://keys.test/v2/swap"}"#;

struct Client(Sorter);

impl Client {
    fn with_servers(servers: &[(&str, &str)]) -> Self {
        let mut sorter = Sorter::default();
        for (name, url) in servers {
            sorter.add_server(Some((*name).to_owned()), Address::parse(url).unwrap());
        }
        Self(sorter)
    }

    /// `request` is a method, a URL and any body. `answer` is a status, and a challenge, a location or a body.
    /// Returns the name or the URL of the request's server, and its role.
    fn exchange(&mut self, request: &str, status: u16, answer: &str) -> Option<(String, Role)> {
        let mut words = request.splitn(3, ' ');
        let method = words.next().unwrap();
        let address = Address::parse(words.next().unwrap()).unwrap();
        let body = words.next().unwrap_or_default().as_bytes();
        let headers = [("accept".to_owned(), "text/event-stream".to_owned())];
        let assigned = self.0.sort(&Request { method, address: &address, headers: &headers, body })?;

        let name = if status == 401 { "www-authenticate" } else { "location" };
        self.0.learn_from_head(assigned, &address, status, &[(name.to_owned(), answer.to_owned())]);
        let _ = self.0.learn_from_body(assigned, &address, answer.as_bytes());
        let server = &self.0[assigned.server];
        Some((server.name.clone().unwrap_or(server.address.to_string()), assigned.role))
    }

    fn server_of(&mut self, request: &str) -> Option<String> {
        self.exchange(request, 200, "").map(|(server, _)| server)
    }
}

#[test]
fn a_sign_in_is_followed_from_host_to_host() {
    let mut client = Client::with_servers(&[("tides", "https://Tides.test:443/mcp")]);
    let steps = [
        ("POST https://tides.test/mcp/", 401, CHALLENGE, Role::Endpoint, "docs.test"),
        ("GET https://docs.test/about", 200, ISSUER, Role::SignIn(StepKind::ResourceMetadata), "login.test"),
        (
            "GET https://login.test/.well-known/openid-configuration",
            200,
            ENDPOINTS,
            Role::SignIn(StepKind::ServerMetadata),
            "keys.test",
        ),
    ];
    for (request, status, answer, role, next_host) in steps {
        assert!(!client.0.watches(next_host, 443));
        assert_eq!(client.exchange(request, status, answer), Some(("tides".to_owned(), role)));
        assert!(client.0.watches(next_host, 443));
        assert!(!client.0.watches(next_host, 444));
    }
    let (_, role) = client.exchange("POST https://keys.test/v2/swap", 200, "").unwrap();
    assert_eq!(role, Role::SignIn(StepKind::Token));
    assert_eq!(client.server_of("POST https://docs.test/about {}"), None);
    assert_eq!(client.server_of("GET https://login.test/profile"), None);
}

#[test]
fn other_traffic_on_a_servers_host_belongs_to_nobody() {
    let mut client = Client::with_servers(&[("tides", "https://tides.test/mcp")]);
    let others = [
        "GET https://tides.test/events",
        r#"POST https://tides.test/rpc {"jsonrpc":"2.0","id":1,"method":"eth_call"}"#,
        r#"POST https://tides.test/v1/messages {"input":{"jsonrpc":"2.0","method":"ping","grant_type":1}}"#,
        "POST https://shop.test/token grant_type=password&user=a",
    ];
    for request in others {
        assert_eq!(client.server_of(request), None, "{request}");
    }
    let found = client.server_of(&format!("POST https://tides.test/v2 {INITIALIZE}"));
    assert_eq!(found.as_deref(), Some("https://tides.test/v2"));
}

#[test]
fn servers_on_one_host_are_told_apart() {
    let mut client = Client::with_servers(&[
        ("north", "https://hub.test/sse?port=north"),
        ("south", "https://hub.test/sse?port=south"),
        ("winds", "https://hub.test/winds"),
    ]);
    client.exchange(
        "GET https://hub.test/sse?port=south",
        200,
        ": hi\n\nevent: endpoint\ndata: post?s=2\n\n",
    );
    client.exchange("GET https://hub.test/sse?port=north", 200, "event: endpoint\ndata: /post?s=1\n\n");
    client.exchange("POST https://hub.test/winds", 307, "/v2/winds");
    let requests = [
        ("POST https://hub.test/post?s=2", "south"),
        ("POST https://hub.test/post?s=1", "north"),
        ("POST https://hub.test/v2/winds", "winds"),
        ("GET https://hub.test/.well-known/oauth-protected-resource/sse", "north"),
        ("POST https://hub.test/token grant_type=a&resource=https%3A%2F%2Fhub.test%2Fwinds", "winds"),
    ];
    for (request, server) in requests {
        assert_eq!(client.server_of(request).as_deref(), Some(server), "{request}");
    }
}

#[test]
fn a_handshake_with_another_query_is_with_another_server() {
    let mut client = Client::with_servers(&[]);
    for url in ["https://hub.test/mcp?to=a", "https://hub.test/mcp?to=b"] {
        assert_eq!(client.server_of(&format!("POST {url} {INITIALIZE}")).as_deref(), Some(url));
    }
}

#[test]
fn two_sign_ins_at_one_authorization_server_each_get_their_steps() {
    let mut client = Client::with_servers(&[("a", "https://a.test/mcp"), ("b", "https://b.test/mcp")]);
    for name in ["a", "b"] {
        client.exchange(&format!("POST https://{name}.test/mcp"), 401, "Bearer");
        client.exchange(
            &format!("GET https://{name}.test/.well-known/oauth-protected-resource"),
            200,
            ISSUER,
        );
    }
    let steps = [
        "GET https://login.test/.well-known/oauth-authorization-server",
        r#"POST https://login.test/new {"redirect_uris":[]}"#,
    ];
    for step in steps {
        let mut servers = [client.server_of(step).unwrap(), client.server_of(step).unwrap()];
        servers.sort();
        assert_eq!(servers, ["a", "b"], "{step}");
    }
}

#[test]
fn a_host_is_a_name_with_or_without_a_port() {
    let matches = |pattern: &str, port| pattern.parse::<HostPattern>().unwrap().matches("tides.test", port);
    assert!(matches("Tides.test", 8443));
    assert!(matches("tides.test:8443", 8443));
    assert!(!matches("tides.test:8443", 443));
    assert!(matches("https://tides.test/mcp", 443));
    for wrong in ["", "*.test", "a.test,b.test", "a.test:port", "a.test/mcp", ":80"] {
        assert!(wrong.parse::<HostPattern>().is_err(), "{wrong}");
    }
}
