//! `mcpsnoop mock`.

use super::flags;
use super::status::Status;
use crate::app::{Workspace, mock};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A capture's file, a session's id or a server's label
    capture: PathBuf,
    #[command(flatten)]
    log: flags::LogSession,
    #[command(flatten)]
    filter: flags::Filter,
    /// Serve HTTP on this address, instead of stdio: :PORT for this machine only, or HOST:PORT
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Keep the recorded delays, and hang where the server hung
    #[arg(long)]
    timing: bool,
    /// Which calls to answer
    #[arg(long = "match", value_name = "HOW", value_enum, default_value = "exact")]
    matching: mock::Matching,
    /// Misbehave on each call of a tool: hang, error, crash, garbage or delay:2s. In place of a tool, name a
    /// method such as initialize, or * for every tool
    #[arg(long, value_name = "TOOL=FAULT")]
    fault: Vec<mock::Fault>,
    /// Does nothing, since a redacted capture is always served. The Go mcpsnoop needs it
    #[arg(long = "allow-redacted", hide = true)]
    _allow_redacted: bool,
    #[command(flatten)]
    allow: flags::Allow,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let request = mock::Request {
        capture: args.log.within(Some(args.capture)),
        query: args.filter.query()?,
        options: mock::Options { matching: args.matching, keeps_timing: args.timing, faults: args.fault },
        listen: args.listen.map(|address| args.allow.listen_on(address)),
    };
    mock::run(workspace, request)?;
    Ok(Status::Success)
}
