//! A frame as a row of a table. Nothing here reads a payload.

use super::{Line, Tone};
use crate::protocol::Symbol;
use crate::session::ending;
use crate::session::{
    Call, CallFlags, FrameFlags, FrameId, Kind, Message, Outcome, Session, Side, Status, Timing,
};
use crate::text::{self, units};
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub session: &'a Session,
    pub frame: FrameId,
    pub timing: Timing,
}

pub fn call_status(session: &Session, call: &Call, timing: Timing) -> Line {
    match call.outcome() {
        Outcome::Err => Line::of(Tone::Error, "ERROR"),
        Outcome::Ok if session.is_slow(call, timing) => Line::of(Tone::Warning, "slow"),
        Outcome::Ok => Line::of(Tone::Dim, "ok"),
        Outcome::TimedOut => Line::of(Tone::Error, "TIMEOUT"),
        Outcome::Cancelled => Line::of(Tone::Warning, "cancelled"),
        Outcome::Pending if session.is_hung(call, timing) => Line::of(Tone::Error, "PENDING"),
        Outcome::Pending | Outcome::InProgress => Line::of(Tone::Warning, "PENDING"),
    }
}

impl<'a> Row<'a> {
    fn message(self) -> Message {
        self.session.lead_message(self.frame)
    }

    pub fn call(self) -> Option<&'a Call> {
        self.session.call_of(&self.message())
    }

    pub fn tone(self) -> Tone {
        let message = self.message();
        match message.kind {
            _ if message.failed => Tone::Error,
            Kind::Request => Tone::Request,
            Kind::Response => Tone::Response,
            Kind::Notification => Tone::Notification,
            Kind::Stderr => Tone::Stderr,
            Kind::Invalid => Tone::Invalid,
            Kind::Http | Kind::Event => Tone::Dim,
        }
    }

    pub fn time(self) -> String {
        units::time_of_day(self.session.wall_time(self.session[self.frame].time))
    }

    /// The client is on the left.
    pub fn arrow(self) -> &'static str {
        match self.session[self.frame].from {
            Some(Side::Client) => "→",
            Some(Side::Server) => "←",
            None => "·",
        }
    }

    /// The tool, if this message stands for a call to it and is no poll of its task.
    pub fn tool(self) -> Option<Symbol> {
        self.call().filter(|call| self.message().method == Some(call.method))?.tool
    }

    /// The tool or method, or what else the frame is.
    pub fn name(self) -> &'a str {
        let (session, message) = (self.session, self.message());
        match (self.tool().or(message.method), message.kind) {
            _ if session[self.frame].flags.contains(FrameFlags::BATCH) => "batch",
            (Some(name), _) => session.text(name),
            (_, Kind::Response) => "(no request)",
            (_, Kind::Event) => session.event(self.frame).map_or("", |event| ending::event_name(event)),
            (_, Kind::Http) => session
                .exchange_of(self.frame)
                .and_then(|exchange| exchange.method)
                .map_or("http", |method| session.text(method)),
            (_, Kind::Invalid) if session[self.frame].flags.contains(FrameFlags::UNFINISHED) => "unfinished",
            (_, kind) => kind.name(),
        }
    }

    pub fn id(self) -> String {
        self.message().id.json(&self.session.symbols).unwrap_or_default().into_owned()
    }

    pub fn duration(self) -> Option<Duration> {
        Some(self.session.duration(self.call()?, self.timing))
    }

    pub fn duration_cell(self) -> Line {
        let is_slow = self.call().is_some_and(|call| self.session.is_slow(call, self.timing));
        Line::of(
            if is_slow { Tone::Warning } else { Tone::Plain },
            self.duration().map(units::duration).unwrap_or_default(),
        )
    }

    pub fn http_status(self) -> Option<u16> {
        self.session.exchange_of(self.frame)?.status
    }

    pub fn status(self) -> Line {
        let message = self.message();
        match (self.http_status(), self.call()) {
            (Some(status), _) if message.kind == Kind::Http => Line::of(self.tone(), status.to_string()),
            _ if self.session.status(&message) == Some(Status::Err) => Line::of(Tone::Error, "ERROR"),
            (_, Some(call)) if call.flags.contains(CallFlags::LATE) && message.kind == Kind::Response => {
                Line::of(Tone::Warning, "late")
            }
            (_, Some(call)) => call_status(self.session, call, self.timing),
            _ => Line::default(),
        }
    }

    pub fn size(self) -> String {
        if self.message().kind == Kind::Event {
            String::new()
        } else {
            units::size(self.session.size(self.frame))
        }
    }

    /// Every column of `show`, less the summary.
    pub fn columns(self, name_width: usize) -> Line {
        use super::Align::{Left, Right};
        let kind = format!("{} {:<7}", self.arrow(), self.message().kind.name());
        Line::of(Tone::Dim, format!("{:>5} {} ", self.session.number(self.frame), self.time()))
            .and(self.tone(), kind)
            .spaces(1)
            .then(&Line::of(self.tone(), self.name()).fit(name_width, Left))
            .and(Tone::Dim, format!(" {:>4} ", text::excerpt(&self.id(), 40)))
            .then(&self.duration_cell().fit(6, Right))
            .spaces(1)
            .then(&self.status().fit(9, Left))
            .and(Tone::Dim, format!("{:>7}  ", self.size()))
    }
}
