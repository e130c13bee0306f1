//! The HTTP proxy: what it passes, what it rewrites and what it records.

use crate::sdk::Era;
use crate::support::{Home, PING, column, every_byte, wait_until};
use crate::web::{Listening, Upstream, converse_over, serve_tides};
use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use std::io::{self, Read};

const PONG: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

/// Starts a proxy that records to `t.mcpcap`. `target` may be followed by flags.
fn start_proxy(home: &Home, target: &str) -> Listening {
    Listening::start(home, &format!("http -w t.mcpcap --target {target}"))
}

#[test]
fn rmcp_cannot_tell_in_either_era_and_over_tls() {
    for (era, uses_tls) in [(Era::Legacy, true), (Era::Modern, false)] {
        let home = Home::new();
        let target = if uses_tls {
            format!("{} --ca ca.pem", serve_tides(Some(&home.path("ca.pem"))))
        } else {
            serve_tides(None)
        };
        let proxy = start_proxy(&home, &target);
        let proxied = converse_over(&proxy.url, era);
        let direct = converse_over(&serve_tides(None), era);
        assert_eq!(proxied, direct);
        proxy.interrupt();

        let calls = &home.stats("t.mcpcap")["calls"];
        assert_eq!(calls["total"], 5);
        assert_eq!(calls["err"], 1);
        assert_eq!(calls["pending"], 0);
        assert_eq!(column(&home.frames("t.mcpcap -f status:err"), "kind"), ["req", "resp"]);
        assert_eq!(column(&home.findings("t.mcpcap"), "rule"), ["call-failed"]);
    }
}

#[test]
fn a_failure_upstream_is_a_502_that_names_its_cause_and_ends_the_call() {
    let home = Home::new();
    let closed_port = Upstream::new().origin;
    let untrusted = serve_tides(Some(&home.path("ca.pem")));
    let hanging_up = Upstream::new();
    let cases =
        [(closed_port, "refused"), (untrusted, "certificate"), (hanging_up.origin.clone(), "no answer")];
    std::thread::spawn(move || hanging_up.accept().head());
    for (target, cause) in cases {
        let proxy = start_proxy(&home, &target);
        let reply = proxy.ask("POST /\nConnection: close", PING).rest();
        assert!(reply.starts_with("HTTP/1.1 502"), "{reply}");
        assert!(reply.contains(cause), "{reply}");
        proxy.interrupt();

        let frames = home.frames("t.mcpcap -f status:502");
        assert_eq!(column(&frames, "kind"), ["req", "http"]);
        assert_eq!(column(&frames, "status"), ["err", "err"]);
        assert!(frames[1]["text"].as_str().unwrap().contains(cause));
    }
}

#[test]
fn only_paths_hosts_redirects_and_hop_by_hop_headers_change() {
    let home = Home::new();
    let upstream = Upstream::new();
    let proxy = start_proxy(&home, &format!("{}/api/mcp?team=7", upstream.origin));
    let routes = [
        ("/", "/api/mcp?team=7"),
        ("/api/mcp?a=1", "/api/mcp?team=7&a=1"),
        ("/api/mcp/?team=7", "/api/mcp/?team=7"),
        ("/.well-known/x?b", "/.well-known/x?b"),
    ];
    for (asked, forwarded) in routes {
        let mut client = proxy.ask(&format!("POST {asked}\nX-Odd-CASE: 1\nConnection: x-hop\nX-Hop: 1"), "");
        let mut server = upstream.accept();
        let mut lines: Vec<_> = server.head().trim_end().lines().map(str::to_owned).collect();
        lines.sort();
        let host = upstream.origin.replace("http://", "Host: ");
        assert_eq!(
            lines,
            ["Content-Length: 0", &host, &format!("POST {forwarded} HTTP/1.1"), "X-Odd-CASE: 1"]
        );
        server.answer(&format!("307 Over There\nLocation: {}/api/mcp/", upstream.origin), "");
        let location = format!("Location: http://{}/api/mcp/", proxy.address);
        assert_eq!(
            client.head(),
            format!("HTTP/1.1 307 Over There\r\n{location}\r\nContent-Length: 0\r\n\r\n")
        );
    }
}

