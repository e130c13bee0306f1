//! What a call said, which unlike all else in a session is read from the capture on demand.

use super::{CallFlags, CallId, FrameFlags, FrameId, Kind, Session};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, message};
use crate::source::Reader;
use anyhow::Result;

/// What a call came to.
#[derive(Clone, Copy)]
pub enum Reply<'a> {
    Result(Json<'a>),
    Error(Json<'a>),
}

impl<'a> Reply<'a> {
    pub fn of(holder: Json<'a>) -> Option<Self> {
        holder.members().fold(None, |reply, (key, value)| match (&*key, reply) {
            ("error", _) if value != Json::NULL => Some(Self::Error(value)),
            ("result", None | Some(Self::Result(_))) => Some(Self::Result(value)),
            _ => reply,
        })
    }

    /// The member of a response that holds it, and its value.
    pub fn member(self) -> (&'static str, Json<'a>) {
        match self {
            Self::Result(result) => ("result", result),
            Self::Error(error) => ("error", error),
        }
    }
}

/// The text of a tool's result that a client puts before its model.
pub fn texts_for_model(result: Json<'_>) -> Vec<std::borrow::Cow<'_, str>> {
    let blocks = result.get("content").into_iter().flat_map(Json::elements);
    let texts: Vec<_> =
        blocks.filter_map(|block| block.get("resource").unwrap_or(block).str_at(&["text"])).collect();
    if texts.is_empty() {
        Vec::from_iter(result.get("structuredContent").map(|content| content.text().into()))
    } else {
        texts
    }
}

impl Session {
    /// Looks at a call's message in one of its frames, which may be a batch.
    pub fn with_message<T>(
        &self,
        reader: &mut Reader,
        frame: FrameId,
        call: CallId,
        look: impl FnOnce(Json<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        let member = self.messages(frame).position(|message| message.call == Some(call));
        let Some(member) = member.filter(|_| self[frame].kind.is_message()) else { return Ok(None) };
        let bytes = reader.message(self.locations(frame))?;
        let is_batch = self[frame].flags.contains(FrameFlags::BATCH);
        let json = Json::from_bytes(&bytes);
        Ok(json
            .and_then(|json| if is_batch { json.elements().nth(member) } else { Some(json) })
            .and_then(look))
    }

    pub fn json_of(&self, reader: &mut Reader, frame: FrameId, call: CallId) -> Result<Option<JsonBuf>> {
        self.with_message(reader, frame, call, |json| Some(json.to_buf()))
    }

    /// The params of a call's first request.
    pub fn params(&self, reader: &mut Reader, call: CallId) -> Result<Option<JsonBuf>> {
        self.with_message(reader, self[call].request, call, |request| Some(message::params(request).to_buf()))
    }

    /// Looks at a call's final result or error, wherever its rounds or its task put that.
    pub fn with_reply<T>(
        &self,
        reader: &mut Reader,
        call: CallId,
        look: impl FnOnce(Reply<'_>) -> T,
    ) -> Result<Option<T>> {
        let Some(frame) = self.answer(call) else { return Ok(None) };
        let is_in_task =
            self[call].flags.contains(CallFlags::TASK) && self[frame].method != Some(Symbol::TASKS_RESULT);
        self.with_message(reader, frame, call, |message| {
            let holder = if is_in_task { message.get("result").or(message.get("params"))? } else { message };
            Reply::of(holder).map(look)
        })
    }

    /// The last lines of stderr that are not blank, oldest first.
    pub fn last_stderr(&self, reader: &mut Reader, lines: usize) -> Result<Vec<(FrameId, String)>> {
        let mut last = Vec::new();
        for frame in self.frame_ids().rev().filter(|&frame| self[frame].kind == Kind::Stderr) {
            let bytes = reader.message(&self.locations(frame)[..1])?;
            let line = String::from_utf8_lossy(bytes[..bytes.len().min(400)].trim_ascii_end()).into_owned();
            last.extend((!line.is_empty()).then_some((frame, line)));
            if last.len() == lines {
                break;
            }
        }
        last.reverse();
        Ok(last)
    }
}
