//! Exporting and sharing what the user is looking at. The file's ending says which.

use super::focus::{Focus, TypedQuery};
use super::keys::Scope;
use super::panes::Document;
use super::prompt::Prompt;
use super::ui::{Completion, Ui};
use crate::app::export::{self, Format};
use crate::app::share::{self, Report};
use crate::app::{Capture, Workspace};
use crate::session::State;
use crate::text::units;
use crate::view::{Line, Tone};
use anyhow::{Result, bail, ensure};
use std::env;
use std::path::{Path, PathBuf};
use tui_input::Input;

const DEFAULT_NAME: &str = "session.html";
const ENDINGS: &str =
    ".html .json .txt .har .otlp.json export as it is; .mcpcap and .zip share it without credentials";

enum Written {
    Export { frame_count: usize },
    Copy(Report),
}

pub fn ask_for_name(ui: &mut Ui) -> Result<()> {
    let mut focus = ui.focus()?;
    // The inspector exports the call that is open.
    if ui.panes.top().scope() == Scope::INSPECTOR
        && let Some(frame) = focus.frame
    {
        let number = ui.context.library.session(focus.session)?.number(frame);
        focus.filter = TypedQuery::parse(&format!("call:{number}"))?;
    }
    let what = match (focus.filter.text.as_str(), ui.name_among_several(focus.session)) {
        ("", None) => "The whole session".to_owned(),
        ("", Some(name)) => format!("Only the session {name}"),
        (filter, None) => filter.to_owned(),
        (filter, Some(name)) => format!("{filter}, only in the session {name}"),
    };
    let guidance = Line::of(Tone::Warning, what).and(Tone::Dim, format!(": {ENDINGS}"));
    ui.prompt = Some(Prompt::Export { focus, guidance, input: Input::new(DEFAULT_NAME.to_owned()) });
    Ok(())
}

pub fn start(ui: &mut Ui, focus: &Focus, name: &str) -> Result<()> {
    let path = expand_home(name);
    let has_known_ending = Format::of_path(&path).is_some() || share::has_copy_extension(&path);
    ensure!(has_known_ending, "the name needs one of these endings: {ENDINGS}");
    ensure!(!path.exists(), "{} exists; choose another name", path.display());

    let key = focus.session;
    let session = ui.context.library.session(key)?;
    if session.state == State::Loading {
        let failure = ui.context.library[key].failure.as_deref();
        bail!("{}", failure.unwrap_or("the session is not loaded yet"));
    }
    let capture = Capture::snapshot_of(session);
    let options = &ui.context.options;
    let workspace = options.workspace.clone();
    let request = export::Request { query: focus.filter.query.clone(), redaction: options.redaction.clone() };
    ui.message = Some(Line::of(Tone::Warning, format!("writing {}…", path.display())));

    let job = ui.context.scheduler.spawn_awaited(move |_| -> Completion {
        let written = write(&workspace, &capture, request, &path);
        Box::new(move |ui| {
            let written = written?;
            ui.message =
                Some(Line::of(Tone::Good, format!("wrote {}: {}", path.display(), written.size_summary())));
            if let Written::Copy(report) = written {
                ui.panes.open(Document::shared_copy(key, report));
            }
            Ok(())
        })
    });
    ui.jobs.push(job);
    Ok(())
}

fn expand_home(name: &str) -> PathBuf {
    if let Some(rest) = name.strip_prefix("~/")
        && let Some(home) = env::home_dir()
    {
        return home.join(rest);
    }
    PathBuf::from(name)
}

fn write(workspace: &Workspace, capture: &Capture, request: export::Request, path: &Path) -> Result<Written> {
    if let Some(format) = Format::of_path(path) {
        let frame_count = export::to_file(workspace, capture, &request, format, path)?;
        return Ok(Written::Export { frame_count });
    }
    let request = share::Request { query: request.query, redaction: request.redaction, ..Default::default() };
    Ok(Written::Copy(share::to_file(workspace, capture, &request, path)?))
}

impl Written {
    fn size_summary(&self) -> String {
        match self {
            Self::Export { frame_count } => units::count(*frame_count, "frame"),
            Self::Copy(report) => report.size_summary.to_string(),
        }
    }
}
