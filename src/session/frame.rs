//! One row of a session. There can be millions, so it is small and holds no bytes.

use super::{CallId, Time};
use crate::protocol::{Id, Symbol};
use crate::source::Location;
use mcpcap::Channel;

/// Defines an index into one of a session's tables, which costs nothing more in an `Option`.
macro_rules! table_index {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(std::num::NonZeroU32);

        impl $name {
            #[inline]
            pub const fn at(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            pub const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    };
}
pub(super) use table_index;

table_index! {
    /// A frame's place in its session. Its number is [`Session::number`](super::Session::number),
    /// which differs once frames have been lost.
    FrameId
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Request,
    Response,
    Notification,
    Stderr,
    Invalid,
    /// HTTP traffic that carries no JSON-RPC.
    Http,
    Event,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Request,
        Self::Response,
        Self::Notification,
        Self::Stderr,
        Self::Invalid,
        Self::Http,
        Self::Event,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Request => "req",
            Self::Response => "resp",
            Self::Notification => "notify",
            Self::Stderr => "stderr",
            Self::Invalid => "invalid",
            Self::Http => "http",
            Self::Event => "event",
        }
    }

    pub fn is_message(self) -> bool {
        matches!(self, Self::Request | Self::Response | Self::Notification)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Side {
    Client,
    Server,
}

impl Side {
    pub fn sending(channel: Channel) -> Self {
        if channel == Channel::ClientToServer { Self::Client } else { Self::Server }
    }

    pub fn other(self) -> Self {
        if self == Self::Client { Self::Server } else { Self::Client }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Client { "client" } else { "server" }
    }

    /// The direction of what it sends.
    pub fn direction(self) -> &'static str {
        if self == Self::Client { "c2s" } else { "s2c" }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FrameFlags: u8 {
        /// Its last fragment has not come.
        const UNFINISHED = 1;
        const FRAGMENTED = 2;
        const CUT = 4;
        const REDACTED = 8;
        const BATCH = 16;
        /// An event that a resumed stream delivered again.
        const REPEATED = 32;
    }
}

/// Names one message: a frame, or one member of it if that is a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MessageRef {
    pub frame: FrameId,
    pub(super) member: u16,
}

impl MessageRef {
    /// For a frame that is no batch.
    #[inline]
    pub(super) fn whole(frame: FrameId) -> Self {
        Self { frame, member: 0 }
    }
}

/// A frame's JSON-RPC message, or one member of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    pub at: MessageRef,
    pub kind: Kind,
    /// It reports a failure itself, whatever became of its call.
    pub failed: bool,
    pub id: Id,
    /// Of a response, its request's.
    pub method: Option<Symbol>,
    pub call: Option<CallId>,
}

impl Message {
    pub(super) fn bare(at: MessageRef, kind: Kind) -> Self {
        Self { at, kind, failed: false, id: Id::ABSENT, method: None, call: None }
    }
}

/// Spells out its first [`Message`], which saves the padding that nesting one would cost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub time: Time,
    pub(super) location: Location,
    pub id: Id,
    pub method: Option<Symbol>,
    pub call: Option<CallId>,
    /// Saturates; [`Session::size`](super::Session::size) does not.
    pub(super) size: u32,
    pub kind: Kind,
    pub failed: bool,
    /// `None` for an event.
    pub from: Option<Side>,
    pub flags: FrameFlags,
}

impl Frame {
    #[inline]
    pub(super) fn new(time: Time, location: Location, from: Option<Side>, kind: Kind) -> Self {
        Self {
            time,
            location,
            id: Id::ABSENT,
            method: None,
            call: None,
            size: 0,
            kind,
            failed: false,
            from,
            flags: FrameFlags::empty(),
        }
    }

    #[inline]
    pub(super) fn message(&self, id: FrameId) -> Message {
        Message {
            at: MessageRef::whole(id),
            kind: self.kind,
            failed: self.failed,
            id: self.id,
            method: self.method,
            call: self.call,
        }
    }

    #[inline]
    pub(super) fn set_message(&mut self, message: Message) {
        self.kind = message.kind;
        self.failed = message.failed;
        self.id = message.id;
        self.method = message.method;
        self.call = message.call;
    }
}
