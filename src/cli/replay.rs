//! `mcpsnoop replay`.

use super::flags;
use super::output::{self, Output};
use super::status::Status;
use crate::app::Workspace;
use crate::app::replay::{self, Argument, Choice, Failing, Plan, Replayed, Server};
use crate::session::Session;
use crate::text::units;
use crate::view::{Line, Page, Tone};
use anyhow::Result;
use serde::Serialize;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: flags::Capture,
    #[command(flatten)]
    filter: flags::Filter,
    /// Send only the call that the frame with this number belongs to, or each call of its batch
    #[arg(long, value_name = "NUMBER", conflicts_with_all = ["filter", "tool"])]
    frame: Option<u64>,
    /// Make a new call to this tool, with example arguments made from its schema
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Set an argument of the call, to JSON or to text
    #[arg(long, value_name = "NAME=VALUE")]
    arg: Vec<Argument>,
    /// Send only lists, reads, and calls to tools that are marked read-only
    #[arg(long)]
    read_only: bool,
    /// List what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Exit with 1 only if there is a regression, and not for a harmless difference
    #[arg(long)]
    exit_code: bool,
    /// Use the recorded command or URL without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    server: flags::Server,
    /// How long one call may take [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    compare: flags::Compare,
    #[command(flatten)]
    record: flags::Record,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let query = args.filter.query()?;
    let choice = match (args.frame, args.tool) {
        (Some(number), _) => Choice::Frame(number),
        (None, Some(name)) => Choice::Tool { name, client: query },
        (None, None) => Choice::Matching(query),
    };
    let analysis = workspace.find(&args.capture.name())?.analyze(workspace)?;
    let recorded = &*analysis.session;
    let mut plan = replay::plan(&analysis, &choice, args.read_only)?;
    plan.apply_arguments(recorded, &args.arg)?;
    let server = replay::server(workspace, recorded, args.server.given()?);

    let mut out = Output::new();
    if args.dry_run {
        if args.json {
            out.json(&DryRun { calls: &plan.steps, unsent: &plan.withheld, changes: [] })?;
        } else {
            out.page(&dry_run_page(recorded, &plan, server, out.full_width()))?;
        }
        return Ok(Status::Success);
    }

    let server = server?;
    replay::ensure_has_calls(&plan)?;
    output::aside(&notice(recorded, &plan, &server, &choice));
    if server.is_from_capture && !args.yes {
        output::confirm(&format!("Send {}?", units::count(plan.steps.len(), "call")))?;
    }
    let failing = match args.compare.gate() {
        Some(gate) => Failing::Only(gate),
        None if args.exit_code => Failing::Regressions,
        None => Failing::Differences,
    };
    let options = replay::Options {
        timeout: args.timeout.unwrap_or(replay::DEFAULT_TIMEOUT),
        record: args.record.options(),
        compare: args.compare.options(),
        failing,
    };
    let interrupted = catch_interruption()?;
    let replayed = replay::run(workspace, recorded, &plan, &server, options, &interrupted)?;
    let printed = if args.json {
        out.json(&replayed)
    } else {
        out.page(&report(&replayed, recorded, &choice, out.report_width())?)
    };
    Status::of_verdict(replayed.verdict(), printed)
}

/// What `--dry-run --json` prints.
#[derive(Serialize)]
struct DryRun<'a, Step> {
    calls: &'a [Step],
    unsent: &'a [String],
    /// Always empty, so that a script can read it like the result of a real replay.
    changes: [(); 0],
}

fn dry_run_page(recorded: &Session, plan: &Plan, server: Result<Server>, width: usize) -> Page {
    let mut page = Page::new(width);
    match server {
        Ok(server) => server.describe(recorded, &mut page),
        Err(error) => page.field("server", Line::of(Tone::Warning, format!("{error:#}"))),
    }
    plan.describe(&mut page);
    page
}

/// True if the user chose so few calls that each is shown.
fn shows_each_call(choice: &Choice) -> bool {
    !matches!(choice, Choice::Matching(_))
}

/// What is about to happen.
fn notice(recorded: &Session, plan: &Plan, server: &Server, choice: &Choice) -> Page {
    let mut page = Page::new(usize::MAX);
    server.describe(recorded, &mut page);
    if shows_each_call(choice) {
        for step in plan.steps.iter().filter(|step| !step.is_setup) {
            page.field("sends", step.line());
        }
    }
    page.line(replay::SIDE_EFFECTS);
    page
}

fn report(replayed: &Replayed, recorded: &Session, choice: &Choice, width: usize) -> Result<Page> {
    let mut page = Page::new(width);
    replayed.describe(recorded, &mut page);
    if !shows_each_call(choice) {
        return Ok(page);
    }
    for call in &replayed.calls {
        page.heading("New result");
        for line in replay::readable_reply(&replayed.session, call.new)?.lines() {
            page.line(line);
        }
    }
    Ok(page)
}

/// The flag is set by Ctrl-C and its like, so that the server can be ended in good order.
fn catch_interruption() -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
    }
    Ok(interrupted)
}
