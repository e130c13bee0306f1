//! Calls over time. The axis spans the calls on the screen, so scrolling zooms.

use super::inspector::Inspector;
use super::rows::Place;
use super::{Context, Effect, Filter, Focus, Pane};
use crate::app::Analysis;
use crate::session::{CallId, FrameId, Outcome, Session, Side, Time, Timing};
use crate::text::{self, units};
use crate::tui::canvas::{Canvas, below};
use crate::tui::cursor::{Cursor, Motion};
use crate::tui::derived::Derived;
use crate::tui::keys::{Action, Scope};
use crate::tui::library::{Key, Library};
use crate::view::row::call_status;
use crate::view::{Align, Line, Tone};
use anyhow::Result;
use ratatui::layout::{Margin, Rect};
use std::ops::Range;

pub struct Waterfall {
    session: Key,
    filter: Filter,
    calls: Derived<String, Vec<CallId>>,
    cursor: Cursor,
    /// The frame to start at.
    origin: Option<FrameId>,
    follows: bool,
}

impl Waterfall {
    pub fn new(focus: Focus, library: &Library) -> Self {
        let is_newest = |frame: FrameId| {
            library
                .loaded(focus.session)
                .is_some_and(|loaded| frame.index() + 1 == loaded.session.frame_count())
        };
        let follows = library[focus.session].is_growing() && focus.frame.is_none_or(is_newest);
        Self {
            session: focus.session,
            filter: focus.filter,
            calls: Derived::default(),
            cursor: Cursor::default(),
            origin: focus.frame,
            follows,
        }
    }

    fn calls(&self) -> &[CallId] {
        self.calls.value.as_deref().unwrap_or_default()
    }

    fn selected(&self, library: &Library) -> Option<Place> {
        let call = *self.calls().get(self.cursor.selected)?;
        Some(Place { session: self.session, frame: library.loaded(self.session)?.session[call].request })
    }
}

fn span(session: &Session, call: CallId, timing: Timing) -> Range<Time> {
    let start = session[session[call].request].time;
    start..start + session.duration(&session[call], timing)
}

/// Solid while a request is out, and shaded between the rounds of one call.
fn bar(session: &Session, id: CallId, timing: Timing, axis: &Range<Time>, width: usize) -> Line {
    let (call, whole) = (&session[id], span(session, id, timing));
    let column = |time: Time| {
        let share = time.clamp(whole.start, whole.end).since(axis.start).as_micros() as f64
            / axis.end.since(axis.start).as_micros().max(1) as f64;
        ((share * width as f64) as usize).min(width - 1)
    };
    let mut cells = vec![' '; width];
    cells[column(whole.start)..=column(whole.end)].fill('░');
    for round in session.rounds(id) {
        let (start, end) = (
            column(session[round.request.frame].time),
            column(round.response.map_or(whole.end, |end| session[end.frame].time)),
        );
        cells[start..=end.max(start)].fill(if start == end { '▌' } else { '█' });
    }
    if call.end.is_none() {
        cells[column(whole.end)] = '▶';
    }
    let tone = match call.outcome() {
        Outcome::Ok if !session.is_slow(call, timing) => {
            if call.from == Side::Client {
                Tone::Request
            } else {
                Tone::Notification
            }
        }
        Outcome::Err => Tone::Error,
        _ => Tone::Warning,
    };
    Line::of(tone, String::from_iter(cells))
}

impl Pane for Waterfall {
    fn scope(&self) -> Scope {
        Scope::WATERFALL
    }

