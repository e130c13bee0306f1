//! Writes one server's exchanges as the records that a recorder would have made.

use super::entry::{Entry, Response};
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
            Part::Request(Exchange { entry, role, head }) => {
                transcript.request(time, head.clone(), entry.body.as_deref(), role.has_credentials());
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
        let mut ended = timeline.ended(index);
        let mut rest = Vec::new();
        if let Some(response) = &entry.response {
            parts.push((timeline.answered(index), Part::ResponseHead(exchange, response)));
            match &response.body {
                Some(_) if response.is_event_stream() => {
                    for (moment, block) in timeline.events(index, response) {
                        rest.push((moment, Part::ResponseBytes(exchange, block)));
                        ended = ended.max(moment);
                    }
                }
                Some(body) => rest.push((ended, Part::ResponseBytes(exchange, body))),
                // A resumed stream may have answered any call.
                None if entry.header("last-event-id").is_some() => {
                    rest.push((ended, lack_of("the events of", exchange)));
                }
                None if entry.is_long_lived() => {
                    rest.push((timeline.answered(index), lack_of("the events of", exchange)));
                }
                // Its end says so.
                None if may_lack_answer(exchange) => {}
                None => rest.push((ended, lack_of("the body of the response to", exchange))),
            }
        }
        let cause = cause_of_end(exchange, traffic);
        if entry.is_long_lived() {
            rest.push((if cause == EndCause::Stopped { end } else { ended }, Part::End(exchange, cause)));
            long_lived.append(&mut rest);
        } else {
            parts.append(&mut rest);
            parts.push((ended, Part::End(exchange, cause)));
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

fn lack_of(what: &str, exchange: &Exchange) -> Part<'static> {
    let path = redact::text::withhold(url::path(&exchange.head.url));
    Part::Gap(format!("the HAR lacks {what} {} {}", exchange.head.method, text::excerpt(&path, 100)))
}

/// Whether the first request already rests on an `initialize`.
fn begins_late(traffic: &Traffic) -> bool {
    let mut requests =
        traffic.exchanges.iter().filter(|it| it.head.to_endpoint && it.head.method != "OPTIONS");
    let Some(Exchange { entry, .. }) = requests.next() else { return false };
    let revision = entry.header("mcp-protocol-version").and_then(Revision::parse);
    let has_agreed = revision.is_some_and(|revision| revision < Revision::Jul2026);
    !is_initialize(entry) && (has_agreed || entry.header("mcp-session-id").is_some())
}

fn is_initialize(entry: &Entry) -> bool {
    entry.request().field("method").as_deref() == Some("initialize")
}

fn kind_of(exchange: &Exchange, response: &Response) -> ResponseKind {
    if exchange.role.has_credentials() {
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

/// `Stopped` is the cause that decides no call's outcome.
fn cause_of_end(exchange: &Exchange, traffic: &Traffic) -> EndCause {
    let entry = &exchange.entry;
    let error = entry.error.as_deref();
    let has_left = error.is_some_and(|error| CLIENT_LEFT.iter().any(|words| error.contains(words)));
    if error.is_some() && !has_left {
        return EndCause::Failed;
    }
    let Some(response) = &entry.response else {
        return if has_left { EndCause::Abandoned } else { EndCause::Stopped };
    };
    let is_call = entry.request().field("id").is_some() && entry.request().field("method").is_some();
    let is_answered_on_stream = traffic.lacks_stream && response.status == 202 && is_call;
    if may_lack_answer(exchange) || is_answered_on_stream {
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
