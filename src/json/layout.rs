//! The same JSON value, laid out differently: pretty, compact or canonical.

use super::string;
use super::token::{Token, tokens};
use super::value::{DEPTH_LIMIT, Json, Type};

impl<'a> Json<'a> {
    /// Indented, with every string and number spelled as it was. Beyond [`DEPTH_LIMIT`] it stays
    /// on one line, or the indentation would grow with the square of the depth.
    pub fn pretty(self) -> String {
        let mut out = String::with_capacity(self.0.len() + self.0.len() / 4);
        let mut depth = 0;
        let mut just_opened = false;
        for text in self.tokens_without_space() {
            let may_break = depth <= DEPTH_LIMIT;
            let opens = matches!(text, "{" | "[");
            let closes = matches!(text, "}" | "]");
            if closes {
                depth -= 1;
            }
            let is_empty_container = just_opened && closes;
            if may_break && (just_opened || closes) && !is_empty_container {
                break_line(&mut out, depth);
            }
            out.push_str(text);
            match text {
                "{" | "[" => depth += 1,
                "," if may_break => break_line(&mut out, depth),
                ":" => out.push(' '),
                _ => {}
            }
            just_opened = opens;
        }
        out
    }

    /// Without white space between tokens.
    pub fn compact(self) -> String {
        self.tokens_without_space().collect()
    }

    fn tokens_without_space(self) -> impl Iterator<Item = &'a str> {
        tokens(self.0).filter(|(token, _)| *token != Token::Space).map(|(_, text)| text)
    }

    /// Equal for equal values, whatever their key order, escapes or spelling of numbers.
    pub fn canonical(self) -> String {
        self.canonical_without(&[])
    }

    /// The canonical form of an object without some of its top-level keys.
    pub fn canonical_without(self, left_out: &[&str]) -> String {
        let mut out = String::with_capacity(self.0.len());
        push_canonical(&mut out, self, left_out, 0);
        out
    }
}

fn break_line(out: &mut String, depth: usize) {
    out.push('\n');
    out.extend(std::iter::repeat_n("  ", depth));
}

fn push_canonical(out: &mut String, value: Json<'_>, left_out: &[&str], depth: usize) {
    match value.kind() {
        Type::Object | Type::Array if depth >= DEPTH_LIMIT => out.push_str(&value.compact()),
        Type::Object => push_canonical_object(out, value, left_out, depth),
        Type::Array => push_canonical_array(out, value, depth),
        Type::String => string::push_canonical(out, value.between_quotes().unwrap_or_default()),
        Type::Number => push_canonical_number(out, value),
        Type::Boolean | Type::Null => out.push_str(value.0),
    }
}

fn push_canonical_object(out: &mut String, object: Json<'_>, left_out: &[&str], depth: usize) {
    let mut members: Vec<_> = object.members().filter(|(key, _)| !left_out.contains(&key.as_ref())).collect();
    members.sort_by(|(one, _), (other, _)| one.cmp(other));
    out.push('{');
    for (index, (key, value)) in members.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        out.push_str(&string::quote(&key));
        out.push(':');
        push_canonical(out, value, &[], depth + 1);
    }
    out.push('}');
}

fn push_canonical_array(out: &mut String, array: Json<'_>, depth: usize) {
    out.push('[');
    for (index, element) in array.elements().enumerate() {
        if index > 0 {
            out.push(',');
        }
        push_canonical(out, element, &[], depth + 1);
    }
    out.push(']');
}

/// Integers keep their digits, since a float would round the big ones.
fn push_canonical_number(out: &mut String, number: Json<'_>) {
    if number.is_float()
        && let Some(float) = number.as_f64()
        && float.is_finite()
    {
        out.push_str(&float.to_string());
    } else {
        out.push_str(number.0);
    }
}
