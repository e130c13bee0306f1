//! The frames of one session, or of several merged by time.

use super::frame_detail::FrameDetail;
use super::inspector::{self, Inspector};
use super::pane::{Effect, Pane};
use super::stream_rows::{Rows, Source};
use super::stream_sessions::StreamSessions;
use super::stream_table::{Column, Layout};
use crate::app::library::{Library, SessionKey, Version};
use crate::text;
use crate::tui::canvas::{Canvas, below, inside_border, padded, split_for_preview};
use crate::tui::context::{Check, Context};
use crate::tui::cursor::{Cursor, Motion};
use crate::tui::derived::Derived;
use crate::tui::focus::{Coverage, Focus, Place, TypedQuery, session_name};
use crate::tui::keys::{Action, Scope};
use crate::tui::order::{Order, SortColumn};
use crate::tui::sheet::Sheet;
use crate::view::detail::Form;
use crate::view::row::Row;
use crate::view::{Line, Page, Tone, findings, state};
use anyhow::Result;
use ratatui::layout::Rect;
use std::ops::Range;
use std::time::{Duration, Instant};

const BY_TIME: Order<Column> = Order { column: Column::Time, descending: false };
/// How long one draw may spend on reading summaries. The rest follow in the next.
const SUMMARY_BUDGET: Duration = Duration::from_millis(12);
const COMMENT_LINES: usize = 4;

pub struct Stream {
    sessions: StreamSessions,
    filter: TypedQuery,
    order: Order<Column>,
    rows: Rows,
    listing: Derived<Request, Result<Rows>, Vec<Version>>,
    listing_error: Option<String>,
    cursor: Cursor,
    /// The frame to keep selected as rows come and go.
    anchor: Option<Place>,
    is_following: bool,
    preview: Option<Preview>,
}

#[derive(PartialEq)]
struct Request {
    sessions: Vec<SessionKey>,
    filter: String,
    order: Order<Column>,
}

#[derive(Default)]
struct Preview {
    detail: FrameDetail,
    sheet: Sheet,
}

impl Stream {
    pub fn of(session: SessionKey, library: &Library) -> Self {
        let mut stream = Self::new(StreamSessions::one(session, library));
        stream.is_following = library[session].is_being_recorded();
        stream
    }

    pub fn merged(listed: &[SessionKey], library: &mut Library) -> Self {
        let mut stream = Self::new(StreamSessions::merged(listed, library));
        stream.is_following = listed.is_empty() || stream.sessions.any_is_live(library);
        stream
    }

    fn new(sessions: StreamSessions) -> Self {
        Self {
            sessions,
            filter: TypedQuery::default(),
            order: BY_TIME,
            rows: Rows::NONE,
            listing: Derived::default(),
            listing_error: None,
            cursor: Cursor::default(),
            anchor: None,
            is_following: false,
            preview: Some(Preview::default()),
        }
    }

    fn selected(&self) -> Option<Place> {
        self.rows.get(self.cursor.selected)
    }

    fn go(&mut self, motion: Motion) {
        self.cursor.go(motion, self.rows.len());
        self.anchor = self.selected();
    }

    fn sort_by(&mut self, column: Column) {
        self.order.choose(column);
        if self.order != BY_TIME {
            self.is_following = false;
            self.anchor = None;
            self.cursor.selected = 0;
        }
    }

    fn update(&mut self, context: &mut Context) {
        if !context.library.is_paused {
            self.sessions.merge_new(&mut context.library);
            if self.is_following && self.sessions.follow_restart(&mut context.library) {
                self.rows = Rows::NONE;
                self.anchor = None;
            }
        }
        if let Some(listed) = self.new_rows(context) {
            self.listing_error = listed.as_ref().err().map(|error| format!("{error:#}"));
            self.rows = listed.unwrap_or(Rows::NONE);
            if let Some(anchor) = self.anchor
                && let Some(row) = self.rows.nearest(anchor)
            {
                self.cursor.jump(row);
            }
        }
        if self.is_following {
            self.go(Motion::Last);
        }
    }

