//! Writing a session in other tools' formats, or posting it to an OpenTelemetry collector.

pub use crate::export::Format;
pub use crate::export::otlp::Collector;

use super::{Analysis, Capture, Redaction, Workspace};
use crate::export::{Export, har, html, json, otlp, text};
use crate::files::draft;
use crate::progress::Progress;
use crate::query::Query;
use crate::redact::Rules;
use crate::share;
use anyhow::{Context, Result, ensure};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

/// How long the calls of a live session gather before they are posted.
const POST_INTERVAL: Duration = Duration::from_millis(250);
const BUFFER_SIZE: usize = 256 << 10;

pub struct Request {
    pub query: Query,
    pub redaction: Redaction,
}

/// The format that was given, or else the one that the output's name ends in.
pub fn choose_format(given: Option<Format>, output: Option<&Path>) -> Result<Format> {
    ensure!(
        !output.is_some_and(share::has_copy_extension),
        "an export is no capture; `mcpsnoop share` writes .mcpcap and .zip"
    );
    let format = given.or_else(|| output.and_then(Format::of_path));
    format.context("say what to write with -T json, text, html, har or otlp")
}

/// Gives the number of frames that were written.
pub fn to_file(
    workspace: &Workspace,
    capture: &Capture,
    request: &Request,
    format: Format,
    path: &Path,
) -> Result<usize> {
    capture.check_overwrite(path)?;
    let analysis = load(workspace, capture, request)?;
    let export = select(workspace, &analysis, &request.query)?;
    let progress = workspace.progress("exporting", export.frames.len());
    draft::replace(path, |file| write(&analysis, &export, format, file, &progress))?;
    Ok(export.frames.len())
}

pub fn to_stream(
    workspace: &Workspace,
    capture: &Capture,
    request: &Request,
    format: Format,
    output: impl Write,
) -> Result<()> {
    let analysis = load(workspace, capture, request)?;
    let export = select(workspace, &analysis, &request.query)?;
    write(&analysis, &export, format, output, &Progress::hidden())
}

/// Posts a span for each call, and gives their number.
pub fn post(
    workspace: &Workspace,
    capture: &Capture,
    request: &Request,
    collector: &Collector,
) -> Result<usize> {
    let analysis = load(workspace, capture, request)?;
    otlp::post(&Export::of(&analysis.filter(&request.query)?)?, collector)
}

/// Like [`post`], but each call is posted when it ends, until the session does.
pub fn post_live(
    workspace: &Workspace,
    capture: &Capture,
    request: &Request,
    collector: &Collector,
) -> Result<usize> {
    let rules = workspace.redaction_rules(request.redaction.clone())?;
    let mut total = 0;
    post_as_calls_end(workspace, capture, rules, &request.query, collector, thread::sleep, |posted| {
        total += posted?;
        Ok(())
    })?;
    Ok(total)
}

/// `on_post` hears how many spans each post had, or why it failed. It stops the posting with an error.
pub(super) fn post_as_calls_end(
    workspace: &Workspace,
    capture: &Capture,
    rules: Rules,
    query: &Query,
    collector: &Collector,
    wait: impl Fn(Duration),
    mut on_post: impl FnMut(Result<usize>) -> Result<()>,
) -> Result<()> {
    let mut follower = otlp::Follower::new(rules);
    let wait = || wait(POST_INTERVAL);
    capture.follow(workspace, wait, |analysis| {
        let ended = follower.take_ended(&analysis.session);
        if ended.is_empty() {
            return Ok(());
        }
        on_post(follower.post(&ended, &analysis.filter(query)?, collector))
    })
}

fn load(workspace: &Workspace, capture: &Capture, request: &Request) -> Result<Analysis> {
    let rules = workspace.redaction_rules(request.redaction.clone())?;
    let mut capture = capture.redacted(rules, workspace)?;
    // An export goes to other people, so its findings name no file of this machine.
    capture.command_name = None;
    capture.analyze(workspace)
}

fn select<'a>(workspace: &Workspace, analysis: &'a Analysis, query: &'a Query) -> Result<Export<'a>> {
    let export = Export::of(&analysis.filter(query)?)?;
    if export.frames.is_empty() && !query.is_empty() {
        workspace.note("no frame matches the filter");
    }
    Ok(export)
}

pub fn write(
    analysis: &Analysis,
    export: &Export<'_>,
    format: Format,
    output: impl Write,
    progress: &Progress,
) -> Result<()> {
    let mut output = BufWriter::with_capacity(BUFFER_SIZE, output);
    match format {
        Format::Json => json::write(export, &mut output, progress)?,
        Format::Text => text::write(export, &mut output, progress)?,
        Format::Html => html::write(export, analysis.findings()?, &mut output, progress)?,
        Format::Har => har::write(export, &mut output)?,
        Format::Otlp => otlp::write(export, &mut output)?,
    }
    Ok(output.flush()?)
}
