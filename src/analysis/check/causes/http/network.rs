//! A request that got no response, by the error that a browser or another proxy wrote into its HAR.

use super::cors;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::HttpExchange;
use mcpcap::Body;

/// How many exchanges before a request may be its preflight.
const EXCHANGES_SEARCHED: usize = 20;

pub fn of_unsent(failed: &HttpExchange<'_>) -> Option<Diagnosis> {
    if failed.status.is_some() || !failed.evidence.is_from_har() {
        return None;
    }
    let error = error_of(failed)?.to_lowercase().replace('_', " ");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    if says(&["refused", "connect call failed", "unreachable"]) {
        return Some(Diagnosis::server(
            "Nothing listens there: the server is not running, or is bound to another address or port.",
            "Start it, and check the host, port and scheme in the client's URL.",
        ));
    }
    if says(&["name not resolved", "unknown host", "not known", "name resolution"]) {
        return Some(Diagnosis::client(
            "The server's name is not in DNS.",
            "Check the host in the client's URL.",
        ));
    }
    if says(&["cert", "ssl", "tls"]) {
        return Some(Diagnosis::server(
            "The TLS handshake failed, so the request was never sent.",
            "Check that the port speaks TLS, with a current certificate for that name which the client trusts.",
        ));
    }
    if !says(&["err failed", "blocked", "bad uri"]) {
        return None;
    }
    of_preflight(failed).or_else(|| {
        Some(Diagnosis::server(
            "The browser blocked the request or its response. Mostly that is CORS: the response has no \
             Access-Control-Allow-Origin for the page.",
            "Add that header to every response, errors included. The browser's console gives the exact reason.",
        ))
    })
}

fn error_of<'a>(failed: &HttpExchange<'a>) -> Option<&'a str> {
    let Body::End(end) = failed.session.event(*failed.frames.last()?)? else { return None };
    Some(&end.detail)
}

fn of_preflight(failed: &HttpExchange<'_>) -> Option<Diagnosis> {
    let preflight = preflight_of(failed)?;
    if preflight.status? >= 300 {
        return Some(cors::of_refused_preflight(&preflight));
    }
    cors::of_blocked(&preflight)
}

pub fn preflight_of<'a>(request: &HttpExchange<'a>) -> Option<HttpExchange<'a>> {
    let earlier = request.session.exchanges().take(request.id.index()).rev().take(EXCHANGES_SEARCHED);
    let mut earlier = earlier.filter_map(|(id, _)| request.evidence.exchange(id).ok()?);
    earlier.find(|other| other.request.method == "OPTIONS" && other.request.url == request.request.url)
}