    fn title(&self, _: &Library) -> String {
        "waterfall".to_owned()
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context<'_>) {
        let Some(loaded) = context.library.loaded(self.session) else { return };
        let (session, timing) = (&*loaded.session, context.timing(loaded));
        let version = context.version(loaded, self.filter.query.depends_on_outcomes());
        self.calls.update(context.scheduler, self.filter.text.clone(), version, || {
            let (session, query) = (loaded.share()?, self.filter.query.clone());
            let select = move || Analysis::new(session, timing).filter(&query)?.calls();
            Some(context.scheduler.spawn(move |_| select().unwrap_or_default()))
        });
        let count = self.calls().len();
        self.cursor.window(count, usize::from(area.height).saturating_sub(3));
        if let Some(origin) = self.origin.take_if(|_| count > 0) {
            let frame = session[origin].call.map_or(origin, |call| session[call].request);
            self.cursor.jump(self.calls().partition_point(|&call| session[call].request < frame));
        }
        if self.follows {
            self.cursor.go(Motion::Last, count);
        }
        let window = self.cursor.window(count, usize::from(area.height).saturating_sub(3));
        let note =
            Line::of(Tone::Dim, format!("█ request out  ░ between rounds  {}", self.cursor.position(count)));
        let area = context.frame(canvas, area, &self.filter.text, &note).inner(Margin::new(1, 0));
        let visible = &self.calls()[window.clone()];
        let spans = || visible.iter().map(|&call| span(session, call, timing));
        let Some((start, end)) = spans().map(|span| span.start).min().zip(spans().map(|span| span.end).max())
        else {
            return canvas.notice(area, Tone::Dim, "No calls.");
        };
        let name_width = (usize::from(area.width) / 4).clamp(12, 32);
        let highest = session.frame_ids().next_back().map_or(0, |last| session.number(last));
        let labels = |cells: [Line; 4]| {
            let widths = [
                (highest.max(10).ilog10() as usize + 1, Align::Right),
                (name_width, Align::Left),
                (6, Align::Right),
                (9, Align::Left),
            ];
            cells.into_iter().zip(widths).fold(Line::default(), |line, (cell, (width, align))| {
                line.then(&cell.fit(width, align)).spaces(1)
            })
        };
        let header = labels(["#", "CALL", "DUR", "STATUS"].map(|title| Line::of(Tone::Dim, title)));
        let width = usize::from(area.width).saturating_sub(header.width()).max(1);
        canvas.line(
            area,
            0,
            &header.clone().and(Tone::Dim, format!("├ {}", units::time_of_day(session.wall_time(start)))),
        );
        canvas.right_aligned(
            area,
            0,
            &Line::of(Tone::Dim, format!("+{} ┤", units::duration(end.since(start)))),
        );
        for (y, &id) in visible.iter().enumerate() {
            let call = &session[id];
            let name = Line::of(Tone::Dim, if call.from == Side::Server { "← " } else { "" })
                .and(Tone::Plain, text::excerpt(session.call_name(call), 200));
            let number = Line::of(Tone::Dim, session.number(call.request).to_string());
            let line = labels([
                number,
                name,
                units::duration(session.duration(call, timing)).into(),
                call_status(session, call, timing),
            ]);
            canvas.line(area, y + 1, &line.then(&bar(session, id, timing, &(start..end), width)));
            context.tick_if_pending(loaded, Some(call));
        }
        canvas.highlight(below(area, 1), self.cursor.selected - window.start, 0..header.width() - 1);
    }

    fn act(&mut self, action: Action, library: &mut Library) -> Result<Effect> {
        match (action, self.selected(library)) {
            (Action::Move(motion), _) => {
                self.follows &= !motion.is_upward();
                self.cursor.go(motion, self.calls().len());
            }
            (Action::Follow, _) => self.follows ^= true,
            (Action::Open, Some(place)) => return Ok(Effect::Open(Box::new(Inspector::of(place)))),
            _ => {}
        }
        Ok(Effect::None)
    }

    fn filter(&self) -> &str {
        &self.filter.text
    }

    fn set_filter(&mut self, text: &str) -> Result<()> {
        Filter::parse(text).map(|filter| self.filter = filter)
    }

    fn focus(&self, library: &Library) -> Option<Focus> {
        Some(Focus {
            session: self.session,
            frame: self.selected(library).map(|place| place.frame),
            filter: self.filter.clone(),
        })
    }
}
