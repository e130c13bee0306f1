//! Applies a query to a session's frames.

use super::{Filter, Mark, Name, Pattern, Query, Term, Test};
use crate::json::string;
use crate::protocol::Symbol;
use crate::session::Payloads;
use crate::session::ending;
use crate::session::{CallId, FrameId, Kind, Message, Session, Timing};
use anyhow::Result;
use std::ops::Range;

pub struct Matcher<'a> {
    query: &'a Query,
    marks: &'a [Mark],
    session: &'a Session,
    timing: Timing,
    payloads: Payloads<'a>,
    /// For each term, the last name that it was tried on and the answer, since names come in runs.
    recent: Vec<[Option<(Symbol, bool)>; 2]>,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(filter: &'a Filter<'a>) -> Self {
        let Filter { query, session, timing, ref marks } = *filter;
        Self {
            query,
            marks,
            session,
            timing,
            payloads: session.payloads(),
            recent: vec![[None; 2]; query.terms.len()],
        }
    }

    pub fn select(&mut self, indexes: Range<usize>) -> Result<Vec<FrameId>> {
        let mut selected = Vec::new();
        for frame in indexes.map(FrameId::at) {
            if self.matches(frame)? {
                selected.push(frame);
            }
        }
        Ok(selected)
    }

    /// The calls for which the matching messages of these frames stand, in order.
    pub fn calls_in(&mut self, frames: &[FrameId]) -> Result<Vec<CallId>> {
        let mut calls = Vec::new();
        for &frame in frames {
            let is_batch = self.session.messages(frame).nth(1).is_some();
            for message in self.session.messages(frame).filter(|message| message.kind != Kind::Notification) {
                if message.call.is_some() && (!is_batch || self.message_matches(frame, &message)?) {
                    calls.extend(message.call);
                }
            }
        }
        calls.sort_unstable();
        calls.dedup();
        Ok(calls)
    }

    /// A batch matches if one of its members does.
    #[inline]
    pub fn matches(&mut self, frame: FrameId) -> Result<bool> {
        for message in self.session.messages(frame) {
            if self.message_matches(frame, &message)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn message_matches(&mut self, frame: FrameId, message: &Message) -> Result<bool> {
        for (index, Term { negated, any_of }) in self.query.terms.iter().enumerate() {
            let found = match any_of.as_slice() {
                [Test::Text(pattern)] => self.has_text(index, pattern, frame, message)?,
                [Test::Tool(name)] => self.has_name(index, 0, self.tool(message), |text| name.fits(text)),
                [Test::Method(name)] => {
                    self.has_name(index, 0, message.method, |text| name.fits(text))
                        || self.has_name(index, 1, self.call_method(message), |text| name.fits(text))
                }
                tests => tests.iter().any(|test| self.passes(test, frame, message)),
            };
            if found == *negated {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn tool(&self, message: &Message) -> Option<Symbol> {
        self.session.call_of(message)?.tool
    }

    fn call_method(&self, message: &Message) -> Option<Symbol> {
        Some(self.session.call_of(message)?.method)
    }

    #[inline]
    fn has_name(
        &mut self,
        term: usize,
        slot: usize,
        name: Option<Symbol>,
        fits: impl Fn(&str) -> bool,
    ) -> bool {
        let Some(name) = name else { return false };
        let recent = &mut self.recent[term][slot];
        recent.take_if(|recent| recent.0 != name);
        recent.get_or_insert_with(|| (name, fits(self.session.text(name)))).1
    }

    fn passes(&self, test: &Test, frame: FrameId, message: &Message) -> bool {
        let (session, timing) = (self.session, self.timing);
        let call = || session.call_of(message);
        let fits = |name: &Name, symbol: Option<Symbol>| {
            symbol.is_some_and(|symbol| name.fits(session.text(symbol)))
        };
        match test {
            Test::Text(_) => false,
            Test::Tool(name) => fits(name, self.tool(message)),
            Test::Method(name) => fits(name, message.method) || fits(name, self.call_method(message)),
            Test::Id(id) => match message.id.as_integer() {
                Some(integer) => id.parse() == Ok(integer),
                None => message.id.plain(&session.symbols).is_some_and(|own| own == *id),
            },
            Test::Task(task) => session.task_of(message).is_some_and(|own| session.text(own) == task),
            Test::Client(name) => session[session.conversation_of(frame)].client.name.as_ref() == Some(name),
            Test::Call(number) => session.frame_numbered(*number).is_some_and(|named| {
                named == frame
                    || session
                        .messages(named)
                        .filter_map(|named| named.call)
                        .any(|call| session.happened_for(call, frame, message))
            }),
            Test::Kind(kind) => message.kind == *kind,
            Test::From(side) => session[frame].from == Some(*side),
            Test::Status(status) => session.status(message) == Some(*status),
            Test::Slow => call().is_some_and(|call| session.is_slow(call, timing)),
            Test::Hung => call().is_some_and(|call| session.is_hung(call, timing)),
            Test::Finding(rule) => {
                let marks = &self.marks[self.marks.partition_point(|mark| mark.frame < frame)..];
                marks
                    .iter()
                    .take_while(|mark| mark.frame == frame)
                    .any(|mark| rule.as_ref().is_none_or(|rule| rule == mark.rule))
            }
            Test::HttpStatus(status) => {
                session.exchange_of(frame).is_some_and(|exchange| exchange.status == Some(*status))
            }
            Test::Duration(bound) => {
                call().is_some_and(|call| bound.holds_for(session.duration(call, timing).as_micros() as u64))
            }
            Test::Size(bound) => message.kind != Kind::Event && bound.holds_for(session.size(frame)),
        }
    }

    fn has_text(
        &mut self,
        term: usize,
        pattern: &Pattern,
        frame: FrameId,
        message: &Message,
    ) -> Result<bool> {
        let session = self.session;
        let is_in = |text: &str| pattern.regex.is_match(text.as_bytes());
        if self.has_name(term, 0, message.method, is_in) || self.has_name(term, 1, self.tool(message), is_in)
        {
            return Ok(true);
        }
        if message.kind == Kind::Event {
            return Ok(session.event(frame).is_some_and(|event| is_in(&ending::of_event(event))));
        }
        let url = session
            .exchange_of(frame)
            .filter(|_| message.kind == Kind::Http)
            .and_then(|exchange| exchange.url);
        // An id is in the payload too, so only a pattern with anchors needs it alone.
        let id = pattern.may_be_escaped.then(|| message.id.plain(&session.symbols)).flatten();
        if url.is_some_and(|url| is_in(session.text(url))) || id.is_some_and(|id| is_in(&id)) {
            return Ok(true);
        }
        let payload = self.payloads.bytes(frame)?;
        let payload = crate::text::without_line_end(&payload);
        let has_escapes = || {
            pattern.may_be_escaped && message.kind.is_message() && memchr::memchr(b'\\', payload).is_some()
        };
        Ok(pattern.regex.is_match(payload)
            || has_escapes() && is_in(&string::decode(&String::from_utf8_lossy(payload))))
    }
}

impl Name {
    fn fits(&self, name: &str) -> bool {
        match self {
            Self::Exactly(exact) => name == exact,
            Self::Containing(part) => part.is_match(name),
        }
    }
}
