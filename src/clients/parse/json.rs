//! JSON with comments and trailing commas.

use super::error::syntax_error;
use crate::clients::tree::{Member, Node, Separator, Value};
use anyhow::Result;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};

pub fn parse(source: &str) -> Result<Node> {
    parse_as(source, true, true)
}

pub fn parse_as(source: &str, allow_comments: bool, allow_trailing_commas: bool) -> Result<Node> {
    let options = ParseOptions {
        allow_comments,
        allow_trailing_commas,
        // No client accepts these.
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
