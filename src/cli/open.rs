//! `mcpsnoop open`, and `mcpsnoop` alone: the ways into the terminal UI.

use super::flags;
use super::status::Status;
use crate::app::replay::ServerOptions;
use crate::app::{Redaction, Workspace, open};
use crate::tui::{self, Options, Subject};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_arg("target", |target| target.alias("replay-target")))]
#[command(mut_arg("header", |header| header.alias("replay-header")))]
pub struct Args {
    /// Captures' files, - for stdin, sessions' ids or servers' labels [default: the newest session]
    #[arg(value_name = "CAPTURE")]
    captures: Vec<PathBuf>,
    #[command(flatten)]
    slow: flags::Slow,
    #[command(flatten)]
    log: flags::LogSession,
    #[command(flatten)]
    server: flags::Server,
    #[command(flatten)]
    redact: flags::Redact,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    tui::ensure_terminal()?;
    let workspace = args.slow.apply_to(workspace);
    let mut names: Vec<_> = args.captures.into_iter().map(|name| args.log.within(Some(name))).collect();
    if names.is_empty() {
        names.push(args.log.within(None));
    }
    let redaction = args.redact.redaction();
    let captures = open::captures(&workspace, &names, &redaction)?;
    let options = Options { workspace: workspace.silent(), server: args.server.given()?, redaction };
    tui::run(Subject::Captures(captures), options)?;
    Ok(Status::Success)
}

/// The UI on the state folder. It opens the next session with the label `awaited` by itself.
pub fn watch(workspace: &Workspace, awaited: Option<String>) -> Result<Status> {
    tui::ensure_terminal()?;
    let options = Options {
        workspace: workspace.silent(),
        server: ServerOptions::default(),
        redaction: Redaction::default(),
    };
    tui::run(Subject::StateFolder { awaited }, options)?;
    Ok(Status::Success)
}
