//! A line for each of a session's frames.

use super::answer::Draft;
use super::{content, search};
use crate::app::{Analysis, parse_query};
use crate::query::Query;
use crate::session::{FrameId, Kind, Time, summary};
use crate::text::{self, units};
use crate::view::row::Row;
use anyhow::{Context, Result};

pub const LEGEND: &str = "Frames (number, seconds since the start, → from the client or ← from the server):";

pub fn find(analysis: &Analysis, query: &str, draft: &mut Draft<'_>) -> Result<()> {
    let query = parse_query(query).context("bad query")?;
    let frames = analysis.filter(&query)?.frames()?;
    let session = &analysis.session;
    let total = units::count(session.frame_count(), "frame");
    draft.add_line(&format!(
        "{} of {total} match, in session {} ({}).",
        frames.len(),
        session.start.id,
        session.start.label
    ));
    if !frames.is_empty() {
        draft.add_line(LEGEND);
    }
    draft.add_rows(&frames, |&frame| line_with_match(analysis, frame, &query))
}

/// A match deep inside the frame is shown too.
fn line_with_match(analysis: &Analysis, frame: FrameId, query: &Query) -> Result<String> {
    let line = line(analysis, frame)?;
    let Some(pattern) = query.wanted_texts().find(|pattern| !pattern.is_match(line.as_bytes())) else {
        return Ok(line);
    };
    let text = content::readable(&analysis.session, frame)?;
    let Some(first) = pattern.find(text.as_bytes()) else { return Ok(line) };
    let count = pattern.find_iter(text.as_bytes()).count();
    let start = text::excerpt(&line, 200);
    Ok(format!("{start} [match 1 of {count}: {}]", search::around(&text, first.range())))
}

/// `12 1.204 ← resp get_tide id=5 ERROR 15ms 129B: There is no such port.`
pub fn line(analysis: &Analysis, frame: FrameId) -> Result<String> {
    let session = &*analysis.session;
    let row = Row { session, frame, timing: analysis.timing };
    let kind = row.message().kind;
    let seconds = session[frame].time.since(Time::START).as_secs_f64();
    let mut words = vec![format!("{} {seconds:.3} {} {}", session.number(frame), row.arrow(), kind.name())];
    if row.name() != kind.name() {
        words.push(text::excerpt(row.name(), 100).into_owned());
    }
    if !row.id().is_empty() {
        words.push(format!("id={}", text::excerpt(&row.id(), 40)));
    }
    words.push(row.status().text().to_owned());
    if kind == Kind::Response {
        words.extend(row.duration().map(units::duration));
        words.push(row.size());
        words
            .extend(row.http_status().filter(|&status| status != 200).map(|status| format!("HTTP {status}")));
    }
    words.retain(|word| !word.is_empty());
    let summary = summary::of_frame(&mut session.payloads(), frame)?;
    Ok(format!("{}: {summary}", words.join(" ")).trim_end_matches([':', ' ']).to_owned())
}
