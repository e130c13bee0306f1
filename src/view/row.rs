//! A frame as a row of a table. Nothing here reads a payload.
//!
//! The row of a batch shows its [lead message](Session::lead_message). Only the name and the size
//! are those of the whole batch.

use super::{Align, Line, Tone};
use crate::protocol::Symbol;
use crate::session::{
    Call, CallFlags, FrameFlags, FrameId, Kind, Message, Outcome, Session, Side, Status, Timing, ending,
};
use crate::text::{self, units};
use std::time::Duration;

const DURATION_WIDTH: usize = 6;
const STATUS_WIDTH: usize = 9;
/// The most bytes of an id that are shown.
const ID_LIMIT: usize = 40;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub session: &'a Session,
    pub frame: FrameId,
    pub timing: Timing,
}

/// A call's outcome in one word.
pub fn call_status(session: &Session, call: &Call, timing: Timing) -> Line {
    match call.outcome() {
        Outcome::Ok if session.is_slow(call, timing) => Line::of(Tone::Warning, "slow"),
        Outcome::Ok => Line::of(Tone::Dim, "ok"),
        Outcome::Declined => Line::of(Tone::Dim, "declined"),
        Outcome::Unrecorded => Line::of(Tone::Dim, "unknown"),
        Outcome::Err => Line::of(Tone::Error, "ERROR"),
        Outcome::Cancelled if session.is_hung(call, timing) => Line::of(Tone::Error, "TIMEOUT"),
        Outcome::Cancelled => Line::of(Tone::Warning, "cancelled"),
        Outcome::TimedOut => Line::of(Tone::Error, "TIMEOUT"),
        Outcome::Pending if session.is_hung(call, timing) => Line::of(Tone::Error, "PENDING"),
        Outcome::Pending | Outcome::InProgress => Line::of(Tone::Warning, "PENDING"),
    }
}

impl<'a> Row<'a> {
    /// The message that the row stands for.
    pub fn message(self) -> Message {
        self.session.lead_message(self.frame)
    }

    fn has_flag(self, flag: FrameFlags) -> bool {
        self.session[self.frame].flags.contains(flag)
    }

    pub fn call(self) -> Option<&'a Call> {
        self.session.call_of(&self.message())
    }

    pub fn tone(self) -> Tone {
        let message = self.message();
        if message.failed {
            return Tone::Error;
        }
        match message.kind {
            Kind::Request => Tone::Request,
            Kind::Response => Tone::Response,
            Kind::Notification => Tone::Notification,
            Kind::Stderr => Tone::Stderr,
            Kind::Invalid => Tone::Invalid,
            Kind::Http | Kind::Event => Tone::Dim,
        }
    }

    pub fn time(self) -> String {
        let time = self.session[self.frame].time;
        units::time_of_day(self.session.wall_time(time))
    }

    /// The client is on the left.
    pub fn arrow(self) -> &'static str {
        match self.session[self.frame].from {
            Some(Side::Client) => "→",
            Some(Side::Server) => "←",
            None => "·",
        }
    }

    /// The tool that is called. A poll of a tool's task has none, so that it shows its own method.
    pub fn tool(self) -> Option<Symbol> {
        let message = self.message();
        let call = self.session.call_of(&message)?;
        if message.method == Some(call.method) { call.tool } else { None }
    }

    /// The tool or method, or what else the frame is.
    pub fn name(self) -> &'a str {
        if self.has_flag(FrameFlags::BATCH) {
            return "batch";
        }
        let message = self.message();
        if let Some(name) = self.tool().or(message.method) {
            return self.session.text(name);
        }
        match message.kind {
            Kind::Response => "(no request)",
            Kind::Event => self.session.event(self.frame).map_or("", |event| ending::event_name(event)),
            Kind::Http => self.http_method().unwrap_or("http"),
            Kind::Invalid if self.has_flag(FrameFlags::UNFINISHED) => "unfinished",
            kind => kind.name(),
        }
    }

    /// As JSON, so a string has its quotes.
    pub fn id(self) -> String {
        self.message().id.json(&self.session.symbols).unwrap_or_default().into_owned()
    }

    pub fn duration(self) -> Option<Duration> {
        self.call().map(|call| self.session.duration(call, self.timing))
    }

    pub fn duration_cell(self) -> Line {
        let is_slow = self.call().is_some_and(|call| self.session.is_slow(call, self.timing));
        let tone = if is_slow { Tone::Warning } else { Tone::Plain };
        let text = self.duration().map(units::duration).unwrap_or_default();
        Line::of(tone, text)
    }

    pub fn http_method(self) -> Option<&'a str> {
        let method = self.session.exchange_of(self.frame)?.method?;
        Some(self.session.text(method))
    }

    pub fn http_status(self) -> Option<u16> {
        self.session.exchange_of(self.frame)?.status
    }

    pub fn status(self) -> Line {
        let message = self.message();
        if message.kind == Kind::Http
            && let Some(status) = self.http_status()
        {
            return Line::of(self.tone(), status.to_string());
        }
        // A message can fail without a call, or as a poll whose task goes on.
        if self.session.status(&message) == Some(Status::Err) {
            return Line::of(Tone::Error, "ERROR");
        }
        let Some(call) = self.session.call_of(&message) else { return Line::default() };
        if message.kind == Kind::Response && call.flags.contains(CallFlags::LATE) {
            return Line::of(Tone::Warning, "late");
        }
        call_status(self.session, call, self.timing)
    }

    pub fn size(self) -> String {
        if self.session[self.frame].kind == Kind::Event {
            return String::new();
        }
        units::size(self.session.size(self.frame))
    }

    /// Every column of `show` but the summary.
    pub fn columns(self, name_width: usize) -> Line {
        let tone = self.tone();
        let number = self.session.number(self.frame);
        Line::for_row()
            .and(Tone::Dim, format!("{number:>5} {} ", self.time()))
            .and(tone, format!("{} {:<7}", self.arrow(), self.message().kind.name()))
            .spaces(1)
            .then(&Line::of(tone, self.name()).fit(name_width, Align::Left))
            .and(Tone::Dim, format!(" {:>4} ", text::excerpt(&self.id(), ID_LIMIT)))
            .then(&self.duration_cell().fit(DURATION_WIDTH, Align::Right))
            .spaces(1)
            .then(&self.status().fit(STATUS_WIDTH, Align::Left))
            .and(Tone::Dim, format!("{:>7}  ", self.size()))
    }
}
