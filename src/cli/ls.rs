use super::Status;
use super::output::{self, Output};
use crate::analysis::stats::Overview;
use crate::source::{CaptureFile, tail};
use crate::store::{self, Saved};
use crate::text::units;
use crate::view::{Line, Page, Table, Tone};
use anyhow::Result;
use mcpcap::Traits;
use serde::Serialize;

const SCREENFUL: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// Print an array of objects
    #[arg(long)]
    json: bool,
    /// On a terminal, list more than the newest
    #[arg(short, long)]
    all: bool,
}

#[derive(Serialize)]
struct Listed {
    id: String,
    label: String,
    path: String,
    started: String,
    frames: u64,
    live: bool,
    transport: &'static str,
    bytes: u64,
    replay: bool,
}

impl Listed {
    fn of(saved: &Saved) -> Self {
        let file = CaptureFile::open(&saved.path).ok();
        Self {
            id: saved.start.id.clone(),
            label: saved.start.label.clone(),
            path: saved.path.to_string_lossy().into_owned(),
            started: units::rfc3339(units::wall(saved.start.wall)),
            frames: saved.logged_frames.or_else(|| tail::frame_count(file.as_ref()?).ok()).unwrap_or(0),
            live: file.is_some_and(|file| file.is_growing()),
            transport: Overview::transport(&saved.start),
            bytes: saved.path.metadata().map_or(0, |metadata| metadata.len()),
            replay: saved.start.traits.contains(Traits::REPLAY),
        }
    }
}

pub fn run(args: &Args) -> Result<Status> {
    let (store, mut out) = (crate::cli::store()?, Output::new());
    super::flags::settings_or_warning();
    let entries = store.entries()?;
    let limit = if args.all || args.json || out.columns.is_none() { usize::MAX } else { SCREENFUL };
    let sessions: Vec<_> = store::sessions(&entries).take(limit).collect();
    if args.json {
        out.json(&sessions.iter().map(Listed::of).collect::<Vec<_>>())?;
    } else if sessions.is_empty() {
        output::note(format_args!(
            "no sessions in {} yet; record one with: mcpsnoop -- SERVER",
            store.root().display()
        ));
    } else {
        let mut page = Page::new(out.columns.unwrap_or(usize::MAX));
        page.table(table(&sessions));
        out.page(&page)?;
        let count = match sessions.len() == limit && entries.len() > limit {
            true => {
                format!("the newest {limit} of {} (--all lists them)", units::count(entries.len(), "session"))
            }
            false => units::count(sessions.len(), "session"),
        };
        output::note(format_args!(
            "{count}, {} in {}",
            units::size(entries.iter().map(|entry| entry.bytes).sum()),
            store.sessions_folder().display()
        ));
    }
    Ok(Status::Fine)
}

fn table(sessions: &[Saved]) -> Table {
    let mut table = Table::new(["ID", "LABEL", "STARTED", "VIA", ">FRAMES", ">SIZE", ""]);
    for saved in sessions {
        let listed = Listed::of(saved);
        let kind = if listed.replay { "replay" } else { saved.logged_frames.map_or("", |_| "Go log") };
        let note = Line::of(Tone::Good, if listed.live { "live " } else { "" }).and(Tone::Dim, kind);
        let started = units::date_and_time(units::wall(saved.start.wall));
        let cells = [
            listed.id,
            listed.label,
            started,
            listed.transport.to_owned(),
            listed.frames.to_string(),
            units::size(listed.bytes),
        ];
        table.row(cells.map(Line::from).into_iter().chain([note]));
    }
    table
}
