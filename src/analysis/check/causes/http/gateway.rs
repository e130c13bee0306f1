//! Replies that the MCP server never saw: those of a gateway, and of mcpsnoop's own proxy.

use super::difference;
use super::network;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::HttpExchange;
use crate::analysis::check::mechanisms::rhythm::AT_ONCE;
use crate::protocol::Symbol;
use crate::session::Exchange;
use crate::text::units;
use std::time::Duration;

/// `None` for a status that is better explained whoever gave it.
pub fn of(exchange: &HttpExchange<'_>, gateway: &str) -> Option<Diagnosis> {
    let not_the_server = format!("This reply is from {gateway}, and not from the MCP server");
    let wait = exchange.wait();
    Some(match exchange.status? {
        403 if exchange.response_text().contains("Missing Authentication Token") => no_route(&not_the_server),
        403 => {
            let difference = difference::describe(exchange).map(|words| format!(" {words}"));
            let agent = exchange
                .request_header("user-agent")
                .map_or("a request with no User-Agent", |_| "this client");
            Diagnosis::server(
                format!(
                    "{not_the_server}: its firewall or bot protection blocks {agent}.{}",
                    difference.unwrap_or_default()
                ),
                "Exempt the MCP path from those rules; an MCP client cannot pass a browser challenge.",
            )
        }
        401 if exchange.credential().is_some_and(|credential| credential.flaw.is_some()) => return None,
        401 if exchange.request_header("authorization").is_some() => Diagnosis::server(
            format!(
                "{not_the_server}: the gateway checks credentials of its own, and refuses this token as \
                 expired or not meant for it."
            ),
            "Send a fresh token that the gateway takes, or exempt this exact path from its authentication.",
        ),
        404 | 405 if !exchange.in_session => no_route(&not_the_server),
        408 | 504 | 524 => timed_out(&not_the_server, wait),
        502 | 503 | 520 if wait > 4 * AT_ONCE => timed_out(&not_the_server, wait),
        500..=599 if exchange.evidence.last_success.is_some() => Diagnosis::server(
            format!(
                "{not_the_server}: the gateway lost its upstream, which had been working. The server or one \
                 replica restarted, crashed or closed an idle connection."
            ),
            "Read the server's log for that moment, and keep its keep-alive timeout above the gateway's. \
             The client should retry.",
        ),
        500..=599 => Diagnosis::server(
            format!(
                "{not_the_server}: the gateway cannot reach its upstream, so the server is down or listens \
                 elsewhere."
            ),
            "Check the upstream's address and port; in a container the server must bind 0.0.0.0.",
        ),
        _ => return None,
    })
}

fn no_route(not_the_server: &str) -> Diagnosis {
    Diagnosis::server(
        format!("{not_the_server}: the reverse proxy does not forward this path."),
        "Add a route that passes the path, with all methods, to the MCP server.",
    )
}

fn timed_out(not_the_server: &str, wait: Duration) -> Diagnosis {
    Diagnosis::server(
        format!(
            "{not_the_server}: the gateway's own timeout fired after {} without a byte from the server.",
            units::duration(wait)
        ),
        "Raise the gateway's read or idle timeout, or have the server stream its response with progress or \
         keep-alives.",
    )
}

pub fn of_own_proxy(exchange: &HttpExchange<'_>) -> Diagnosis {
    if exchange.status == Some(403) {
        let fix = "Allow it with `--allow-host` or `--allow-origin` on the proxy.";
        return Diagnosis::client("mcpsnoop's own guard against DNS rebinding refused it.", fix);
    }
    let error = exchange.response_text().to_lowercase();
    let has_worked =
        exchange.session.exchanges().take(exchange.id.index()).any(|(_, earlier)| earlier.was_accepted());
    if error.contains("no answer from") && is_second_session(exchange) {
        return Diagnosis::server(
            "The server broke off on a second `initialize`, while its first session was open, so it most \
             likely can hold only one.",
            "Create a new server and transport for each session.",
        );
    }
    if error.contains("no answer from") {
        return Diagnosis::server(
            format!(
                "The server's side closed the connection after {}, without a response: a crash, a restart, \
                 or a timeout of its own or a gateway's.",
                units::duration(exchange.wait())
            ),
            "Read the server's log for that moment. If the wait is always as long, raise that timeout, or \
             send the response's head early.",
        );
    }
    if let Some(diagnosis) = network::of_route(&error) {
        return diagnosis;
    }
    if has_worked {
        return network::of_stopped_server();
    }
    if error.contains("certificate") {
        return Diagnosis::server(
            "The server's TLS certificate is not trusted.",
            "Renew it, or name its authority with `--ca`.",
        );
    }
    Diagnosis::server(
        "Nothing listens there: the server is not running, or is bound to another address or port.",
        "Start it, and check the host, port and scheme of `--target`; in a container it must bind 0.0.0.0.",
    )
}

/// Whether it is an `initialize` that came while an earlier session's stream was open.
fn is_second_session(exchange: &HttpExchange<'_>) -> bool {
    let is_open = |other: &Exchange| {
        other.method == Some(Symbol::GET) && other.was_accepted() && other.is_open_at(exchange.time())
    };
    let mut earlier = exchange.session.exchanges().take(exchange.id.index());
    exchange.body_method() == Some(Symbol::INITIALIZE) && earlier.any(|(_, other)| is_open(other))
}
