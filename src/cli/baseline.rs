//! `mcpsnoop baseline`.

use super::flags;
use super::output::Output;
use super::status::Status;
use crate::app::Workspace;
use crate::app::baseline::{self, Action, Report, Request};
use crate::view::{Line, Page, Tone, verdict};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: flags::Capture,
    /// Make the session's tools the server's baseline
    #[arg(long)]
    accept: bool,
    /// Forget the server's baseline
    #[arg(long, conflicts_with = "accept")]
    reset: bool,
    /// Where baselines are kept [default: tool-baselines in the state folder]
    #[arg(long, value_name = "FOLDER")]
    baseline: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let action = match (args.accept, args.reset) {
        (true, _) => Action::Accept,
        (_, true) => Action::Reset,
        _ => Action::Show,
    };
    let report =
        baseline::run(workspace, &Request { capture: args.capture.name(), action, folder: args.baseline })?;
    let mut out = Output::new();
    let printed = if args.json { out.json(&report) } else { out.page(&page(&report, out.report_width())) };
    Status::of_verdict(report.verdict, printed)
}

fn page(report: &Report, width: usize) -> Page {
    let mut page = Page::new(width);
    page.line(verdict::headline(&report.verdict));
    for change in &report.changes {
        page.hanging(4, Line::from(format!("  {change}")));
        if !change.loosened.is_empty() {
            let claims = format!("    Loosened: it now claims less risk, {}", change.loosened.join(", "));
            page.line(Line::of(Tone::Warning, claims));
        }
    }
    if let Some(advice) = &report.advice {
        page.line(advice);
    }
    page.lines.push(Line::of(Tone::Dim, format!("File: {}", report.path)));
    page
}
