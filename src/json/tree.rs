//! JSON as a tree, for the libraries that want one, and as a hash of its value.

use super::{Cursor, DEPTH_LIMIT, Json, Scanned, Type, string};
use serde_json::Value;
use std::hash::{BuildHasher, Hash};

pub fn hash_of(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::with_seed(0).hash_one(value)
}

/// The object or array that a text holds, as tools often put one into a text block.
pub fn nested_in(text: &str) -> Option<Json<'_>> {
    text.trim_start().starts_with(['{', '[']).then(|| Json::parse(text).ok())?
}

impl Json<'_> {
    /// What a tree cannot hold becomes a string: a lone surrogate its escape, a huge number its
    /// digits, and whatever lies beyond [`DEPTH_LIMIT`] its text.
    pub fn to_value(self) -> Value {
        value_at(&mut Cursor::new(self.0), 0).unwrap_or_default()
    }

    /// Equal for equal values, less some keys of the outermost object. JSON in a `text` member
    /// counts by its value too.
    pub fn fingerprint_without(self, is_left_out: impl Fn(&str, Json<'_>) -> bool) -> u64 {
        if self.kind() != Type::Object {
            return fingerprint_at(&mut Cursor::new(self.0), "", 0).unwrap_or(0);
        }
        let kept = self.members().filter(|(key, value)| !is_left_out(key, *value));
        kept.map(|(key, value)| hash_of((&*key, fingerprint_at(&mut Cursor::new(value.0), &key, 1).ok())))
            .fold(0, u64::wrapping_add)
    }
}

fn elements<'a>(
    cursor: &mut Cursor<'a>,
    mut visit: impl FnMut(&mut Cursor<'a>) -> Scanned<()>,
) -> Scanned<()> {
    cursor.eat(b'[');
    while !cursor.eat(b']') {
        visit(cursor)?;
        cursor.eat(b',');
    }
    Ok(())
}

fn value_at(cursor: &mut Cursor<'_>, depth: usize) -> Scanned<Value> {
    match cursor.peek().filter(|_| depth < DEPTH_LIMIT) {
        Some(b'{') => {
            let mut object = serde_json::Map::new();
            cursor.members(|cursor, key| {
                value_at(cursor, depth + 1).map(|value| _ = object.insert(key.to_owned(), value))
            })?;
            Ok(object.into())
        }
        Some(b'[') => {
            let mut array = Vec::new();
            elements(cursor, |cursor| value_at(cursor, depth + 1).map(|value| array.push(value)))?;
            Ok(array.into())
        }
        _ => cursor.value().map(leaf),
    }
}

fn leaf(json: Json<'_>) -> Value {
    let integer = |text: &str| {
        text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<u64>().map(Value::from)).ok()
    };
    match json.kind() {
        Type::String => json.as_str().into(),
        Type::Boolean => json.is_true().into(),
        Type::Null => Value::Null,
        Type::Number if json.0.contains(['.', 'e', 'E']) => integer(&json.canonical())
            .or_else(|| serde_json::Number::from_f64(json.as_f64()?).map(Value::from))
            .unwrap_or_else(|| json.0.into()),
        Type::Number => integer(json.0).unwrap_or_else(|| json.0.into()),
        Type::Object | Type::Array => json.compact().into(),
    }
}

fn fingerprint_at(cursor: &mut Cursor<'_>, key: &str, depth: usize) -> Scanned<u64> {
    let mut hash = 0_u64;
    match cursor.peek().filter(|_| depth < DEPTH_LIMIT) {
        // A sum, so that the order of keys does not count.
        Some(b'{') => cursor.members(|cursor, key| {
            hash = hash.wrapping_add(hash_of((key, fingerprint_at(cursor, key, depth + 1)?)));
            Ok(())
        })?,
        Some(b'[') => {
            hash = 1;
            elements(cursor, |cursor| {
                fingerprint_at(cursor, "", depth + 1).map(|element| hash = hash_of((hash, element)))
            })?;
        }
        Some(b'"') => {
            let quoted = cursor.value()?.0;
            let text = string::decode(&quoted[1..quoted.len() - 1]);
            hash = match nested_in(&text).filter(|_| key == "text") {
                Some(nested) => fingerprint_at(&mut Cursor::new(nested.0), "", depth + 1)?,
                None => hash_of(&*text),
            };
        }
        _ => hash = hash_of(leaf(cursor.value()?)),
    }
    Ok(hash)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_have_one_fingerprint_and_one_tree() {
        let of = |text| {
            let json = Json::parse(text).unwrap();
            (json.fingerprint_without(|_, _| false), json.to_value())
        };
        assert_eq!(of(r#"{"a":1.0,"b":["\u00e9",{}]}"#), of(r#"{"b": ["é", {}], "a": 1}"#));
        for (one, other) in [
            ("[1,2]", "[2,1]"),
            ("[{}]", "[[]]"),
            ("[1]", "[\"1\"]"),
            ("[18446744073709551616]", "[18446744073709551617]"),
        ] {
            assert!(of(one).0 != of(other).0 && of(one).1 != of(other).1, "{one}");
        }
    }
}
