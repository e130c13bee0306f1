//! How a session ended, and its other events, in plain sentences.

use super::{Session, State};
use crate::text::units;
use mcpcap::{Body, Channel, End, EndCause, Exit, Gap, Traits, Transport};

/// The signals with which a client or the system ends a server that did nothing wrong.
const SHUTDOWN_SIGNALS: [&str; 5] = ["SIGTERM", "SIGINT", "SIGHUP", "SIGKILL", "SIGPIPE"];

pub fn of_exit(exit: &Exit) -> String {
    match exit {
        Exit::Code(code) => format!("the server exited with status {code}"),
        Exit::Signal(signal) => format!("the server was ended by {}", signal.name),
        Exit::NotStarted { reason, .. } => reason.clone(),
    }
}

/// One word for the kind of an event.
pub fn event_name(event: &Body<'_>) -> &'static str {
    match event {
        Body::End(_) => "end",
        Body::Signal(_) => "signal",
        Body::Exit(_) => "exit",
        Body::Gap(_) => "gap",
        Body::Comment(_) => "comment",
        _ => "record",
    }
}

pub fn of_event(event: &Body<'_>) -> String {
    match event {
        Body::End(end) => of_end(end),
        Body::Signal(signal) => format!("mcpsnoop received {}", signal.name),
        Body::Exit(exit) => of_exit(exit),
        Body::Gap(gap) => of_gap(gap),
        Body::Comment(text) => text.clone(),
        _ => "a kind of record that this version does not know".to_owned(),
    }
}

fn of_end(end: &End) -> String {
    let from_client = end.stream.channel == Channel::ClientToServer;
    let what = if end.stream.exchange == 0 {
        match (end.cause, from_client) {
            (EndCause::Finished, true) => "the client closed stdin",
            (EndCause::Finished, false) => "the server closed stdout",
            (EndCause::Abandoned, true) => "the server stopped reading stdin",
            (EndCause::Abandoned, false) => "the client stopped reading stdout",
            (_, true) => "reading from the client failed",
            (_, false) => "reading from the server failed",
        }
    } else {
        match end.cause {
            EndCause::Stopped => "the proxy stopped with this stream open",
            _ if from_client => "the request body broke off",
            EndCause::Finished => "the server closed the stream",
            EndCause::Abandoned => "the client disconnected",
            _ => "the response broke off",
        }
    };
    if end.detail.is_empty() { what.to_owned() } else { format!("{what}: {}", end.detail) }
}

fn of_gap(gap: &Gap) -> String {
    let frames = units::count(gap.frames, "frame");
    let lost = match (gap.frames, gap.bytes) {
        (0, 0) => "any frames here were".to_owned(),
        (_, 0) => frames,
        _ => format!("{frames} ({})", units::size(gap.bytes)),
    };
    format!("{lost} not recorded: {}", gap.reason)
}

fn is_end_of_client_input(end: &End) -> bool {
    end.stream.channel == Channel::ClientToServer && end.cause == EndCause::Finished
}

/// Whether the client had closed stdin or sent a signal by the time the server ended.
pub fn was_asked_to_end(session: &Session) -> bool {
    session.events().any(|(_, event)| match event {
        Body::End(end) => is_end_of_client_input(end),
        Body::Signal(_) => true,
        _ => false,
    })
}

/// Whether the server ended in a way that nobody asked for.
pub fn is_failure(session: &Session) -> bool {
    let Some((_, exit)) = &session.exit else { return false };
    match exit {
        Exit::Code(0) => false,
        Exit::NotStarted { .. } => true,
        Exit::Signal(signal) => !SHUTDOWN_SIGNALS.contains(&&*signal.name) || !was_asked_to_end(session),
        // Launchers turn the signal that they were sent into a status.
        Exit::Code(_) => !session.events().any(|(_, event)| matches!(event, Body::Signal(_))),
    }
}

/// A way in which the client asked the server to end.
enum Request<'a> {
    Signal(&'a str),
    ClosedStdin,
}

fn last_request_to_end(session: &Session) -> Option<Request<'_>> {
    session.events().rev().find_map(|(_, event)| match event {
        Body::Signal(signal) => Some(Request::Signal(&signal.name)),
        Body::End(end) if end.stream.exchange == 0 && is_end_of_client_input(end) => {
            Some(Request::ClosedStdin)
        }
        _ => None,
    })
}

/// How a session ended, or that it has not.
pub fn sentence(session: &Session) -> String {
    let request = last_request_to_end(session);
    let Some((_, exit)) = &session.exit else {
        return without_exit(session, request.is_some()).to_owned();
    };
    let ended = of_exit(exit);
    match (request, exit) {
        (Some(Request::Signal(sent)), Exit::Signal(signal)) if sent == signal.name => {
            format!("{ended}, which the client sent")
        }
        (Some(Request::Signal(sent)), _) => format!("{ended}, after {sent} was sent to it"),
        (Some(Request::ClosedStdin), _) => format!("{ended}, after the client closed stdin"),
        (None, _) => ended,
    }
}

fn without_exit(session: &Session, was_asked_to_end: bool) -> &'static str {
    match session.state {
        State::Loading | State::Live => "it is still running",
        State::Unclosed => "the capture just stops, as it does when the recorder is killed",
        State::Closed if session.start.transport == Transport::Http && was_asked_to_end => {
            "the proxy was stopped"
        }
        State::Closed if session.start.traits.contains(Traits::REPLAY) => "the replay was over",
        State::Closed => "the capture does not say",
    }
}
