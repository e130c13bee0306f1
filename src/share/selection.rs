//! What a filtered copy keeps: the calls that match, and all that their findings rest on.

use crate::protocol::Symbol;
use crate::query::Filter;
use crate::session::ending;
use crate::session::{Call, CallId, ConversationId, FrameId, ItemKind, Kind, Session, Side};
use crate::source::Location;
use anyhow::{Result, ensure};
use foldhash::HashSet;
use std::ops::Range;

/// How many stray lines are kept on each side of a call, and before a failed exit.
const MARGIN: usize = 40;

pub struct Selection {
    frames: Vec<bool>,
    heads: HashSet<Location>,
}

impl Selection {
    pub fn of(filter: &Filter<'_>) -> Result<Self> {
        let session = filter.session;
        let matching = filter.frames()?;
        ensure!(!matching.is_empty(), "no frame matches the filter");
        let mut selection = Self { frames: vec![false; session.frame_count()], heads: HashSet::default() };
        matching.iter().for_each(|frame| selection.frames[frame.index()] = true);

        let wanted = selection.calls(session);
        let conversations: HashSet<_> =
            matching.iter().map(|&frame| session.conversation_of(frame)).collect();
        selection.add_surroundings(session, &wanted, &conversations);
        selection.add_setting(session, &wanted, &conversations);
        selection.complete_calls(session);
        selection.add_exchanges(session);
        Ok(selection)
    }

    pub fn has(&self, frame: FrameId) -> bool {
        self.frames[frame.index()]
    }

    pub fn has_head(&self, request_head: Location) -> bool {
        self.heads.contains(&request_head)
    }

    fn calls(&self, session: &Session) -> HashSet<CallId> {
        session
            .frame_ids()
            .filter(|&frame| self.has(frame))
            .flat_map(|frame| session.messages(frame))
            .filter_map(|message| message.call)
            .collect()
    }

    fn add(&mut self, session: &Session, is_needed: impl Fn(FrameId) -> bool) {
        session
            .frame_ids()
            .filter(|&frame| is_needed(frame))
            .for_each(|frame| self.frames[frame.index()] = true);
    }

    /// The server's own requests and the stray lines, while the calls ran and right beside them.
    fn add_surroundings(
        &mut self,
        session: &Session,
        wanted: &HashSet<CallId>,
        conversations: &HashSet<ConversationId>,
    ) {
        let is_stray = |index: &usize| {
            let frame = &session[FrameId::at(*index)];
            frame.call.is_none()
                && (matches!(frame.kind, Kind::Stderr | Kind::Invalid | Kind::Response | Kind::Event)
                    || frame.method == Some(Symbol::LOG_MESSAGE))
        };
        let count = session.frame_count();
        let span = |&call: &CallId| {
            session[call].request.index()
                ..session.answer_frame(call).max(session[call].end).map_or(count, |last| last.index() + 1)
        };
        let mut spans: Vec<Range<usize>> = wanted.iter().map(span).collect();
        spans.sort_unstable_by_key(|span| span.start);
        let mut covered = 0;
        for span in spans {
            let is_nested = |index: &usize| {
                session[FrameId::at(*index)].call.is_some_and(|call| {
                    session[call].from == Side::Server && conversations.contains(&session[call].conversation)
                })
            };
            let during =
                (covered.max(span.start)..span.end).filter(|index| is_stray(index) || is_nested(index));
            let beside = (0..span.start)
                .rev()
                .take(MARGIN)
                .take_while(is_stray)
                .chain((span.end..count).take(MARGIN).take_while(is_stray));
            during.chain(beside).for_each(|index| self.frames[index] = true);
            covered = covered.max(span.end);
        }
        let last_words = session.frame_ids().rev().filter(|&frame| session[frame].kind == Kind::Stderr);
        last_words
            .take(if ending::is_failure(session) { MARGIN } else { 0 })
            .for_each(|frame| self.frames[frame.index()] = true);
    }

    /// The handshake, the lists that the calls draw on, and the events of the process.
    fn add_setting(
        &mut self,
        session: &Session,
        wanted: &HashSet<CallId>,
        conversations: &HashSet<ConversationId>,
    ) {
        let feature = |method: Symbol| session.text(method).split('/').next();
        let features: HashSet<_> =
            wanted.iter().map(|&call| feature(session[call].method)).chain([Some("tools")]).collect();
        let sets_scene = |call: &Call| match call.method {
            Symbol::DISCOVER => true,
            Symbol::INITIALIZE | Symbol::SET_LEVEL => conversations.contains(&call.conversation),
            method => {
                ItemKind::listed_by(method).is_some()
                    && features.contains(&feature(method))
                    && conversations.contains(&call.conversation)
            }
        };
        self.add(session, |id| match &session[id] {
            frame if frame.kind == Kind::Event => session.exchange_id(id).is_none(),
            frame
                if matches!(frame.method, Some(Symbol::INITIALIZED | Symbol::TOOLS_CHANGED))
                    && frame.call.is_none() =>
            {
                conversations.contains(&session.conversation_of(id))
            }
            frame => frame.call.is_some_and(|call| sets_scene(&session[call])),
        });
    }

    /// A batch can bring in calls that did not match, and those must not look unanswered.
    fn complete_calls(&mut self, session: &Session) {
        let mut known = 0;
        while let Some(calls) = Some(self.calls(session)).filter(|calls| calls.len() > known) {
            known = calls.len();
            self.add(session, |frame| {
                session.messages(frame).any(|message| message.call.is_some_and(|call| calls.contains(&call)))
            });
        }
    }

    fn add_exchanges(&mut self, session: &Session) {
        let head = |frame| Some(session.exchange_of(frame)?.request_head);
        let heads: HashSet<_> =
            session.frame_ids().filter(|&frame| self.has(frame)).filter_map(head).collect();
        self.add(session, |frame| {
            matches!(session[frame].kind, Kind::Http | Kind::Event)
                && head(frame).is_some_and(|head| heads.contains(&head))
        });
        self.heads = heads;
    }
}
