//! What went wrong, in one session or in all the recent ones.

use super::answer::Draft;
use super::shelf::{NO_SESSIONS, Shelf};
use super::shelved::Shelved;
use super::{WIDTH, frames};
use crate::analysis::check::{CheckedSession, Expectations, Finding, Findings, Gate, Unchecked};
use crate::app::{Analysis, stats};
use crate::json::Json;
use crate::session::{Call, FrameId, ItemKind, Session};
use crate::text::{self, units};
use crate::view::{self, Page};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

const RECENT: Duration = Duration::from_hours(7 * 24);
const SESSION_LIMIT: usize = 60;
const SESSIONS_PER_SERVER: usize = 10;
/// A larger capture takes too long to redact for a first look.
const SIZE_LIMIT: u64 = 4 << 20;

/// A session with no more frames than this is shown whole.
const WHOLE_LIMIT: usize = 45;
const FIRST_FRAMES: usize = 4;
const LAST_FRAMES: usize = 8;
const FRAMES_PER_FINDING: usize = 4;
const FINDINGS_WITH_FRAMES: usize = 5;
const TOOLS_SHOWN: usize = 8;
const DEFINITION_LIMIT: usize = 600;

pub fn of_one(analysis: &Analysis, draft: &mut Draft<'_>) -> Result<()> {
    let session = &*analysis.session;
    let stats = stats::run(analysis, &stats::Request::default())?;
    let findings = analysis.findings()?;

    let mut page = Page::new(WIDTH);
    view::overview::describe(&stats.overview, session, &mut page);
    page.gap();
    report(findings.clone(), &mut page);
    page.gap();
    view::stats::figures(&stats, session, &mut page);
    page.gap();
    draft.add_page(&page);

    let first_calls = first_call_of_each_tool(session);
    write_definitions(session, &first_calls, draft);
    let shown = telling_frames(session, findings, &first_calls);
    if shown.len() < session.frame_count() {
        draft.add_line(
            "Only some frames follow: the first, the last, those of findings, and each tool's first call.",
        );
    }
    draft.add_line(frames::LEGEND);
    draft.add_rows(&shown, |&frame| frames::line(analysis, frame))?;
    draft.advise(
        "Findings come from rules, which miss wrong answers and can mistake a cause. Confirm with read_frame, \
         and set a failed call beside one that worked.",
    );
    Ok(())
}

fn first_call_of_each_tool(session: &Session) -> Vec<&Call> {
    let mut seen = HashSet::default();
    let calls = session.calls().map(|(_, call)| call);
    calls.filter(|call| call.tool.is_some_and(|tool| seen.insert(tool))).take(TOOLS_SHOWN).collect()
}

/// What a tool promises is often half of the cause.
fn write_definitions(session: &Session, calls: &[&Call], draft: &mut Draft<'_>) {
    for call in calls {
        let name = session.call_name(call);
        let Some(tool) = session.catalog.get(ItemKind::Tool, name) else { continue };
        let definition = tool.definition.json();
        let description = definition.str_at(&["description"]).unwrap_or_default();
        let schema =
            definition.get("inputSchema").unwrap_or(Json::EMPTY_OBJECT).without(&["$schema", "type"]);
        let line = format!("Tool {name}: {description} {}", schema.json().compact());
        draft.add_line(&text::excerpt(&line, DEFINITION_LIMIT));
    }
}

fn telling_frames(session: &Session, findings: &Findings, first_calls: &[&Call]) -> Vec<FrameId> {
    if session.frame_count() <= WHOLE_LIMIT {
        return session.frame_ids().collect();
    }
    let mut frames: BTreeSet<_> = session.frame_ids().take(FIRST_FRAMES).collect();
    frames.extend(session.frame_ids().rev().take(LAST_FRAMES));
    for finding in findings.findings.iter().take(FINDINGS_WITH_FRAMES) {
        frames.extend(finding.marked.iter().take(FRAMES_PER_FINDING));
    }
    for call in first_calls {
        frames.insert(call.request);
        frames.extend(call.end);
    }
    frames.into_iter().collect()
}

pub fn of_recent(shelf: &mut Shelf, draft: &mut Draft<'_>) -> Result<()> {
    let sessions = shelf.sessions()?;
    let recent = recent_among(&sessions);
    match recent[..] {
        [] => {
            draft.advise(NO_SESSIONS);
            return Ok(());
        }
        [only] => return of_one(&*shelf.open(only)?, draft),
        _ => {}
    }

    let mut checks = Vec::new();
    let mut unchecked = Vec::new();
    for shelved in &recent {
        let name = format!("session {} of {}", shelved.start.id, shelved.start.label);
        if shelved.version().bytes > SIZE_LIMIT {
            unchecked.push(Unchecked::new(name, "it is large; diagnose it by its id"));
            continue;
        }
        match check(shelf, shelved) {
            Ok(checked) => checks.push(checked),
            Err(error) => unchecked.push(Unchecked::new(name, shelf.redact(&format!("{error:#}")))),
        }
    }
    let mut findings = Findings::together(checks);
    // What each session leaves open would crowd out the findings.
    findings.unchecked = unchecked;

    let mut page = Page::new(WIDTH);
    page.line(format!("The {} most recent of {}.", recent.len(), units::count(sessions.len(), "session")));
    report(findings, &mut page);
    draft.add_page(&page);
    draft.advise("For a session's frames and figures, call diagnose with its id or its server's label.");
    Ok(())
}

fn check(shelf: &mut Shelf, shelved: &Shelved) -> Result<CheckedSession> {
    let analysis = shelf.open(shelved)?;
    CheckedSession::of(&analysis.session, analysis.timing, &Expectations::default())
}

/// If nothing is recent, the newest count all the same. One busy server must not crowd out the others.
fn recent_among(sessions: &[Shelved]) -> Vec<&Shelved> {
    let is_recent = |shelved: &Shelved| shelved.is_named() || shelved.was_active_within(RECENT);
    let has_recent = sessions.iter().any(is_recent);
    let mut counts: HashMap<&str, usize> = HashMap::default();
    let mut recent = Vec::new();
    for shelved in sessions {
        let count = counts.entry(&shelved.start.label).or_default();
        if *count < SESSIONS_PER_SERVER && (is_recent(shelved) || !has_recent) && shelved.is_real_use() {
            *count += 1;
            recent.push(shelved);
        }
        if recent.len() == SESSION_LIMIT {
            break;
        }
    }
    recent
}

fn report(mut findings: Findings, page: &mut Page) {
    for finding in &mut findings.findings {
        point_to_tools(finding);
    }
    page.line(view::findings::summary(&findings, &Gate::default().verdict(&findings)));
    view::findings::details(&findings, page);
}

/// The model has tools in place of our commands.
fn point_to_tools(finding: &mut Finding) {
    static SHOW: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"`mcpsnoop show \S+ -f '?([^`']+)'?`").expect("the pattern is valid"));
    finding.fix = SHOW.replace_all(&finding.fix, "find_frames with the query `$1`").into_owned();
}
