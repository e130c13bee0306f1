//! JSON with comments and trailing commas.

use super::error::syntax_error;
use crate::clients::tree::{Member, Node, Separator, Value};
use anyhow::Result;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};

pub fn parse(source: &str) -> Result<Node> {
    parse_with(source, &lenient())
}

/// Fails on all that is not plain JSON, apart from these two.
pub fn check_strictly(source: &str, allow_comments: bool, allow_trailing_commas: bool) -> Result<()> {
    let options = ParseOptions {
        allow_comments,
        allow_trailing_commas,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
        ..lenient()
    };
    let root = parse_with(source, &options)?;
    match control_character_in(&root, source) {
        Some(offset) => Err(syntax_error(source, offset, "a string holds a line break or a tab")),
        None => Ok(()),
    }
}

/// The parser lets these through.
fn control_character_in(node: &Node, source: &str) -> Option<usize> {
    if node.text().is_some() {
        return Some(node.span.start + node.written_in(source).find(|character| character < ' ')?);
    }
    let mut children = node.members().iter().map(|member| &member.node).chain(node.elements());
    children.find_map(|child| control_character_in(child, source))
}

/// Some clients accept comments and trailing commas, but none of them accepts these.
fn lenient() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

fn parse_with(source: &str, options: &ParseOptions) -> Result<Node> {
    let parsed = jsonc_parser::parse_to_ast(source, &CollectOptions::default(), options)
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
