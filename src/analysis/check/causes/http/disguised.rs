//! A lost session, a bad token or a wrong path, reported under a status on which clients do not act.

use super::{flaw, session};
use crate::analysis::check::causes::complaint::{Complaint, Topic};
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::HttpExchange;
use crate::protocol::{JSON, Symbol};

pub fn of_refusal(exchange: &HttpExchange<'_>, complaint: &Complaint) -> Option<Diagnosis> {
    let status = exchange.status?;
    if status < 300 && exchange.in_session && complaint.is_about(Topic::Session) {
        return Some(session::of_wrong_status(status));
    }
    if status == 401 || !complaint.is_about(Topic::Credentials) {
        return None;
    }
    if status < 300 && complaint.is_about(Topic::Upstream) {
        return of_tool_error(exchange, complaint);
    }
    if let Some(diagnosis) = flaw::of(exchange) {
        return Some(diagnosis);
    }
    let why = format!(
        "The server refuses the credentials with {status} in place of 401, so the client never signs in or \
         refreshes its token."
    );
    Some(Diagnosis::server(
        why,
        "Answer a missing or expired token with 401 and a `WWW-Authenticate` header.",
    ))
}

/// For a tool's own error, which may be about the client's token or about one of the server's own.
pub fn of_tool_error(exchange: &HttpExchange<'_>, complaint: &Complaint) -> Option<Diagnosis> {
    if !complaint.is_about(Topic::Credentials) {
        return None;
    }
    if exchange.has_no_credential() && !complaint.is_about(Topic::Upstream) {
        return Some(Diagnosis::client(
            "The request had no Authorization or key header. Either the server wants one from the client, \
             or its own key for a backend is bad.",
            "If it takes a key from its clients, configure that as a header, and check that the client \
             sends it.",
        ));
    }
    exchange.request_header("authorization")?;
    let opening = exchange.conversation.opening.map(|opening| exchange.session[opening].request);
    if let Some(Ok(Some(handshake))) = opening.map(|opening| exchange.evidence.exchange_of(opening))
        && handshake.credential() != exchange.credential()
    {
        return Some(Diagnosis::server(
            "The client has refreshed its token since the handshake, so the server most likely still uses \
             the old one that opened the session.",
            "Read the token from each request, and not once for a session.",
        ));
    }
    Some(Diagnosis::server(
        "A token is expired or refused, and the server says so inside a 200, on which no client refreshes \
         or signs in.",
        "If it is the client's token, answer 401 with `WWW-Authenticate`. If it is the server's own for its \
         backend, renew that.",
    ))
}

/// For an `initialize` that is answered with JSON which is no JSON-RPC.
pub fn of_other_app(exchange: &HttpExchange<'_>) -> Option<Diagnosis> {
    let is_opening = exchange.body_method().is_some_and(Symbol::is_opening);
    if !is_opening || exchange.evidence.last_success.is_some() || !exchange.is_answered_with(JSON) {
        return None;
    }
    Some(Diagnosis::server(
        "That is the reply of a web app and not JSON-RPC, so there is no MCP endpoint at this path.",
        "Check the URL's path, and that the deployed version has MCP and has it enabled.",
    ))
}
