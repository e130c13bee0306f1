//! The result of a replay, beside the recorded one.

use crate::app::replay::{self, Replayed};
use crate::session::{CallId, Session, Timing};
use crate::text::{self, units};
use crate::view::{Align, Line, Page, Tone};
use anyhow::Result;

/// The most lines of each result, and the most characters of each line.
const LINE_LIMIT: usize = 5000;
const LINE_LENGTH_LIMIT: usize = 100_000;
/// What each half gives up for the divider.
const DIVIDER_MARGIN: usize = 2;

pub fn page(recorded: &Session, replayed: &Replayed, width: usize) -> Result<Page> {
    let mut page = Page::new(width);
    replayed.describe(recorded, &mut page);
    let Some(call) = replayed.calls.last() else { return Ok(page) };
    page.gap();
    // A tool that was called from the catalog has no recorded result.
    let Some(recorded_call) = call.recorded else {
        page.lines.extend(column("Now", &replayed.session, call.new, page.width)?);
        return Ok(page);
    };

    let half = page.width / 2 - DIVIDER_MARGIN;
    let mut left = column("Recorded", recorded, recorded_call, half)?;
    let mut right = column("Now", &replayed.session, call.new, half)?;
    let height = left.len().max(right.len());
    left.resize(height, Line::default());
    right.resize(height, Line::default());
    for (left, right) in left.into_iter().zip(right) {
        page.lines.push(left.fit(half, Align::Left).and(Tone::Dim, " │ ").then(&right));
    }
    Ok(page)
}

fn column(title: &str, session: &Session, call: CallId, width: usize) -> Result<Vec<Line>> {
    let duration = session.duration(&session[call], session.timing(Timing::DEFAULT_SLOW));
    let mut column = Page::new(width);
    column.line(Line::of(Tone::Strong, title).and(Tone::Dim, format!("  {}", units::duration(duration))));
    for line in replay::readable_reply(session, call)?.lines().take(LINE_LIMIT) {
        column.line(text::excerpt(line, LINE_LENGTH_LIMIT));
    }
    Ok(column.lines)
}
