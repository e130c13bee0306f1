//! What `doctor` finds: the state of each server, a list of findings, and the selected one in full.

use super::inspector::Inspector;
use super::pane::{Effect, Pane};
use crate::analysis::doctor::{Problem, Report};
use crate::app::library::{Library, SessionKey};
use crate::text::units;
use crate::tui::canvas::{Canvas, below, inside_border, padded};
use crate::tui::context::{Check, Context};
use crate::tui::cursor::Cursor;
use crate::tui::focus::{Coverage, Focus, Place};
use crate::tui::keys::{Action, Scope};
use crate::view::{Line, Page, Tone, doctor, verdict};
use anyhow::{Context as _, Result};
use ratatui::layout::Rect;

pub struct Doctor {
    /// The session that was selected in the list. Its own findings follow, even if they are over by now.
    session: Option<SessionKey>,
    rows: Vec<Problem>,
    cursor: Cursor,
    filter: String,
}

impl Doctor {
    pub fn new(session: Option<SessionKey>) -> Self {
        Self { session, rows: Vec::new(), cursor: Cursor::default(), filter: String::new() }
    }

    fn update_rows(&mut self, report: &Report, context: &Context) {
        self.rows.clone_from(&report.findings);
        if let Some(session) = self.session
            && let Check::Done(own) = context.check(session)
        {
            let start = &context.library[session].start;
            for finding in &own.findings {
                let mut shown = report.findings.iter().flat_map(|problem| problem.finding.with_effects());
                if !shown.any(|other| other.rule == finding.rule && other.sessions.contains(&start.id)) {
                    let mut problem = Problem {
                        finding: finding.clone(),
                        servers: vec![start.label.clone()],
                        clients: Vec::new(),
                        config: None,
                    };
                    problem.name_servers();
                    self.rows.push(problem);
                }
            }
        }
        let filter = self.filter.to_lowercase();
        self.rows.retain(|problem| doctor::in_brief(problem).text().to_lowercase().contains(&filter));
    }

    fn selected(&self) -> Option<&Problem> {
        self.rows.get(self.cursor.selected)
    }
}

/// The headline and the servers, in at most `height` lines.
fn overview(report: &Report, width: usize, height: usize) -> Page {
    let mut page = Page::new(width);
    page.line(verdict::headline(&report.verdict()));
    let room = height.saturating_sub(page.lines.len());
    let mut table = doctor::servers(report).lines(width);
    if report.servers.is_empty() {
        table.clear();
    } else if table.len() > room {
        table.truncate(room.saturating_sub(1));
        table.push(Line::of(Tone::Dim, "… `mcpsnoop doctor` lists them all"));
    }
    page.lines.extend(table);
    if !report.unchecked.is_empty() {
        let count = units::count(report.unchecked.len(), "file");
        page.line(Line::of(
            Tone::Warning,
            format!("{count} could not be read; `mcpsnoop doctor` says which."),
        ));
    }
    page.gap();
    page
}

impl Pane for Doctor {
    fn scope(&self) -> Scope {
        Scope::FINDINGS
    }

    fn title(&self, _: &Library) -> String {
        "findings of all servers".to_owned()
    }

    fn coverage(&self) -> Option<Coverage> {
        None
    }

    fn focus(&self, library: &Library) -> Option<Focus> {
        let finding = &self.selected()?.finding;
        let session = library.key_of(finding.sessions.first()?)?;
        Some(Focus::on_session(session))
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context) {
        context.update_checkup();
        let diagnosis = context.checkup.as_ref().and_then(|checkup| checkup.latest());
        if let Some(Ok(diagnosis)) = &diagnosis {
            self.update_rows(&diagnosis.report, context);
        }
        let third = usize::from(inside_border(area).height / 3);
        let list_height = self.rows.len().min(third.saturating_sub(1)).max(1);
        let window = self.cursor.window(self.rows.len(), list_height);
        let note = Line::of(Tone::Dim, self.cursor.position(self.rows.len()));
        let inside = context.draw_box(canvas, area, &self.filter, &note);
        let diagnosis = match diagnosis {
            Some(Ok(diagnosis)) => diagnosis,
            Some(Err(error)) => {
                return canvas.notice(padded(inside), Tone::Error, &format!("Cannot check: {error}"));
            }
            None => return canvas.notice(padded(inside), Tone::Dim, "Checking…"),
        };
        let report = &diagnosis.report;

        let width = padded(inside).width.into();
        let overview = overview(report, width, third);
        canvas.lines(padded(inside), &overview.lines);
        let inside = below(inside, overview.lines.len() as u16);
        let mut page = Page::new(width);
        if let Some(selected) = self.selected() {
            page.lines.extend(self.rows[window.clone()].iter().map(|row| doctor::in_brief(row).cut(width)));
            page.gap();
            doctor::describe(selected, &mut page);
        } else if self.filter.is_empty() {
            page.line(Line::of(Tone::Dim, "No findings."));
            page.hanging(2, doctor::next_step(report));
        } else {
            page.line(Line::of(Tone::Dim, "No finding matches."));
        }
        canvas.lines(padded(inside), &page.lines);
        if self.selected().is_some() {
            canvas.highlight_row(inside, self.cursor.selected - window.start);
        }
    }

    fn act(&mut self, action: Action, context: &mut Context) -> Result<Effect> {
        match action {
            Action::Move(motion) => self.cursor.go(motion, self.rows.len()),
            Action::Open => {
                let finding = &self.selected().context("no finding is selected")?.finding;
                let frame = *finding.marked.first().context("this finding has no frame")?;
                let session = self.focus(&context.library).context("its session is not in the list")?.session;
                context.library.load(session);
                return Ok(Effect::open(Inspector::of(Place { session, frame })));
            }
            _ => {}
        }
        Ok(Effect::None)
    }

    fn filter_text(&self) -> &str {
        &self.filter
    }

    fn set_filter(&mut self, text: &str, _: &Library) -> Result<()> {
        self.filter = text.to_owned();
        Ok(())
    }
}
