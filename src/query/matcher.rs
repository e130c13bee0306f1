//! Tests a session's frames against a query, one at a time.
//!
//! A batch matches if one of its members matches every term. Members share what belongs to their
//! frame: its direction, size, HTTP status and findings.

use super::term::{Condition, Name, Pattern, Term, Test};
use crate::json::Json;
use crate::protocol::Symbol;
use crate::session::{Call, CallId, FrameId, Kind, Message, MessageRef, Payloads, Session, Timing, ending};
use crate::text;
use anyhow::Result;
use std::ops::Range;

/// A frame that a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub frame: FrameId,
    pub rule: &'static str,
}

/// A [`Tester`] with its own way to read payloads.
pub struct Matcher<'a> {
    pub(super) tester: Tester<'a>,
    pub(super) payloads: Payloads<'a>,
}

impl Matcher<'_> {
    /// The matching frames among those with these indexes.
    pub fn select(&mut self, indexes: Range<usize>) -> Result<Vec<FrameId>> {
        self.tester.select(indexes.map(FrameId::at), &mut self.payloads)
    }

    /// The calls whose requests or responses are in these matching frames, in order. Of a batch,
    /// only the members that match count.
    pub fn calls_in(&mut self, frames: &[FrameId]) -> Result<Vec<CallId>> {
        let session = self.payloads.session();
        let mut calls = Vec::new();
        for &frame in frames {
            let is_batch = session.sole_message(frame).is_none();
            for message in session.messages(frame) {
                let Some(call) = message.call else { continue };
                if message.kind == Kind::Notification {
                    continue;
                }
                if !is_batch || self.tester.message_matches(&message, &mut self.payloads)? {
                    calls.push(call);
                }
            }
        }
        calls.sort_unstable();
        calls.dedup();
        Ok(calls)
    }

    pub fn matches(&mut self, frame: FrameId) -> Result<bool> {
        self.tester.matches(frame, &mut self.payloads)
    }
}

/// The terms of a query, with what they remember of the frames before.
pub(super) struct Tester<'a> {
    terms: &'a [Term],
    /// One for each term.
    caches: Vec<TermCache>,
    context: Context<'a>,
}

impl<'a> Tester<'a> {
    /// `marks` must be sorted.
    pub fn new(terms: &'a [Term], session: &'a Session, timing: Timing, marks: &'a [Mark]) -> Self {
        let caches = vec![TermCache::default(); terms.len()];
        Self { terms, caches, context: Context { session, timing, marks } }
    }

    pub fn select(
        &mut self,
        frames: impl Iterator<Item = FrameId>,
        payloads: &mut Payloads<'_>,
    ) -> Result<Vec<FrameId>> {
        let mut selected = Vec::new();
        for frame in frames {
            if self.matches(frame, payloads)? {
                selected.push(frame);
            }
        }
        Ok(selected)
    }

