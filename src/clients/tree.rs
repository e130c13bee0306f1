//! JSON with comments, or TOML, as values that know their place in the text.

use crate::files::encoding;
use anyhow::{Result, anyhow};
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Toml,
}

/// What a table's members are parted by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parted {
    ByCommas,
    ByLines,
}

#[derive(Clone)]
pub struct Node {
    pub span: Range<usize>,
    pub value: Value,
}

#[derive(Clone)]
pub enum Value {
    Text(String),
    List(Vec<Node>),
    Table(Vec<Member>, Parted),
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
        let located = |at: usize, cause: &str| anyhow!("{}: {cause}", encoding::position(source, at));
        if syntax == Syntax::Toml {
            let document = toml_edit::Document::parse(source)
                .map_err(|error| located(error.span().map_or(0, |span| span.start), error.message()))?;
            return Ok(Self::of_toml(document.as_item(), Parted::ByLines));
        }
        // What clients take: comments and trailing commas, and no more.
        let options = jsonc_parser::ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..Default::default()
        };
        let parsed = jsonc_parser::parse_to_ast(source, &Default::default(), &options)
            .map_err(|error| located(error.range().start, &error.kind().to_string()))?;
        Ok(parsed.value.as_ref().map_or(Self { span: 0..0, value: Value::Other }, Self::of_json))
    }

    fn of_json(json: &ast::Value<'_>) -> Self {
        let member = |property: &ast::ObjectProp<'_>| Member {
            key: property.name.as_str().to_owned(),
            key_span: property.name.start()..property.name.end(),
            node: Self::of_json(&property.value),
        };
        let value = match json {
            ast::Value::StringLit(string) => Value::Text(string.value.to_string()),
            ast::Value::Array(array) => Value::List(array.elements.iter().map(Self::of_json).collect()),
            ast::Value::Object(object) => {
                Value::Table(object.properties.iter().map(member).collect(), Parted::ByCommas)
            }
            _ => Value::Other,
        };
        Self { span: json.start()..json.end(), value }
    }

    fn of_toml(item: &toml_edit::Item, around: Parted) -> Self {
        let value = if let Some(table) = item.as_table_like() {
            let parted = if item.is_inline_table() { Parted::ByCommas } else { around };
            let member = |(key, item): (&str, _)| Member {
                key: key.to_owned(),
                key_span: table.key(key).and_then(toml_edit::Key::span).unwrap_or_default(),
                node: Self::of_toml(item, parted),
            };
            Value::Table(table.iter().map(member).collect(), parted)
        } else if let Some(array) = item.as_array() {
            Value::List(array.iter().map(Self::of_toml_value).collect())
        } else {
            item.as_value().map_or(Value::Other, |value| Self::of_toml_value(value).value)
        };
        Self { span: item.span().unwrap_or_default(), value }
    }

    fn of_toml_value(value: &toml_edit::Value) -> Self {
        Self {
            span: value.span().unwrap_or_default(),
            value: value.as_str().map_or(Value::Other, |text| Value::Text(text.to_owned())),
        }
    }

    pub fn members(&self) -> &[Member] {
        if let Value::Table(members, _) = &self.value { members } else { &[] }
    }

    /// Of duplicates the last counts, as in the clients.
    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().rfind(|member| member.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        Some(&self.member(key)?.node)
    }

    pub fn elements(&self) -> &[Node] {
        if let Value::List(elements) = &self.value { elements } else { &[] }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }
}
