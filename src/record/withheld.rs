//! An HTTP body that holds credentials. Only its size and its outline are recorded.

use super::decoding::{Decoder, Encoding};
use crate::redact::outline;
use mcpcap::{Payload, PayloadFlags, Stream};
use std::ops::ControlFlow;

/// A longer body gets no outline.
const SIZE_LIMIT: usize = 64 << 10;

pub struct WithheldBody {
    encoding: Option<Encoding>,
    size: u64,
    bytes: Vec<u8>,
}

impl WithheldBody {
    pub fn new(encoding: Option<Encoding>) -> Self {
        Self { encoding, size: 0, bytes: Vec::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.size += bytes.len() as u64;
        if self.size <= SIZE_LIMIT as u64 {
            self.bytes.extend_from_slice(bytes);
        }
    }

    pub fn into_payload(self, stream: Stream) -> Payload<'static> {
        let size = self.size;
        let outline = self.into_content().and_then(|content| outline::of(&content));
        let mut payload = Payload::new(stream, outline.unwrap_or_default().into_bytes());
        payload.flags = PayloadFlags::REDACTED;
        payload.original_size = Some(size);
        payload
    }

    fn into_content(self) -> Option<Vec<u8>> {
        if self.size > SIZE_LIMIT as u64 {
            return None;
        }
        let Some(encoding) = self.encoding else { return Some(self.bytes) };
        let mut content = Vec::new();
        let collect = |decoded: &[u8]| {
            content.extend_from_slice(decoded);
            if content.len() > SIZE_LIMIT { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        Decoder::new(&encoding).ok()?.push(&self.bytes, collect).ok()?;
        (content.len() <= SIZE_LIMIT).then_some(content)
    }
}
