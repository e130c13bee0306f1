//! One frame of a large capture, from the few chunks around it.

use super::{CallFlags, FrameFlags, FrameId, Kind, PER_ROUND, Session, State};
use crate::json::Json;
use crate::protocol::{message, meta};
use crate::source::{CaptureFile, Source, Update, tail};
use anyhow::Result;

/// A capture with fewer frames is quick to load whole.
const WORTH_IT_FROM: u64 = 100_000;

impl Session {
    /// Enough of a capture to say all that is known about the frame with this number.
    pub fn load_around(file: CaptureFile, number: u64) -> Result<Self> {
        Self::window(&file, number).ok().flatten().map_or_else(|| Self::load(file), Ok)
    }

    fn window(file: &CaptureFile, number: u64) -> Result<Option<Self>> {
        let locators = if file.is_spooled() { Vec::new() } else { tail::locators(file)? };
        if locators.last().is_none_or(|last| last.next_frame() < WORTH_IT_FROM) {
            return Ok(None);
        }
        let holder = locators.partition_point(|locator| locator.next_frame() <= number);
        let until = locators.get(holder + 1).map_or(u64::MAX, |next| next.next_frame());

        let mut session = Self::new(file.clone());
        session.apply(Source::new(file.clone()).next_update()?)?;
        let mut source = Source::after(file.clone(), &locators[holder.saturating_sub(2)]);
        while session.state == State::Loading && session.number(FrameId::at(session.frame_count())) < until {
            match source.next_update()? {
                Update::Damage(_) => return Ok(None),
                update => session.apply(update)?,
            }
        }
        let is_enough =
            session.frame_numbered(number).map(|frame| session.is_self_contained(frame)).transpose()?;
        Ok((is_enough == Some(true)).then_some(session))
    }

    /// Whether nothing that is said of a frame rests on frames that may lie far from it.
    fn is_self_contained(&self, id: FrameId) -> Result<bool> {
        let frame = &self[id];
        // Exchanges, tasks, rounds and subscriptions can last for any time.
        if self.start.transport != mcpcap::Transport::Stdio
            || frame.flags.intersects(FrameFlags::UNFINISHED | FrameFlags::BATCH)
        {
            return Ok(false);
        } else if !frame.kind.is_message() {
            return Ok(true);
        }
        let call = frame.call.map(|call| &self[call]);
        let mut payloads = self.payloads();
        let first = payloads.bytes(call.map_or(id, |call| call.request))?;
        let params = Json::from_bytes(&first).map_or(Json::NULL, message::params);
        let mut links = PER_ROUND[1..].iter().chain(&["taskId", "progressToken", "requestId"]);
        let is_linked = links.any(|key| params.get(key).is_some())
            || params.at(&["_meta", meta::SUBSCRIPTION_ID]).is_some();
        let is_settled = |call: &super::Call| {
            call.outcome().is_answered() && call.is_counted() && call.flags == CallFlags::empty()
        };
        Ok(!is_linked && call.map_or(frame.kind == Kind::Notification, is_settled))
    }
}
