//! Makes up arguments for a tool from its input schema.

use crate::json::{Json, JsonBuf};
use crate::session::{ItemKind, Session};
use crate::text;
use anyhow::{Result, bail};

const DEPTH_LIMIT: usize = 6;
/// The most members in all, since references can multiply them.
const MEMBER_LIMIT: usize = 1000;
/// The most tools that an error names.
const TOOL_LIMIT: usize = 20;

pub fn input_schema<'a>(session: &'a Session, tool: &str) -> Option<Json<'a>> {
    session.catalog.get(ItemKind::Tool, tool)?.definition.json().get("inputSchema")
}

/// An object with a value for each required argument.
pub fn arguments(session: &Session, tool: &str) -> Result<JsonBuf> {
    let catalog = &session.catalog;
    let has_whole_list = catalog.listing(ItemKind::Tool).is_some_and(|listing| listing.is_whole());
    if has_whole_list && catalog.get(ItemKind::Tool, tool).is_none() {
        let names = catalog.items(ItemKind::Tool).map(|(name, _)| name);
        bail!("the server offered no tool called {tool}; it has {}", text::some_of(names, TOOL_LIMIT));
    }
    Ok(of_schema(input_schema(session, tool).unwrap_or(Json::EMPTY_OBJECT)))
}

pub fn of_schema(root: Json<'_>) -> JsonBuf {
    Sketch { root, members_left: MEMBER_LIMIT }.object(root, 0)
}

struct Sketch<'a> {
    /// The schema in which references are looked up.
    root: Json<'a>,
    members_left: usize,
}

impl<'a> Sketch<'a> {
    fn object(&mut self, schema: Json<'a>, depth: usize) -> JsonBuf {
        let required = schema.get("required").unwrap_or(Json::NULL);
        let mut members = Vec::new();
        for name in required.elements().filter_map(Json::as_str) {
            if self.members_left == 0 {
                break;
            }
            self.members_left -= 1;
            let property = schema.at(&["properties", &name]).unwrap_or(Json::EMPTY_OBJECT);
            members.push((name, self.value(property, depth + 1)));
        }
        JsonBuf::object(members.iter().map(|(name, value)| (name, value.json())))
    }

    fn value(&mut self, schema: Json<'a>, depth: usize) -> JsonBuf {
        if let Some(value) = suggested_value(schema) {
            return value.to_buf();
        }
        if depth > DEPTH_LIMIT {
            return Json::NULL.to_buf();
        }
        if let Some(other) = self.referenced_schema(schema).or_else(|| first_subschema(schema)) {
            return self.value(other, depth + 1);
        }
        let type_name = first_of(schema, "type").or(schema.get("type")).and_then(Json::as_str);
        match type_name.as_deref() {
            Some("object") => self.object(schema, depth),
            Some("array") => JsonBuf::of(Vec::<Json>::new()),
            Some("boolean") => JsonBuf::of(false),
            Some("null") => Json::NULL.to_buf(),
            Some("integer" | "number") => schema.get("minimum").map_or(JsonBuf::of(1), Json::to_buf),
            _ => JsonBuf::of(""),
        }
    }

    fn referenced_schema(&self, schema: Json<'a>) -> Option<Json<'a>> {
        let reference = schema.str_at(&["$ref"])?;
        let path: Vec<_> = reference.strip_prefix("#/")?.split('/').collect();
        self.root.at(&path)
    }
}

/// A value that the schema itself offers.
fn suggested_value(schema: Json<'_>) -> Option<Json<'_>> {
    let default = schema.get("default").and_then(Json::present);
    default.or(schema.get("const")).or(first_of(schema, "examples")).or(first_of(schema, "enum"))
}

fn first_subschema(schema: Json<'_>) -> Option<Json<'_>> {
    ["anyOf", "oneOf", "allOf"].into_iter().find_map(|keyword| first_of(schema, keyword))
}

/// The first element of a keyword's array.
fn first_of<'a>(schema: Json<'a>, keyword: &str) -> Option<Json<'a>> {
    schema.get(keyword)?.elements().next()
}
