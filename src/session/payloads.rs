//! The bytes of frames. A session holds none of them: they are read from the capture on demand.

use super::batches::BatchCache;
use super::{CallFlags, CallId, Exchange, FrameFlags, FrameId, Kind, MessageRef, Reply, Session, Time};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, message};
use crate::source::Reader;
use anyhow::{Result, bail};
use mcpcap::{Body, Payload, RequestHead, ResponseHead};
use std::borrow::Cow;
use std::mem;
use std::sync::{MutexGuard, PoisonError};

/// The most bytes of a line that [`Payloads::last_stderr`] gives.
const STDERR_LINE_LIMIT: usize = 400;
/// Several threads may read in turns, and one that finds no spare has to decompress its chunk again.
const SPARE_LIMIT: usize = 4;

/// Reads a session's payloads, through a cache of a few chunks. Each thread needs its own.
pub struct Payloads<'a> {
    session: &'a Session,
    reader: Reader,
    batches: BatchCache,
    leaves_caches: bool,
}

/// What a [`Payloads`] leaves for the next.
pub(super) struct Caches {
    reader: Reader,
    batches: BatchCache,
}

/// The head of an HTTP request or response, and when it passed.
pub struct Timed<Head> {
    pub time: Time,
    pub head: Head,
}

impl Session {
    /// Cheap to call often, since the cache of the last [`Payloads`] is used again.
    pub fn payloads(&self) -> Payloads<'_> {
        let spare = self.spare_caches().pop();
        let Caches { reader, batches } = spare.unwrap_or_else(|| self.empty_caches());
        Payloads { session: self, reader, batches, leaves_caches: true }
    }

    /// For reading frames in order, which needs only one chunk at a time.
    pub(super) fn payloads_in_order(&self) -> Payloads<'_> {
        let reader = Reader::with_capacity(self.file.clone(), 1);
        Payloads { session: self, reader, batches: BatchCache::default(), leaves_caches: false }
    }

    fn empty_caches(&self) -> Caches {
        Caches { reader: Reader::new(self.file.clone()), batches: BatchCache::default() }
    }

    fn spare_caches(&self) -> MutexGuard<'_, Vec<Caches>> {
        self.spare_caches.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Payloads<'_> {
    fn drop(&mut self) {
        if !self.leaves_caches {
            return;
        }
        let mut caches = self.session.empty_caches();
        mem::swap(&mut caches.reader, &mut self.reader);
        mem::swap(&mut caches.batches, &mut self.batches);
        let mut spares = self.session.spare_caches();
        if spares.len() < SPARE_LIMIT {
            spares.push(caches);
        }
    }
}

impl<'a> Payloads<'a> {
    pub fn session(&self) -> &'a Session {
        self.session
    }

    /// A frame exactly as it passed, with its fragments joined.
    pub fn payload(&mut self, frame: FrameId) -> Result<Payload<'_>> {
        self.reader.payload(self.session.locations(frame))
    }

    /// Like [`Self::payload`], but only the first fragment, which is quick however long the frame is.
    pub fn first_fragment(&mut self, frame: FrameId) -> Result<Payload<'_>> {
        let locations = self.session.locations(frame);
        self.reader.payload(&locations[..locations.len().min(1)])
    }

    /// A frame's bytes, without the wrapping of a server-sent event.
    pub fn bytes(&mut self, frame: FrameId) -> Result<Cow<'_, [u8]>> {
        self.reader.message(self.session.locations(frame))
    }

    /// Like [`Self::bytes`], but only those of the first fragment.
    pub fn first_bytes(&mut self, frame: FrameId) -> Result<Cow<'_, [u8]>> {
        let locations = self.session.locations(frame);
        self.reader.message(&locations[..locations.len().min(1)])
    }

    /// A message's JSON. `None` if it is no JSON-RPC message, or the capture has only its start.
    pub fn json(&mut self, message: MessageRef) -> Result<Option<JsonBuf>> {
        self.with_json(message, |json| Some(json.to_buf()))
    }

    /// Like [`Self::json`], without the copy.
    pub fn with_json<T>(
        &mut self,
        message: MessageRef,
        look: impl FnOnce(Json<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        if !self.session.message(message).kind.is_message() {
            return Ok(None);
        }
        self.with_any_json(message, look)
    }

    /// For the builder, which reads a message before it has noted what kind that is.
    pub(super) fn with_any_json<T>(
        &mut self,
        message: MessageRef,
        look: impl FnOnce(Json<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        let MessageRef { frame, member } = message;
        if !self.session[frame].flags.contains(FrameFlags::BATCH) {
            let bytes = self.bytes(frame)?;
            return Ok(Json::from_bytes(&bytes).and_then(look));
        }
        if !self.batches.contains(frame) {
            let bytes = self.reader.message(self.session.locations(frame))?;
            self.batches.insert(frame, &bytes);
        }
        Ok(self.batches.member(frame, member).and_then(look))
    }

    /// The params of a call's first request.
    pub fn params(&mut self, call: CallId) -> Result<Option<JsonBuf>> {
        self.with_json(self.session[call].request_ref(), |request| Some(message::params(request).to_buf()))
    }

    /// Looks at a call's final result or error, wherever its rounds or its task put that.
    pub fn with_reply<T>(&mut self, call: CallId, look: impl FnOnce(Reply<'_>) -> T) -> Result<Option<T>> {
        let session = self.session;
        let Some(answer) = session.answer(call) else { return Ok(None) };
        let is_task = session[call].flags.contains(CallFlags::TASK);
        let is_inside_task = is_task && session.message(answer).method != Some(Symbol::TASKS_RESULT);
        self.with_json(answer, |message| {
            let holder =
                if is_inside_task { message.get("result").or(message.get("params"))? } else { message };
            Reply::of(holder).map(look)
        })
    }

    /// The last lines of stderr that are not blank, oldest first.
    pub fn last_stderr(&mut self, count: usize) -> Result<Vec<(FrameId, String)>> {
        let session = self.session;
        let mut lines = Vec::new();
        for frame in session.frame_ids().rev().filter(|&frame| session[frame].kind == Kind::Stderr) {
            let bytes = self.first_bytes(frame)?;
            let line = bytes[..bytes.len().min(STDERR_LINE_LIMIT)].trim_ascii_end();
            if !line.is_empty() {
                lines.push((frame, String::from_utf8_lossy(line).into_owned()));
            }
            if lines.len() == count {
                break;
            }
        }
        lines.reverse();
        Ok(lines)
    }

    pub fn request_head(&mut self, exchange: &Exchange) -> Result<Timed<RequestHead>> {
        let record = self.reader.record(exchange.request_head)?;
        let Body::RequestHead(head) = record.body else {
            bail!("the capture's index does not match its records");
        };
        Ok(Timed { time: Time::from_micros(record.time), head: *head })
    }

    /// `None` if no response came.
    pub fn response_head(&mut self, exchange: &Exchange) -> Result<Option<Timed<ResponseHead>>> {
        let Some(location) = exchange.response_head else { return Ok(None) };
        let record = self.reader.record(location)?;
        let Body::ResponseHead(head) = record.body else {
            bail!("the capture's index does not match its records");
        };
        Ok(Some(Timed { time: Time::from_micros(record.time), head: *head }))
    }
}
