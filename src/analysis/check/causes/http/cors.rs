//! What a browser needs of a server before it lets a page talk to it.

use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::HttpExchange;
use crate::text;

pub fn of_refused_preflight(preflight: &HttpExchange<'_>) -> Diagnosis {
    let mut why = "The server refused the CORS preflight, so the browser sent nothing more.".to_owned();
    if matches!(preflight.status, Some(401 | 403)) {
        why += " A preflight never carries credentials.";
    }
    let fix = "Answer OPTIONS, before any check of credentials, with 204 and the `Access-Control-Allow-*` \
               headers that it asks for.";
    Diagnosis::server(why, fix)
}

pub fn allows_origin(exchange: &HttpExchange<'_>) -> bool {
    let allowed = exchange.response_header("access-control-allow-origin");
    exchange.request_header("origin").is_some_and(|origin| allowed == Some("*") || allowed == Some(origin))
}

/// For a response that a browser would keep from its page.
pub fn of_blocked(exchange: &HttpExchange<'_>) -> Option<Diagnosis> {
    let origin = foreign_origin(exchange)?;
    if !allows_origin(exchange) {
        let why = format!(
            "The response has no Access-Control-Allow-Origin for {}, so the browser's CORS check blocks it.",
            text::excerpt(origin, 100)
        );
        return Some(Diagnosis::server(
            why,
            "Add that header to every response, errors and metadata included.",
        ));
    }
    let asked = exchange.request_header("access-control-request-headers")?;
    let missing: Vec<_> = asked
        .split(',')
        .map(str::trim)
        .filter(|name| !lists(exchange, "access-control-allow-headers", name))
        .collect();
    if missing.is_empty() {
        return None;
    }
    let names = text::some_of(missing.iter().map(|name| text::excerpt(name, 60)), 4);
    let why = format!(
        "The CORS preflight does not allow the header {names}, so the browser never sends the request."
    );
    Some(Diagnosis::server(why, "Add it to Access-Control-Allow-Headers."))
}

/// For a response header that a page cannot read.
pub fn of_hidden_header(exchange: &HttpExchange<'_>, name: &str) -> Option<Diagnosis> {
    foreign_origin(exchange)?;
    exchange.response_header(name)?;
    if lists(exchange, "access-control-expose-headers", name) {
        return None;
    }
    let why = format!(
        "The client runs in a browser, and CORS hides {name} from it, since the server does not expose that \
         header."
    );
    Some(Diagnosis::server(why, "Add it to Access-Control-Expose-Headers."))
}

/// CORS does not apply to a page from the server's own origin.
fn foreign_origin<'a>(exchange: &'a HttpExchange<'_>) -> Option<&'a str> {
    let origin = exchange.request_header("origin")?;
    let (_, page_host) = origin.split_once("://").unwrap_or_default();
    // A log has no Host, and no CORS headers either.
    let host = exchange.request_header("host")?;
    (host != page_host).then_some(origin)
}

fn lists(exchange: &HttpExchange<'_>, header: &str, name: &str) -> bool {
    let headers = exchange.response.iter().flat_map(|response| &response.headers);
    let mut listed = headers.filter(|(given, _)| given == header).flat_map(|(_, value)| value.split(','));
    // A wildcard does not cover Authorization.
    listed
        .any(|item| item.trim().eq_ignore_ascii_case(name) || (item.trim() == "*" && name != "authorization"))
}
