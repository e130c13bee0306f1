//! One frame's content, in the form that costs a model the fewest tokens.

use super::answer::Draft;
use super::{WIDTH, search};
use crate::app::{Analysis, JsonPath, show};
use crate::json::{self, Json, JsonBuf, Type};
use crate::redact;
use crate::session::{FrameId, Session, text_repeats_structure, texts_for_model};
use crate::text::{self, units};
use crate::view::Page;
use crate::view::detail::{self, Content};
use crate::view::row::Row;
use anyhow::{Context, Result, ensure};

/// Beyond this, nobody should turn page after page.
const LONG: usize = 20_000;

/// Which part of a frame is wanted. With neither, it is all of it.
pub struct Part {
    pub path: Option<String>,
    /// A regular expression.
    pub search: Option<String>,
}

pub fn write(analysis: &Analysis, number: u64, part: &Part, draft: &mut Draft<'_>) -> Result<()> {
    let session = &*analysis.session;
    let frame = show::frame_numbered(session, number)?;
    let text = match &part.path {
        Some(path) => at_path(session, frame, path)?,
        None => readable(session, frame)?,
    };
    draft.add_line(&format!("In session {} ({}):", session.start.id, session.start.label));
    if let Some(search) = &part.search {
        return search::write(&text, &search::pattern(search)?, draft);
    }
    if part.path.is_none() {
        let mut page = Page::new(WIDTH);
        detail::head(Row { session, frame, timing: analysis.timing }, &mut session.payloads(), &mut page)?;
        draft.add_page(&page);
    }
    for line in text.split_terminator('\n') {
        draft.add_line(line);
    }
    if text.len() > LONG {
        draft.advise("This is long. Give search or path to get only the parts that matter.");
    }
    Ok(())
}

/// Compact JSON. The text blocks of a result follow it without their escapes, and are not given twice.
pub fn readable(session: &Session, frame: FrameId) -> Result<String> {
    let content = Content::in_full(&mut session.payloads(), frame)?;
    let Some(message) = Json::parse(&content.text).ok().filter(|_| content.is_json) else {
        return Ok(content.text);
    };
    let result = message.get("result").unwrap_or(Json::NULL);
    let blocks = result.get("content").unwrap_or(Json::NULL);
    let has_escapes = blocks.kind() == Type::Array && blocks.text().contains('\\');
    if !has_escapes || !blocks.elements().all(is_plain_text) {
        return Ok(message.compact());
    }
    let texts = texts_for_model(result);
    let note = format!("({}, below)", units::count(texts.len(), "text block"));
    let mut outline = message.set(&["result", "content"], note);
    if text_repeats_structure(result) {
        outline = outline.set(&["result", "structuredContent"], "(the same data as the text)");
    }
    let mut readable = outline.json().compact();
    for (index, text) in texts.iter().enumerate() {
        readable += &format!("\nText {index}:\n{text}");
    }
    Ok(readable)
}

fn is_plain_text(block: Json<'_>) -> bool {
    let has_only_text = block.members().all(|(key, _)| key == "type" || key == "text");
    has_only_text && block.str_at(&["type"]).as_deref() == Some("text") && block.str_at(&["text"]).is_some()
}

/// Each value at the path starts a line.
fn at_path(session: &Session, frame: FrameId, path: &str) -> Result<String> {
    let content = Content::in_full(&mut session.payloads(), frame)?;
    let message = Json::parse(&content.text).ok().filter(|_| content.is_json);
    let message = message.context("that frame is not JSON; leave the path out")?;
    let rooted = match path.chars().next() {
        Some('$') => path.to_owned(),
        Some('.' | '[') => format!("${path}"),
        _ => format!("$.{path}"),
    };
    let path: JsonPath = rooted.parse()?;
    let mut values = values_at(message, &path);
    if values.is_empty() {
        values = values_at(with_texts_parsed(message).json(), &path);
    }
    ensure!(
        !values.is_empty(),
        "nothing is at {rooted}; the frame has {}",
        text::some_of(outline(message), 30)
    );
    Ok(values.join("\n"))
}

fn values_at(message: Json<'_>, JsonPath(path): &JsonPath) -> Vec<String> {
    let mut values = Vec::new();
    for span in redact::select(message, std::slice::from_ref(path)) {
        let Ok(value) = Json::parse(&message.text()[span]) else { continue };
        match value.as_str() {
            Some(text) if value.text().contains('\\') => {
                values.push(format!("A string of {}:\n{text}", units::count(text.lines().count(), "line")));
            }
            _ => values.push(value.compact()),
        }
    }
    values
}

/// So that a path can lead into the JSON that a text block holds.
fn with_texts_parsed(message: Json<'_>) -> JsonBuf {
    let mut blocks = Vec::new();
    for block in message.at(&["result", "content"]).unwrap_or(Json::NULL).elements() {
        let text = block.str_at(&["text"]).unwrap_or_default();
        blocks.push(json::nested_in(&text).map_or(block.to_buf(), |nested| block.set(&["text"], nested)));
    }
    if blocks.is_empty() { message.to_buf() } else { message.set(&["result", "content"], blocks) }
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
