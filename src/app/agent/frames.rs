//! A session's frames, a line for each or one in full.

use super::WIDTH;
use super::answer::Draft;
use crate::app::{Analysis, JsonPath, parse_query, show};
use crate::json::Json;
use crate::redact;
use crate::session::{FrameId, Kind, Time, summary};
use crate::text::{self, units};
use crate::view::Page;
use crate::view::detail::{self, Content};
use crate::view::row::Row;
use anyhow::{Context, Result, ensure};

pub const LEGEND: &str = "Frames (number, seconds since the start, → from the client or ← from the server):";

pub fn find(analysis: &Analysis, query: &str, draft: &mut Draft<'_>) -> Result<()> {
    let query = parse_query(query).context("bad query")?;
    let frames = analysis.filter(&query)?.frames()?;
    let session = &analysis.session;
    let total = units::count(session.frame_count(), "frame");
    draft.add_line(&format!(
        "{} of {total} match, in session {} ({}).",
        frames.len(),
        session.start.id,
        session.start.label
    ));
    if !frames.is_empty() {
        draft.add_line(LEGEND);
    }
    draft.add_rows(&frames, |&frame| line(analysis, frame))
}

/// `12 1.204 ← resp get_tide id=5 ERROR 15ms 129B: There is no such port.`
pub fn line(analysis: &Analysis, frame: FrameId) -> Result<String> {
    let session = &*analysis.session;
    let row = Row { session, frame, timing: analysis.timing };
    let kind = row.message().kind;
    let seconds = session[frame].time.since(Time::START).as_secs_f64();
    let mut words = vec![format!("{} {seconds:.3} {} {}", session.number(frame), row.arrow(), kind.name())];
    if row.name() != kind.name() {
        words.push(text::excerpt(row.name(), 100).into_owned());
    }
    if !row.id().is_empty() {
        words.push(format!("id={}", text::excerpt(&row.id(), 40)));
    }
    words.push(row.status().text().to_owned());
    if kind == Kind::Response {
        words.extend(row.duration().map(units::duration));
        words.push(row.size());
        words
            .extend(row.http_status().filter(|&status| status != 200).map(|status| format!("HTTP {status}")));
    }
    words.retain(|word| !word.is_empty());
    let summary = summary::of_frame(&mut session.payloads(), frame)?;
    Ok(format!("{}: {summary}", words.join(" ")).trim_end_matches([':', ' ']).to_owned())
}

pub fn read(analysis: &Analysis, number: u64, path: Option<&str>, draft: &mut Draft<'_>) -> Result<()> {
    let session = &*analysis.session;
    let frame = show::frame_numbered(session, number)?;
    let mut payloads = session.payloads();
    let content = Content::in_full(&mut payloads, frame)?;
    let json = Json::parse(&content.text).ok().filter(|_| content.is_json);
    if let Some(path) = path {
        let json = json.with_context(|| format!("frame {number} is not JSON; leave the path out"))?;
        return read_path(json, path, draft);
    }

    let mut page = Page::new(WIDTH);
    detail::head(Row { session, frame, timing: analysis.timing }, &mut payloads, &mut page)?;
    draft.add_page(&page);
    match json {
        Some(json) => draft.add_line(&json.compact()),
        None => add_text(&content.text, draft),
    }
    Ok(())
}

fn add_text(text: &str, draft: &mut Draft<'_>) {
    for line in text.split_terminator('\n') {
        draft.add_line(line);
    }
}

fn read_path(json: Json<'_>, path: &str, draft: &mut Draft<'_>) -> Result<()> {
    let rooted = match path.chars().next() {
        Some('$') => path.to_owned(),
        Some('.' | '[') => format!("${path}"),
        _ => format!("$.{path}"),
    };
    let JsonPath(parsed) = rooted.parse()?;
    let spans = redact::select(json, &[parsed]);
    ensure!(!spans.is_empty(), "nothing is at {path}; the frame has {}", text::some_of(outline(json), 30));
    for span in spans {
        let Ok(value) = Json::parse(&json.text()[span]) else { continue };
        match value.as_str() {
            Some(text) if text.contains('\n') => {
                draft.add_line(&format!("A string of {}:", units::count(text.lines().count(), "line")));
                add_text(&text, draft);
            }
            _ => draft.add_line(&value.compact()),
        }
    }
    Ok(())
}

/// The paths of the first two levels.
fn outline(json: Json<'_>) -> Vec<String> {
    let mut paths = Vec::new();
    for (key, value) in json.members() {
        let count = paths.len();
        paths.extend(value.members().map(|(inner, _)| format!("$.{key}.{inner}")));
        if paths.len() == count {
            paths.push(format!("$.{key}"));
        }
    }
    paths
}
