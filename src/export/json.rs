//! The JSON export: `{session, calls, frames}`. Fields may be added, never renamed.

use super::{Export, write_array};
use crate::analysis::stats::Overview;
use crate::json::Json;
use crate::progress::Progress;
use crate::session::{CallId, FrameId, Payloads, Status, summary};
use crate::text::units;
use crate::view::frame_json;
use crate::view::row::Row;
use anyhow::Result;
use serde::Serialize;
use std::io::Write;

#[derive(Serialize)]
struct CallJson<'a> {
    /// The number of its first frame, which its frames give as `call`.
    n: u64,
    ts: String,
    dir: &'static str,
    id: Option<Json<'a>>,
    method: &'a str,
    tool: Option<&'a str>,
    client: Option<&'a str>,
    status: Status,
    slow: bool,
    duration_ms: f64,
    request_bytes: u32,
    result_bytes: u32,
    /// The number of the frame with its result.
    answer: Option<u64>,
    error: Option<String>,
}

pub fn write(export: &Export<'_>, output: &mut impl Write, progress: &Progress) -> Result<()> {
    output.write_all(b"{\"session\":")?;
    output.write_all(&serde_json::to_vec(&Overview::of(export.session))?)?;
    output.write_all(b",\n\"calls\":")?;
    write_calls(export, output)?;
    output.write_all(b",\n\"frames\":")?;
    write_frames(export, output, progress)?;
    output.write_all(b"}\n")?;
    Ok(())
}

fn write_frames(export: &Export<'_>, output: &mut impl Write, progress: &Progress) -> Result<()> {
    let &Export { session, timing, .. } = export;
    let encode = |frame: FrameId, payloads: &mut Payloads<'_>, buffer: &mut Vec<u8>| {
        if export.frames.first() != Some(&frame) {
            buffer.extend_from_slice(b",\n");
        }
        frame_json::write(Row { session, frame, timing }, payloads, buffer)
    };
    output.write_all(b"[")?;
    session.render(&export.frames, encode, |bytes, frame_count| {
        output.write_all(bytes)?;
        progress.advance(frame_count);
        Ok(())
    })?;
    output.write_all(b"]")?;
    Ok(())
}

fn write_calls(export: &Export<'_>, output: &mut impl Write) -> Result<()> {
    let mut payloads = export.session.payloads();
    write_array(output, b",\n", &export.calls, |&call, buffer| {
        encode_call(export, call, &mut payloads, buffer)
    })
}

fn encode_call(
    export: &Export<'_>,
    id: CallId,
    payloads: &mut Payloads<'_>,
    buffer: &mut Vec<u8>,
) -> Result<()> {
    let &Export { session, timing, .. } = export;
    let call = &session[id];
    let request_id = session.request_id(call).json(&session.symbols);
    let object = CallJson {
        n: session.number(call.request),
        ts: units::rfc3339(session.wall_time(session[call.request].time)),
        dir: call.from.direction(),
        id: request_id.as_deref().and_then(|id| Json::parse(id).ok()),
        method: session.text(call.method),
        tool: call.tool.map(|tool| session.text(tool)),
        client: session[call.conversation].client.name.as_deref(),
        status: call.status(),
        slow: session.is_slow(call, timing),
        duration_ms: units::milliseconds(session.duration(call, timing)),
        request_bytes: call.request_bytes,
        result_bytes: call.result_bytes,
        answer: session.answer_frame(id).map(|frame| session.number(frame)),
        error: summary::of_failure(payloads, id)?,
    };
    Ok(serde_json::to_writer(buffer, &object)?)
}
