//! `mcpsnoop replay`.

use super::output::{self, Output};
use super::status::Status;
use super::{flags, interruption};
use crate::app::Workspace;
use crate::app::replay::{self, Argument, Choice, Exclusions, Failing, Plan, Replayed, Server, Timeouts};
use crate::session::Session;
use crate::text::units;
use crate::view::{Line, Page, Tone};
use anyhow::Result;
use serde::Serialize;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Junit,
}

#[derive(clap::Args)]
#[command(mut_arg("write", |write| write.visible_alias("out")))]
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
    /// Send no call to this tool
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "tool")]
    skip_tool: Vec<String>,
    /// Send a call even if an argument was redacted, with the placeholder in it
    #[arg(long)]
    allow_redacted: bool,
    /// List what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Exit with 1 only if there is a regression, and not for a harmless difference
    #[arg(long)]
    exit_code: bool,
    /// Use the recorded command or URL without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    server: flags::Server,
    /// How long one call may take, or with --wait the whole replay [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// How long one call may take
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    wait: Option<Duration>,
    #[command(flatten)]
    compare: flags::Compare,
    #[command(flatten)]
    record: flags::Record,
}

impl Args {
    fn timeouts(&self) -> Timeouts {
        let default = Timeouts::default();
        match self.wait {
            Some(call) => Timeouts { call, whole_run: self.timeout.unwrap_or(default.whole_run) },
            None => Timeouts { call: self.timeout.unwrap_or(default.call), ..default },
        }
    }

    fn failing(&self) -> Failing {
        match self.compare.gate() {
            Some(gate) => Failing::Only(gate),
            None if self.exit_code => Failing::Regressions,
            None => Failing::Differences,
        }
    }
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let query = args.filter.query()?;
    let format = if args.json { Format::Json } else { args.format };
    let timeouts = args.timeouts();
    let failing = args.failing();
    let exclusions = Exclusions {
        read_only: args.read_only,
        skipped_tools: args.skip_tool,
        allows_redacted: args.allow_redacted,
    };
    let choice = match (args.frame, args.tool) {
        (Some(number), _) => Choice::Frame(number),
        (None, Some(name)) => Choice::Tool { name, client: query },
        (None, None) => Choice::Matching(query),
    };
    let analysis = workspace.find(&args.capture.name())?.analyze(workspace)?;
    let recorded = &*analysis.session;
    let mut plan = replay::plan(&analysis, &choice, &exclusions)?;
    plan.apply_arguments(recorded, &args.arg)?;
    let server = replay::server(workspace, recorded, args.server.given()?);

    let mut out = Output::new();
    if args.dry_run {
        if format == Format::Json {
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
    let options =
        replay::Options { timeouts, record: args.record.options(), compare: args.compare.options(), failing };
    let interrupted = interruption::catch()?;
    let replayed = replay::run(workspace, recorded, &plan, &server, options, &interrupted)?;
    let printed = match format {
        Format::Text => out.page(&report(&replayed, recorded, &choice, out.report_width())?),
        Format::Json => out.json(&replayed),
        Format::Junit => out.xml(&replayed.junit(recorded)?),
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
