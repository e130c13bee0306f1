//! The command line. Each command has a file with its flags, and a `run` that makes one call to
//! `app` and prints the result.

mod baseline;
mod check;
mod completion;
mod demo;
mod diff;
mod doctor;
mod export;
mod flags;
mod http;
mod interruption;
mod ls;
mod mcp_server;
mod mock;
mod open;
mod output;
mod parse;
mod probe;
mod prune;
mod replay;
mod run;
mod share;
mod shim;
mod show;
mod stats;
mod status;
mod tip;
mod wrap;

use crate::app::Workspace;
use crate::app::wrap::Direction;
use anyhow::{Result, ensure};
use clap::{CommandFactory, Parser, Subcommand};
use status::Status;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

const USAGE: &str = "\
mcpsnoop [OPTIONS] -- SERVER...   run a stdio server, and record its traffic
       mcpsnoop                          watch live and past sessions
       mcpsnoop COMMAND";

const INTRODUCTION: &str = "\
To record a server, your client must start it as `mcpsnoop -- SERVER...`. There mcpsnoop is the shim: \
it passes every byte on unchanged, and saves a copy. `mcpsnoop wrap` makes that change to your client's \
config. Each run of a server is a session, and its file is a capture.

With nothing set up yet, try `mcpsnoop demo`. \
If something does not work, try `mcpsnoop doctor`.";

/// tcpdump and Wireshark for the Model Context Protocol
#[derive(Parser)]
#[command(name = "mcpsnoop", version, max_term_width = 100, override_usage = USAGE, after_help = INTRODUCTION)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    top_level: TopLevel,
}

// The flags that are taken without a command. A doc comment here would show in the help.
#[derive(Parser)]
struct TopLevel {
    /// The folder that holds sessions and settings [default: $MCPSNOOP_HOME, or ~/.local/state/mcpsnoop]
    #[arg(long, global = true, value_name = "FOLDER", display_order = 900)]
    home: Option<PathBuf>,
    #[command(flatten)]
    slow: flags::Slow,
    #[command(flatten)]
    shim: shim::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a built-in client and server, with nothing to set up
    Demo(demo::Args),
    /// Say what is wrong with your whole setup: every server, from clients' configs and recent sessions
    Doctor(doctor::Args),
    /// List the servers in your clients' configs, or make the clients record them
    Wrap(wrap::Args),
    /// Undo wrap
    Unwrap(wrap::Args),
    /// Start a client, and record its remote servers with their sign-in
    Run(run::Args),
    /// Record a server on HTTP, as a reverse proxy in front of it
    Http(http::Args),
    /// Open captures in the terminal UI
    Open(open::Args),
    /// List saved sessions
    Ls(ls::Args),
    /// Print a session's frames, one frame in full, or a stream's exact bytes
    Show(show::Args),
    /// Report calls, latencies and sizes, of one session or of many
    Stats(stats::Args),
    /// Say what went wrong, which side is at fault, and how to fix it
    Check(check::Args),
    /// Let your AI agent read the captures, as an MCP server on stdio
    McpServer(mcp_server::Args),
    /// Show, accept or forget changes to a server's tools
    Baseline(baseline::Args),
    /// Test a server with no client, and say in which clients it will work
    Probe(Box<probe::Args>),
    /// Say what changed between two sessions
    Diff(diff::Args),
    /// Send recorded calls to a server again, and compare the results
    Replay(Box<replay::Args>),
    /// Act as a server that answers from a capture
    Mock(mock::Args),
    /// Write a small copy of a capture without credentials, for a bug report
    Share(share::Args),
    /// Write a session as HTML, JSON, text, HAR or OpenTelemetry spans
    Export(export::Args),
    /// Remove finished sessions, by age or size
    Prune(prune::Args),
    /// Print a shell's completion script
    Completion { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man { folder: PathBuf },
    /// The same as --version
    #[command(hide = true)]
    Version,
}

pub fn main() -> ExitCode {
    let status = match run(parse::command_line()) {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => Status::Success,
        Err(error) => {
            output::note(format_args!("{error:#}"));
            Status::Error
        }
    };
    ExitCode::from(status as u8)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn run(cli: Cli) -> Result<Status> {
    let TopLevel { home, slow, shim } = cli.top_level;
    let workspace = Workspace::new(home, |note| output::note(note));
    match cli.command {
        Some(command) => {
            ensure!(
                !shim.is_given() && !slow.is_given(),
                "only --home may stand before a command; put other flags after it"
            );
            run_command(&workspace, command)
        }
        None if shim.is_given() => shim::run(&workspace, shim),
        None => open::watch(&slow.apply_to(&workspace), None),
    }
}

fn run_command(workspace: &Workspace, command: Command) -> Result<Status> {
    match command {
        Command::Demo(args) => demo::run(workspace, args),
        Command::Doctor(args) => doctor::run(workspace, args),
        Command::Wrap(args) => wrap::run(workspace, args, Direction::Wrap),
        Command::Unwrap(args) => wrap::run(workspace, args, Direction::Unwrap),
        Command::Run(args) => run::run(workspace, args),
        Command::Http(args) => http::run(workspace, args),
        Command::Open(args) => open::run(workspace, args),
        Command::Ls(args) => ls::run(workspace, args),
        Command::Show(args) => show::run(workspace, args),
        Command::Stats(args) => stats::run(workspace, args),
        Command::Check(args) => check::run(workspace, args),
        Command::McpServer(args) => mcp_server::run(workspace, args),
        Command::Baseline(args) => baseline::run(workspace, args),
        Command::Probe(args) => probe::run(workspace, *args),
        Command::Diff(args) => diff::run(workspace, args),
        Command::Replay(args) => replay::run(workspace, *args),
        Command::Mock(args) => mock::run(workspace, args),
        Command::Share(args) => share::run(workspace, args),
        Command::Export(args) => export::run(workspace, args),
        Command::Prune(args) => prune::run(workspace, args),
        Command::Completion { shell } => completion::print_script(Cli::command(), shell),
        Command::Man { folder } => completion::write_man_pages(Cli::command(), &folder),
        Command::Version => completion::print_version(&Cli::command()),
    }
}
