//! `mcpsnoop wrap` and `mcpsnoop unwrap`.

mod changes;
mod listing;
mod words;

use super::output::{self, Output};
use super::status::Status;
use crate::app::Workspace;
use crate::app::wrap::{self, Client, Direction, Request, Search, Setup};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Servers, by their names in the client's config [default: only list them]
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// Every server, or every server that has one of these names
    #[arg(long)]
    all: bool,
    /// Look only in this client's configs: claude-desktop, claude-code, cursor, vscode, windsurf, codex,
    /// gemini-cli, zed, opencode, copilot-cli, cline or goose
    #[arg(long, value_name = "NAME", value_parser = Client::named)]
    client: Option<&'static Client>,
    /// Look only in this config file, which may be anywhere
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only the servers of this scope: user, project, or a project's folder in Claude Code's own file
    #[arg(long)]
    scope: Option<String>,
    /// Print the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// List the servers as a JSON array
    #[arg(long, conflicts_with_all = ["servers", "all"])]
    json: bool,
}

pub fn run(workspace: &Workspace, args: Args, direction: Direction) -> Result<Status> {
    let setup =
        Setup::load(workspace, Search { client: args.client, config: args.config, scope: args.scope })?;
    let mut out = Output::new();
    if !args.servers.is_empty() || args.all {
        let request = Request { direction, names: args.servers, all: args.all, dry_run: args.dry_run };
        let changes = wrap::run(workspace, &setup, &request)?;
        out.page(&changes::page(&changes, &request))?;
        return Ok(if changes.has_failed { Status::Error } else { Status::Success });
    }

    let listed = wrap::list(workspace, &setup);
    if args.json {
        out.json(&listing::json(&listed))?;
    } else {
        out.page(&listing::page(&listed, out.full_width()))?;
    }
    if listed.is_empty() {
        output::note(setup.why_empty());
    } else if !args.json {
        output::note(listing::next_step(&listed));
    }
    Ok(Status::Success)
}
