//! Event streams that ended too soon, or delivered nothing.

use super::network;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::{Evidence, HttpExchange};
use crate::analysis::check::mechanisms::rhythm::{self, AT_ONCE, RIGHT_AFTER};
use crate::analysis::check::mechanisms::speaker;
use crate::protocol::{JSON, Symbol};
use crate::session::{CallId, Exchange, Kind, Outcome, Session};
use crate::text::{self, units};
use mcpcap::EndCause;
use std::time::Duration;

pub const KEEP_ALIVE: &str =
    "Have the server send keep-alive comments more often than that, or raise the idle timeout.";

/// How long a response had been silent when it ended.
pub fn final_silence(exchange: &Exchange) -> Option<Duration> {
    Some(exchange.end?.time.since(exchange.last_output?))
}

/// `the client closed it after 60.0s of silence, as an idle timeout does`.
pub fn describe_end(stream: &Exchange) -> Option<String> {
    let who =
        if stream.end?.cause == EndCause::Abandoned { "the client itself" } else { "the server's side" };
    let silence = final_silence(stream)?;
    if silence < AT_ONCE {
        return Some(format!("{who} closed it"));
    }
    Some(format!(
        "{who} closed it after {} of silence, as an idle timeout does that keep-alives would prevent",
        units::duration(silence)
    ))
}

/// For a POST whose response ended without the answer to its call.
pub fn of_unanswered(exchange: &HttpExchange<'_>) -> Diagnosis {
    if let Some(diagnosis) = network::of_unsent(exchange) {
        return diagnosis;
    }
    let session = exchange.session;
    let body = exchange.response_frame().filter(|_| exchange.is_answered_with(JSON));
    if let Some(body) = body.filter(|&body| matches!(session[body].kind, Kind::Notification | Kind::Request))
    {
        let method = session.lead_message(body).method.map_or("", |method| session.text(method));
        let why = format!(
            "The JSON body holds another message, {}, in place of the response.",
            text::excerpt(method, 60)
        );
        return Diagnosis::server(
            why,
            "Wait for the message with the request's id, and send notifications only in an event stream.",
        );
    }
    if is_displaced(exchange) {
        return Diagnosis::server(
            "The server closed the stream just as another request came, so concurrent requests share one \
             server or transport object.",
            "Create a server and transport for each session, or for each request if it is stateless.",
        );
    }
    let silence = final_silence(&session[exchange.id]).unwrap_or_default();
    let gateway = speaker::gateway_before(exchange);
    if silence > AT_ONCE && (rhythm::is_round(silence) || gateway.is_some() || is_usual_silence(session)) {
        let owner = gateway.unwrap_or("the server or a gateway");
        let why = format!(
            "The stream was cut after {} of silence, before any response: an idle timeout of {owner}.",
            units::duration(silence)
        );
        return Diagnosis::server(why, KEEP_ALIVE);
    }
    if session[exchange.id].end.is_some_and(|end| end.cause == EndCause::Failed) {
        return Diagnosis::server(
            "The server's side broke the connection before any response, so none can come: it crashed or \
             restarted, or a gateway cut it.",
            "Read the server's log for that moment. The client should fail the call when its stream ends.",
        );
    }
    Diagnosis::server(
        "The server closed the response without the answer in it: its handler returns, or closes the \
         transport, before the result is written.",
        "Keep the response open until the answer is sent; on a serverless platform, await it.",
    )
}

/// Whether a response ended right after a later request had come.
fn is_displaced(exchange: &HttpExchange<'_>) -> bool {
    const EXCHANGES_SEARCHED: usize = 20;

    let session = exchange.session;
    let Some(end) = session[exchange.id].end.filter(|end| end.cause == EndCause::Finished) else {
        return false;
    };
    let later = session.exchanges().skip(exchange.id.index() + 1).take(EXCHANGES_SEARCHED);
    let mut requests = later.filter_map(|(id, _)| exchange.evidence.frames_of_exchange(id).first());
    requests.any(|&request| {
        session[request].time <= end.time && end.time.since(session[request].time) < RIGHT_AFTER
    })
}

/// Whether several calls lost their streams after the same silence.
fn is_usual_silence(session: &Session) -> bool {
    let lost =
        session.calls().filter(|&(id, call)| call.outcome() == Outcome::Err && session.answer(id).is_none());
    let silences: Vec<_> =
        lost.filter_map(|(_, call)| final_silence(session.exchange_of(call.request)?)).collect();
    rhythm::common_length(&silences).is_some()
}

