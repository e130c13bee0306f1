//! Writes one server's exchanges as the records that a recorder would have made.

use super::entry::Response;
use super::servers::{Exchange, Traffic};
use super::timeline::{Moment, Timeline};
use crate::protocol::{Revision, url};
use crate::record::{ResponseKind, Transcript};
use crate::redact;
use crate::text;
use anyhow::Result;
use mcpcap::{EndCause, ResponseHead};
use std::io::Write;

/// How Chromium, Firefox and mitmproxy say that the client left.
const CLIENT_LEFT: [&str; 3] = ["ERR_ABORTED", "BINDING_ABORTED", "Client disconnected"];
const LACKS_ANSWER: &str = "the HAR lacks what the server answered";

enum Part<'a> {
    Request(&'a Exchange),
    ResponseHead(&'a Exchange, &'a Response),
    ResponseBytes(&'a Exchange, &'a [u8]),
    End(&'a Exchange, EndCause),
    /// Why something is missing here.
    Gap(String),
}

pub fn write(traffic: &Traffic, output: impl Write) -> Result<()> {
    let mut transcript = Transcript::new(output, traffic.start.clone())?;
    for (Moment { time, .. }, part) in parts_of(traffic) {
        match part {
            Part::Request(Exchange { entry, head, has_credentials, .. }) => {
                transcript.request(time, head.clone(), entry.body.as_deref(), *has_credentials);
            }
            Part::ResponseHead(exchange, response) => {
                let mut head = ResponseHead::default();
                head.exchange = exchange.head.exchange;
                head.status = response.status;
                head.headers.clone_from(&response.headers);
                transcript.response(time, head, kind_of(exchange, response));
            }
            Part::ResponseBytes(exchange, bytes) => {
                transcript.response_bytes(time, exchange.head.exchange, bytes);
            }
            Part::End(Exchange { entry, head, .. }, cause) => {
                let detail = match cause {
                    EndCause::Failed => entry.error.as_deref().unwrap_or_default(),
                    EndCause::Stopped if entry.response.is_some() && !entry.is_long_lived() => LACKS_ANSWER,
                    _ => "",
                };
                transcript.end(time, head.exchange, cause, redact::text::withhold(detail));
            }
            Part::Gap(reason) => transcript.gap(time, reason),
        }
    }
    transcript.finish()
}

/// In the order in which they happened.
fn parts_of(traffic: &Traffic) -> Vec<(Moment, Part<'_>)> {
    let mut timeline = Timeline::new(&traffic.exchanges);
    let end = timeline.end();
    let mut parts = Vec::new();
    if begins_late(traffic) {
        parts.push((timeline.sent(0), Part::Gap("the HAR begins after the handshake".to_owned())));
    }
    // These come last, so that at equal moments they follow the exchanges that they refer to.
    let mut long_lived = Vec::new();
    for (index, exchange) in traffic.exchanges.iter().enumerate() {
        let entry = &exchange.entry;
        parts.push((timeline.sent(index), Part::Request(exchange)));
        if entry.body.is_none() {
            parts.push((timeline.sent(index), lack_of("the body of", exchange)));
        }
        let mut body = Vec::new();
        if let Some(response) = &entry.response {
            parts.push((timeline.answered(index), Part::ResponseHead(exchange, response)));
            body = body_of(&mut timeline, index, exchange, response);
        }
        let cause = cause_of_end(exchange);
        let mut ended = timeline.ended(index);
        if entry.is_long_lived() && cause == EndCause::Stopped {
            ended = end;
        } else if let Some((last, _)) = body.last() {
            ended = ended.max(*last);
        }
        body.push((ended, Part::End(exchange, cause)));
        if entry.is_long_lived() {
            long_lived.append(&mut body);
        } else {
            parts.append(&mut body);
        }
    }
    parts.append(&mut long_lived);
    if traffic.lacks_stream {
        parts.push((end, Part::Gap("the HAR lacks the stream on which the server answers".to_owned())));
    }
    if traffic.may_lack_entries {
        parts.push((end, Part::Gap("some entries of the HAR cannot be read".to_owned())));
    }
    parts.sort_by_key(|(moment, _)| *moment);
    parts
}

fn body_of<'a>(
    timeline: &mut Timeline<'a>,
    index: usize,
    exchange: &'a Exchange,
    response: &'a Response,
) -> Vec<(Moment, Part<'a>)> {
    let entry = &exchange.entry;
    let ended = timeline.ended(index);
    match &response.body {
        Some(_) if response.is_event_stream() => {
            let events = timeline.events(index, response).into_iter();
            events.map(|(moment, block)| (moment, Part::ResponseBytes(exchange, block))).collect()
        }
        Some(body) => vec![(ended, Part::ResponseBytes(exchange, body))],
        // A resumed stream may have answered any call.
        None if entry.header("last-event-id").is_some() => vec![(ended, lack_of("the events of", exchange))],
        None if entry.is_long_lived() => vec![(timeline.answered(index), lack_of("the events of", exchange))],
        // Its end says so.
        None if may_lack_answer(exchange) => Vec::new(),
        None => vec![(ended, lack_of("the body of the response to", exchange))],
    }
}

fn lack_of(what: &str, exchange: &Exchange) -> Part<'static> {
    let path = redact::url::withhold(url::path(&exchange.head.url));
    Part::Gap(format!("the HAR lacks {what} {} {}", exchange.head.method, text::excerpt(&path, 100)))
}

/// Whether the first request already rests on an `initialize`.
fn begins_late(traffic: &Traffic) -> bool {
    let mut requests =
        traffic.exchanges.iter().filter(|it| it.head.to_endpoint && it.head.method != "OPTIONS");
    let Some(Exchange { entry, .. }) = requests.next() else { return false };
    let revision = entry.header("mcp-protocol-version").and_then(Revision::parse);
    let has_agreed = revision.is_some_and(|revision| revision < Revision::Jul2026);
    !entry.request().is_initialize() && (has_agreed || entry.header("mcp-session-id").is_some())
}

fn kind_of(exchange: &Exchange, response: &Response) -> ResponseKind {
    if exchange.has_credentials {
        ResponseKind::Withheld
    } else if exchange.entry.is_long_lived() {
        ResponseKind::LongLivedStream
    } else if response.is_event_stream() {
        ResponseKind::Stream
    } else if response.body.is_none() && !may_lack_answer(exchange) {
        // It still needs a frame, to show its status.
        ResponseKind::Withheld
    } else {
        ResponseKind::Whole
    }
}

fn may_lack_answer(exchange: &Exchange) -> bool {
    exchange.head.to_endpoint
        && exchange.entry.status() == Some(200)
        && exchange.entry.response_body().is_none()
}

/// `Stopped` blames neither side. After a response, it makes a call's outcome unknown.
fn cause_of_end(exchange: &Exchange) -> EndCause {
    let entry = &exchange.entry;
    let error = entry.error.as_deref();
    let has_left = error.is_some_and(|error| CLIENT_LEFT.iter().any(|words| error.contains(words)));
    if error.is_some() && !has_left && !exchange.is_answered_unseen {
        return EndCause::Failed;
    }
    let Some(response) = &entry.response else {
        return if has_left { EndCause::Abandoned } else { EndCause::Stopped };
    };
    if may_lack_answer(exchange) || exchange.is_answered_unseen {
        EndCause::Stopped
    } else if has_left && response.is_event_stream() {
        EndCause::Abandoned
    } else if entry.is_long_lived() {
        // A stream that was still open looks like one that the server closed.
        EndCause::Stopped
    } else {
        EndCause::Finished
    }
}
