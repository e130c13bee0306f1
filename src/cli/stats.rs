//! `mcpsnoop stats`.

use super::flags;
use super::output::Output;
use super::status::Status;
use crate::app::{CaptureName, Selection, Workspace, stats};
use crate::view;
use anyhow::{Result, ensure};
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    captures: flags::Captures,
    /// Of several sessions, take only this server's. Alone, it takes all of that server's saved sessions
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    label: Option<String>,
    #[command(flatten)]
    filter: flags::Filter,
    #[command(flatten)]
    format: flags::ReportFormat,
    /// Count the tokens that each tool's definition and results take in a model's context
    #[arg(long)]
    tokens: bool,
    #[command(flatten)]
    slow: flags::Slow,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let workspace = args.slow.apply_to(workspace);
    let request = stats::Request { query: args.filter.query()?, count_tokens: args.tokens };
    let mut selection = args.captures.selection();
    if args.label.is_some() && !args.captures.is_given() {
        selection = Selection::Since(Duration::MAX);
    }
    let as_json = args.format.is_json();
    let mut out = Output::new();
    match workspace.only_name(&selection) {
        Some(name) if args.label.is_none() => of_one(&workspace, name, &request, as_json, &mut out)?,
        _ => {
            ensure!(
                !args.tokens,
                "--tokens takes one capture; `mcpsnoop doctor` counts the tokens of all servers"
            );
            let history = stats::of_many(&workspace, &selection, args.label.as_deref(), &request.query)?;
            if as_json {
                out.json(&history)?;
            } else {
                out.page(&view::history::page(&history, out.full_width()))?;
            }
        }
    }
    Ok(Status::Success)
}

fn of_one(
    workspace: &Workspace,
    name: &CaptureName,
    request: &stats::Request,
    as_json: bool,
    out: &mut Output,
) -> Result<()> {
    let analysis = workspace.find(name)?.analyze(workspace)?;
    let stats = stats::run(&analysis, request)?;
    if as_json {
        out.json(&stats)?;
    } else {
        out.page(&stats::page(&analysis, &stats, out.report_width()))?;
    }
    Ok(())
}