#[test]
fn events_pass_at_once_and_disconnects_reach_the_other_side() {
    let home = Home::new();
    let upstream = Upstream::new();
    let proxy = start_proxy(&home, &upstream.origin);

    // The client disconnects in the middle of an event.
    let mut client = proxy.ask("POST /", PING);
    let mut server = upstream.accept();
    server.until(PING);
    server.open_stream();
    client.head();
    server.chunk(": waiting\n\ndata: {\"json");
    client.until("{\"json");
    drop(client);
    assert_eq!(server.rest(), "");

    // The server disconnects right after an event.
    let mut client = proxy.ask("POST /", PING);
    let mut server = upstream.accept();
    server.until(PING);
    server.open_stream().chunk("data: {\"jsonrpc\":\"2.0\",\"method\":\"last words\"}\n\n");
    drop(server);
    let passed = client.rest();
    assert!(passed.contains("last words"), "{passed}");
    let has_last_chunk = passed.ends_with("0\r\n\r\n");
    assert!(!has_last_chunk, "a stream that broke off must not look complete: {passed}");
    proxy.interrupt();
    let frames = home.frames("t.mcpcap");
    assert_eq!(column(&frames, "kind"), ["req", "invalid", "event", "req", "notify", "event", "event"]);
    assert_eq!(frames[1]["flags"][0], "unfinished");
    assert_eq!(frames[2]["text"], "the client disconnected");
    assert_eq!(frames[3]["status"], "err");
}

#[test]
fn announced_endpoints_lead_back_and_clients_with_one_id_stay_apart() {
    let home = Home::new();
    let upstream = Upstream::new();
    let proxy = start_proxy(&home, &format!("{}/api/sse", upstream.origin));
    let absolute = format!("{}/api/post?session=a", upstream.origin);
    let absolute_via_proxy = format!("http://{}/api/post?session=a", proxy.address);
    let sessions = [
        ("a", absolute.as_str(), absolute_via_proxy.as_str()),
        ("b", "post?session=b", "/api/post?session=b"),
    ];
    let mut streams = Vec::new();
    for (session, announced, expected) in sessions {
        let mut client = proxy.ask("GET /", "");
        let mut server = upstream.accept();
        server.head();
        server.open_stream().chunk("event: endpoint\r\ndata: ").chunk(announced).chunk("\r\n\r\n");
        client.until(&format!("data: {expected}\r\n\r\n"));
        streams.push((client, server));

        // Both sessions use the same id, and their own name as the method.
        let request = PING.replace("ping", session);
        let mut poster = proxy.ask(&format!("POST /api/post?session={session}"), &request);
        let mut receiver = upstream.accept();
        receiver.until("}\n");
        receiver.answer("202 Accepted", "Accepted");
        poster.until("\r\n\r\nAccepted");
    }
    for (client, server) in streams.iter_mut().rev() {
        server.chunk(&format!("event: message\ndata: {PONG}\n\n"));
        client.until(PONG);
    }
    proxy.interrupt();
    assert_eq!(column(&home.frames("t.mcpcap -f kind:resp"), "method"), ["b", "a"]);
    assert!(home.frames("t.mcpcap -f status:err,pending").is_empty());
}

