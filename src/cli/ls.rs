//! `mcpsnoop ls`.

use super::output::{self, Output};
use super::status::Status;
use crate::app::Workspace;
use crate::app::list::{self, Listed, Listing};
use crate::text::{self, units};
use crate::view::{Line, Page, Table, Tone};
use anyhow::Result;

/// How many sessions a terminal gets without `--all`.
const SCREENFUL: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// List every session; a terminal otherwise gets the newest 40
    #[arg(short, long)]
    all: bool,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let mut out = Output::new();
    let limit = if args.all || args.json || !out.is_terminal() { usize::MAX } else { SCREENFUL };
    let listing = list::run(workspace, limit)?;
    if args.json {
        out.json(&listing.sessions)?;
    } else if listing.sessions.is_empty() {
        output::note(&listing.advice);
    } else {
        let mut page = Page::new(out.full_width());
        page.table(table(&listing.sessions));
        out.page(&page)?;
        output::note(totals(&listing, limit));
    }
    Ok(Status::Success)
}

fn table(sessions: &[Listed]) -> Table {
    let mut table = Table::new(["ID", "LABEL", "STARTED", "VIA", ">FRAMES", ">SIZE", "FAULTS", ""]);
    for session in sessions {
        table.row([
            Line::from(session.id.as_str()),
            session.label.as_str().into(),
            units::date_and_time(session.started).into(),
            session.transport.into(),
            session.frames.to_string().into(),
            units::size(session.bytes).into(),
            faults(session),
            remark(session),
        ]);
    }
    table
}

fn faults(session: &Listed) -> Line {
    match &session.faults {
        None => Line::of(Tone::Dim, "?"),
        Some(rules) if rules.is_empty() => Line::of(Tone::Dim, "-"),
        Some(rules) => Line::of(Tone::Error, text::some_of(rules, 1)),
    }
}

fn remark(session: &Listed) -> Line {
    let mut remark = Line::default();
    if session.live {
        remark.push(Tone::Good, "live ");
    }
    if session.replay {
        remark.push(Tone::Dim, "replay");
    } else if session.is_logged {
        remark.push(Tone::Dim, "Go log");
    }
    remark
}

fn totals(listing: &Listing, limit: usize) -> String {
    let is_cut = listing.sessions.len() == limit && listing.file_count > limit;
    let count = if is_cut {
        format!("the newest {limit} of {} (--all lists them)", units::count(listing.file_count, "session"))
    } else {
        units::count(listing.sessions.len(), "session")
    };
    format!("{count}, {} in {}", units::size(listing.bytes), listing.folder.display())
}
