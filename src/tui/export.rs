//! Exporting and sharing what the user is looking at. The file's ending says which.

use super::app::{App, Sequel};
use super::keys::Scope;
use super::panes::{Document, Filter, Focus};
use crate::app::Analysis;
use crate::export::{Export, Format};
use crate::files::draft;
use crate::progress::Progress;
use crate::query::Query;
use crate::redact::Rules;
use crate::session::{Loader, Session, State};
use crate::share::{self, Report, Shared};
use crate::source::CaptureFile;
use crate::text::units;
use crate::view::{Line, Tone};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::time::Duration;

const ENDINGS: &str =
    ".html .json .txt .har .otlp.json export as it is; .mcpcap and .zip share it without credentials";

pub fn guidance(focus: &Focus) -> Line {
    let what = if focus.filter.text.is_empty() { "The whole session" } else { &focus.filter.text };
    Line::of(Tone::Warning, what).and(Tone::Dim, format!(": {ENDINGS}"))
}

struct Order {
    path: PathBuf,
    query: Query,
    rules: Rules,
    slow: Duration,
}

impl Order {
    /// It reads the capture for itself, so that a live session can grow meanwhile.
    fn fulfil(self, file: CaptureFile) -> Result<(String, Option<Report>)> {
        let (Self { path, query, rules, slow }, mut loader, progress) =
            (self, Loader::new(file), Progress::hidden());
        loader.catch_up()?;
        let session = loader.session;
        let Some(format) = Format::of_path(&path) else {
            let analysis = Analysis::new(session.clone(), session.timing(slow));
            let shared =
                Shared::of(&analysis.filter(&query)?, share::Options { rules, comment: None }, &progress)?;
            shared.save(&path)?;
            return Ok((format!("wrote {}: {}", path.display(), shared.report.extent), Some(shared.report)));
        };
        let session = if rules.is_empty() {
            session
        } else {
            Session::load(share::redacted(&session, rules, &progress)?)?.into()
        };
        let analysis = Analysis::new(session.clone(), session.timing(slow));
        let export = Export::of(&analysis.filter(&query)?)?;
        draft::replace(&path, |file| crate::app::export::write(&analysis, &export, format, file, &progress))?;
        Ok((format!("wrote {}: {}", path.display(), units::count(export.frames.len(), "frame")), None))
    }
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
        let (key, rules) = (
            focus.session,
            self.options.recording.redaction.clone().rules(self.options.recording.store.as_ref().ok())?,
        );
        let loaded = self.library.loaded(key).filter(|loaded| loaded.session.state != State::Loading);
        let file = loaded.context("the session is not loaded yet")?.session.file().clone();
        self.message = Some(Line::of(Tone::Warning, format!("writing {}…", path.display())));
        let order = Order { path, query: focus.filter.query.clone(), rules, slow: self.options.slow };
        self.errands.push(self.scheduler.spawn_awaited(move |_| -> Sequel {
            let outcome = order.fulfil(file);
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
