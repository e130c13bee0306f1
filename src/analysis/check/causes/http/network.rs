//! A request that got no response, by the error of our own proxy, or the one that a HAR has.

use super::cors;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::HttpExchange;
use mcpcap::{Body, EndCause};

/// How far from a request its preflight is looked for.
const EXCHANGES_SEARCHED: usize = 20;
/// How the forward proxy's error begins if it could not connect.
const NOT_CONNECTED: &str = "cannot reach";

pub fn of_unsent(failed: &HttpExchange<'_>) -> Option<Diagnosis> {
    of_unreachable(failed).or_else(|| of_blocked(failed))
}

pub fn of_unreachable(failed: &HttpExchange<'_>) -> Option<Diagnosis> {
    let error = error_of(failed)?;
    if !failed.session.is_from_har() && !error.starts_with(NOT_CONNECTED) {
        return None;
    }
    if let Some(diagnosis) = of_route(error) {
        return Some(diagnosis);
    }
    if says(error, &["certificate", "err cert", "err ssl", "ssl error", "handshake"]) {
        return Some(Diagnosis::server(
            "The TLS handshake failed, so the request was never sent.",
            "Check that the port speaks TLS, with a current and trusted certificate for that name.",
        ));
    }
    if !says(error, &["refused", "connect call failed", "unreachable", NOT_CONNECTED]) {
        return None;
    }
    let mut earlier = failed.session.exchanges().take(failed.id.index());
    if failed.to_endpoint && earlier.any(|(_, exchange)| exchange.was_accepted()) {
        return Some(of_stopped_server());
    }
    Some(Diagnosis::server(
        "Nothing listens there: the server is not running, or is bound to another address or port.",
        "Start it, and check the host, port and scheme of its URL.",
    ))
}

pub fn of_stopped_server() -> Diagnosis {
    Diagnosis::server(
        "The server had been answering, and no longer listens: it has crashed or was stopped.",
        "Read the end of the server's log, and start it again; the client must then reconnect.",
    )
}

/// For an error that lies before the server: in DNS, or in a company's proxy.
pub fn of_route(error: &str) -> Option<Diagnosis> {
    if says(error, &["through the proxy", "err proxy", "err tunnel"]) {
        return Some(Diagnosis::client(
            "The proxy that this machine goes through cannot be reached, or did not connect to the server.",
            "Check the address and password in HTTPS_PROXY or HTTP_PROXY, or list the host in NO_PROXY.",
        ));
    }
    if says(error, &["dns error", "name not resolved", "unknown host", "not known", "name resolution"]) {
        return Some(Diagnosis::client(
            "The server's name cannot be resolved.",
            "Check the host in its URL, and any VPN that it needs.",
        ));
    }
    None
}

fn says(error: &str, phrases: &[&str]) -> bool {
    let error = error.to_lowercase().replace('_', " ");
    phrases.iter().any(|phrase| error.contains(phrase))
}

fn of_blocked(failed: &HttpExchange<'_>) -> Option<Diagnosis> {
    if !says(error_of(failed)?, &["err failed", "err blocked", "bad uri"]) {
        return None;
    }
    of_preflight(failed).or_else(|| {
        Some(Diagnosis::server(
            "The browser blocked the request or its response. Mostly that is CORS: the response has no \
             Access-Control-Allow-Origin for the page.",
            "Add that header to every response, errors included. The browser's console has the reason.",
        ))
    })
}

/// `None` if a response came.
pub fn error_of<'a>(failed: &HttpExchange<'a>) -> Option<&'a str> {
    if failed.status.is_some() {
        return None;
    }
    let Body::End(end) = failed.session.event(*failed.frames.last()?)? else { return None };
    (end.cause == EndCause::Failed).then_some(&end.detail)
}

fn of_preflight(failed: &HttpExchange<'_>) -> Option<Diagnosis> {
    let preflight = preflight_of(failed)?;
    if preflight.status? >= 300 {
        return Some(cors::of_refused_preflight(&preflight));
    }
    cors::of_blocked(&preflight)
}

/// A browser lists a preflight after the request that it is for.
pub fn preflight_of<'a>(request: &HttpExchange<'a>) -> Option<HttpExchange<'a>> {
    let exchanges = request.session.exchanges();
    let later = exchanges.clone().skip(request.id.index()).take(EXCHANGES_SEARCHED);
    let earlier = exchanges.take(request.id.index()).rev().take(EXCHANGES_SEARCHED);
    let mut nearby = later.chain(earlier).filter_map(|(id, _)| request.evidence.exchange(id).ok()?);
    nearby.find(|other| other.request.method == "OPTIONS" && other.request.url == request.request.url)
}
