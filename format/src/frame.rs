//! One frame of a capture, with its fragments joined.

use crate::record::{Body, Channel, PayloadFlags};
use std::time::Duration;

/// One numbered item of a capture, as `mcpsnoop show` lists them. It is either traffic (a line, an
/// HTTP body or a server-sent event) or an event, such as the server's exit or a gap in the recording.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Its number, counted from 1. Numbers are skipped only where frames were lost to damage.
    pub number: u64,
    /// When it began, since the start of the session.
    pub time: Duration,
    /// [`Body::Payload`] for traffic, with the bytes and flags of all its fragments. Any other
    /// kind is an event.
    pub body: Body<'static>,
}

impl Frame {
    /// Which way the traffic went, or `None` for an event.
    pub fn direction(&self) -> Option<Channel> {
        match &self.body {
            Body::Payload(payload) => Some(payload.stream.channel),
            _ => None,
        }
    }

    /// The recorded bytes, which include a line's end and a server-sent event's field names. An
    /// event of the session has none.
    pub fn bytes(&self) -> &[u8] {
        match &self.body {
            Body::Payload(payload) => &payload.bytes,
            _ => &[],
        }
    }

    /// False if the end of the frame is missing, because it was too long to record
    /// ([`PayloadFlags::CUT`]) or its last fragment is not in the capture ([`PayloadFlags::MORE`]).
    pub fn is_complete(&self) -> bool {
        match &self.body {
            Body::Payload(payload) => !payload.flags.intersects(PayloadFlags::MORE | PayloadFlags::CUT),
            _ => true,
        }
    }
}