    #[inline]
    fn matches(&mut self, frame: FrameId, payloads: &mut Payloads<'_>) -> Result<bool> {
        for message in self.context.session.messages(frame) {
            if self.message_matches(&message, payloads)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn message_matches(&mut self, message: &Message, payloads: &mut Payloads<'_>) -> Result<bool> {
        let context = &self.context;
        let session = context.session;
        for (term, cache) in self.terms.iter().zip(&mut self.caches) {
            let passes = match &term.test {
                Test::AnyOf(conditions) => {
                    conditions.iter().any(|condition| context.holds(condition, message))
                }
                Test::Tool(names) => cache.tool.matches_any(session, tool_of(session, message), names),
                Test::Method(names) => has_method(session, message, names, cache),
                Test::Text(pattern) => has_text(payloads, message, pattern, cache)?,
            };
            if passes == term.negated {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// What a [`Condition`] is judged against.
struct Context<'a> {
    session: &'a Session,
    timing: Timing,
    marks: &'a [Mark],
}

impl Context<'_> {
    fn holds(&self, condition: &Condition, message: &Message) -> bool {
        let Self { session, timing, .. } = *self;
        let frame = message.at.frame;
        match condition {
            Condition::Id(id) => self.has_id(message, id),
            Condition::Task(id) => session.task_of(message).is_some_and(|task| session.text(task) == id),
            Condition::Client(name) => self.client_name(message) == Some(name),
            Condition::Call(number) => self.belongs_to_call(message, *number),
            Condition::Kind(kind) => message.kind == *kind,
            Condition::From(side) => session[frame].from == Some(*side),
            Condition::Status(status) => session.status(message) == Some(*status),
            Condition::Slow => self.has_call(message, |call| session.is_slow(call, timing)),
            Condition::Hung => self.has_call(message, |call| session.is_hung(call, timing)),
            Condition::AnyFinding => self.marks_of(frame).next().is_some(),
            Condition::Rule(rule) => self.marks_of(frame).any(|mark| mark.rule == rule),
            Condition::HttpStatus(status) => {
                session.exchange_of(frame).is_some_and(|exchange| exchange.status == Some(*status))
            }
            Condition::Duration(comparison) => {
                self.has_call(message, |call| comparison.holds_for(session.duration(call, timing)))
            }
            Condition::Size(comparison) => {
                message.kind != Kind::Event && comparison.holds_for(session.size(frame))
            }
        }
    }

    fn has_call(&self, message: &Message, test: impl FnOnce(&Call) -> bool) -> bool {
        self.session.call_of(message).is_some_and(test)
    }

    fn has_id(&self, message: &Message, id: &str) -> bool {
        // Comparing integers saves formatting the id of every frame.
        if let Some(integer) = message.id.as_integer() {
            return id.parse() == Ok(integer);
        }
        message.id.plain(&self.session.symbols).is_some_and(|own| own == id)
    }

    fn client_name(&self, message: &Message) -> Option<&str> {
        let conversation = match message.call {
            Some(call) => self.session[call].conversation,
            None => self.session.conversation_of(message.at.frame),
        };
        self.session[conversation].client.name.as_deref()
    }

    /// True if the message is in the frame with this number, or happened for a call in that frame.
    fn belongs_to_call(&self, message: &Message, number: u64) -> bool {
        let Some(named) = self.session.frame_numbered(number) else { return false };
        let frame = message.at.frame;
        if frame == named {
            return true;
        }
        let mut calls = self.session.messages(named).filter_map(|member| member.call);
        calls.any(|call| self.session.happened_for(call, frame, message))
    }

    fn marks_of(&self, frame: FrameId) -> impl Iterator<Item = &Mark> {
        let first = self.marks.partition_point(|mark| mark.frame < frame);
        self.marks[first..].iter().take_while(move |mark| mark.frame == frame)
    }
}

/// A term's latest results.
#[derive(Clone, Default)]
struct TermCache {
    method: NameCache,
    call_method: NameCache,
    tool: NameCache,
    /// The batch that was searched last, so that it is read once and not once for each member.
    batch: Option<FrameId>,
    /// The members of that batch that hold the text, in order.
    found_in: Vec<MessageRef>,
}

/// The last name that was tested, and the result. Names come in runs, so this saves most tests.
#[derive(Clone, Default)]
struct NameCache {
    name: Option<Symbol>,
    passed: bool,
}

impl NameCache {
    #[inline]
    fn test(&mut self, session: &Session, name: Option<Symbol>, test: impl FnOnce(&str) -> bool) -> bool {
        let Some(name) = name else { return false };
        if self.name != Some(name) {
            self.name = Some(name);
            self.passed = test(session.text(name));
        }
        self.passed
    }

    #[inline]
    fn matches_any(&mut self, session: &Session, name: Option<Symbol>, wanted: &[Name]) -> bool {
        self.test(session, name, |name| wanted.iter().any(|wanted| wanted.matches(name)))
    }
}

#[inline]
fn tool_of(session: &Session, message: &Message) -> Option<Symbol> {
    session.call_of(message)?.tool
}

/// A poll of a task has two methods: its own, and that of the call which began the task.
#[inline]
fn has_method(session: &Session, message: &Message, names: &[Name], cache: &mut TermCache) -> bool {
    if cache.method.matches_any(session, message.method, names) {
        return true;
    }
    let call_method = session.call_of(message).map(|call| call.method);
    cache.call_method.matches_any(session, call_method, names)
}

/// Searches what the session knows of a message first, since its payload is slow to read.
fn has_text(
    payloads: &mut Payloads<'_>,
    message: &Message,
    pattern: &Pattern,
    cache: &mut TermCache,
) -> Result<bool> {
    let session = payloads.session();
    let frame = message.at.frame;
    if cache.method.test(session, message.method, |method| pattern.is_in(method))
        || cache.tool.test(session, tool_of(session, message), |tool| pattern.is_in(tool))
    {
        return Ok(true);
    }
    if message.kind == Kind::Event {
        return Ok(session.event(frame).is_some_and(|event| pattern.is_in(&ending::of_event(event))));
    }
    if message.kind == Kind::Http
        && let Some(exchange) = session.exchange_of(frame)
        && let Some(url) = exchange.url
        && pattern.is_in(session.text(url))
    {
        return Ok(true);
    }
    // Simple text finds an id in the payload. A regex such as `/^7$/` needs the id alone.
    if !pattern.is_simple_text
        && let Some(id) = message.id.plain(&session.symbols)
        && pattern.is_in(&id)
    {
        return Ok(true);
    }
    is_in_payload(payloads, message, pattern, cache)
}

fn is_in_payload(
    payloads: &mut Payloads<'_>,
    message: &Message,
    pattern: &Pattern,
    cache: &mut TermCache,
) -> Result<bool> {
    let frame = message.at.frame;
    if payloads.session().sole_message(frame).is_none() {
        if cache.batch != Some(frame) {
            cache.found_in = search_batch(payloads, frame, pattern)?;
            cache.batch = Some(frame);
        }
        return Ok(cache.found_in.binary_search(&message.at).is_ok());
    }
    let bytes = payloads.bytes(frame)?;
    let line = text::without_line_end(&bytes);
    if message.kind.is_message() { Ok(pattern.is_in_json(line)) } else { Ok(pattern.regex.is_match(line)) }
}

/// The members of a batch that hold the pattern. A match that lies in no single member, as `/^\[/`
/// does, counts for all of them.
fn search_batch(payloads: &mut Payloads<'_>, frame: FrameId, pattern: &Pattern) -> Result<Vec<MessageRef>> {
    let session = payloads.session();
    let bytes = payloads.bytes(frame)?;
    let line = text::without_line_end(&bytes);
    let mut found_in = Vec::new();
    if let Some(batch) = Json::from_bytes(line) {
        for (member, json) in session.messages(frame).zip(batch.elements()) {
            if pattern.is_in_json(json.text().as_bytes()) {
                found_in.push(member.at);
            }
        }
    }
    if found_in.is_empty() && pattern.is_in_json(line) {
        found_in = session.messages(frame).map(|member| member.at).collect();
    }
    Ok(found_in)
}
