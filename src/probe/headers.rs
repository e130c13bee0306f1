//! The trials of a server's HTTP headers.

use crate::caller::HttpLink;
use crate::protocol::{Revision, Trial};
use hyper::Method;
use mcpcap::Header;

/// That of the MCP Inspector, which a server that allows any page at all is likely to allow.
const PAGE_ORIGIN: &str = "http://localhost:6274";
const FOREIGN_ORIGIN: &str = "https://mcpsnoop.invalid";
/// Some servers refuse an id of another form before they look it up.
const UNKNOWN_SESSION: &str = "00000000-0000-4000-8000-000000000000";

fn header(name: &str, value: &str) -> Header {
    (name.to_owned(), value.to_owned())
}

/// Asks what a browser would ask before it let a page talk to the server.
pub fn send_preflight(link: &HttpLink, revision: Revision) {
    let mut needed = vec!["content-type", "mcp-protocol-version"];
    if link.has_session() {
        needed.push("mcp-session-id");
    }
    if revision == Revision::Jul2026 {
        needed.extend(["mcp-method", "mcp-name"]);
    }
    let headers = vec![
        header("origin", PAGE_ORIGIN),
        header("access-control-request-method", "POST"),
        header("access-control-request-headers", &needed.join(",")),
    ];
    link.fetch_anonymously(Method::OPTIONS, &link.url, headers, "");
}

/// The headers that a server should refuse.
pub fn to_be_refused(link: &HttpLink) -> Vec<(Trial, Header)> {
    let mut headers = vec![(Trial::ForeignOrigin, header("origin", FOREIGN_ORIGIN))];
    if link.has_session() {
        headers.push((Trial::UnknownSession, header("mcp-session-id", UNKNOWN_SESSION)));
    }
    headers
}

pub fn no_session() -> Header {
    header("mcp-session-id", "")
}
