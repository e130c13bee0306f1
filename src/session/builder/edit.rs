//! The changes that the builder makes to a session's tables. Nothing else may make them.

use crate::json::JsonBuf;
use crate::session::{Call, CallId, Details, Frame, FrameId, MessageRef, Outcome, Round, Session};

impl Session {
    #[inline]
    pub(super) fn frame_mut(&mut self, frame: FrameId) -> &mut Frame {
        &mut self.frames[frame.index()]
    }

    #[inline]
    pub(super) fn call_mut(&mut self, call: CallId) -> &mut Call {
        &mut self.calls[call.index()]
    }

    pub(super) fn details_mut(&mut self, call: CallId) -> &mut Details {
        self.details.entry(call).or_default()
    }

    #[inline]
    pub(super) fn set_size(&mut self, frame: FrameId, size: u64) {
        self.frame_mut(frame).size = size.try_into().unwrap_or(u32::MAX);
        if size >= u32::MAX.into() {
            self.huge_sizes.insert(frame, size);
        }
    }

    /// Links an earlier message to a call that only became known later.
    pub(super) fn link_to_call(&mut self, message: MessageRef, call: Option<CallId>) {
        match self.batches.get_mut(&message.frame) {
            Some(members) => members[usize::from(message.member)].call = call,
            None => self.frame_mut(message.frame).call = call,
        }
    }

    /// Decides the outcome of a call, unless it has one already.
    #[inline]
    pub(super) fn settle(&mut self, call: CallId, outcome: Outcome, end: MessageRef) {
        let call = self.call_mut(call);
        if call.ending.is_none() {
            call.ending = Some(outcome);
            call.end = Some(end.frame);
            call.end_member = end.member;
        }
    }

    /// Notes the response to one of a call's several requests.
    pub(super) fn close_round(&mut self, call: CallId, request: MessageRef, response: MessageRef) {
        self.round_requests.insert(response, request);
        let rounds = &mut self.details_mut(call).rounds;
        match rounds.binary_search_by_key(&request, |round| round.request) {
            Ok(index) => rounds[index].response = Some(response),
            Err(index) => rounds.insert(index, Round { request, response: Some(response) }),
        }
    }

    /// Reads a control message. One that is cut or unreadable is treated as saying nothing.
    pub(super) fn read_json(&self, message: MessageRef) -> Option<JsonBuf> {
        self.payloads().with_any_json(message, |json| Some(json.to_buf())).ok()?
    }
}
