//! Exporting and sharing what the user is looking at. The file's ending says which.

use super::keys::Scope;
use super::panes::{Document, Filter, Focus};
use super::ui::{App, Sequel};
use crate::app::export::{self, Format};
use crate::app::share::{self, Report};
use crate::app::{Capture, Workspace};
use crate::session::State;
use crate::text::units;
use crate::view::{Line, Tone};
use anyhow::{Context, Result, ensure};
use std::path::Path;

const ENDINGS: &str =
    ".html .json .txt .har .otlp.json export as it is; .mcpcap and .zip share it without credentials";

pub fn guidance(focus: &Focus) -> Line {
    let what = if focus.filter.text.is_empty() { "The whole session" } else { &focus.filter.text };
    Line::of(Tone::Warning, what).and(Tone::Dim, format!(": {ENDINGS}"))
}

/// Gives what to tell the user, and the report if it was a copy.
fn write(
    workspace: &Workspace,
    capture: &Capture,
    request: export::Request,
    path: &Path,
) -> Result<(String, Option<Report>)> {
    if let Some(format) = Format::of_path(path) {
        let frames = export::to_file(workspace, capture, &request, format, path)?;
        return Ok((format!("wrote {}: {}", path.display(), units::count(frames, "frame")), None));
    }
    let request = share::Request { query: request.query, redaction: request.redaction, ..Default::default() };
    let report = share::to_file(workspace, capture, &request, path)?;
    Ok((format!("wrote {}: {}", path.display(), report.extent), Some(report)))
}

impl App {
    /// In the inspector, the call that is open.
    pub(super) fn export_scope(&mut self) -> Result<Focus> {
        let (mut focus, scope) = (self.focus()?, self.pane().scope());
        if let Some((loaded, frame)) =
            self.library.loaded(focus.session).zip(focus.frame).filter(|_| scope == Scope::INSPECTOR)
        {
            focus.filter = Filter::parse(&format!("call:{}", loaded.session.number(frame)))?;
        }
        Ok(focus)
    }

    pub(super) fn export(&mut self, focus: &Focus, name: &str) -> Result<()> {
        let path = name
            .strip_prefix("~/")
            .zip(std::env::home_dir())
            .map_or_else(|| name.into(), |(rest, home)| home.join(rest));
        ensure!(
            Format::of_path(&path).is_some() || share::names_copy(&path),
            "the name needs one of these endings: {ENDINGS}"
        );
        ensure!(!path.exists(), "{} exists; choose another name", path.display());
        let key = focus.session;
        let loaded = self.library.loaded(key).filter(|loaded| loaded.session.state != State::Loading);
        let capture = Capture::snapshot_of(&loaded.context("the session is not loaded yet")?.session);
        self.message = Some(Line::of(Tone::Warning, format!("writing {}…", path.display())));
        let request =
            export::Request { query: focus.filter.query.clone(), redaction: self.options.redaction.clone() };
        let workspace = self.options.workspace.clone();
        self.errands.push(self.scheduler.spawn_awaited(move |_| -> Sequel {
            let outcome = write(&workspace, &capture, request, &path);
            Box::new(move |app| {
                let (words, report) = outcome?;
                app.message = Some(Line::of(Tone::Good, words));
                app.panes.extend(report.map(|report| Box::new(Document::report(key, report.into())) as _));
                Ok(())
            })
        }));
        Ok(())
    }
}
