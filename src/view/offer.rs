//! What each side declared, and what the server offers.

use super::detail::Content;
use super::{Line, Page, Table, Tone};
use crate::json::Json;
use crate::session::{Conversation, Era, ItemKind, Session};
use crate::text::{self, units};
use indexmap::IndexMap;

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

/// The names under a capability, such as `listChanged, subscribe`.
fn features(capability: Json<'_>) -> String {
    let names = capability.members().filter(|(_, value)| value.text() != "false").map(|member| member.0);
    Some(text::some_of(names, 4)).filter(|names| !names.is_empty()).unwrap_or_else(|| "yes".to_owned())
}

pub fn capabilities(session: &Session, conversation: &Conversation, page: &mut Page) {
    let offer = session.offer(conversation);
    let known = |value: Option<String>| value.map_or(Line::of(Tone::Dim, "not seen"), Line::from);
    let mut table = Table::new(["", "CLIENT", "SERVER", "AGREED"]);
    table.row([Line::of(Tone::Key, "name"), known(conversation.client.title()), known(offer.party.title())]);
    let supported = Some(offer.supported_versions.join(", "))
        .filter(|_| conversation.era == Era::Modern && !offer.supported_versions.is_empty());
    let agreed = conversation
        .agreed
        .as_ref()
        .map_or(Line::of(Tone::Error, "none"), |agreed| Line::of(Tone::Good, agreed));
    table.row([
        Line::of(Tone::Key, "revision"),
        known(conversation.requested.clone()),
        known(supported.or(conversation.agreed.clone())),
        agreed,
    ]);
    let sides = [&conversation.client.capabilities, &offer.party.capabilities];
    let mut declared = IndexMap::<String, [Option<String>; 2]>::new();
    for (side, capabilities) in sides.iter().enumerate() {
        for (name, value) in capabilities.iter().flat_map(|capabilities| capabilities.json().members()) {
            match &*name {
                "extensions" => value.members().for_each(|(name, value)| {
                    declared.entry(name.into()).or_default()[side] = Some(features(value))
                }),
                _ => declared.entry(name.into()).or_default()[side] = Some(features(value)),
            }
        }
    }
    for (name, values) in declared.into_iter().take(40) {
        let meaning = MEANINGS.iter().find(|meaning| meaning.0 == name).map(|meaning| meaning.1);
        let agreed = meaning.or(values.iter().all(Option::is_some).then_some("both"));
        let absent = |side: usize| Line::of(Tone::Dim, if sides[side].is_some() { "-" } else { "not seen" });
        let [client, server] =
            [0, 1].map(|side| values[side].as_ref().map_or_else(|| absent(side), Line::from));
        table.row([
            Line::of(Tone::Key, name),
            client,
            server,
            agreed.map_or(Line::of(Tone::Dim, "one side only"), Line::from),
        ]);
    }
    page.table(table);
}

fn type_of(schema: Json<'_>) -> String {
    let choices = schema
        .get("enum")
        .map(|choices| choices.elements().take(6).map(Json::text).collect::<Vec<_>>().join(" | "));
    choices.or_else(|| Some(schema.get("type")?.text().replace('"', ""))).unwrap_or_else(|| "any".to_owned())
}

/// An item's description and arguments, then its definition.
pub fn item(session: &Session, kind: ItemKind, name: &str, width: usize) -> (Page, Option<Content>) {
    let mut page = Page::new(width);
    let Some(item) = session.catalog.get(kind, name) else { return (page, None) };
    let definition = item.definition.json();
    let facts = format!(
        "  {}, {}, listed in frame {}",
        kind.name(),
        units::size(definition.text().len() as u64),
        session.number(item.listed_in)
    );
    page.line(Line::of(Tone::Strong, name).and(Tone::Dim, facts));
    definition.str_at(&["description"]).unwrap_or_default().lines().for_each(|line| page.line(line));
    let mut table = Table::new(["", "", "", ""]);
    for (name, schema) in definition.at(&["inputSchema", "properties"]).into_iter().flat_map(Json::members) {
        let mut required = definition.at(&["inputSchema", "required"]).into_iter().flat_map(Json::elements);
        let need = if required.any(|required| required.as_str().is_some_and(|required| required == name)) {
            "required"
        } else {
            ""
        };
        let about = schema.str_at(&["description"]).unwrap_or_default();
        table.row([
            Line::of(Tone::Key, name),
            type_of(schema).into(),
            Line::of(Tone::Strong, need),
            about.into(),
        ]);
    }
    page.gap();
    page.table(table);
    page.gap();
    (page, Some(Content { text: definition.pretty(), is_json: true }))
}
