//! One frame in full.

use super::frame_detail::FrameSheet;
use super::rows::Place;
use super::{Context, Effect, Focus, Pane};
use crate::tui::canvas::Canvas;
use crate::tui::keys::{Action, Scope};
use crate::tui::library::Library;
use crate::tui::pager::Pager;
use crate::view::detail::Form;
use crate::view::{Line, Tone};
use anyhow::{Context as _, Result};
use ratatui::layout::{Margin, Rect};

pub struct Inspector {
    place: Place,
    form: Form,
    source: FrameSheet,
    pager: Pager,
}

impl Inspector {
    pub fn of(place: Place) -> Self {
        Self { place, form: Form::Pretty, source: FrameSheet::default(), pager: Pager::default() }
    }
}

/// The other half of a frame's round. From a notification, the request that it is about.
pub fn counterpart(place: Place, library: &Library) -> Result<Place> {
    let session = &library.loaded(place.session).context("the session is not loaded")?.session;
    let message = session.lead_message(place.frame);
    let call = message.call.context("this frame belongs to no call")?;
    let frame = match session
        .rounds(call)
        .into_iter()
        .find(|round| round.request == message.at || round.response == Some(message.at))
    {
        Some(round) if round.request == message.at => {
            round.response.context("this request has had no response")?.frame
        }
        Some(round) => round.request.frame,
        None => session[call].request,
    };
    Ok(Place { frame, ..place })
}

impl Pane for Inspector {
    fn scope(&self) -> Scope {
        Scope::INSPECTOR
    }

    fn title(&self, library: &Library) -> String {
        format!(
            "frame {}",
            library.loaded(self.place.session).map_or(0, |loaded| loaded.session.number(self.place.frame))
        )
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context<'_>) {
        let inside = area.inner(Margin::new(2, 1));
        if let Some(sheet) = self.source.update(self.place, self.form, inside.width.into(), context) {
            self.pager.show(sheet);
        }
        self.pager.draw(canvas, inside, context.scheduler);
        let form = match self.form {
            Form::Pretty => "pretty  ",
            Form::Readable => "readable  ",
            Form::Exact => "exact bytes  ",
        };
        context.frame(
            canvas,
            area,
            &self.pager.search_text,
            &Line::of(Tone::Plain, form).then(&self.pager.position()),
        );
    }

    fn act(&mut self, action: Action, library: &mut Library) -> Result<Effect> {
        match (action, self.form) {
            (Action::Counterpart, _) => (self.place, self.pager.top) = (counterpart(self.place, library)?, 0),
            (Action::CycleForm, Form::Pretty) => self.form = Form::Readable,
            (Action::CycleForm, Form::Readable) => self.form = Form::Exact,
            (Action::CycleForm, Form::Exact) => self.form = Form::Pretty,
            _ => self.pager.act(action),
        }
        Ok(Effect::None)
    }

    fn filter(&self) -> &str {
        &self.pager.search_text
    }

    fn set_filter(&mut self, text: &str) -> Result<()> {
        text.clone_into(&mut self.pager.search_text);
        Ok(())
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        Some(Focus::on(self.place.session, Some(self.place.frame)))
    }
}
