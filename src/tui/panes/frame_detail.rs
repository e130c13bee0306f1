//! Keeps the sheet of one frame up to date, for the inspector and the preview.

use super::Context;
use super::rows::Place;
use crate::session::Payloads;
use crate::tui::derived::Derived;
use crate::tui::sheet::Sheet;
use crate::view;
use crate::view::Page;
use crate::view::detail::{self, Content, Form};
use crate::view::row::Row;

/// A frame this small is laid out between two keys.
const INSTANT_LIMIT: u64 = 64 << 10;

#[derive(Default)]
pub struct FrameSheet {
    derived: Derived<(Place, Form, Page), Sheet>,
    shown: Option<Place>,
}

fn lay_out(row: Row<'_>, payloads: &mut Payloads<'_>, form: Form, findings: Page) -> Sheet {
    let (mut page, width) = (Page::new(findings.width), findings.width);
    let content =
        detail::head(row, payloads, &mut page).and_then(|()| Content::of_frame(payloads, row.frame, form));
    page.gap();
    page.lines.extend(findings.lines);
    content.map_or_else(|error| Sheet::of_error(&error, width), |content| Sheet::new(page, Some(content)))
}

impl FrameSheet {
    /// Gives a sheet whenever the last one is out of date.
    pub fn update(&mut self, place: Place, form: Form, width: usize, context: &Context<'_>) -> Option<Sheet> {
        let loaded = context.library.loaded(place.session)?;
        let (frame, timing) = (place.frame, context.timing(loaded));
        let mut findings = Page::new(width);
        for finding in context.findings(loaded).iter().flat_map(|findings| findings.of_frame(frame)).take(8) {
            view::findings::describe(finding, &mut findings);
            findings.gap();
        }
        let (row, ask) = (Row { session: &loaded.session, frame, timing }, (place, form, findings.clone()));
        let size = loaded.session.size(frame);
        if size <= INSTANT_LIMIT {
            context.tick_if_pending(loaded, row.call());
            let version = loaded.version.wrapping_add(row.duration().unwrap_or_default().as_micros() as u64);
            self.derived
                .update_now(ask, version, || lay_out(row, &mut loaded.session.payloads(), form, findings));
        } else {
            let start = || {
                let session = loaded.share()?;
                Some(context.scheduler.spawn(move |_| {
                    lay_out(Row { session: &session, frame, timing }, &mut session.payloads(), form, findings)
                }))
            };
            let has_ended = row.call().is_some_and(|call| call.end.is_some());
            self.derived.update(context.scheduler, ask, size * 2 + u64::from(has_ended), start);
        }
        let is_other_frame = self.shown.replace(place) != Some(place);
        self.derived.value.take().or_else(|| {
            let mut page = Page::new(width);
            page.line(format!("Reading {}…", row.size()));
            is_other_frame.then(|| Sheet::new(page, None))
        })
    }
}
