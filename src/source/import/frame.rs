//! One frame of a log: a line, or the lines of a batch's members.

use super::order::OrderedLine;
use crate::go_log::Line;
use crate::protocol::Envelope;
use mcpcap::{Payload, PayloadFlags, Stream};

pub struct LoggedFrame {
    /// Its first line.
    pub line: Line,
    /// One for each message.
    pub envelopes: Vec<Envelope>,
    /// How many sequence numbers are missing before it.
    pub lost_before: u64,
    /// The messages, with commas between them.
    content: Vec<u8>,
}

impl LoggedFrame {
    pub fn new(first: OrderedLine) -> Self {
        let content = first.line.bytes();
        Self { line: first.line, envelopes: vec![first.envelope], lost_before: first.lost_before, content }
    }

    pub fn is_continued_by(&self, next: &OrderedLine) -> bool {
        self.line.batch && next.lost_before == 0 && next.line.batch_key() == self.line.batch_key()
    }

    pub fn add_member(&mut self, member: &OrderedLine) {
        self.envelopes.push(member.envelope);
        self.content.push(b',');
        self.content.extend(member.line.bytes());
        self.line.redacted |= member.line.redacted;
    }

    pub fn into_payload(self, stream: Stream) -> Payload<'static> {
        let mut bytes = self.content;
        if self.line.batch {
            bytes.insert(0, b'[');
            bytes.push(b']');
        }
        // The log leaves out the newline that ends each frame on stdio.
        if stream.exchange == 0 && !self.line.truncated {
            bytes.push(b'\n');
        }
        let mut payload = Payload::new(stream, bytes);
        payload.flags.set(PayloadFlags::CUT, self.line.truncated);
        payload.flags.set(PayloadFlags::REDACTED, self.line.redacted);
        payload
    }
}
