//! The frames of one session, or of several by time.

use super::frame_detail::FrameSheet;
use super::inspector::Inspector;
use super::rows::{Place, Rows, Shared};
use super::stream_table::{Column, Layout};
use super::{Context, Effect, Filter, Focus, Pane};
use crate::session::State;
use crate::tui::canvas::{Canvas, below, split_for_preview};
use crate::tui::cursor::{Cursor, Motion};
use crate::tui::derived::Derived;
use crate::tui::keys::{Action, Scope};
use crate::tui::library::{Key, Library};
use crate::tui::order::{Order, SortColumn};
use crate::tui::sheet::Sheet;
use crate::view;
use crate::view::detail::Form;
use crate::view::row::Row;
use crate::view::state;
use crate::view::{Line, Tone};
use anyhow::{Context as _, Result};
use ratatui::layout::Rect;
use std::time::{Duration, Instant};

const BY_TIME: Order<Column> = Order { column: Column::Time, descending: false };
/// The most finished sessions that `:all` merges.
const MERGE_LIMIT: usize = 100;
/// How long one screen's summaries may take. The rest follow in the next.
const SUMMARY_BUDGET: Duration = Duration::from_millis(12);

pub struct Stream {
    sessions: Vec<Key>,
    is_merged: bool,
    /// The newest session at the time of opening. Later ones may be restarts.
    newest_known: Option<Key>,
    filter: Filter,
    order: Order<Column>,
    rows: Rows,
    listing: Derived<(Vec<Key>, String, Order<Column>), Result<Rows>>,
    problem: Option<String>,
    cursor: Cursor,
    /// The frame to keep selected as rows come and go.
    anchor: Option<Place>,
    follows: bool,
    preview: Option<(FrameSheet, Sheet)>,
}

impl Stream {
    pub fn of(session: Key, library: &Library) -> Self {
        Self { sessions: vec![session], follows: library[session].is_growing(), ..Self::empty(library) }
    }

    fn empty(library: &Library) -> Self {
        Self {
            sessions: Vec::new(),
            is_merged: false,
            newest_known: library.keys().next_back(),
            filter: Filter::default(),
            order: BY_TIME,
            rows: Rows::Listed(Vec::new()),
            listing: Derived::default(),
            problem: None,
            cursor: Cursor::default(),
            anchor: None,
            follows: false,
            preview: Some(Default::default()),
        }
    }

    pub fn merged(listed: &[Key], library: &mut Library) -> Self {
        let live: Vec<_> = listed.iter().copied().filter(|&key| library.is_live(key)).collect();
        let follows = !live.is_empty() || listed.is_empty();
        let sessions = if follows { live } else { listed[..listed.len().min(MERGE_LIMIT)].to_vec() };
        sessions.iter().for_each(|&key| library.load(key));
        Self { sessions, is_merged: true, follows, ..Self::empty(library) }
    }

    fn take_in_new_sessions(&mut self, library: &mut Library) {
        let is_new = |&key: &Key| {
            Some(key) > self.newest_known && !library[key].start.traits.contains(mcpcap::Traits::REPLAY)
        };
        let is_restart = |&key: &Key| {
            let (old, new) = (&library[self.sessions[0]].start, &library[key].start);
            self.follows
                && !library.is_live(self.sessions[0])
                && new.label == old.label
                && new.wall > old.wall
        };
        let new: Vec<_> =
            library.keys().filter(is_new).filter(|key| self.is_merged || is_restart(key)).collect();
        let Some(&newest) = new.last().filter(|_| !library.is_paused) else { return };
        self.newest_known = Some(newest);
        match self.is_merged {
            true => self.sessions.extend(new),
            false => (self.sessions, self.rows, self.anchor) = (vec![newest], Rows::Listed(Vec::new()), None),
        }
        self.sessions.iter().for_each(|&key| library.load(key));
    }

