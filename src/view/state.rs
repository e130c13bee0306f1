//! Whether a session is running, or how it ended.

use super::{Line, Tone};
use crate::session::{Session, State, ending};
use mcpcap::Exit;

fn tone(session: &Session) -> Tone {
    if ending::is_failure(session) {
        Tone::Error
    } else if session.state == State::Live {
        Tone::Good
    } else {
        Tone::Plain
    }
}

/// In a word or two.
pub fn brief(session: &Session) -> Line {
    let words = match &session.exit {
        Some((_, Exit::Code(code))) => format!("exit {code}"),
        Some((_, Exit::Signal(signal))) => signal.name.clone(),
        Some((_, Exit::NotStarted { .. })) => "not started".to_owned(),
        None => name(session.state).to_owned(),
    };
    Line::of(tone(session), words)
}

fn name(state: State) -> &'static str {
    match state {
        State::Loading => "loading",
        State::Live => "live",
        State::Closed => "closed",
        State::Unclosed => "cut off",
    }
}

/// In a sentence.
pub fn in_full(session: &Session) -> Line {
    Line::of(tone(session), ending::sentence(session))
}
