//! Events, endings and losses in words.

use super::{Line, Tone};
use crate::session::{Session, State};
use crate::text::units;
use mcpcap::{Body, Channel, End, EndCause, Exit, Transport};

pub fn of_exit(exit: &Exit) -> String {
    match exit {
        Exit::Code(code) => format!("the server exited with status {code}"),
        Exit::Signal(signal) => format!("the server was ended by {}", signal.name),
        Exit::NotStarted { reason, .. } => reason.clone(),
    }
}

fn of_end(end: &End) -> String {
    let from_client = end.stream.channel == Channel::ClientToServer;
    let what = match (end.stream.exchange, end.cause, from_client) {
        (0, EndCause::Finished, true) => "the client closed stdin",
        (0, EndCause::Finished, false) => "the server closed stdout",
        (0, EndCause::Abandoned, true) => "the server stopped reading stdin",
        (0, EndCause::Abandoned, false) => "the client stopped reading stdout",
        (0, _, true) => "reading from the client failed",
        (0, _, false) => "reading from the server failed",
        (_, EndCause::Stopped, _) => "the proxy stopped with this stream open",
        (_, _, true) => "the request body broke off",
        (_, EndCause::Finished, false) => "the server closed the stream",
        (_, EndCause::Abandoned, false) => "the client disconnected",
        (_, _, false) => "the response broke off",
    };
    if end.detail.is_empty() { what.to_owned() } else { format!("{what}: {}", end.detail) }
}

/// A word for an event, and a sentence.
pub fn of_event(event: &Body<'_>) -> (&'static str, String) {
    match event {
        Body::End(end) => ("end", of_end(end)),
        Body::Signal(signal) => ("signal", format!("mcpsnoop received {}", signal.name)),
        Body::Exit(exit) => ("exit", of_exit(exit)),
        Body::Gap(gap) => {
            let (frames, size) = (units::count(gap.frames, "frame"), units::size(gap.bytes));
            let lost = match (gap.frames, gap.bytes) {
                (0, 0) => "any frames here were".to_owned(),
                (_, 0) => frames,
                _ => format!("{frames} ({size})"),
            };
            ("gap", format!("{lost} not recorded: {}", gap.reason))
        }
        Body::Comment(text) => ("comment", text.clone()),
        _ => ("record", "a kind of record that this version does not know".to_owned()),
    }
}

/// Whether the client had closed stdin or sent a signal by the time the server ended.
pub fn was_asked_to_end(session: &Session) -> bool {
    session.events().any(|(_, event)| match event {
        Body::End(end) => end.stream.channel == Channel::ClientToServer && end.cause == EndCause::Finished,
        event => matches!(event, Body::Signal(_)),
    })
}

/// Whether the server ended in a way that nobody asked for.
pub fn is_failure(session: &Session) -> bool {
    match session.exit.as_ref().map(|exit| &exit.1) {
        None | Some(Exit::Code(0)) => false,
        Some(Exit::NotStarted { .. }) => true,
        Some(Exit::Signal(signal))
            if !matches!(&*signal.name, "SIGTERM" | "SIGINT" | "SIGHUP" | "SIGKILL" | "SIGPIPE") =>
        {
            true
        }
        Some(Exit::Signal(_)) => !was_asked_to_end(session),
        // Launchers turn the signal that they were sent into a status.
        Some(Exit::Code(_)) => !session.events().any(|(_, event)| matches!(event, Body::Signal(_))),
    }
}

fn tone(session: &Session) -> Tone {
    match session.state {
        _ if is_failure(session) => Tone::Error,
        State::Live => Tone::Good,
        _ => Tone::Plain,
    }
}

/// How a session stands, in a word or two.
pub fn brief(session: &Session) -> Line {
    let words = match (session.exit.as_ref().map(|exit| &exit.1), session.state) {
        (Some(Exit::Code(code)), _) => format!("exit {code}"),
        (Some(Exit::Signal(signal)), _) => signal.name.clone(),
        (Some(Exit::NotStarted { .. }), _) => "not started".to_owned(),
        (None, State::Loading) => "loading".to_owned(),
        (None, State::Live) => "live".to_owned(),
        (None, State::Closed) => "closed".to_owned(),
        (None, State::Unclosed) => "cut off".to_owned(),
    };
    Line::of(tone(session), words)
}

/// How a session stands, in a sentence.
pub fn in_full(session: &Session) -> Line {
    let request_to_end = session.events().rev().find_map(|(_, event)| match event {
        Body::Signal(signal) => Some(format!(", after {} was sent to it", signal.name)),
        Body::End(end) if end.stream.exchange == 0 && end.stream.channel == Channel::ClientToServer => {
            (end.cause == EndCause::Finished).then(|| ", after the client closed stdin".to_owned())
        }
        _ => None,
    });
    let words = match (session.exit.as_ref().map(|exit| &exit.1), session.state) {
        (Some(exit @ Exit::Signal(signal)), _)
            if request_to_end.as_ref().is_some_and(|words| words.contains(&signal.name)) =>
        {
            format!("{}, which the client sent", of_exit(exit))
        }
        (Some(exit), _) => of_exit(exit) + &request_to_end.unwrap_or_default(),
        (None, State::Loading | State::Live) => "it is still running".to_owned(),
        (None, State::Closed) if session.start.transport == Transport::Http && request_to_end.is_some() => {
            "the proxy was stopped".to_owned()
        }
        (None, State::Closed) if session.start.traits.contains(mcpcap::Traits::REPLAY) => {
            "the replay was over".to_owned()
        }
        (None, State::Closed) => "the capture does not say".to_owned(),
        (None, State::Unclosed) => {
            "the capture just stops, as it does when the recorder is killed".to_owned()
        }
    };
    Line::of(tone(session), words)
}

/// What damage to the file has cost, a sentence for each place.
pub fn damage(session: &Session) -> impl Iterator<Item = String> {
    session.damage.iter().map(|damage| {
        let (offset, first) = (damage.offset, damage.first_frame);
        match damage.frames {
            Some(0) => format!("the capture is damaged near byte {offset}, but no frame is lost"),
            Some(1) => format!("the capture is damaged near byte {offset}: frame {first} is lost"),
            Some(lost) => format!(
                "the capture is damaged near byte {offset}: frames {first} to {} are lost",
                first + lost - 1
            ),
            None => format!(
                "the capture is cut off or damaged after byte {offset}: any frames from {first} on are lost"
            ),
        }
    })
}
