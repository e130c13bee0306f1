//! `mcpsnoop run`.

mod summary;

use super::flags;
use super::output;
use super::status::Status;
use crate::app::Workspace;
use crate::app::run::{self, HostPattern, Request};
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The client's command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CLIENT")]
    client: Vec<OsString>,
    /// Also record the MCP servers on this host, besides those in your clients' configs
    #[arg(long, value_name = "HOST[:PORT]")]
    host: Vec<HostPattern>,
    /// Take the servers only from this config file, which may be anywhere
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Also trust the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    #[command(flatten)]
    record: flags::Record,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let request =
        Request { command: args.client, hosts: args.host, config: args.config, authority_file: args.ca };
    let report = run::run(workspace, request, args.record.options())?;
    for line in summary::lines(&report) {
        output::note(line);
    }
    report.exit()
}
