//! The command line: one file for each command, with flags in and an exit status out.

mod capture;
mod check;
mod completion;
mod demo;
mod diff;
mod export;
mod flags;
mod http;
mod ls;
mod mock;
mod open;
mod output;
mod prune;
mod replay;
mod share;
mod shim;
mod show;
mod stats;
mod wrap;

use crate::analysis::Verdict;
use crate::store::{NoStore, Store};
use anyhow::{Result, bail};
use clap::{Parser, Subcommand};
use std::io;
use std::process::ExitCode;

/// tcpdump and Wireshark for the Model Context Protocol
#[derive(Parser)]
#[command(name = "mcpsnoop", version, args_conflicts_with_subcommands = true, max_term_width = 100)]
#[command(
    override_usage = "mcpsnoop [OPTIONS] -- SERVER...   record a stdio server\n       mcpsnoop                          watch live and past sessions\n       mcpsnoop COMMAND"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    bare: Bare,
}

// What is taken without a command.
#[derive(Parser)]
struct Bare {
    /// The state folder of the shim or the UI; commands take it from MCPSNOOP_HOME [default: ~/.local/state/mcpsnoop]
    #[arg(long, value_name = "FOLDER")]
    home: Option<std::path::PathBuf>,
    #[command(flatten)]
    slow: flags::Slow,
    #[command(flatten)]
    shim: shim::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a built-in client and server, with nothing to set up
    Demo(demo::Args),
    /// List the servers in your clients' configs, or put the shim before them
    Wrap(wrap::Args),
    /// Take the shim out of your clients' configs again
    Unwrap(wrap::Args),
    /// Record a server on HTTP, as a reverse proxy in front of it
    Http(http::Args),
    /// Look through captures in the terminal UI
    Open(open::Args),
    /// List saved sessions
    Ls(ls::Args),
    /// Print frames, one frame in full, or a stream's exact bytes
    Show(show::Args),
    /// Report calls, latencies and sizes
    Stats(stats::Args),
    /// Say what went wrong, which side is at fault, and how to fix it
    Check(check::Args),
    /// Say what changed between two sessions
    Diff(diff::Args),
    /// Send recorded calls to a server again, and compare the results
    Replay(Box<replay::Args>),
    /// Serve a capture as an MCP server
    Mock(mock::Args),
    /// Write a small copy without credentials, for a bug report
    Share(share::Args),
    /// Write HTML, JSON, text, HAR or OpenTelemetry spans
    Export(export::Args),
    /// Remove finished sessions, by age or size
    Prune(prune::Args),
    /// Print a shell's completion script
    Completion { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man { folder: std::path::PathBuf },
}

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Fine = 0,
    /// Findings or differences.
    Found = 1,
    Failed = 2,
}

impl Status {
    /// A verdict stands even if its reader has left before the end of the report.
    fn of_verdict(verdict: Verdict, printed: io::Result<()>) -> Result<Self> {
        if let Err(error) = printed
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            return Err(error.into());
        }
        match verdict {
            Verdict::Passed { .. } => Ok(Self::Fine),
            Verdict::Failed { .. } => Ok(Self::Found),
            Verdict::CouldNotJudge { reason } => bail!(reason),
        }
    }
}

static STORE: std::sync::OnceLock<Result<Store, NoStore>> = std::sync::OnceLock::new();

fn store() -> Result<Store, NoStore> {
    STORE.get_or_init(|| Store::locate(None)).clone()
}

fn run(cli: Cli) -> Result<Status> {
    let Bare { home, slow, shim } = cli.bare;
    STORE.get_or_init(|| Store::locate(home));
    match cli.command {
        None if shim.is_given() => shim::run(shim),
        None => open::watch(&slow, None),
        Some(Command::Demo(args)) => demo::run(&args),
        Some(Command::Open(args)) => open::run(args),
        Some(Command::Http(args)) => http::run(args),
        Some(Command::Ls(args)) => ls::run(&args),
        Some(Command::Show(args)) => show::run(&args),
        Some(Command::Stats(args)) => stats::run(&args),
        Some(Command::Check(args)) => check::run(args),
        Some(Command::Diff(args)) => diff::run(args),
        Some(Command::Replay(args)) => replay::run(*args),
        Some(Command::Mock(args)) => mock::run(args),
        Some(Command::Share(args)) => share::run(args),
        Some(Command::Export(args)) => export::run(args),
        Some(Command::Wrap(args)) => wrap::run(&args, wrap::Direction::Wrap),
        Some(Command::Unwrap(args)) => wrap::run(&args, wrap::Direction::Unwrap),
        Some(Command::Prune(args)) => prune::run(&args),
        Some(Command::Completion { shell }) => completion::run(shell),
        Some(Command::Man { folder }) => completion::write_man_pages(&folder),
    }
}

/// A stray word is a misspelt command or a server without its `--`, and clap suggests neither.
fn with_tip(mut error: clap::Error) -> clap::Error {
    use clap::error::{ContextKind, ContextValue};
    let stray = error.get(ContextKind::InvalidArg).map(ToString::to_string);
    let Some(word) = stray
        .filter(|word| error.kind() == clap::error::ErrorKind::UnknownArgument && !word.starts_with('-'))
    else {
        return error;
    };
    let (all, first) =
        (<Cli as clap::CommandFactory>::command(), std::env::args_os().nth(1).unwrap_or_default());
    let meant = all
        .get_subcommands()
        .map(clap::Command::get_name)
        .map(|name| (crate::text::align::likeness(name, &word), name))
        .max();
    let tip = match (all.find_subcommand(&first), meant) {
        (Some(command), _) if !command.get_arguments().any(clap::Arg::is_last_set) => return error,
        (None, Some((75.., name))) if *first == *word => format!("the command `{name}` may be meant"),
        _ => "a server's command goes after `--`".to_owned(),
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

pub fn main() -> ExitCode {
    // A server's start need not wait for the flags of every command to be set up.
    let cli = Bare::try_parse().map_or_else(
        |_| Cli::try_parse().unwrap_or_else(|error| with_tip(error).exit()),
        |bare| Cli { command: None, bare },
    );
    let status = run(cli).unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return Status::Fine;
        }
        output::note(format_args!("{error:#}"));
        Status::Failed
    });
    ExitCode::from(status as u8)
}
