//! The data from which `page.js` draws the waterfall and the table of frames.

use super::style::{class, line_class};
use crate::session::{CallId, FrameId, Payloads, Session, Timing, ending, summary};
use crate::text::{self, units};
use crate::view::row::{Row, call_status};
use crate::view::{Page, detail};
use anyhow::Result;
use serde::Serialize;

const NAME_LIMIT: usize = 200;

#[derive(Serialize)]
pub struct CallRow {
    /// The number of its first frame.
    n: u64,
    tone: String,
    /// Name, duration and status.
    cells: [String; 3],
    #[serde(rename = "start")]
    start_micros: u64,
    #[serde(rename = "length")]
    duration_micros: u128,
}

impl CallRow {
    pub fn new(session: &Session, id: CallId, timing: Timing) -> Self {
        let call = &session[id];
        let name = text::excerpt(session.call_name(call), NAME_LIMIT).into_owned();
        let duration = session.duration(call, timing);
        let status = call_status(session, call, timing);
        Self {
            n: session.number(call.request),
            tone: line_class(&status),
            cells: [name, units::duration(duration), status.text().to_owned()],
            start_micros: session[call.request].time.as_micros(),
            duration_micros: duration.as_micros(),
        }
    }
}

#[derive(Serialize)]
pub struct FrameRow {
    n: u64,
    tone: String,
    /// Time, direction, name, id, duration, status, size and summary.
    cells: [String; 8],
    #[serde(rename = "status")]
    status_class: String,
    /// The lines above its text, when the row is open.
    head: Vec<String>,
    text: String,
}

impl FrameRow {
    pub fn new(payloads: &mut Payloads<'_>, frame: FrameId, timing: Timing) -> Result<Self> {
        let session = payloads.session();
        let row = Row { session, frame, timing };
        let mut head = Page::new(usize::MAX);
        detail::head(row, payloads, &mut head)?;

        let status = row.status();
        let cells = [
            row.time(),
            row.arrow().to_owned(),
            row.name().to_owned(),
            row.id(),
            row.duration_cell().text().to_owned(),
            status.text().to_owned(),
            row.size(),
            summary::of_frame(payloads, frame)?,
        ];
        Ok(Self {
            n: session.number(frame),
            tone: class(row.tone()),
            cells,
            status_class: line_class(&status),
            head: head.lines.iter().map(|line| line.text().to_owned()).collect(),
            text: frame_text(payloads, frame)?,
        })
    }
}

fn frame_text(payloads: &mut Payloads<'_>, frame: FrameId) -> Result<String> {
    if let Some(event) = payloads.session().event(frame) {
        return Ok(ending::of_event(event));
    }
    let bytes = payloads.bytes(frame)?;
    Ok(text::of_bytes(text::without_line_end(&bytes)).into_owned())
}
