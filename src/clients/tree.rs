//! Parses JSON with comments, TOML or YAML, into values that know their place in the text.

use crate::files::encoding;
use anyhow::{Result, anyhow};
use granit_parser::{Event, Parser, StructureStyle};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use std::fmt::Display;
use std::ops::Range;
use toml_edit::{Document, Item, Key, TableLike};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Toml,
    Yaml,
}

/// What stands between a table's members, or a list's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    /// In JSON, and between brackets in TOML and YAML.
    Comma,
    Newline,
}

#[derive(Clone)]
pub struct Node {
    pub span: Range<usize>,
    pub value: Value,
}

#[derive(Clone)]
pub enum Value {
    Text(String),
    List(Vec<Node>, Separator),
    Table(Vec<Member>, Separator),
    /// A YAML anchor, alias or merge. To edit it would change other entries too.
    Shared,
    Other,
}

#[derive(Clone)]
pub struct Member {
    pub key: String,
    pub key_span: Range<usize>,
    pub node: Node,
}

impl Node {
    pub fn parse(source: &str, syntax: Syntax) -> Result<Self> {
        match syntax {
            Syntax::Json => parse_json(source),
            Syntax::Toml => parse_toml(source),
            Syntax::Yaml => parse_yaml(source),
        }
    }

    /// The value as the source spells it, with its quotes and escapes.
    pub fn written_in<'a>(&self, source: &'a str) -> &'a str {
        &source[self.span.clone()]
    }

    pub fn members(&self) -> &[Member] {
        if let Value::Table(members, _) = &self.value { members } else { &[] }
    }

    /// Of two members with one key, the last counts, as it does in the clients.
    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().rfind(|member| member.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.member(key).map(|member| &member.node)
    }

    pub fn elements(&self) -> &[Node] {
        if let Value::List(elements, _) = &self.value { elements } else { &[] }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }
}

fn syntax_error(source: &str, offset: usize, cause: impl Display) -> anyhow::Error {
    anyhow!("{}: {cause}", encoding::position(source, offset))
}

fn parse_json(source: &str) -> Result<Node> {
    // Clients accept comments and trailing commas, but none of these.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let parsed = jsonc_parser::parse_to_ast(source, &CollectOptions::default(), &options)
        .map_err(|error| syntax_error(source, error.range().start, error.kind()))?;
    match &parsed.value {
        Some(root) => Ok(from_json(root)),
        None => Ok(Node { span: 0..0, value: Value::Other }),
    }
}

fn from_json(json: &ast::Value<'_>) -> Node {
    let value = match json {
        ast::Value::StringLit(string) => Value::Text(string.value.to_string()),
        ast::Value::Array(array) => {
            Value::List(array.elements.iter().map(from_json).collect(), Separator::Comma)
        }
        ast::Value::Object(object) => {
            let members = object.properties.iter().map(from_json_property).collect();
            Value::Table(members, Separator::Comma)
        }
        _ => Value::Other,
    };
    Node { span: json.start()..json.end(), value }
}

fn from_json_property(property: &ast::ObjectProp<'_>) -> Member {
    Member {
        key: property.name.as_str().to_owned(),
        key_span: property.name.start()..property.name.end(),
        node: from_json(&property.value),
    }
}

fn parse_toml(source: &str) -> Result<Node> {
    let document = Document::parse(source).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        syntax_error(source, offset, error.message())
    })?;
    Ok(from_toml(document.as_item(), Separator::Newline))
}

/// A table that a dotted key implies has the separator of the `outer` table.
fn from_toml(item: &Item, outer: Separator) -> Node {
    let value = if let Some(table) = item.as_table_like() {
        let separator = if item.is_inline_table() { Separator::Comma } else { outer };
        from_toml_table(table, separator)
    } else if let Some(array) = item.as_array() {
        Value::List(array.iter().map(from_toml_element).collect(), Separator::Comma)
    } else {
        text_or_other(item.as_str())
    };
    Node { span: item.span().unwrap_or_default(), value }
}

fn from_toml_table(table: &dyn TableLike, separator: Separator) -> Value {
    let mut members = Vec::new();
    for (key, item) in table.iter() {
        let key_span = table.key(key).and_then(Key::span).unwrap_or_default();
        members.push(Member { key: key.to_owned(), key_span, node: from_toml(item, separator) });
    }
    Value::Table(members, separator)
}

/// Only lists of strings matter in a config, so nothing inside an element is read.
fn from_toml_element(element: &toml_edit::Value) -> Node {
    Node { span: element.span().unwrap_or_default(), value: text_or_other(element.as_str()) }
}

fn text_or_other(text: Option<&str>) -> Value {
    match text {
        Some(text) => Value::Text(text.to_owned()),
        None => Value::Other,
    }
}

/// An event of the YAML parser, with its place in the text.
type YamlEvent<'a> = (Event<'a>, Range<usize>);

fn parse_yaml(source: &str) -> Result<Node> {
    let mut events = Vec::new();
    for event in Parser::new_from_str(source) {
        let (event, span) = event
            .map_err(|error| syntax_error(source, error.marker().byte_offset().unwrap_or(0), error.info()))?;
        if !matches!(event, Event::StreamStart { .. } | Event::DocumentStart { .. }) {
            events.push((event, span.byte_range().unwrap_or_default()));
        }
    }
    let mut events = events.into_iter();
    match events.next() {
        Some(first) => Ok(from_yaml(first, &mut events)),
        None => Ok(Node { span: 0..0, value: Value::Other }),
    }
}

/// The node that begins with this event. The parser limits how deep it can be.
fn from_yaml<'a>((event, mut span): YamlEvent<'a>, rest: &mut impl Iterator<Item = YamlEvent<'a>>) -> Node {
    let (value, anchor_id) = match event {
        Event::Scalar { value, anchor_id, .. } => (Value::Text(value.into_owned()), anchor_id),
        Event::SequenceStart { style, anchor_id, .. } => {
            (Value::List(yaml_children(style, &mut span, rest), yaml_separator(style)), anchor_id)
        }
        Event::MappingStart { style, anchor_id, .. } => {
            (from_yaml_mapping(yaml_children(style, &mut span, rest), yaml_separator(style)), anchor_id)
        }
        Event::Alias { .. } => (Value::Shared, 0),
        _ => (Value::Other, 0),
    };
    Node { span, value: if anchor_id == 0 { value } else { Value::Shared } }
}

/// Reads to the end of a sequence or a mapping, and extends its `span` to there.
fn yaml_children<'a>(
    style: StructureStyle,
    span: &mut Range<usize>,
    rest: &mut impl Iterator<Item = YamlEvent<'a>>,
) -> Vec<Node> {
    let mut children = Vec::new();
    while let Some((event, event_span)) = rest.next() {
        if matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }) {
            // A block has no closing bracket, and ends with its last child.
            if style == StructureStyle::Flow {
                span.end = event_span.end;
            }
            break;
        }
        let child = from_yaml((event, event_span), rest);
        span.end = child.span.end;
        children.push(child);
    }
    children
}

/// `children` are its keys and values in turn.
fn from_yaml_mapping(children: Vec<Node>, separator: Separator) -> Value {
    let mut members = Vec::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(node)) = (children.next(), children.next()) {
        match key.text() {
            Some("<<") => return Value::Shared,
            Some(name) => members.push(Member { key: name.to_owned(), key_span: key.span.clone(), node }),
            None => {}
        }
    }
    Value::Table(members, separator)
}

fn yaml_separator(style: StructureStyle) -> Separator {
    if style == StructureStyle::Flow { Separator::Comma } else { Separator::Newline }
}
