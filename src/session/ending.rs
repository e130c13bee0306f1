//! How a session ended, and its other events, in plain sentences.

use super::{FrameId, Session, Side, State};
use crate::text::units;
use mcpcap::{Body, Channel, End, EndCause, Exit, Gap, Signal, Stream, Traits, Transport};

/// How a session ended, if nothing in its capture tells.
pub const UNKNOWN: &str = "the capture does not say";

/// Signals that only someone who wants a process to end sends it, with their numbers.
const STOP_SIGNALS: [(&str, i32); 3] = [("SIGHUP", 1), ("SIGINT", 2), ("SIGTERM", 15)];
/// Signals that end a server whose client has left, but also one that is out of memory or has lost a socket.
const FORCED_SIGNALS: [&str; 2] = ["SIGKILL", "SIGPIPE"];
/// Signals that the shim passes on, and that do not ask the server to end.
const USER_SIGNALS: [&str; 2] = ["SIGUSR1", "SIGUSR2"];
/// Launchers and shells report death by a signal as this plus the signal's number.
const SIGNAL_STATUS_BASE: i32 = 128;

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
            EndCause::Stopped if !end.detail.is_empty() => "not recorded",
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

/// A way in which the client asked the server to end.
enum Request<'a> {
    Signal(&'a str),
    ClosedStdin,
}

/// The request that the server's end followed from. Of the two kinds, a signal is the stronger.
fn request_to_end(session: &Session) -> Option<Request<'_>> {
    let stdout_end = end_of(session, Channel::ServerToClient);
    // Once stdout has closed, what the client does is only its reaction.
    let came_first = |frame| stdout_end.is_none_or(|end| frame < end);
    let last_served = last_served_request(session);
    let fatal_signal = stop_signal(session);

    for (frame, event) in session.events().rev() {
        let Body::Signal(Signal { name, .. }) = event else { continue };
        let was_survived = last_served.is_some_and(|request| request > frame);
        if USER_SIGNALS.contains(&name.as_str()) || was_survived {
            continue;
        }
        // A signal to the whole process group can end the server before the shim has noted it.
        if came_first(frame) || fatal_signal == Some(name) {
            return Some(Request::Signal(name));
        }
    }
    let stdin_end = end_of(session, Channel::ClientToServer)?;
    came_first(stdin_end).then_some(Request::ClosedStdin)
}

/// The frame in which the writer closed this stream of stdio.
pub fn end_of(session: &Session, channel: Channel) -> Option<FrameId> {
    let is_closing = |end: &End| end.stream == Stream::stdio(channel) && end.cause == EndCause::Finished;
    let (frame, _) =
        session.events().find(|(_, event)| matches!(event, Body::End(end) if is_closing(end)))?;
    Some(frame)
}

fn last_served_request(session: &Session) -> Option<FrameId> {
    let mut calls = session.calls().map(|(_, call)| call);
    let last = calls.rfind(|call| call.from == Side::Client && call.outcome().is_answered())?;
    Some(last.request)
}

/// The one of [`STOP_SIGNALS`] that ended the server, or the process behind its launcher.
fn stop_signal(session: &Session) -> Option<&'static str> {
    let (_, exit) = session.exit.as_ref()?;
    let (name, _) = STOP_SIGNALS.into_iter().find(|&(name, number)| match exit {
        Exit::Signal(signal) => signal.name == name,
        Exit::Code(code) => *code == SIGNAL_STATUS_BASE + number,
        Exit::NotStarted { .. } => false,
    })?;
    Some(name)
}

/// The signal that stopped the server, if it did not come through the shim. Some clients send theirs
/// straight to the server's process, but so could any other program.
pub fn direct_signal(session: &Session) -> Option<&'static str> {
    if was_asked_to_end(session) { None } else { stop_signal(session) }
}

/// Whether the server's process ended though nobody had asked it to.
pub fn has_ended_unasked(session: &Session) -> bool {
    session.exit.is_some() && !was_asked_to_end(session)
}

/// Whether the server ended because the client closed stdin or sent the shim a signal.
pub fn was_asked_to_end(session: &Session) -> bool {
    request_to_end(session).is_some()
}

