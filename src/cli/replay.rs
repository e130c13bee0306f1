use super::capture::Capture;
use super::output::{self, Output};
use super::{Status, flags};
use crate::progress::Progress;
use crate::replay::{self, Argument, Plan, Replayed, Selection, Server};
use crate::session::Session;
use crate::text::units;
use crate::view::{Page, Tone};
use anyhow::{Result, bail};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    #[command(flatten)]
    filter: flags::Filter,
    /// Only the call that this frame belongs to
    #[arg(long, value_name = "N", conflicts_with_all = ["filter", "tool"])]
    frame: Option<u64>,
    /// Call this tool, with arguments sketched from its schema
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Set an argument, to JSON or to text
    #[arg(long, value_name = "NAME=VALUE")]
    arg: Vec<Argument>,
    /// Keep to lists, reads and tools marked read-only
    #[arg(long)]
    read_only: bool,
    /// List what would be sent
    #[arg(long)]
    dry_run: bool,
    /// Print one object
    #[arg(long)]
    json: bool,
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

pub fn run(args: Args) -> Result<Status> {
    let (query, session, mut out) = (args.filter.query()?, args.capture.load()?, Output::new());
    let analysis = flags::Slow::default().analysis(session);
    let session = analysis.session.clone();
    let calls = analysis.filter(&query)?.calls()?;
    let selection = match (args.frame, args.tool) {
        (Some(number), _) => Selection::of_frame(&session, number)?,
        (_, Some(tool)) => Selection::Tool(tool, calls),
        _ => Selection::Matching(calls),
    };
    let mut plan = Plan::new(&session, &selection, args.read_only)?;
    plan.supply(&session, &args.arg)?;
    let server = args.server.given()?.or_recorded(&session, crate::cli::store().ok().as_ref());
    if args.dry_run {
        rehearse(&session, &plan, server, args.json, &mut out)?;
        return Ok(Status::Fine);
    }
    let server = server?;
    if plan.steps.is_empty() {
        bail!("{}", crate::text::some_of(&plan.withheld, 5));
    }
    let mut notice = Page::new(usize::MAX);
    server.describe(&session, &mut notice);
    if let Some(step) = plan.steps.last().filter(|_| !matches!(selection, Selection::Matching(_))) {
        notice.field("sends", step.line());
    }
    notice.line(replay::SIDE_EFFECTS);
    output::aside(&notice);
    if server.is_from_capture && !args.yes {
        output::confirm(&format!("Send {}?", units::count(plan.steps.len(), "call")))?;
    }

    let timeout = args.timeout.unwrap_or(replay::DEFAULT_TIMEOUT);
    let options =
        replay::Options { timeout, recording: args.record.recording(), compare: args.compare.options() };
    let replayed = replay::run(
        &session,
        &plan,
        &server,
        &options,
        (&*interruption()?, &Progress::new("replaying", plan.steps.len())),
    )?;
    let printed = match args.json {
        true => out.json(&replayed),
        false => out.page(&page(
            &replayed,
            &session,
            !matches!(selection, Selection::Matching(_)),
            out.report_width(),
        )?),
    };
    Status::of_verdict(replayed.verdict(), printed)
}

fn rehearse(
    session: &Session,
    plan: &Plan,
    server: Result<Server>,
    as_json: bool,
    out: &mut Output,
) -> Result<()> {
    if as_json {
        #[derive(serde::Serialize)]
        struct Rehearsal<'a, Step> {
            calls: &'a [Step],
            unsent: &'a [String],
            changes: [(); 0],
        }
        return Ok(out.json(&Rehearsal { calls: &plan.steps, unsent: &plan.withheld, changes: [] })?);
    }
    let mut page = Page::new(out.columns.unwrap_or(usize::MAX));
    match server {
        Ok(server) => server.describe(session, &mut page),
        Err(error) => page.field("server", crate::view::Line::of(Tone::Warning, format!("{error:#}"))),
    }
    plan.describe(&mut page);
    Ok(out.page(&page)?)
}

fn page(replayed: &Replayed, recorded: &Session, is_one_call: bool, width: usize) -> Result<Page> {
    let mut page = Page::new(width);
    replayed.describe(recorded, &mut page);
    if let Some(&(_, call)) = replayed.calls.last().filter(|_| is_one_call) {
        page.heading("New result");
        replay::readable_reply(&replayed.session, call)?.lines().for_each(|line| page.line(line));
    }
    Ok(page)
}

/// Set by Ctrl-C and its like, so that the server is ended in good order.
fn interruption() -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
    }
    Ok(interrupted)
}
