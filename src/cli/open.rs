use super::capture::WithinLog;
use super::{Status, flags};
use crate::record::Recording;
use crate::source::{Source, Update};
use crate::tui::{self, Options, Subject};
use anyhow::{Context, Result};
use std::path::PathBuf;

/// How many sessions of one log are opened, since each holds a file open.
const LOGGED_LIMIT: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// Files, - for stdin, session ids or labels [default: the newest session]
    #[arg(value_name = "CAPTURE")]
    captures: Vec<PathBuf>,
    #[command(flatten)]
    slow: flags::Slow,
    #[command(flatten)]
    session: WithinLog,
    #[command(flatten)]
    server: flags::Server,
    #[command(flatten)]
    redact: flags::Redact,
}

fn options(slow: &flags::Slow, server: crate::replay::Given, redact: &flags::Redact) -> Options {
    Options {
        slow: slow.threshold(),
        server,
        recording: Recording {
            redaction: redact.redaction(),
            store: super::store(),
            label: None,
            destination: Default::default(),
        },
    }
}

pub fn run(args: Args) -> Result<Status> {
    tui::ensure_terminal()?;
    let names =
        args.captures.iter().map(|name| Some(name.as_path())).chain(args.captures.is_empty().then_some(None));
    let mut files = Vec::new();
    for opened in names
        .map(|name| args.session.find_up_to(LOGGED_LIMIT, name))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
    {
        let opened = opened.redacted(args.redact.redaction().given)?;
        // What is no capture is refused in a line, before the screen is taken over.
        let _: Update = Source::new(opened.file.clone()).next_update().with_context(|| opened.name())?;
        files.push((opened.name(), opened.file));
    }
    tui::run(Subject::Files(files), options(&args.slow, args.server.given()?, &args.redact))?;
    Ok(Status::Fine)
}

/// The UI on the state folder.
pub fn watch(slow: &flags::Slow, awaited: Option<String>) -> Result<Status> {
    tui::ensure_terminal()?;
    tui::run(
        Subject::Store { store: crate::cli::store()?, awaited },
        options(slow, Default::default(), &Default::default()),
    )?;
    Ok(Status::Fine)
}
