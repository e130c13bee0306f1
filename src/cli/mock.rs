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
    #[command(flatten)]
    allow: flags::Allow,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let request = mock::Request {
        capture: args.log.within(Some(args.capture)),
        query: args.filter.query()?,
        keep_timing: args.timing,
        listen: args.listen.map(|address| args.allow.listen_on(address)),
    };
    mock::run(workspace, request)?;
    Ok(Status::Success)
}
