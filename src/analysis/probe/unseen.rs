//! What a server says that a client does not pass on to its model.

use crate::analysis::check;
use crate::clients::{Limits, ResultPart};
use crate::json::Json;
use crate::session::{ItemKind, Reply, Session, text_repeats_structure};
use crate::text::{self, units};
use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

const TOOLS_SHOWN: usize = 3;
const KEYWORDS_SHOWN: usize = 5;

pub fn list(tools: &[&str]) -> String {
    text::some_of(tools.iter().map(|name| text::excerpt(name, 100)), TOOLS_SHOWN)
}

/// A few words on each thing.
pub fn by_model(limits: &Limits, session: &Session) -> Result<Vec<String>> {
    let mut unseen = Vec::new();
    unseen.extend(cut_texts(limits, session));
    unseen.extend(dropped_keywords(limits, session));
    if let Some(part) = limits.result_part {
        unseen.extend(other_part(part, session)?);
    }
    Ok(unseen)
}

fn cut_texts(limits: &Limits, session: &Session) -> Option<String> {
    let limit = limits.description_length?;
    let is_too_long = |text: &str| text.chars().count() > limit;
    let mut cut = Vec::new();
    if session.offer(session.main_conversation()).instructions.as_deref().is_some_and(is_too_long) {
        cut.push("the instructions");
    }
    for (name, tool) in session.catalog.items(ItemKind::Tool) {
        if tool.definition.json().str_at(&["description"]).is_some_and(|text| is_too_long(&text)) {
            cut.push(name);
        }
    }
    if cut.is_empty() {
        return None;
    }
    Some(format!("its model sees only the first {} of {}", units::count(limit, "character"), list(&cut)))
}

fn dropped_keywords(limits: &Limits, session: &Session) -> Option<String> {
    let mut keywords = IndexSet::new();
    let mut tools = IndexSet::new();
    for (name, tool) in session.catalog.items(ItemKind::Tool) {
        let Some(schema) = tool.definition.json().get("inputSchema") else { continue };
        for &keyword in limits.dropped_keywords {
            if check::find_in_schema(schema, &|schema| schema.get(keyword).is_some(), 0).is_some() {
                keywords.insert(keyword);
                tools.insert(name);
            }
        }
    }
    if tools.is_empty() {
        return None;
    }
    let keywords = text::some_of(keywords, KEYWORDS_SHOWN);
    Some(format!("its model does not see the schema's {keywords} in {}", list(&Vec::from_iter(tools))))
}

/// A tool with an output schema returns both parts. One that was called shows whether they say the same.
fn other_part(part: ResultPart, session: &Session) -> Result<Option<String>> {
    let mut may_differ = IndexMap::new();
    for (name, tool) in session.catalog.items(ItemKind::Tool) {
        let schema = tool.definition.json().get("outputSchema").and_then(Json::present);
        may_differ.insert(name, schema.is_some_and(|schema| !is_wrapper(schema)));
    }
    let mut payloads = session.payloads();
    for (id, call) in session.calls() {
        let Some(tool) = call.tool else { continue };
        let differs = payloads.with_reply(id, |reply| match reply {
            Reply::Result(result) => result.get("structuredContent").map(|_| !text_repeats_structure(result)),
            Reply::Error(_) => None,
        })?;
        if let Some(differs) = differs.flatten() {
            may_differ.insert(session.text(tool), differs);
        }
    }
    may_differ.retain(|_, differs| *differs);
    if may_differ.is_empty() {
        return Ok(None);
    }
    let other = if part == ResultPart::Text { ResultPart::Structured } else { ResultPart::Text };
    let tools = list(&Vec::from_iter(may_differ.into_keys()));
    Ok(Some(format!("its model gets only {}, and not {}, from {tools}", part.name(), other.name())))
}

/// The Python SDK gives every plain value such a schema, and the same value as its text.
fn is_wrapper(schema: Json<'_>) -> bool {
    let keys = schema.get("properties").unwrap_or(Json::NULL).members().map(|(key, _)| key);
    keys.eq(["result"])
}