    fn refresh(&mut self, context: &Context<'_>) {
        let loaded = || self.sessions.iter().filter_map(|&key| Some((key, context.library.loaded(key)?)));
        let rows = if !self.is_merged && self.filter.query.is_empty() && self.order == BY_TIME {
            self.listing = Derived::default();
            loaded().next().map(|(key, loaded)| Ok(Rows::All(key, loaded.session.frame_count())))
        } else {
            let depends_on_time =
                self.filter.query.depends_on_outcomes() || self.order.column == Column::Duration;
            let version = loaded()
                .map(|(_, loaded)| context.version(loaded, depends_on_time))
                .fold(0, u64::wrapping_add);
            let start = || {
                let shared = loaded().map(|(key, loaded)| {
                    Some(Shared { key, session: loaded.share()?, timing: context.timing(loaded) })
                });
                let (shared, query, order) =
                    (shared.collect::<Option<Vec<_>>>()?, self.filter.query.clone(), self.order);
                Some(context.scheduler.spawn(move |cancelled| Rows::list(&shared, &query, order, cancelled)))
            };
            self.listing.update(
                context.scheduler,
                (self.sessions.clone(), self.filter.text.clone(), self.order),
                version,
                start,
            );
            self.listing.value.take()
        };
        if let Some(rows) = rows {
            self.problem = rows.as_ref().err().map(|error| format!("{error:#}"));
            self.rows = rows.unwrap_or(Rows::Listed(Vec::new()));
            self.anchor
                .and_then(|anchor| self.rows.nearest(anchor))
                .into_iter()
                .for_each(|row| self.cursor.jump(row));
        }
        if self.follows {
            self.go(Motion::Last);
        }
    }

    fn go(&mut self, motion: Motion) {
        self.cursor.go(motion, self.rows.len());
        self.anchor = self.selected();
    }

    fn selected(&self) -> Option<Place> {
        self.rows.get(self.cursor.selected)
    }

    /// Drops the filter if it hides the frame.
    fn select(&mut self, place: Place) {
        match self.rows.nearest(place).filter(|&row| self.rows.get(row) == Some(place)) {
            Some(row) => self.cursor.jump(row),
            None => self.filter = Filter::default(),
        }
        (self.anchor, self.follows) = (Some(place), false);
    }

    fn note(&self, context: &Context<'_>, is_searching: bool) -> Line {
        let library = &*context.library;
        let loaded = self.sessions.first().and_then(|&key| library.loaded(key)).filter(|_| !self.is_merged);
        let is_damaged =
            loaded.is_some_and(|loaded| !loaded.session.damage.is_empty() || loaded.session.dropped() > 0);
        let words = |tone, shown: bool, words: &str| {
            Line::of(tone, if shown { format!("{words}  ") } else { String::new() })
        };
        let findings =
            loaded.and_then(|loaded| context.findings(loaded)).map_or(0, |findings| findings.findings.len());
        (words(Tone::Dim, is_searching, "searching…")
            .then(&words(Tone::Warning, findings > 0, &format!("! {findings}")))
            .then(&words(Tone::Warning, is_damaged, "incomplete")))
        .then(&words(Tone::Good, self.follows, "following"))
        .then(&loaded.map(|loaded| state::brief(&loaded.session).spaces(2)).unwrap_or_default())
        .and(Tone::Dim, self.cursor.position(self.rows.len()))
    }

    fn draw_rows(
        &self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        window: std::ops::Range<usize>,
        context: &Context<'_>,
    ) {
        let library = &*context.library;
        let sessions =
            || self.sessions.iter().filter_map(|&key| library.loaded(key)).map(|loaded| &loaded.session);
        let highest =
            sessions().filter_map(|session| Some(session.number(session.frame_ids().next_back()?))).max();
        let label =
            sessions().filter(|_| self.is_merged).map(|session| session.start.label.len().clamp(7, 14)).max();
        let layout = Layout::new(area.width.into(), highest.unwrap_or(0), label.unwrap_or(0));
        canvas.line(area, 0, &layout.header(self.order));
        let (area, deadline) = (below(area, 1), Instant::now() + SUMMARY_BUDGET);
        for (y, place) in window.clone().filter_map(|row| self.rows.get(row)).enumerate() {
            let Some(loaded) = library.loaded(place.session) else { continue };
            let row = Row { session: &loaded.session, frame: place.frame, timing: context.timing(loaded) };
            let findings = context.findings(loaded);
            let gravest = findings.as_ref().and_then(|findings| findings.of_frame(place.frame).next());
            let (line, is_whole) =
                layout.row(row, loaded, gravest.map(|finding| view::findings::tone(finding)), deadline);
            canvas.line(area, y, &line);
            context.tick_if_pending(loaded, row.call());
            if !is_whole {
                context.scheduler.mark_busy();
                context.scheduler.draw_again_in(Duration::ZERO);
            }
        }
        let failure =
            self.sessions.iter().find_map(|&key| library[key].failure.as_ref()).or(self.problem.as_ref());
        match failure {
            Some(failure) => canvas.notice(area, Tone::Error, &format!(" {failure}")),
            None if !window.is_empty() => canvas.highlight_row(area, self.cursor.selected - window.start),
            None if sessions().any(|session| session.state == State::Loading) => {}
            None => canvas.notice(
                area,
                Tone::Dim,
                if self.filter.text.is_empty() { " No frames yet." } else { " No frame matches." },
            ),
        }
    }
}

