//! The waterfall's rows: a few columns about each call, and then its bar.

use super::stream_table::number_width;
use crate::session::{Call, CallId, Outcome, Session, Side, Time, Timing};
use crate::text::{self, units};
use crate::view::row::call_status;
use crate::view::{Align, Line, Tone};
use std::ops::Range;

pub const LEGEND: &str = "█ request out  ░ between rounds";

const MIN_NAME_WIDTH: usize = 12;
const MAX_NAME_WIDTH: usize = 32;
const DURATION_WIDTH: usize = 6;
const STATUS_WIDTH: usize = "cancelled".len();
/// A name is cut to this before it is measured, since it can be of any size.
const NAME_LIMIT: usize = 200;

pub struct Chart<'a> {
    session: &'a Session,
    timing: Timing,
    axis: Range<Time>,
    number_width: usize,
    name_width: usize,
    bar_width: usize,
}

impl<'a> Chart<'a> {
    /// A chart whose axis spans these calls. Returns `None` if there are none.
    pub fn new(session: &'a Session, timing: Timing, calls: &[CallId], width: usize) -> Option<Self> {
        let start = calls.iter().map(|&call| span(session, call, timing).start).min()?;
        let end = calls.iter().map(|&call| span(session, call, timing).end).max()?;
        let mut chart = Self {
            session,
            timing,
            axis: start..end,
            number_width: number_width(session),
            name_width: (width / 4).clamp(MIN_NAME_WIDTH, MAX_NAME_WIDTH),
            bar_width: 0,
        };
        chart.bar_width = width.saturating_sub(chart.columns_width()).max(1);
        Some(chart)
    }

    /// The width of what stands before the bars.
    pub fn columns_width(&self) -> usize {
        self.headings().width()
    }

    /// The headings, and the time at which the axis starts.
    pub fn header(&self) -> Line {
        let start = units::time_of_day(self.session.wall_time(self.axis.start));
        self.headings().and(Tone::Dim, format!("├ {start}"))
    }

    pub fn axis_end(&self) -> Line {
        let length = units::duration(self.axis.end.since(self.axis.start));
        Line::of(Tone::Dim, format!("+{length} ┤"))
    }

    pub fn row(&self, id: CallId) -> Line {
        let session = self.session;
        let call = &session[id];
        let number = Line::of(Tone::Dim, session.number(call.request).to_string());
        let arrow = if call.from == Side::Server { "← " } else { "" };
        let name =
            Line::of(Tone::Dim, arrow).and(Tone::Plain, text::excerpt(session.call_name(call), NAME_LIMIT));
        let duration = Line::from(units::duration(session.duration(call, self.timing)));
        let status = call_status(session, call, self.timing);
        self.columns(number, name, duration, status).and(self.tone(call), self.bar(id))
    }

    fn headings(&self) -> Line {
        let dim = |title| Line::of(Tone::Dim, title);
        self.columns(dim("#"), dim("CALL"), dim("DUR"), dim("STATUS"))
    }

    fn columns(&self, number: Line, name: Line, duration: Line, status: Line) -> Line {
        let cells = [
            number.fit(self.number_width, Align::Right),
            name.fit(self.name_width, Align::Left),
            duration.fit(DURATION_WIDTH, Align::Right),
            status.fit(STATUS_WIDTH, Align::Left),
        ];
        let mut line = Line::default();
        for cell in &cells {
            line = line.then(cell).spaces(1);
        }
        line
    }

    /// Solid while a request is out, and shaded between the rounds of one call.
    fn bar(&self, id: CallId) -> String {
        let session = self.session;
        let whole = span(session, id, self.timing);
        let cell_of = |time: Time| self.cell_at(time.clamp(whole.start, whole.end));
        let mut cells = vec![' '; self.bar_width];
        cells[cell_of(whole.start)..=cell_of(whole.end)].fill('░');
        for round in session.rounds(id).iter() {
            let answered = round.response.map_or(whole.end, |response| session[response.frame].time);
            let first = cell_of(session[round.request.frame].time);
            let last = cell_of(answered).max(first);
            cells[first..=last].fill(if first == last { '▌' } else { '█' });
        }
        if session[id].end.is_none() {
            cells[cell_of(whole.end)] = '▶';
        }
        cells.into_iter().collect()
    }

    fn cell_at(&self, time: Time) -> usize {
        let elapsed = time.since(self.axis.start).as_micros() as f64;
        let total = self.axis.end.since(self.axis.start).as_micros().max(1) as f64;
        let cell = (elapsed / total * self.bar_width as f64) as usize;
        cell.min(self.bar_width - 1)
    }

    fn tone(&self, call: &Call) -> Tone {
        match call.outcome() {
            Outcome::Err => Tone::Error,
            Outcome::Ok if self.session.is_slow(call, self.timing) => Tone::Warning,
            Outcome::Ok if call.from == Side::Client => Tone::Request,
            Outcome::Ok => Tone::Notification,
            _ => Tone::Warning,
        }
    }
}

fn span(session: &Session, call: CallId, timing: Timing) -> Range<Time> {
    let call = &session[call];
    let start = session[call.request].time;
    start..start + session.duration(call, timing)
}
