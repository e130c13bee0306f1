//! Calls over time. The axis spans the calls on the screen, so scrolling zooms.

use super::inspector::Inspector;
use super::pane::{Effect, Pane};
use super::waterfall_chart::{Chart, LEGEND};
use crate::app::library::{Library, SessionKey, Version};
use crate::session::{CallId, FrameId, Session};
use crate::tui::canvas::{Canvas, below, inside_border, padded};
use crate::tui::context::{Context, read_failure};
use crate::tui::cursor::{Cursor, Motion};
use crate::tui::derived::Derived;
use crate::tui::focus::{Coverage, Focus, Place, TypedQuery};
use crate::tui::keys::{Action, Scope};
use crate::view::{Line, Tone};
use anyhow::Result;
use ratatui::layout::Rect;
use std::ops::Range;

pub struct Waterfall {
    session: SessionKey,
    filter: TypedQuery,
    /// The calls that match the filter's text, in order.
    calls: Derived<String, Result<Vec<CallId>>, Version>,
    cursor: Cursor,
    /// The frame whose call to select, once the calls are listed.
    opened_at: Option<FrameId>,
    is_following: bool,
}

impl Waterfall {
    pub fn new(focus: Focus, library: &Library) -> Self {
        let entry = &library[focus.session];
        let newest = entry.session().and_then(|session| session.frame_ids().next_back());
        let is_at_end = focus.frame.is_none() || focus.frame == newest;
        Self {
            session: focus.session,
            filter: focus.filter,
            calls: Derived::default(),
            cursor: Cursor::default(),
            opened_at: focus.frame,
            is_following: is_at_end && entry.is_being_recorded(),
        }
    }

    fn calls(&self) -> &[CallId] {
        match &self.calls.value {
            Some(Ok(calls)) => calls,
            Some(Err(_)) | None => &[],
        }
    }

    fn selected_call(&self) -> Option<CallId> {
        self.calls().get(self.cursor.selected).copied()
    }

    fn selected_request(&self, library: &Library) -> Option<FrameId> {
        let session = library[self.session].session()?;
        Some(session[self.selected_call()?].request)
    }

    fn update_calls(&mut self, context: &Context) {
        let version = if self.filter.query.depends_on_outcomes() {
            context.version_with_time(self.session)
        } else {
            context.version(self.session)
        };
        self.calls.update(&context.scheduler, self.filter.text.clone(), version, || {
            let analysis = context.library.analysis(self.session)?;
            let query = self.filter.query.clone();
            Some(context.scheduler.spawn(move |_| analysis.filter(&query)?.calls()))
        });
    }

    fn update_cursor(&mut self, session: &Session, height: usize) {
        let count = self.calls().len();
        // This tells the cursor the height, which a jump needs.
        self.cursor.window(count, height);
        if count > 0
            && let Some(frame) = self.opened_at.take()
        {
            self.cursor.jump(self.row_for(frame, session));
        }
        if self.is_following {
            self.cursor.go(Motion::Last, count);
        }
    }

    /// The row of a frame's call, or else of the next call.
    fn row_for(&self, frame: FrameId, session: &Session) -> usize {
        match session.lead_message(frame).call {
            Some(wanted) => self.calls().partition_point(|&call| call < wanted),
            None => self.calls().partition_point(|&call| session[call].request < frame),
        }
    }

    fn draw_chart(&self, canvas: &mut Canvas<'_>, area: Rect, window: Range<usize>, context: &Context) {
        let entry = &context.library[self.session];
        let Some(session) = entry.session() else { return };
        let visible = &self.calls()[window.clone()];
        let timing = context.library.timing(session);
        let Some(chart) = Chart::new(session, timing, visible, area.width.into()) else {
            match &self.calls.value {
                Some(Err(error)) => canvas.notice(area, Tone::Error, &format!("{error:#}")),
                Some(Ok(_)) if !entry.is_loading() => canvas.notice(area, Tone::Dim, "No calls."),
                _ => canvas.notice(area, Tone::Dim, "Reading…"),
            }
            return;
        };
        canvas.line(area, 0, &chart.header());
        canvas.right_aligned(area, 0, &chart.axis_end());
        let area = below(area, 1);
        for (row, &call) in visible.iter().enumerate() {
            canvas.line(area, row, &chart.row(call));
            context.tick_if_pending(session, Some(&session[call]));
        }
        canvas.highlight(area, self.cursor.selected - window.start, 0..chart.columns_width() - 1);
    }
}

impl Pane for Waterfall {
    fn scope(&self) -> Scope {
        Scope::WATERFALL
    }

    fn title(&self, _: &Library) -> String {
        "waterfall".to_owned()
    }

    fn coverage(&self) -> Option<Coverage> {
        Some(Coverage::One(self.session))
    }

    fn focus(&self, library: &Library) -> Option<Focus> {
        Some(Focus {
            frame: self.selected_request(library),
            call: self.selected_call(),
            filter: self.filter.clone(),
            ..Focus::on_session(self.session)
        })
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context) {
        let entry = &context.library[self.session];
        let mut inside = inside_border(area);
        if let Some(failure) = &entry.failure {
            inside = canvas.at_bottom(inside, &read_failure(failure));
        }
        let height = usize::from(below(inside, 1).height);
        if let Some(session) = entry.session() {
            self.update_calls(context);
            self.update_cursor(session, height);
        }
        let count = self.calls().len();
        let window = self.cursor.window(count, height);
        let note = Line::of(Tone::Dim, format!("{LEGEND}  {}", self.cursor.position(count)));
        context.draw_box(canvas, area, &self.filter.text, &note);
        self.draw_chart(canvas, padded(inside), window, context);
    }

    fn act(&mut self, action: Action, context: &mut Context) -> Result<Effect> {
        match (action, self.selected_request(&context.library)) {
            (Action::Move(motion), _) => {
                if motion.is_upward() {
                    self.is_following = false;
                }
                self.cursor.go(motion, self.calls().len());
            }
            (Action::Follow, _) => self.is_following = !self.is_following,
            (Action::Open, Some(frame)) => {
                return Ok(Effect::open(Inspector::of(Place { session: self.session, frame })));
            }
            _ => {}
        }
        Ok(Effect::None)
    }

    fn filter_text(&self) -> &str {
        &self.filter.text
    }

    fn set_filter(&mut self, text: &str, _: &Library) -> Result<()> {
        self.filter = TypedQuery::parse(text)?;
        Ok(())
    }
}
