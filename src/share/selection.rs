//! What a filtered copy keeps: the calls that match, and the context that explains them.

use crate::protocol::Symbol;
use crate::query::Filter;
use crate::session::{Call, CallId, ConversationId, FrameId, ItemKind, Kind, Message, Session, Side, ending};
use crate::source::Location;
use anyhow::{Result, ensure};
use foldhash::HashSet;
use std::ops::Range;

/// The most stray frames that are kept on each side of a call, and before a failed exit.
const MARGIN: usize = 40;

pub struct Selection {
    /// For each frame of the session, whether it is kept.
    frames: Vec<bool>,
    request_heads: HashSet<Location>,
}

/// What the filter itself picked.
struct Matched {
    calls: HashSet<CallId>,
    conversations: HashSet<ConversationId>,
}

impl Selection {
    pub fn of(filter: &Filter<'_>) -> Result<Self> {
        let session = filter.session;
        let frames = filter.frames()?;
        ensure!(!frames.is_empty(), "no frame matches the filter");

        let mut selection =
            Self { frames: vec![false; session.frame_count()], request_heads: HashSet::default() };
        selection.keep(frames.iter().copied());
        let matched = Matched {
            calls: selection.kept_calls(session),
            conversations: frames.iter().map(|&frame| session.conversation_of(frame)).collect(),
        };
        selection.keep_surroundings(session, &matched);
        if ending::is_failure(session) {
            selection.keep_last_stderr(session);
        }
        selection.keep_setup(session, &matched);
        selection.complete_calls(session);
        selection.complete_exchanges(session);
        Ok(selection)
    }

    pub fn has_frame(&self, frame: FrameId) -> bool {
        self.frames[frame.index()]
    }

    pub fn has_request_head(&self, location: Location) -> bool {
        self.request_heads.contains(&location)
    }

    fn keep(&mut self, frames: impl Iterator<Item = FrameId>) {
        for frame in frames {
            self.frames[frame.index()] = true;
        }
    }

    /// Keeps each frame that holds a message for which `is_needed` is true.
    fn keep_messages(&mut self, session: &Session, is_needed: impl Fn(Message) -> bool) {
        self.keep(session.frame_ids().filter(|&frame| session.messages(frame).any(&is_needed)));
    }

    /// The calls that have a message in a kept frame.
    fn kept_calls(&self, session: &Session) -> HashSet<CallId> {
        let frames = session.frame_ids().filter(|&frame| self.has_frame(frame));
        frames.flat_map(|frame| session.messages(frame)).filter_map(|message| message.call).collect()
    }

    /// Keeps the server's own requests during each call, and the stray frames during and beside it.
    fn keep_surroundings(&mut self, session: &Session, matched: &Matched) {
        let has_stray = |frame: &FrameId| session.messages(*frame).any(is_stray);
        let has_server_call = |frame: &FrameId| {
            let mut calls =
                session.messages(*frame).filter_map(|message| message.call).map(|call| &session[call]);
            calls.any(|call| call.from == Side::Server && matched.conversations.contains(&call.conversation))
        };

        let mut spans: Vec<_> = matched.calls.iter().map(|&call| frame_span(session, call)).collect();
        spans.sort_unstable_by_key(|span| span.start);
        // Calls can overlap, and no frame needs a second look.
        let mut visited_up_to = 0;
        for span in spans {
            let during = (visited_up_to.max(span.start)..span.end).map(FrameId::at);
            let before = (0..span.start).rev().map(FrameId::at);
            let after = (span.end..session.frame_count()).map(FrameId::at);
            self.keep(during.filter(|frame| has_stray(frame) || has_server_call(frame)));
            self.keep(before.take(MARGIN).take_while(has_stray));
            self.keep(after.take(MARGIN).take_while(has_stray));
            visited_up_to = visited_up_to.max(span.end);
        }
    }

    fn keep_last_stderr(&mut self, session: &Session) {
        let stderr = session.frame_ids().filter(|&frame| session[frame].kind == Kind::Stderr);
        self.keep(stderr.rev().take(MARGIN));
    }

    /// Keeps the handshake, the lists that the calls draw on, and the events of the process.
    fn keep_setup(&mut self, session: &Session, matched: &Matched) {
        let mut features: HashSet<_> =
            matched.calls.iter().map(|&call| feature(session, &session[call])).collect();
        features.insert("tools");

        let is_setup_call = |call: &Call| {
            let is_in_conversation = matched.conversations.contains(&call.conversation);
            match call.method {
                Symbol::DISCOVER => true,
                Symbol::INITIALIZE | Symbol::SET_LEVEL => is_in_conversation,
                method => {
                    let is_list = ItemKind::listed_by(method).is_some();
                    is_list && is_in_conversation && features.contains(feature(session, call))
                }
            }
        };
        self.keep_messages(session, |message| {
            let frame = message.at.frame;
            if message.kind == Kind::Event {
                return session.exchange_id(frame).is_none();
            }
            if let Some(call) = message.call {
                return is_setup_call(&session[call]);
            }
            matches!(message.method, Some(Symbol::INITIALIZED | Symbol::TOOLS_CHANGED))
                && matched.conversations.contains(&session.conversation_of(frame))
        });
    }

    /// Keeps every frame of each kept call, so that none looks unanswered. A batch among those
    /// frames can bring in further calls.
    fn complete_calls(&mut self, session: &Session) {
        let mut completed = 0;
        loop {
            let calls = self.kept_calls(session);
            if calls.len() == completed {
                return;
            }
            completed = calls.len();
            self.keep_messages(session, |message| message.call.is_some_and(|call| calls.contains(&call)));
        }
    }

    /// Keeps the heads, other bodies and events of each HTTP exchange that has a kept frame.
    fn complete_exchanges(&mut self, session: &Session) {
        let request_head = |frame| session.exchange_of(frame).map(|exchange| exchange.request_head);
        let kept_frames = session.frame_ids().filter(|&frame| self.has_frame(frame));
        let heads: HashSet<_> = kept_frames.filter_map(request_head).collect();

        let others =
            session.frame_ids().filter(|&frame| matches!(session[frame].kind, Kind::Http | Kind::Event));
        self.keep(others.filter(|&frame| request_head(frame).is_some_and(|head| heads.contains(&head))));
        self.request_heads = heads;
    }
}

/// True for what belongs to no call but may explain one, such as a line of stderr.
fn is_stray(message: Message) -> bool {
    let is_stray_kind = matches!(message.kind, Kind::Stderr | Kind::Invalid | Kind::Response | Kind::Event);
    let is_log = message.method == Some(Symbol::LOG_MESSAGE);
    message.call.is_none() && (is_stray_kind || is_log)
}

/// The indexes from a call's request to its last frame, or to the end of the session if it is open.
fn frame_span(session: &Session, call: CallId) -> Range<usize> {
    // An answer can come after the cancellation that ended the call.
    let last = session.answer_frame(call).max(session[call].end);
    let end = last.map_or(session.frame_count(), |last| last.index() + 1);
    session[call].request.index()..end
}

/// The first part of a call's method, such as `tools`.
fn feature<'a>(session: &'a Session, call: &Call) -> &'a str {
    let method = session.text(call.method);
    method.split_once('/').map_or(method, |(feature, _)| feature)
}
