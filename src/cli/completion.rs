//! What is generated from the command line's own definition.

use super::output::Output;
use super::status::Status;
use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;
use std::io::Write;
use std::path::Path;

pub fn print_script(mut cli: Command, shell: Shell) -> Result<Status> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "mcpsnoop", &mut script);
    let mut out = Output::new();
    out.exact_bytes(&script)?;
    out.flush()?;
    Ok(Status::Success)
}

pub fn write_man_pages(cli: Command, folder: &Path) -> Result<Status> {
    let cannot_write = || format!("cannot write to {}", folder.display());
    std::fs::create_dir_all(folder).with_context(cannot_write)?;
    clap_mangen::generate_to(cli, folder).with_context(cannot_write)?;
    Ok(Status::Success)
}

pub fn print_version(cli: &Command) -> Result<Status> {
    let mut out = Output::new();
    out.exact_bytes(cli.render_version().as_bytes())?;
    out.flush()?;
    Ok(Status::Success)
}
