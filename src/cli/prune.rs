use super::Status;
use super::output::{self, Output};
use crate::store::EntryReader;
use crate::store::settings::{Age, Parsed, Retention, Settings, Size};
use crate::text::units;
use crate::view::{Line, Page, Table};
use anyhow::{Result, ensure};
use std::io::Write;

/// How many sessions are listed above the question.
const LISTED_LIMIT: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Remove what was last written longer ago than this, as in 30d
    #[arg(long, value_name = "AGE")]
    older_than: Option<Age>,
    /// Remove the oldest until the rest fits in this, as in 2gb
    #[arg(long, value_name = "SIZE")]
    max_size: Option<Size>,
    /// List what would go
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Status> {
    let retention = match (args.older_than.map(Parsed), args.max_size.map(Parsed)) {
        (None, None) => Settings::load(crate::cli::store().ok().as_ref())?.retention,
        (older_than, max_size) => Retention { older_than, max_size, keep_free: None },
    };
    ensure!(retention.has_limit(), "say what to remove, with --older-than 30d or --max-size 2gb");
    let (pruning, mut out) = (crate::cli::store()?.plan_pruning(&retention)?, Output::new());
    let (mut page, mut table) = (Page::new(out.columns.unwrap_or(usize::MAX)), Table::new(["", "", "", ">"]));
    for entry in pruning.doomed.iter().take(if args.dry_run { usize::MAX } else { LISTED_LIMIT }) {
        let label =
            EntryReader::default().read(&entry.path).pop().map(|saved| saved.start.label).unwrap_or_default();
        let name = entry.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        table.row(
            [name, label, units::date_and_time(entry.modified.into()), units::size(entry.bytes)]
                .map(Line::from),
        );
    }
    page.table(table);
    let amount = |count: usize, bytes| format!("{} ({})", units::count(count, "session"), units::size(bytes));
    let planned = amount(pruning.doomed.len(), pruning.doomed.iter().map(|entry| entry.bytes).sum());
    let left = units::size(pruning.bytes_left);
    if args.dry_run || pruning.doomed.is_empty() {
        page.line(if pruning.doomed.is_empty() {
            format!("Nothing to remove; the sessions take {left}.")
        } else {
            format!("Would remove {planned}, leaving {left}.")
        });
        return out.page(&page).map(|()| Status::Fine).map_err(Into::into);
    }
    if !args.yes {
        output::aside(&page);
        output::confirm(&format!("Remove {planned} for good?"))?;
    }
    let removed = pruning.carry_out()?;
    out.line(
        &format!(
            "Removed {}, leaving {left}.",
            amount(removed.len(), removed.iter().map(|entry| entry.bytes).sum())
        )
        .into(),
    )?;
    out.flush()?;
    Ok(Status::Fine)
}
