//! YAML. Only the first document of a file is read.

use super::error::syntax_error;
use crate::clients::tree::{Member, Node, Separator, Value};
use anyhow::Result;
use granit_parser::{Event, Parser, StructureStyle};
use std::ops::Range;

/// An event of the YAML parser, with its place in the text.
type YamlEvent<'a> = (Event<'a>, Range<usize>);

pub fn parse(source: &str) -> Result<Node> {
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