/// The frame in which a client on stdio first asked its server to end.
pub fn client_departure(session: &Session) -> Option<FrameId> {
    if session.start.transport != Transport::Stdio || !was_asked_to_end(session) {
        return None;
    }
    let signal = session.events().find(|(_, event)| matches!(event, Body::Signal(_))).map(|(frame, _)| frame);
    [signal, end_of(session, Channel::ClientToServer)].into_iter().flatten().min()
}

/// Whether the server crashed or gave up, as opposed to being stopped.
pub fn is_failure(session: &Session) -> bool {
    let Some((_, exit)) = &session.exit else { return false };
    if stop_signal(session).is_some() {
        return false;
    }
    match (exit, request_to_end(session)) {
        (Exit::Code(0), _) => false,
        // Runtimes and launchers turn a signal into all sorts of statuses.
        (Exit::Code(_), Some(Request::Signal(_))) => false,
        (Exit::Signal(signal), Some(Request::Signal(sent))) if signal.name == sent => false,
        (Exit::Signal(signal), Some(_)) => !FORCED_SIGNALS.contains(&signal.name.as_str()),
        _ => true,
    }
}

/// How a session ended, or that it has not.
pub fn sentence(session: &Session) -> String {
    let request = request_to_end(session);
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
        (None, Exit::Signal(_)) if stop_signal(session).is_some() => {
            format!("{ended}, which was sent straight to it")
        }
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
        State::Closed if session.is_from_har() => "the HAR ends there",
        State::Closed if session.start.traits.contains(Traits::REPLAY) => "the replay was over",
        State::Closed if session.start.transport == Transport::Http && session.start.client.is_some() => {
            "the client ended"
        }
        State::Closed => UNKNOWN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{self, HANDSHAKE};

    const PING: &str = "> {@\"id\":1,\"method\":\"ping\"}\n< {@\"id\":1,\"result\":{}}";

    /// `steps` are the lines of a script, with commas between them.
    fn ending_with(steps: &str) -> Session {
        testing::session(&format!("{HANDSHAKE}{}", steps.replace(", ", "\n").replace("PING", PING)))
    }

    #[test]
    fn a_server_that_was_stopped_has_not_failed() {
        let stopped = [
            "eof, exit 0",
            "eof, killed SIGKILL",
            "signal SIGINT, exit 1",
            "signal SIGQUIT, killed SIGQUIT",
            "stdout-closed, killed SIGTERM",
            "exit 143",
        ];
        for steps in stopped {
            assert!(!is_failure(&ending_with(steps)), "{steps}");
        }
    }

    #[test]
    fn nothing_hides_a_crash() {
        let crashed = [
            "eof, exit 1",
            "killed SIGKILL",
            "signal SIGTERM, killed SIGSEGV",
            "signal SIGUSR1, exit 1",
            "signal SIGUSR2, killed SIGKILL",
            "signal SIGHUP, PING, exit 1",
            "stdout-closed, signal SIGTERM, exit 1",
            "stdout-closed, eof, killed SIGKILL",
        ];
        for steps in crashed {
            assert!(is_failure(&ending_with(steps)), "{steps}");
        }
    }

    #[test]
    fn the_sentence_names_what_ended_the_server() {
        let endings = [
            ("signal SIGTERM, stdout-closed, eof, killed SIGTERM", "SIGTERM, which the client sent"),
            ("stdout-closed, signal SIGTERM, killed SIGTERM", "SIGTERM, which the client sent"),
            ("signal SIGTERM, eof, exit 0", "0, after SIGTERM was sent to it"),
            ("signal SIGUSR1, eof, exit 0", "0, after the client closed stdin"),
            ("stdout-closed, eof, killed SIGTERM", "SIGTERM, which was sent straight to it"),
            ("stdout-closed, eof, exit 3", "with status 3"),
        ];
        for (steps, end) in endings {
            let sentence = sentence(&ending_with(steps));
            assert!(sentence.ends_with(end), "{steps}: {sentence}");
        }
    }
}
