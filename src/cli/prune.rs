//! `mcpsnoop prune`.

use super::output::{self, Output};
use super::status::Status;
use crate::app::Workspace;
use crate::app::prune::{self, Age, Entry, Size};
use crate::text::units;
use crate::view::{Line, Page, Table};
use anyhow::Result;

/// How many sessions are listed above the question.
const LISTED_LIMIT: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Remove the sessions that were last written longer ago than this, as in 30d
    #[arg(long, value_name = "AGE")]
    older_than: Option<Age>,
    /// Remove the oldest sessions until the rest fit in this size, as in 2gb
    #[arg(long, value_name = "SIZE")]
    max_size: Option<Size>,
    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let pruning = prune::plan(workspace, args.older_than, args.max_size)?;
    let left = units::size(pruning.bytes_left);
    let mut out = Output::new();
    let mut page = Page::new(out.full_width());
    if pruning.to_delete.is_empty() {
        page.line(format!("Nothing to remove; the sessions take {left}."));
    } else if args.dry_run {
        page.table(table(&pruning.to_delete));
        page.line(format!("Would remove {}, leaving {left}.", amount(&pruning.to_delete)));
    } else {
        if !args.yes {
            confirm(&pruning.to_delete, out.full_width())?;
        }
        let removed = pruning.execute()?;
        page.line(format!("Removed {}, leaving {left}.", amount(&removed)));
    }
    out.page(&page)?;
    Ok(Status::Success)
}

fn confirm(entries: &[Entry], width: usize) -> Result<()> {
    let mut page = Page::new(width);
    page.table(table(&entries[..entries.len().min(LISTED_LIMIT)]));
    output::aside(&page);
    output::confirm(&format!("Remove {} for good?", amount(entries)))
}

fn table(entries: &[Entry]) -> Table {
    let mut table = Table::new(["", "", "", ">"]);
    for entry in entries {
        let name = entry.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let label = prune::label_of(entry).unwrap_or_default();
        let modified = units::date_and_time(entry.modified.into());
        table.row([name, label, modified, units::size(entry.bytes)].map(Line::from));
    }
    table
}

/// `3 sessions (41kB)`.
fn amount(entries: &[Entry]) -> String {
    let bytes = entries.iter().map(|entry| entry.bytes).sum();
    format!("{} ({})", units::count(entries.len(), "session"), units::size(bytes))
}
