//! `mcpsnoop doctor`.

use super::flags;
use super::output::Output;
use super::status::Status;
use crate::app::Workspace;
use crate::app::doctor::{self, Request};
use crate::app::wrap::{Client, Search};
use crate::view::{self, Page};
use anyhow::Result;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// Take the sessions that were active within this time, such as 2h or 30d [default: 7d]
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
    /// Only this client's servers: claude-desktop, claude-code, cursor, vscode, windsurf, codex,
    /// gemini-cli, zed, opencode, copilot-cli, cline or goose
    #[arg(long, value_name = "NAME", value_parser = Client::named)]
    client: Option<&'static Client>,
    /// Read only this config file, which may be anywhere
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Show every finding in full, and not only the first three
    #[arg(short, long)]
    all: bool,
    #[command(flatten)]
    format: flags::ReportFormat,
    #[command(flatten)]
    slow: flags::Slow,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let request = Request {
        since: args.since.unwrap_or(Request::default().since),
        search: Search { client: args.client, config: args.config, scope: None },
    };
    let report = doctor::run(&args.slow.apply_to(workspace), &request, &AtomicBool::new(false))?;
    let mut out = Output::new();
    let printed = if args.format.is_json() {
        out.json(&report)
    } else {
        let mut page = Page::new(out.report_width());
        view::doctor::report(&report, args.all, out.full_width(), &mut page);
        out.page(&page)
    };
    Status::of_verdict(report.verdict(), printed)
}
