//! `mcpsnoop -- SERVER`.

use super::flags;
use super::status::Status;
use crate::app::{Workspace, record};
use anyhow::{Context, Result};
use std::ffi::OsString;

#[derive(clap::Args)]
pub struct Args {
    /// The server's command and its arguments
    #[arg(last = true, value_name = "SERVER")]
    server: Vec<OsString>,
    #[command(flatten)]
    record: flags::Record,
    #[command(flatten)]
    spans: flags::Spans,
}

impl Args {
    pub fn is_given(&self) -> bool {
        !self.server.is_empty() || self.has_flags()
    }

    pub fn has_flags(&self) -> bool {
        self.record.is_given() || self.spans.is_given()
    }

    /// The first word of the server's command, or nothing.
    pub fn program(&self) -> String {
        self.server.first().map(|word| word.to_string_lossy().into_owned()).unwrap_or_default()
    }
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let mut words = args.server.into_iter();
    let program =
        words.next().context("name the server to record after --, as in: mcpsnoop -- node server.js")?;
    let Err(error) =
        record::stdio(workspace, program, words.collect(), args.record.options(), args.spans.endpoint());
    Err(error)
}
