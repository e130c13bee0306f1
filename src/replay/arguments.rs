//! Arguments that the user gives, and those that are sketched from a schema.

use crate::json::{Json, JsonBuf, Type};
use crate::redact;
use crate::session::{ItemKind, Session};
use crate::text;
use anyhow::{Context, Result};

const DEPTH_LIMIT: usize = 6;

/// `NAME=VALUE`. Dots in the name lead into objects.
#[derive(Clone)]
pub struct Argument {
    pub name: String,
    value: String,
}

impl std::str::FromStr for Argument {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, value) =
            text.split_once('=').filter(|(name, _)| !name.is_empty()).context("write it as NAME=VALUE")?;
        Ok(Self { name: name.to_owned(), value: value.to_owned() })
    }
}

impl Argument {
    /// The params with this argument, if they have one of its name or `may_be_new`.
    pub fn put_in(&self, session: &Session, params: &JsonBuf, may_be_new: bool) -> Option<JsonBuf> {
        let mut path = vec!["arguments", &self.name];
        if params.json().at(&path).is_none() {
            path.splice(1.., self.name.split('.'));
        }
        let old = params.json().at(&path);
        let schema = input_schema(session, &params.json().str_at(&["name"])?);
        let declared = path[1..].iter().fold(schema, |schema, name| schema?.at(&["properties", name]));
        // `zip=01234` and `version=1.10` are text where text is wanted.
        let wants_text = match declared.and_then(|property| property.str_at(&["type"])) {
            Some(kind) => kind == "string",
            None => old.is_some_and(|old| old.kind() == Type::String),
        };
        let json = Json::parse(&self.value).ok().filter(|json| !wants_text || json.kind() == Type::String);
        (old.is_some() || may_be_new)
            .then(|| json.map_or_else(|| params.set(&path, &self.value), |json| params.set(&path, json)))
    }
}

pub fn input_schema<'a>(session: &'a Session, tool: &str) -> Option<Json<'a>> {
    session.catalog.get(ItemKind::Tool, tool)?.definition.json().get("inputSchema")
}

/// The names of the arguments, or other params, that hold a placeholder.
pub fn redacted_in(params: Json<'_>) -> Vec<String> {
    let arguments = params.get("arguments").into_iter().flat_map(Json::members);
    let others = params.members().filter(|(key, _)| key != "arguments" && key != "_meta");
    arguments
        .chain(others)
        .filter(|(_, value)| value.text().contains(redact::PLACEHOLDER_START))
        .map(|(key, _)| key.into_owned())
        .collect()
}

/// A value for each required argument of a tool.
pub fn sketch(session: &Session, tool: &str) -> Result<JsonBuf> {
    let offered = || text::some_of(session.catalog.items(ItemKind::Tool).map(|item| item.0), 20);
    let is_known = session.catalog.get(ItemKind::Tool, tool).is_some();
    let is_listed = session.catalog.listing(ItemKind::Tool).is_some_and(|listing| listing.is_whole());
    anyhow::ensure!(is_known || !is_listed, "the server offered no tool called {tool}; it has {}", offered());
    let schema = input_schema(session, tool).unwrap_or(Json::EMPTY_OBJECT);
    Ok(object(schema, schema, &mut 1000, 0))
}

/// `budget` bounds the values in all, since references can multiply them.
fn object(root: Json<'_>, schema: Json<'_>, budget: &mut usize, depth: usize) -> JsonBuf {
    let mut members = Vec::new();
    for name in schema.get("required").into_iter().flat_map(Json::elements).filter_map(Json::as_str) {
        let Some(left) = budget.checked_sub(1) else { break };
        *budget = left;
        let value =
            example(root, schema.at(&["properties", &name]).unwrap_or(Json::EMPTY_OBJECT), budget, depth + 1);
        members.push((name, value));
    }
    JsonBuf::object(members.iter().map(|(name, value)| (name, value.json())))
}

fn example(root: Json<'_>, schema: Json<'_>, budget: &mut usize, depth: usize) -> JsonBuf {
    let first = |keyword| schema.get(keyword)?.elements().next();
    let given = schema
        .get("default")
        .and_then(Json::present)
        .or(schema.get("const"))
        .or(first("examples"))
        .or(first("enum"));
    let referred = schema
        .str_at(&["$ref"])
        .and_then(|place| root.at(&place.strip_prefix("#/")?.split('/').collect::<Vec<_>>()));
    if let Some(given) = given {
        return given.to_buf();
    } else if depth > DEPTH_LIMIT {
        return Json::NULL.to_buf();
    } else if let Some(other) = referred.or(first("anyOf")).or(first("oneOf")).or(first("allOf")) {
        return example(root, other, budget, depth + 1);
    }
    match first("type").or(schema.get("type")).and_then(Json::as_str).as_deref() {
        Some("object") => object(root, schema, budget, depth),
        Some("array") => JsonBuf::of([(); 0]),
        Some("boolean") => JsonBuf::of(false),
        Some("null") => Json::NULL.to_buf(),
        Some("integer" | "number") => schema.get("minimum").map_or(JsonBuf::of(1), Json::to_buf),
        _ => JsonBuf::of(""),
    }
}
