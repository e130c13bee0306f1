//! One page that needs nothing else. Captured text reaches it as escaped markup or as JSON that the
//! script only ever assigns to `textContent`, and its policy forbids all else.

mod summary;

use super::Export;
use crate::analysis::check::Findings;
use crate::progress::Progress;
use crate::session::Payloads;
use crate::session::ending;
use crate::session::{CallId, FrameId};
use crate::text::{self, units};
use crate::view::row::{Row, call_status};
use crate::view::{self, Line, Tone};
use anyhow::Result;
use maud::{PreEscaped, html};
use serde::Serialize;
use std::io::Write;

#[derive(Serialize)]
struct FrameRow {
    n: u64,
    tone: String,
    /// Time, direction, name, id, duration, status, size and summary.
    cells: [String; 8],
    status: String,
    head: Vec<String>,
    text: String,
}

#[derive(Serialize)]
struct CallRow {
    n: u64,
    tone: String,
    /// Name, duration and status.
    cells: [String; 3],
    start: u64,
    length: u64,
}

fn class(tone: Tone) -> String {
    format!("{tone:?}").to_lowercase()
}

fn class_of(line: &Line) -> String {
    class(line.spans().next().map_or(Tone::Plain, |span| span.0))
}

pub fn write(
    export: &Export<'_>,
    findings: &Findings,
    output: &mut impl Write,
    progress: &Progress,
) -> Result<()> {
    let (session, nonce) = (export.session, crate::store::random_hex::<16>());
    let mut findings = findings.clone();
    findings.findings.retain(|finding| {
        finding.marked.is_empty()
            || finding.marked.iter().any(|frame| export.frames.binary_search(frame).is_ok())
    });
    let head = html! {
        meta charset="utf-8";
        meta http-equiv="Content-Security-Policy" content={"default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'nonce-" (nonce) "'; script-src 'nonce-" (nonce) "'"};
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (text::safe(&session.start.label)) " · mcpsnoop" }
        style nonce=(nonce) { (PreEscaped(include_str!("page.css"))) }
    };
    writeln!(
        output,
        "<!DOCTYPE html>\n<html lang=\"en\"><head>{}</head><body>{}",
        head.0,
        summary::body(export, &findings).0
    )?;

    let mut payloads = session.payloads();
    export.calls.iter().try_for_each(|&call| write_data(output, "call", &call_row(export, call)))?;
    for (index, &frame) in export.frames.iter().enumerate() {
        progress.turn(index);
        write_data(output, "frame", &frame_row(export, frame, &mut payloads)?)?;
    }
    Ok(writeln!(
        output,
        "{}</body></html>",
        html! { script nonce=(nonce) { (PreEscaped(include_str!("page.js"))) } }.0
    )?)
}

/// Without `<`, nothing in it can end its element.
fn write_data(output: &mut impl Write, kind: &str, row: &impl Serialize) -> Result<()> {
    Ok(writeln!(
        output,
        r#"<script type="application/json" class="{kind}">{}</script>"#,
        serde_json::to_string(row)?.replace('<', "\\u003c")
    )?)
}

fn call_row(&Export { session, timing, .. }: &Export<'_>, id: CallId) -> CallRow {
    let call = &session[id];
    let (status, length) = (call_status(session, call, timing), session.duration(call, timing));
    let cells = [
        text::excerpt(session.call_name(call), 200).into_owned(),
        units::duration(length),
        status.text().to_owned(),
    ];
    CallRow {
        n: session.number(call.request),
        tone: class_of(&status),
        cells,
        start: session[call.request].time.as_micros(),
        length: length.as_micros() as u64,
    }
}

fn frame_row(
    &Export { session, timing, .. }: &Export<'_>,
    frame: FrameId,
    payloads: &mut Payloads<'_>,
) -> Result<FrameRow> {
    let (row, mut page) = (Row { session, frame, timing }, view::Page::new(usize::MAX));
    view::detail::head(row, payloads, &mut page)?;
    let text = match session.event(frame) {
        Some(event) => ending::of_event(event),
        None => text::of_bytes(text::without_line_end(&payloads.bytes(frame)?)).into_owned(),
    };
    let (status, summary) = (row.status(), crate::session::summary::of_frame(payloads, frame)?);
    let cells = [
        row.time(),
        row.arrow().to_owned(),
        row.name().to_owned(),
        row.id(),
        row.duration_cell().text().to_owned(),
        status.text().to_owned(),
        row.size(),
        summary,
    ];
    let head = page.lines.iter().map(|line| line.text().to_owned()).collect();
    Ok(FrameRow {
        n: session.number(frame),
        tone: class(row.tone()),
        cells,
        status: class_of(&status),
        head,
        text,
    })
}
