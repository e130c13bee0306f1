//! `mcpsnoop diff`.

use super::flags;
use super::output::Output;
use super::status::Status;
use crate::analysis::diff::Sides;
use crate::app::{CaptureName, Workspace, diff};
use crate::view::{self, Page};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The session that worked: a capture's file, - for stdin, a session's id or a server's label
    before: PathBuf,
    /// The session to compare with it
    after: PathBuf,
    /// If the files are HARs, or logs of the Go program that is also called mcpsnoop: which of their
    /// sessions. Give it once for both files, or twice for each its own
    #[arg(long, value_name = "ID")]
    session: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Exit with 1 if there is a regression, and with 2 if too little could be compared to tell
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    compare: flags::Compare,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let before = CaptureName { name: Some(args.before), log_session: args.session.first().cloned() };
    let after = CaptureName { name: Some(args.after), log_session: args.session.last().cloned() };
    let gate = args.compare.gate();
    let is_gated = args.exit_code || gate.is_some();
    let compared = diff::run(workspace, Sides { before: &before, after: &after }, &args.compare.options())?;
    let verdict = compared.diff.verdict(&gate.unwrap_or_default());

    let mut out = Output::new();
    let printed = if args.json {
        out.json(&compared.diff)
    } else {
        let mut page = Page::new(out.report_width());
        view::diff::summary(&compared.diff, &verdict, compared.sessions(), &mut page);
        view::diff::changes(&compared.diff, &mut page);
        out.page(&page)
    };
    if !is_gated {
        return Status::of_printing(printed);
    }
    Status::of_verdict(verdict, printed)
}
