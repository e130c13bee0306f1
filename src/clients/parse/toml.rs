//! TOML.

use super::error::syntax_error;
use crate::clients::tree::{Member, Node, Separator, Value};
use anyhow::Result;
use toml_edit::{Document, Item, Key, TableLike};

pub fn parse(source: &str) -> Result<Node> {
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
