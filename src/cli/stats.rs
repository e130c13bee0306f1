//! `mcpsnoop stats`.

use super::flags;
use super::output::Output;
use super::status::Status;
use crate::app::{Workspace, stats};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: flags::Capture,
    #[command(flatten)]
    filter: flags::Filter,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Count the tokens that each tool's definition and results take in a model's context
    #[arg(long)]
    tokens: bool,
    #[command(flatten)]
    slow: flags::Slow,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let workspace = args.slow.apply_to(workspace);
    let request = stats::Request { query: args.filter.query()?, count_tokens: args.tokens };
    let analysis = workspace.find(&args.capture.name())?.analyze(&workspace)?;
    let stats = stats::run(&analysis, &request)?;
    let mut out = Output::new();
    if args.json {
        out.json(&stats)?;
    } else {
        out.page(&stats::page(&analysis, &stats, out.report_width()))?;
    }
    Ok(Status::Success)
}
