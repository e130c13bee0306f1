//! Keeps the sheet of one frame up to date, for the inspector and the preview.

use crate::app::library::Version;
use crate::session::FrameId;
use crate::tui::context::{Check, Context, check_failure};
use crate::tui::derived::Derived;
use crate::tui::focus::Place;
use crate::tui::sheet::Sheet;
use crate::view::detail::{self, Content, Form};
use crate::view::row::Row;
use crate::view::{Page, findings};
use anyhow::Result;
use std::time::Duration;

/// A frame this small is laid out without a job.
const SMALL_FRAME_LIMIT: u64 = 64 << 10;
const FINDING_LIMIT: usize = 8;

#[derive(Default)]
pub struct FrameDetail {
    sheet: Derived<Request, Sheet, FrameVersion>,
    shown: Option<Place>,
}

#[derive(Clone, PartialEq)]
struct Request {
    place: Place,
    form: Form,
    /// The frame's findings, on a page of the sheet's width.
    findings: Page,
}

#[derive(PartialEq)]
enum FrameVersion {
    /// A small frame is laid out again on any change, which keeps its timer running.
    Small { session: Version, duration: Option<Duration> },
    /// A large one only when it has grown or its call has ended.
    Large { size: u64, has_ended: bool },
}

impl FrameDetail {
    /// Returns a new sheet if the last one is out of date.
    pub fn update(&mut self, place: Place, form: Form, width: usize, context: &Context) -> Option<Sheet> {
        let session = context.library[place.session].session()?;
        let frame = place.frame;
        let timing = context.library.timing(session);
        let row = Row { session, frame, timing };
        let findings = findings_page(&context.check(place.session), frame, width);
        let request = Request { place, form, findings };

        let size = session.size(frame);
        if size <= SMALL_FRAME_LIMIT {
            context.tick_if_pending(session, row.call());
            let version =
                FrameVersion::Small { session: context.version(place.session), duration: row.duration() };
            self.sheet.update_now(request.clone(), version, || lay_out(row, &request));
        } else {
            let has_ended = row.call().is_some_and(|call| call.end.is_some());
            let version = FrameVersion::Large { size, has_ended };
            self.sheet.update(&context.scheduler, request.clone(), version, || {
                let analysis = context.library.analysis(place.session)?;
                let work = move |_: &_| lay_out(Row { session: &analysis.session, frame, timing }, &request);
                Some(context.scheduler.spawn(work))
            });
        }

        let is_other_frame = self.shown.replace(place) != Some(place);
        if is_other_frame && self.sheet.value.is_none() {
            let mut page = Page::new(width);
            page.line(format!("Reading {}…", row.size()));
            return Some(Sheet::new(page, None));
        }
        self.sheet.value.take()
    }
}

fn findings_page(check: &Check, frame: FrameId, width: usize) -> Page {
    let mut page = Page::new(width);
    if let Check::Failed(error) = check {
        page.line(check_failure(error));
        page.gap();
    }
    for finding in check.of_frame(frame).into_iter().take(FINDING_LIMIT) {
        findings::describe(finding, &mut page);
        page.gap();
    }
    page
}

fn lay_out(row: Row<'_>, request: &Request) -> Sheet {
    try_lay_out(row, request).unwrap_or_else(|error| Sheet::of_error(&error, request.findings.width))
}

fn try_lay_out(row: Row<'_>, request: &Request) -> Result<Sheet> {
    let mut payloads = row.session.payloads();
    let mut page = Page::new(request.findings.width);
    detail::head(row, &mut payloads, &mut page)?;
    page.gap();
    page.lines.extend_from_slice(&request.findings.lines);
    let content = Content::of_frame(&mut payloads, row.frame, request.form)?;
    Ok(Sheet::new(page, Some(content)))
}