fn read_all(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(text: &str) -> Vec<u8> {
    read_all(GzEncoder::new(text.as_bytes(), Compression::fast()))
}

/// A Brotli stream that holds `bytes` as one uncompressed block, which takes no encoder.
fn brotli(bytes: &[u8]) -> Vec<u8> {
    const IS_UNCOMPRESSED: u32 = 1 << 20;
    const EMPTY_LAST_BLOCK: u8 = 0b11;
    let length_field = (bytes.len() as u32 - 1) << 4;
    let header = (length_field | IS_UNCOMPRESSED).to_le_bytes();
    [&header[..3], bytes, &[EMPTY_LAST_BLOCK]].concat()
}

#[test]
fn compressed_replies_pass_untouched_and_are_recorded_decoded() {
    let home = Home::new();
    let upstream = Upstream::new();
    let proxy = start_proxy(&home, &upstream.origin);
    let bomb = zstd::encode_all(io::repeat(b' ').take(300 << 20), 1).unwrap();
    let bodies = [
        ("gzip", gzip(PONG)),
        ("br", brotli(PONG.as_bytes())),
        ("gzip, br", brotli(&gzip(PONG))),
        ("GZIP\nContent-Encoding: identity, br", brotli(&gzip(PONG))),
        ("deflate", read_all(ZlibEncoder::new(PONG.as_bytes(), Compression::fast()))),
        ("deflate", read_all(DeflateEncoder::new(PONG.as_bytes(), Compression::fast()))),
        ("zstd", zstd::encode_all(PONG.as_bytes(), 1).unwrap()),
        ("gzip", b"not what it claims to be".to_vec()),
        ("zstd", bomb),
    ];
    for (encoding, body) in bodies {
        let mut client = proxy.ask("POST /", PING);
        let mut server = upstream.accept();
        server.until(PING);
        let head = format!("200 OK\nContent-Type: application/json\nContent-Encoding: {encoding}");
        server.answer(&head, &body);
        client.head();
        assert_eq!(client.bytes_until(&body), body);
    }
    // On a busy machine, decoding the bomb takes longer than a proxy that is stopping waits.
    wait_until("the bomb to be cut", || home.run("stats t.mcpcap").out.contains("1 cut short"));
    proxy.interrupt();
    assert_eq!(column(&home.frames("t.mcpcap -f kind:resp"), "message"), [PONG; 7]);
    assert_eq!(home.frames("t.mcpcap -f 'kind:event decoded'").len(), 1);
    assert!(home.run("stats t.mcpcap").out.contains("1 cut short"));
}

#[test]
fn credentials_are_forwarded_and_never_recorded() {
    let home = Home::new();
    let upstream = Upstream::new();
    let secret = format!("s{}Z", std::process::id()).repeat(3);
    let target = upstream.origin.replace("//", &format!("//user:{secret}@"));
    let proxy = start_proxy(&home, &format!("{target}/mcp?api_key={secret} --header 'X-Tenant: {secret}'"));

    // Each response holds the secret, in its head or in its body.
    let exchange = |request_head: &str, request_body: &str, response_head: &str, response_body: &str| {
        let mut client = proxy.ask(request_head, request_body);
        let mut server = upstream.accept();
        let forwarded = server.head();
        for header in request_head.lines().skip(1) {
            assert!(forwarded.contains(header), "{header}");
        }
        assert!(forwarded.contains(&format!("x-tenant: {secret}")));
        assert!(forwarded.contains("authorization: Basic"));
        server.until(request_body);
        server.answer(response_head, response_body);
        let response = client.head() + &client.until(response_body);
        assert!(response.contains(&secret));
    };
    let with_cookie_and_key = format!("POST /mcp\nCookie: a={secret}\nX-Api-Key: {secret}");
    exchange(&with_cookie_and_key, PING, &format!("401 No\nSet-Cookie: b={secret}"), "sign in");
    let redirect = format!("302 Found\nLocation: /back?code={secret}");
    exchange(&format!("GET /authorize?access_token={secret}"), "", &redirect, "");
    exchange("POST /oauth/token", &format!("code={secret}"), "200 OK", &secret);
    exchange("POST /signup", r#"{"redirect_uris":[]}"#, "201 Created", &secret);
    proxy.interrupt();

    let capture = every_byte(&home.read("t.mcpcap"));
    assert!(!String::from_utf8_lossy(&capture).contains(&secret));
    assert_eq!(column(&home.frames("t.mcpcap -f status:401"), "status"), ["err", "err"]);
    assert!(home.run("show t.mcpcap --frame 1").out.contains("x-tenant: [redacted]"));
}

#[test]
fn requests_from_other_sites_are_refused_and_recorded() {
    let home = Home::new();
    let proxy = start_proxy(&home, &format!("{} --allow-origin https://friend.test", serve_tides(None)));
    let is_refused = |header: &str| {
        let reply = proxy.ask(&format!("POST /mcp\nConnection: close\n{header}"), PING).rest();
        reply.starts_with("HTTP/1.1 403") && reply.contains("--allow-")
    };
    let foreign =
        ["Host: rebound.test", "Host: localhost.rebound.test", "Origin: https://page.test", "Origin: null"];
    for header in foreign {
        assert!(is_refused(header), "{header}");
    }
    for header in ["Host: [::1]:1", "Origin: http://localhost:6274", "Origin: https://friend.test"] {
        assert!(!is_refused(header), "{header}");
    }
    wait_until("the refusals to be recorded", || {
        home.frames("t.mcpcap -f 'kind:http status:403 allow'").len() == foreign.len()
    });
}

#[test]
fn a_port_in_use_and_a_target_that_is_no_url_are_refused() {
    let home = Home::new();
    let upstream = Upstream::new();
    let proxy = start_proxy(&home, &upstream.origin);
    home.run(&format!("http --target {} --listen {}", proxy.url, proxy.address)).refuses("already in use");
    home.run("http --target localhost:3000").refuses("not a URL such as http://");
}

#[test]
fn a_session_is_labelled_with_the_host_as_it_was_typed() {
    let home = Home::new();
    let proxy = Listening::start(&home, "http --target http://localhost:80/mcp -w t.mcpcap");
    proxy.interrupt();
    assert_eq!(home.stats("t.mcpcap")["label"], "localhost:80");
}
