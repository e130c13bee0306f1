use super::capture::WithinLog;
use super::output::Output;
use super::{Status, flags};
use crate::analysis::diff::{Diff, Sides};
use crate::progress::Progress;
use crate::view;
use crate::view::Page;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The run that worked: a file, - for stdin, a session id or a label
    before: PathBuf,
    /// The run to compare with it
    after: PathBuf,
    /// Which session of a Go mcpsnoop log: once for both logs, or twice for each its own
    #[arg(long, value_name = "ID")]
    session: Vec<String>,
    /// Print one object
    #[arg(long)]
    json: bool,
    /// Exit with 1 if there is a regression
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    compare: flags::Compare,
}

pub fn run(args: Args) -> Result<Status> {
    let load =
        |name, session: Option<&String>| WithinLog { session: session.cloned() }.find(Some(name))?.load();
    let (before, after) =
        (load(&args.before, args.session.first())?, load(&args.after, args.session.last())?);
    let sessions = Sides { before: &before, after: &after };
    let progress = Progress::new("comparing", before.calls().len() + after.calls().len());
    let (diff, mut out) = (Diff::of(sessions, &args.compare.options(), &progress)?, Output::new());
    drop(progress);
    let printed = if args.json {
        out.json(&diff)
    } else {
        let mut page = Page::new(out.report_width());
        view::diff::summary(&diff, &diff.verdict(), sessions, &mut page);
        view::diff::changes(&diff, &mut page);
        out.page(&page)
    };
    let status = Status::of_verdict(diff.verdict(), printed)?;
    Ok(if args.exit_code { status } else { Status::Fine })
}