impl Pane for Stream {
    fn scope(&self) -> Scope {
        Scope::STREAM
    }

    fn title(&self, library: &Library) -> String {
        if self.is_merged {
            format!("all ({})", self.sessions.len())
        } else {
            library[self.sessions[0]].start.label.clone()
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context<'_>) {
        self.take_in_new_sessions(context.library);
        self.refresh(context);
        let (table, preview) = if self.preview.is_some() { split_for_preview(area) } else { (area, None) };
        let window = self.cursor.window(self.rows.len(), usize::from(table.height).saturating_sub(3));
        let table =
            context.frame(canvas, table, &self.filter.text, &self.note(context, self.listing.is_slow()));
        self.draw_rows(canvas, table, window, context);
        let selected = self.selected();
        if let Some((area, (source, sheet))) = preview.zip(self.preview.as_mut()) {
            let area = canvas
                .bordered(area, Line::of(Tone::Dim, "preview"), &Line::default())
                .inner(ratatui::layout::Margin::new(1, 0));
            if let Some(place) = selected {
                source
                    .update(place, Form::Readable, area.width.into(), context)
                    .into_iter()
                    .for_each(|new| *sheet = new);
                sheet.draw(canvas, area, 0);
            }
        }
    }

    fn act(&mut self, action: Action, library: &mut Library) -> Result<Effect> {
        match (action, self.selected()) {
            (Action::Move(motion), _) => {
                let is_live = self.order == BY_TIME && self.sessions.iter().any(|&key| library.is_live(key));
                self.follows = self.follows && !motion.is_upward() || motion == Motion::Last && is_live;
                self.go(motion);
            }
            (Action::Open, Some(place)) => {
                self.select(place);
                return Ok(Effect::Open(Box::new(Inspector::of(place))));
            }
            (Action::Counterpart, Some(place)) => self.select(super::inspector::counterpart(place, library)?),
            (Action::Follow, _) => {
                (self.follows, self.order) = (!self.follows, if self.follows { self.order } else { BY_TIME })
            }
            (Action::Preview, _) => self.preview = self.preview.is_none().then(Default::default),
            (Action::Sort(letter), _) => {
                if let Some(column) = Column::with_letter(letter) {
                    self.order.choose(column);
                    if self.order != BY_TIME {
                        (self.follows, self.anchor, self.cursor.selected) = (false, None, 0);
                    }
                }
            }
            _ => {}
        }
        Ok(Effect::None)
    }

    fn filter(&self) -> &str {
        &self.filter.text
    }

    fn set_filter(&mut self, text: &str) -> Result<()> {
        if text.is_empty() {
            self.anchor = self.selected().or(self.anchor);
        }
        self.filter = Filter::parse(text)?;
        Ok(())
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        let session = self.selected().map(|place| place.session).or(self.sessions.first().copied())?;
        Some(Focus { session, frame: self.selected().map(|place| place.frame), filter: self.filter.clone() })
    }

    fn go_to_frame(&mut self, number: u64, library: &Library) -> Result<()> {
        let session = self.focus(library).context("there is no session to look at")?.session;
        let frame = library.loaded(session).and_then(|loaded| loaded.session.frame_numbered(number));
        self.select(Place { session, frame: frame.with_context(|| format!("there is no frame {number}"))? });
        Ok(())
    }
}
