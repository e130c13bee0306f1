//! JSON as a `serde_json::Value`, for the libraries that want one.

use super::scan::{Cursor, Scanned};
use super::value::{DEPTH_LIMIT, Json, Type};
use serde_json::{Map, Number, Value};

impl Json<'_> {
    /// What a `Value` cannot hold becomes a string: a lone surrogate its escape, a huge number its
    /// digits, and whatever lies beyond [`DEPTH_LIMIT`] its text.
    pub fn to_value(self) -> Value {
        read_value(&mut Cursor::new(self.0), 0).unwrap_or_default()
    }
}

fn read_value(cursor: &mut Cursor<'_>, depth: usize) -> Scanned<Value> {
    match cursor.peek() {
        Some(b'{') if depth < DEPTH_LIMIT => {
            let mut object = Map::new();
            cursor.members(|cursor, key| {
                object.insert(key.to_owned(), read_value(cursor, depth + 1)?);
                Ok(())
            })?;
            Ok(Value::Object(object))
        }
        Some(b'[') if depth < DEPTH_LIMIT => {
            let mut array = Vec::new();
            cursor.elements(|cursor| {
                array.push(read_value(cursor, depth + 1)?);
                Ok(())
            })?;
            Ok(Value::Array(array))
        }
        _ => Ok(leaf(cursor.value()?)),
    }
}

/// A scalar, or a container that is nested too deeply to be converted.
pub(super) fn leaf(json: Json<'_>) -> Value {
    match json.kind() {
        Type::String => json.as_str().into(),
        Type::Boolean => Value::Bool(json.is_true()),
        Type::Null => Value::Null,
        Type::Number => match number(json) {
            Some(number) => Value::Number(number),
            None => Value::String(json.0.to_owned()),
        },
        Type::Object | Type::Array => Value::String(json.compact()),
    }
}

fn number(json: Json<'_>) -> Option<Number> {
    if !json.is_float() {
        return integer(json.0);
    }
    // `1.0` and `1e2` become integers, so that they equal `1` and `100`.
    integer(&json.canonical()).or_else(|| Number::from_f64(json.as_f64()?))
}

fn integer(text: &str) -> Option<Number> {
    match text.parse::<i64>() {
        Ok(signed) => Some(signed.into()),
        Err(_) => text.parse::<u64>().ok().map(Number::from),
    }
}