    /// Returns `None` if the rows stay as they are for now.
    fn new_rows(&mut self, context: &Context) -> Option<Result<Rows>> {
        if let Coverage::One(session) = self.sessions.coverage
            && self.filter.query.is_empty()
            && self.order == BY_TIME
        {
            self.listing = Derived::default();
            let count = context.library[session].session()?.frame_count();
            return Some(Ok(Rows::All { session, count }));
        }
        let keys = self.sessions.keys();
        let depends_on_time =
            self.filter.query.depends_on_outcomes() || self.order.column == Column::Duration;
        let version_of = if depends_on_time { Context::version_with_time } else { Context::version };
        let versions = keys.iter().map(|&key| version_of(context, key)).collect();
        let request =
            Request { sessions: keys.to_vec(), filter: self.filter.text.clone(), order: self.order };
        self.listing.update(&context.scheduler, request, versions, || {
            let sources = Source::all(keys, &context.library)?;
            let query = self.filter.query.clone();
            let order = self.order;
            Some(context.scheduler.spawn(move |cancelled| Rows::list(&sources, &query, order, cancelled)))
        });
        self.listing.value.take()
    }

    fn note(&self, context: &Context) -> Line {
        let mut note = Line::default();
        if self.listing.is_slow() {
            note.push(Tone::Dim, "searching…  ");
        }
        let mut single_session = None;
        if let Coverage::One(key) = self.sessions.coverage {
            single_session = context.library[key].session();
            if let Check::Done(found) = context.check(key)
                && !found.findings.is_empty()
            {
                note.push(Tone::Warning, format!("! {}  ", found.findings.len()));
            }
        }
        if self.sessions.keys().iter().any(|&key| matches!(context.last_check(key), Check::Failed(_))) {
            note.push(Tone::Error, "! check failed  ");
        }
        if single_session.is_some_and(|session| !session.losses.is_empty() || session.dropped() > 0) {
            note.push(Tone::Warning, "incomplete  ");
        }
        if self.is_following {
            note.push(Tone::Good, "following  ");
        }
        if let Some(session) = single_session {
            note = note.then(&state::brief(session)).spaces(2);
        }
        note.and(Tone::Dim, self.cursor.position(self.rows.len()))
    }

    /// Why frames are missing from the table.
    fn failure(&self, library: &Library) -> Option<String> {
        for &key in self.sessions.keys() {
            let Some(failure) = &library[key].failure else { continue };
            if self.sessions.coverage.is_several() {
                return Some(format!("{}: {failure}", session_name(library, key)));
            }
            return Some(failure.clone());
        }
        self.listing_error.clone()
    }

    /// Shows what whoever shared the capture said about it. Returns the area that is left.
    fn draw_comments(&self, canvas: &mut Canvas<'_>, area: Rect, library: &Library) -> Rect {
        let Coverage::One(key) = self.sessions.coverage else { return area };
        let Some(session) = library[key].session() else { return area };
        let mut page = Page::new(area.width.into());
        for comment in session.comments().take(COMMENT_LINES) {
            let comment = comment.replace('\n', " ");
            let comment = text::excerpt(&comment, COMMENT_LINES * usize::from(area.width));
            page.hanging(10, Line::of(Tone::Dim, " Comment: ").and(Tone::Strong, comment));
        }
        let room = COMMENT_LINES.min(usize::from(area.height) / 3);
        if page.lines.len() > room && room > 0 {
            page.lines[room - 1] = Line::of(Tone::Dim, "          … s shows all of it");
        }
        page.lines.truncate(room);
        for (row, line) in page.lines.iter().enumerate() {
            canvas.line(area, row, line);
        }
        below(area, page.lines.len() as u16)
    }

    fn draw_table(&self, canvas: &mut Canvas<'_>, area: Rect, window: Range<usize>, context: &Context) {
        let library = &context.library;
        let sessions: Vec<_> =
            self.sessions.keys().iter().filter_map(|&key| library[key].session()).collect();
        let mut layout = Layout::new(area.width.into(), &sessions);
        if self.sessions.coverage.is_several() {
            layout = layout.with_labels(&sessions);
        }
        canvas.line(area, 0, &layout.header(self.order));

        let area = below(area, 1);
        let deadline = Instant::now() + SUMMARY_BUDGET;
        for row in window.clone() {
            if let Some(place) = self.rows.get(row) {
                canvas.line(area, row - window.start, &row_line(place, &layout, deadline, context));
            }
        }
        if !window.is_empty() {
            canvas.highlight_row(area, self.cursor.selected - window.start);
        }
    }