/// For a call over HTTP that is still waiting.
pub fn of_hung(evidence: &Evidence<'_>, id: CallId) -> Option<Diagnosis> {
    let session = evidence.session;
    let exchange = evidence.exchange_of(session[id].request).ok()??;
    if exchange.is_legacy_sse {
        return of_hung_on_legacy_stream(&exchange);
    }
    let has_ended = session[exchange.id]
        .end
        .is_some_and(|end| matches!(end.cause, EndCause::Finished | EndCause::Failed));
    // A server also closes the stream of a call that the client has given up.
    if has_ended && exchange.status == Some(200) && session[id].outcome() == Outcome::Pending {
        let later = session
            .exchanges()
            .skip(exchange.id.index() + 1)
            .filter(|(_, later)| later.method == Some(Symbol::GET));
        let mut later = later.take(20).filter_map(|(id, _)| evidence.exchange(id).ok()?);
        if later.any(|get| get.request_header("last-event-id").is_some()) {
            let why = "The call's stream had closed, and the server did not replay the answer when the \
                       client resumed it.";
            return Some(Diagnosis::server(
                why,
                "Store events by their ids, and send what follows Last-Event-ID.",
            ));
        }
        let why = "The call's stream closed after an event with an id, and the client never resumed it.";
        return Some(Diagnosis::client(
            why,
            "Reconnect with a GET that has Last-Event-ID, or fail the call.",
        ));
    }
    None
}

fn of_hung_on_legacy_stream(post: &HttpExchange<'_>) -> Option<Diagnosis> {
    let session = post.session;
    let (id, stream) = post.latest_legacy_stream()?;
    if let Some(end) = stream.end.filter(|end| matches!(end.cause, EndCause::Finished | EndCause::Failed)) {
        let silence = units::duration(final_silence(stream)?);
        let when = if end.time < post.time() { "had already closed" } else { "closed" };
        let why = format!(
            "The SSE stream that was to carry the answer {when}, after {silence} of silence, as on an idle \
             timeout or a restart."
        );
        return Some(Diagnosis::server(
            why,
            "Send keep-alive comments on the stream. The client must reconnect and initialize again.",
        ));
    }
    if let Some(end) = stream.end.filter(|end| end.cause == EndCause::Abandoned) {
        let wait = end.time.since(post.time());
        let why = format!(
            "The client closed the SSE stream {} after its POST, as if it took the 202 for the answer or \
             for a failure.",
            units::duration(wait)
        );
        return (wait < AT_ONCE)
            .then(|| Diagnosis::client(why, "Keep the stream open; on HTTP+SSE every answer comes on it."));
    }
    let is_open = |other: &Exchange| other.is_legacy_stream() && other.is_open_at(post.time());
    let open_streams = session.exchanges().filter(|(_, other)| is_open(other)).count();
    if post.status? < 300 && open_streams > 1 {
        let why = "Several SSE streams are open, and the server may be sending all answers to one of them.";
        return Some(Diagnosis::server(
            why,
            "Keep a transport for each session id, and not one for all connections.",
        ));
    }
    if post.evidence.last_success.is_some() {
        return None;
    }
    of_buffering(&post.evidence.exchange(id).ok()??)
}

/// For a stream that should have delivered something, if a gateway stands before it.
pub fn of_buffering(stream: &HttpExchange<'_>) -> Option<Diagnosis> {
    let who = match stream.response_header("content-encoding") {
        Some(_) => "compression middleware",
        None => speaker::gateway_before(stream)?,
    };
    Some(Diagnosis::server(
        format!("The stream passes through {who}, which most likely buffers its events."),
        "Turn off buffering and compression for text/event-stream, as with `proxy_buffering off` or \
         `X-Accel-Buffering: no`.",
    ))
}

/// For a GET that got 409.
pub fn of_conflict(refused: &HttpExchange<'_>) -> Diagnosis {
    let mut earlier = refused.session.exchanges().take(refused.id.index());
    let stream = earlier.rfind(|(_, other)| other.method == Some(Symbol::GET) && other.was_accepted());
    if stream.is_some_and(|(_, stream)| stream.is_open_at(refused.time())) {
        let why = "The client opened a second GET stream while its first was still open, and the server \
                   allows one for each session.";
        return Diagnosis::client(why, "Close the old stream before opening another.");
    }
    let why = "The session's earlier GET stream had closed, but the server did not notice the disconnect \
               and still holds that stale stream.";
    Diagnosis::server(why, "Release the stream when its connection closes, or let a new one replace it.")
}
