//! How one session of a probe went.

use crate::protocol::Trial;
use crate::session::{Era, Outcome, Session, Timing, ending};
use crate::text::units;
use indexmap::IndexSet;
use mcpcap::{Exit, Transport};
use serde::Serialize;
use std::time::Duration;

#[derive(Serialize)]
pub struct Visit {
    pub id: String,
    /// The revision that was asked for.
    pub asked: String,
    pub opened: Opened,
    /// The revision that was agreed.
    pub revision: Option<String>,
    /// From the start of the session to the end of its opening request.
    #[serde(rename = "start_ms", serialize_with = "units::serialize_milliseconds")]
    pub start: Duration,
    /// In a few words each.
    pub tried: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Opened {
    Yes,
    Refused,
    Failed,
    Unanswered,
    /// The server's process ended, or never began.
    Ended,
}

impl Visit {
    pub fn of(session: &Session) -> Self {
        let conversation = session.main_conversation();
        let opening = conversation.opening.map(|call| &session[call]);
        let has_discovered = !session.offer(conversation).supported_versions.is_empty();
        let revision =
            conversation.agreed.clone().filter(|_| conversation.era == Era::Legacy || has_discovered);

        let has_died = ending::has_ended_unasked(session);
        let opened = match opening.map(|call| call.outcome()) {
            _ if revision.is_some() => Opened::Yes,
            Some(Outcome::Ok | Outcome::Declined) => Opened::Refused,
            Some(Outcome::Err) => Opened::Failed,
            _ if has_died || matches!(session.exit, Some((_, Exit::NotStarted { .. }))) => Opened::Ended,
            _ => Opened::Unanswered,
        };
        let timing = session.timing(Timing::DEFAULT_SLOW);
        Self {
            id: session.start.id.clone(),
            asked: conversation.requested.clone().unwrap_or_default(),
            opened,
            start: opening.map(|call| session.duration(call, timing)).unwrap_or_default(),
            tried: if revision.is_some() { tried(session) } else { Vec::new() },
            revision,
        }
    }
}

/// A trial of headers comes with the status that it got.
fn tried(session: &Session) -> Vec<String> {
    let with_status = |words: &str, status: Option<u16>| match status {
        Some(status) => format!("{words} ({status})"),
        None => words.to_owned(),
    };
    let mut tried = IndexSet::new();
    for (_, call) in session.calls() {
        match session.trial(call) {
            None | Some(Trial::UndeclaredTools | Trial::MadeUpArguments) => {}
            Some(trial) => {
                let exchange = session.exchange_of(call.request).filter(|_| trial.is_of_headers());
                tried.insert(with_status(trial.describe(), exchange.and_then(|exchange| exchange.status)));
            }
        }
    }
    for (_, exchange) in session.exchanges() {
        if exchange.method.is_some_and(|method| session.text(method) == "OPTIONS") {
            tried.insert(with_status("a preflight", exchange.status));
        } else if !exchange.to_endpoint {
            tried.insert("the discovery of sign-in".to_owned());
        }
    }
    if session.start.transport == Transport::Stdio && ending::was_asked_to_end(session) {
        tried.insert("the end of stdin".to_owned());
    }
    tried.into_iter().collect()
}