    /// `None` while frames may yet turn up.
    fn empty_notice(&self, library: &Library) -> Option<&'static str> {
        let is_loading = self.sessions.keys().iter().any(|&key| library[key].is_loading());
        if is_loading || self.listing.is_slow() {
            None
        } else if self.filter.text.is_empty() {
            Some(" No frames yet.")
        } else {
            Some(" No frame matches.")
        }
    }

    fn draw_preview(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &Context) {
        let area = padded(canvas.bordered(area, Line::of(Tone::Dim, "preview"), &Line::default()));
        let Some(place) = self.selected() else { return };
        let Some(preview) = &mut self.preview else { return };
        if let Some(sheet) = preview.detail.update(place, Form::Readable, area.width.into(), context) {
            preview.sheet = sheet;
        }
        preview.sheet.draw(canvas, area, 0);
    }
}

fn row_line(place: Place, layout: &Layout, deadline: Instant, context: &Context) -> Line {
    let Some(session) = context.library[place.session].session() else { return Line::default() };
    let row = Row { session, frame: place.frame, timing: context.library.timing(session) };
    context.tick_if_pending(session, row.call());
    let check = context.check(place.session);
    let gravest = check.of_frame(place.frame).first().map(|finding| findings::tone(finding));
    let summary = context.summary(session, place, deadline);
    if summary.is_none() {
        context.scheduler.retry_in(Duration::ZERO);
    }
    layout.row(row, gravest, summary.as_deref().unwrap_or("…"))
}

impl Pane for Stream {
    fn scope(&self) -> Scope {
        Scope::STREAM
    }

    fn title(&self, library: &Library) -> String {
        self.sessions.title(library)
    }

    fn coverage(&self) -> Option<Coverage> {
        Some(self.sessions.coverage.clone())
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        let focus = match self.selected() {
            Some(place) => Focus::on_frame(place),
            None => Focus::on_session(*self.sessions.keys().first()?),
        };
        Some(Focus { filter: self.filter.clone(), ..focus })
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context) {
        self.update(context);
        let (area, preview) = if self.preview.is_some() { split_for_preview(area) } else { (area, None) };
        let mut table = self.draw_comments(canvas, inside_border(area), &context.library);
        if let Some(failure) = self.failure(&context.library) {
            table = canvas.at_bottom(table, &Line::of(Tone::Error, failure));
        } else if self.rows.len() == 0
            && let Some(notice) = self.empty_notice(&context.library)
        {
            canvas.notice(below(table, 1), Tone::Dim, notice);
        }
        let window = self.cursor.window(self.rows.len(), below(table, 1).height.into());
        context.draw_box(canvas, area, &self.filter.text, &self.note(context));
        self.draw_table(canvas, table, window, context);
        if let Some(preview) = preview {
            self.draw_preview(canvas, preview, context);
        }
    }

    fn act(&mut self, action: Action, context: &mut Context) -> Result<Effect> {
        match (action, self.selected()) {
            (Action::Move(motion), _) => {
                if motion.is_upward() {
                    self.is_following = false;
                } else if motion == Motion::Last && self.order == BY_TIME {
                    self.is_following |= self.sessions.any_is_live(&context.library);
                }
                self.go(motion);
            }
            (Action::Open, Some(place)) => {
                self.select(place);
                return Ok(Effect::open(Inspector::of(place)));
            }
            (Action::Counterpart, Some(place)) => {
                self.select(inspector::counterpart(place, &context.library)?)
            }
            (Action::Follow, _) if self.is_following => self.is_following = false,
            (Action::Follow, _) => {
                self.is_following = true;
                self.order = BY_TIME;
            }
            (Action::Preview, _) if self.preview.is_some() => self.preview = None,
            (Action::Preview, _) => self.preview = Some(Preview::default()),
            (Action::Sort(letter), _) => {
                if let Some(column) = Column::with_letter(letter) {
                    self.sort_by(column);
                }
            }
            _ => {}
        }
        Ok(Effect::None)
    }

    fn filter_text(&self) -> &str {
        &self.filter.text
    }

    fn set_filter(&mut self, text: &str, _: &Library) -> Result<()> {
        // Clearing a filter shows the selected frame among its neighbours.
        if text.is_empty()
            && let Some(place) = self.selected()
        {
            self.anchor = Some(place);
        }
        self.filter = TypedQuery::parse(text)?;
        Ok(())
    }

    /// Drops the filter if it hides the frame.
    fn select(&mut self, place: Place) {
        match self.rows.nearest(place) {
            Some(row) if self.rows.get(row) == Some(place) => self.cursor.jump(row),
            _ => self.filter = TypedQuery::default(),
        }
        self.anchor = Some(place);
        self.is_following = false;
    }
}
