//! `mcpsnoop share`.

use super::flags;
use super::output::{self, Output};
use super::status::Status;
use crate::app::Workspace;
use crate::app::share::{self, Report, Request};
use crate::view::{Line, Page, Tone};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: flags::Capture,
    /// Where to write the copy: NAME.mcpcap, NAME.zip for GitHub, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    filter: flags::Filter,
    /// A note for whoever opens the copy
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// Also drop the values of all arguments and results, and the text of stderr
    #[arg(long)]
    structure_only: bool,
    #[command(flatten)]
    slow: flags::Slow,
    #[command(flatten)]
    redact: flags::Redact,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let workspace = &args.slow.apply_to(workspace);
    let mut out = Output::new();
    let to_stdout = args.output.as_os_str() == "-";
    ensure!(!to_stdout || !out.is_terminal(), "a capture is not for a terminal; give -o a file");
    let request = Request {
        query: args.filter.query()?,
        redaction: args.redact.redaction(),
        comment: args.comment,
        structure_only: args.structure_only,
    };
    let capture = workspace.find(&args.capture.name())?;
    if to_stdout {
        let shared = share::copy(workspace, &capture, &request)?;
        shared.write_to(&mut out)?;
        output::aside(&page(&shared.report, &args.output, out.report_width()));
    } else {
        let report = share::to_file(workspace, &capture, &request, &args.output)?;
        out.page(&page(&report, &args.output, out.report_width()))?;
    }
    Ok(Status::Success)
}

fn page(report: &Report, path: &Path, width: usize) -> Page {
    let wrote = Line::of(Tone::Good, format!("Wrote {}", path.display()));
    let mut page = Page::new(width);
    page.line(wrote.and(Tone::Plain, format!(": {}", report.size_summary)));
    report.describe(&mut page);
    page
}
