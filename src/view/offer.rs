//! What each side declared, and what the server offers.

use super::detail::Content;
use super::{Line, Page, Table, Tone};
use crate::json::Json;
use crate::session::{Conversation, Era, ItemKind, Party, Session};
use crate::text::{self, units};
use indexmap::IndexMap;
use std::borrow::Cow;

/// What it means that one side has declared a capability.
const MEANINGS: &[(&str, &str)] = &[
    ("tools", "client may call tools"),
    ("prompts", "client may get prompts"),
    ("resources", "client may read resources"),
    ("completions", "client may ask to complete"),
    ("logging", "server may send logs"),
    ("roots", "server may list roots"),
    ("sampling", "server may ask the model"),
    ("elicitation", "server may ask the user"),
];

const CAPABILITY_LIMIT: usize = 40;
const FEATURE_LIMIT: usize = 4;
/// How many values of an `enum` are shown.
const CHOICE_LIMIT: usize = 6;

/// The features that each side has declared for one capability.
#[derive(Default)]
struct Declared {
    client: Option<String>,
    server: Option<String>,
}

/// A table of both sides' names, revisions and capabilities.
pub fn capabilities(session: &Session, conversation: &Conversation, page: &mut Page) {
    let client = &conversation.client;
    let server = &session.offer(conversation).party;
    let mut table = Table::new(["", "CLIENT", "SERVER", "AGREED"]);
    table.row([Line::of(Tone::Key, "name"), seen_cell(client.title()), seen_cell(server.title())]);
    table.row(revision_row(session, conversation));

    let mut capabilities: IndexMap<String, Declared> = IndexMap::new();
    for (name, value) in declared_by(client) {
        capabilities.entry(name.into_owned()).or_default().client = Some(features(value));
    }
    for (name, value) in declared_by(server) {
        capabilities.entry(name.into_owned()).or_default().server = Some(features(value));
    }
    for (name, declared) in capabilities.iter().take(CAPABILITY_LIMIT) {
        table.row([
            Line::of(Tone::Key, name),
            features_cell(client, declared.client.as_deref()),
            features_cell(server, declared.server.as_deref()),
            agreed_cell(name, declared),
        ]);
    }
    page.table(table);
}

fn seen_cell(value: Option<String>) -> Line {
    value.map_or(Line::of(Tone::Dim, "not seen"), Line::from)
}

fn revision_row(session: &Session, conversation: &Conversation) -> [Line; 4] {
    let supported = &session.offer(conversation).supported_versions;
    let offered = if conversation.era == Era::Modern && !supported.is_empty() {
        Some(supported.join(", "))
    } else {
        conversation.agreed.clone()
    };
    let agreed = match &conversation.agreed {
        Some(revision) => Line::of(Tone::Good, revision),
        None => Line::of(Tone::Error, "none"),
    };
    [Line::of(Tone::Key, "revision"), seen_cell(conversation.requested.clone()), seen_cell(offered), agreed]
}

/// A party's capabilities by name. Each extension counts as one.
fn declared_by(party: &Party) -> Vec<(Cow<'_, str>, Json<'_>)> {
    let Some(capabilities) = &party.capabilities else { return Vec::new() };
    let mut declared = Vec::new();
    for (name, value) in capabilities.json().members() {
        if name == "extensions" {
            declared.extend(value.members());
        } else {
            declared.push((name, value));
        }
    }
    declared
}

/// The names under a capability, such as `listChanged, subscribe`.
fn features(capability: Json<'_>) -> String {
    let enabled = capability.members().filter(|(_, value)| value.text() != "false");
    let names = text::some_of(enabled.map(|(name, _)| name), FEATURE_LIMIT);
    if names.is_empty() { "yes".to_owned() } else { names }
}

fn features_cell(party: &Party, features: Option<&str>) -> Line {
    match features {
        Some(features) => Line::from(features),
        None if party.capabilities.is_some() => Line::of(Tone::Dim, "-"),
        None => Line::of(Tone::Dim, "not seen"),
    }
}

fn agreed_cell(capability: &str, declared: &Declared) -> Line {
    if let Some((_, meaning)) = MEANINGS.iter().find(|(name, _)| *name == capability) {
        Line::from(meaning)
    } else if declared.client.is_some() && declared.server.is_some() {
        Line::from("both")
    } else {
        Line::of(Tone::Dim, "one side only")
    }
}

/// An item's description and arguments, then its definition.
pub fn item(session: &Session, kind: ItemKind, name: &str, width: usize) -> (Page, Option<Content>) {
    let mut page = Page::new(width);
    let Some(item) = session.catalog.get(kind, name) else { return (page, None) };
    let definition = item.definition.json();
    let size = units::size(definition.text().len() as u64);
    let facts = format!("  {}, {size}, listed in frame {}", kind.name(), session.number(item.listed_in));
    page.line(Line::of(Tone::Strong, name).and(Tone::Dim, facts));
    for line in definition.str_at(&["description"]).unwrap_or_default().lines() {
        page.line(line);
    }
    page.gap();
    if let Some(schema) = definition.get("inputSchema") {
        page.table(arguments(schema));
        page.gap();
    }
    (page, Some(Content::pretty(definition)))
}

fn arguments(input_schema: Json<'_>) -> Table {
    let properties = input_schema.get("properties").unwrap_or(Json::NULL);
    let required = input_schema.get("required").unwrap_or(Json::NULL);
    let required: Vec<_> = required.elements().filter_map(Json::as_str).collect();
    let mut table = Table::new(["", "", "", ""]);
    for (name, schema) in properties.members() {
        let requirement = if required.contains(&name) { "required" } else { "" };
        let description = schema.str_at(&["description"]).unwrap_or_default();
        table.row([
            Line::of(Tone::Key, name),
            Line::from(type_name(schema)),
            Line::of(Tone::Strong, requirement),
            Line::from(description),
        ]);
    }
    table
}

fn type_name(schema: Json<'_>) -> String {
    if let Some(choices) = schema.get("enum") {
        let choices: Vec<&str> = choices.elements().take(CHOICE_LIMIT).map(Json::text).collect();
        return choices.join(" | ");
    }
    match schema.get("type") {
        Some(name) => name.text().replace('"', ""),
        None => "any".to_owned(),
    }
}
