//! One frame in full.

use super::frame_detail::FrameDetail;
use super::pane::{Effect, Pane};
use crate::app::library::Library;
use crate::session::Session;
use crate::tui::canvas::{Canvas, inside_border, padded};
use crate::tui::context::Context;
use crate::tui::focus::{Coverage, Focus, Place};
use crate::tui::keys::{Action, Scope};
use crate::tui::pager::Pager;
use crate::view::detail::Form;
use crate::view::{Line, Tone};
use anyhow::{Context as _, Result};
use ratatui::layout::Rect;

pub struct Inspector {
    place: Place,
    form: Form,
    detail: FrameDetail,
    pager: Pager,
}

impl Inspector {
    pub fn of(place: Place) -> Self {
        Self { place, form: Form::Pretty, detail: FrameDetail::default(), pager: Pager::default() }
    }

    /// A finding of `doctor` may name a frame of a session that is still loading.
    fn loaded_session<'a>(&self, library: &'a Library) -> Option<&'a Session> {
        library[self.place.session]
            .session()
            .filter(|session| self.place.frame.index() < session.frame_count())
    }
}

/// The response to a request, or the request that a response or a notification belongs to.
pub fn counterpart(place: Place, library: &Library) -> Result<Place> {
    let session = library.session(place.session)?;
    let message = session.lead_message(place.frame);
    let call = message.call.context("this frame belongs to no call")?;
    let frame = match session.round_with(call, message.at) {
        Some(round) if round.request == message.at => {
            round.response.context("this request has had no response")?.frame
        }
        Some(round) => round.request.frame,
        None => session[call].request,
    };
    Ok(Place { frame, ..place })
}

fn next_form(form: Form) -> Form {
    match form {
        Form::Pretty => Form::Readable,
        Form::Readable => Form::Exact,
        Form::Exact => Form::Pretty,
    }
}

fn form_name(form: Form) -> &'static str {
    match form {
        Form::Pretty => "pretty",
        Form::Readable => "readable",
        Form::Exact => "exact bytes",
    }
}

impl Pane for Inspector {
    fn scope(&self) -> Scope {
        Scope::INSPECTOR
    }

    fn title(&self, library: &Library) -> String {
        match self.loaded_session(library) {
            Some(session) => format!("frame {}", session.number(self.place.frame)),
            None => "frame".to_owned(),
        }
    }

    fn coverage(&self) -> Option<Coverage> {
        Some(Coverage::One(self.place.session))
    }

    fn focus(&self, library: &Library) -> Option<Focus> {
        match self.loaded_session(library) {
            Some(_) => Some(Focus::on_frame(self.place)),
            None => Some(Focus::on_session(self.place.session)),
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context) {
        let inside = padded(inside_border(area));
        if self.loaded_session(&context.library).is_none() {
            let failure = context.library[self.place.session].failure.as_deref();
            canvas.notice(inside, Tone::Dim, failure.unwrap_or("Reading…"));
        } else if let Some(sheet) = self.detail.update(self.place, self.form, inside.width.into(), context) {
            self.pager.show(sheet);
        }
        self.pager.draw(canvas, inside, &context.scheduler);
        let note = Line::from(form_name(self.form)).spaces(2).then(&self.pager.position());
        context.draw_box(canvas, area, &self.pager.search_text, &note);
    }

    fn act(&mut self, action: Action, context: &mut Context) -> Result<Effect> {
        match action {
            Action::Counterpart => {
                self.loaded_session(&context.library).context("the frame has not been read yet")?;
                self.place = counterpart(self.place, &context.library)?;
                self.pager.top = 0;
            }
            Action::CycleForm => self.form = next_form(self.form),
            _ => self.pager.act(action),
        }
        Ok(Effect::None)
    }

    fn filter_text(&self) -> &str {
        &self.pager.search_text
    }

    fn set_filter(&mut self, text: &str, _: &Library) -> Result<()> {
        self.pager.search_text = text.to_owned();
        Ok(())
    }
}
