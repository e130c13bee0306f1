//! `mcpsnoop mcp-server`.

use super::flags;
use super::status::Status;
use crate::app::Workspace;
use crate::app::agent::Agent;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A capture's file, or a folder of them, that the model may read besides the saved sessions
    #[arg(value_name = "CAPTURE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    slow: flags::Slow,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let agent = Agent::new(&args.slow.apply_to(workspace), args.paths)?;
    crate::mcp_server::serve(agent)?;
    Ok(Status::Success)
}
