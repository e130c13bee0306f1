//! Hashes of JSON that depend on its value, and not on its spelling.

use super::lookup::nested_in;
use super::scan::{Cursor, Scanned};
use super::tree::leaf;
use super::value::{DEPTH_LIMIT, Json, Type};
use foldhash::quality::FixedState;
use std::hash::{BuildHasher, Hash};

/// A hash that is the same in every run.
pub fn hash_of(value: impl Hash) -> u64 {
    FixedState::with_seed(0).hash_one(value)
}

impl Json<'_> {
    /// Equal for equal values, ignoring some members of the outermost object. JSON inside a `text`
    /// member counts by its value too.
    pub fn fingerprint_without(self, is_left_out: impl Fn(&str, Json<'_>) -> bool) -> u64 {
        if self.kind() != Type::Object {
            return fingerprint(&mut Cursor::new(self.0), "", 0).unwrap_or(0);
        }
        let mut sum = 0_u64;
        for (key, value) in self.members() {
            if !is_left_out(&key, value) {
                let value_hash = fingerprint(&mut Cursor::new(value.0), &key, 1).ok();
                sum = sum.wrapping_add(hash_of((key.as_ref(), value_hash)));
            }
        }
        sum
    }
}

/// Hashes the next value. `key` is the key that it stands under, if any.
fn fingerprint(cursor: &mut Cursor<'_>, key: &str, depth: usize) -> Scanned<u64> {
    let is_within_limit = depth < DEPTH_LIMIT;
    match cursor.peek() {
        Some(b'{') if is_within_limit => fingerprint_object(cursor, depth),
        Some(b'[') if is_within_limit => fingerprint_array(cursor, depth),
        Some(b'"') if is_within_limit => fingerprint_string(cursor, key, depth),
        _ => Ok(hash_of(leaf(cursor.value()?))),
    }
}

/// A sum, so that the order of keys does not count.
fn fingerprint_object(cursor: &mut Cursor<'_>, depth: usize) -> Scanned<u64> {
    let mut sum = 0_u64;
    cursor.members(|cursor, key| {
        let value_hash = fingerprint(cursor, key, depth + 1)?;
        sum = sum.wrapping_add(hash_of((key, value_hash)));
        Ok(())
    })?;
    Ok(sum)
}

fn fingerprint_array(cursor: &mut Cursor<'_>, depth: usize) -> Scanned<u64> {
    // Not 0, which is the hash of an empty object.
    let mut hash = 1_u64;
    cursor.elements(|cursor| {
        let element_hash = fingerprint(cursor, "", depth + 1)?;
        hash = hash_of((hash, element_hash));
        Ok(())
    })?;
    Ok(hash)
}

fn fingerprint_string(cursor: &mut Cursor<'_>, key: &str, depth: usize) -> Scanned<u64> {
    let text = cursor.value()?.as_str().unwrap_or_default();
    if key == "text"
        && let Some(nested) = nested_in(&text)
    {
        return fingerprint(&mut Cursor::new(nested.0), "", depth + 1);
    }
    Ok(hash_of(text.as_ref()))
}
