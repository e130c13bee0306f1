//! `mcpsnoop demo`.

use super::status::Status;
use super::{flags, open, output};
use crate::app::{Workspace, demo};
use crate::tui;
use anyhow::{Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Record the session to this file, without the terminal UI
    #[arg(short, long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// Act as the demo's server, on stdio
    #[arg(long, conflicts_with = "write")]
    serve: bool,
    #[command(flatten)]
    slow: flags::Slow,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    if args.serve {
        demo::serve()?;
        return Ok(Status::Success);
    }
    if let Some(file) = &args.write {
        demo::record(workspace, file)?;
        let name = file.to_string_lossy();
        output::note(format_args!(
            "recorded the demo; next, try: mcpsnoop stats {}",
            shell_words::quote(&name)
        ));
        return Ok(Status::Success);
    }
    let has_terminal = tui::ensure_terminal().is_ok();
    ensure!(has_terminal, "the UI needs a terminal; without one use `mcpsnoop demo -w demo.mcpcap`");
    demo::start_in_background(workspace)?;
    open::watch(&args.slow.apply_to(workspace), Some(demo::LABEL.to_owned()))
}
