//! The data from which the scripts draw the calls and the frames.

use super::style::{class, line_class};
use super::tools::shown_name;
use crate::session::{Call, CallId, FrameId, Outcome, Payloads, Session, Timing, ending, summary};
use crate::text::{self, units};
use crate::view::row::{Row, call_status};
use crate::view::{Line, Page, detail};
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallRow {
    id: usize,
    /// The numbers of its first frame, and of the one that ended it.
    request: u64,
    response: Option<u64>,
    name: String,
    status: String,
    tone: String,
    duration: String,
    start_micros: u64,
    duration_micros: u128,
}

impl CallRow {
    pub fn new(session: &Session, id: CallId, timing: Timing) -> Self {
        let call = &session[id];
        let duration = session.duration(call, timing);
        let status = call_status(session, call, timing);
        Self {
            id: id.index(),
            request: session.number(call.request),
            response: session.answer_frame(id).map(|frame| session.number(frame)),
            name: shown_name(session.call_name(call)),
            status: status_word(&status, is_hung(session, call, timing)),
            tone: line_class(&status),
            duration: units::duration(duration),
            start_micros: session[call.request].time.as_micros(),
            duration_micros: duration.as_micros(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FrameRow {
    number: u64,
    tone: String,
    time: String,
    arrow: &'static str,
    name: String,
    message_id: String,
    duration: String,
    status: String,
    status_tone: String,
    size: String,
    summary: String,
    /// The ids of its calls. A batch has several.
    calls: Vec<usize>,
    /// The numbers of the findings that point to it.
    findings: Vec<usize>,
    /// The lines above its text, when the row is open.
    head: Vec<String>,
    text: String,
}

impl FrameRow {
    pub fn new(
        payloads: &mut Payloads<'_>,
        frame: FrameId,
        timing: Timing,
        findings: Vec<usize>,
    ) -> Result<Self> {
        let session = payloads.session();
        let row = Row { session, frame, timing };
        let mut head = Page::new(usize::MAX);
        detail::head(row, payloads, &mut head)?;
        let status = row.status();
        let is_hung = row.call().is_some_and(|call| is_hung(session, call, timing));
        Ok(Self {
            number: session.number(frame),
            tone: class(row.tone()),
            time: row.time(),
            arrow: row.arrow(),
            name: shown_name(row.name()),
            message_id: row.id(),
            duration: row.duration_cell().text().to_owned(),
            status: status_word(&status, is_hung),
            status_tone: line_class(&status),
            size: row.size(),
            summary: summary::of_frame(payloads, frame)?,
            calls: session.messages(frame).filter_map(|message| message.call).map(CallId::index).collect(),
            findings,
            head: head.lines.iter().map(|line| line.text().to_owned()).collect(),
            text: frame_text(payloads, frame)?,
        })
    }
}

fn is_hung(session: &Session, call: &Call, timing: Timing) -> bool {
    call.outcome() == Outcome::Pending && session.is_hung(call, timing)
}

/// The terminal tells a hung call from a pending one by its colour, but a filter needs a word.
fn status_word(status: &Line, is_hung: bool) -> String {
    if is_hung { "hung".to_owned() } else { status.text().to_lowercase() }
}

fn frame_text(payloads: &mut Payloads<'_>, frame: FrameId) -> Result<String> {
    if let Some(event) = payloads.session().event(frame) {
        return Ok(ending::of_event(event));
    }
    let bytes = payloads.bytes(frame)?;
    Ok(text::of_bytes(text::without_line_end(&bytes)).into_owned())
}
