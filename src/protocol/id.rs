//! JSON-RPC ids and progress tokens, in eight bytes and with their type: `1` is not `"1"`.

use super::symbols::{Symbol, Symbols, Translation};
use crate::json::{Json, Type};
use std::borrow::Cow;

/// The low two bits are a tag that says what the other bits hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Id(u64);

const TAG_BITS: u32 = 2;
const TAG_MASK: u64 = (1 << TAG_BITS) - 1;
/// The id is absent or null.
const TAG_UNUSABLE: u64 = 0;
/// An integer that fits in 62 bits.
const TAG_INTEGER: u64 = 1;
/// The symbol of the canonical JSON of any other value.
const TAG_INTERNED: u64 = 2;

impl Id {
    pub const ABSENT: Self = Self(TAG_UNUSABLE);
    pub const NULL: Self = Self((1 << TAG_BITS) | TAG_UNUSABLE);

    pub fn of(value: Json<'_>, symbols: &mut Symbols) -> Self {
        let text = value.text();
        if value.kind() == Type::Null {
            return Self::NULL;
        }
        // Nearly every id is canonical as it stands, and needs no copy.
        if value.kind() == Type::String && !text.contains('\\') {
            return Self::interned(symbols.intern(text));
        }
        if let Some(id) = Self::integer(text) {
            return id;
        }
        let canonical = value.canonical();
        Self::integer(&canonical).unwrap_or_else(|| Self::interned(symbols.intern(&canonical)))
    }

    /// The id with this canonical text. `None` if it would need a symbol and has none, which means
    /// that no message has used it.
    pub fn known(canonical: &str, symbols: &Symbols) -> Option<Self> {
        Self::integer(canonical).or_else(|| symbols.find(canonical).map(Self::interned))
    }

    fn integer(text: &str) -> Option<Self> {
        let integer: i64 = text.parse().ok()?;
        // A shift would not notice an overflow.
        let shifted = integer.checked_mul(1 << TAG_BITS)?;
        Some(Self(shifted as u64 | TAG_INTEGER))
    }

    fn interned(symbol: Symbol) -> Self {
        Self((u64::from(symbol.number()) << TAG_BITS) | TAG_INTERNED)
    }

    fn tag(self) -> u64 {
        self.0 & TAG_MASK
    }

    fn symbol(self) -> Option<Symbol> {
        if self.tag() != TAG_INTERNED {
            return None;
        }
        Symbol::from_number((self.0 >> TAG_BITS) as u32)
    }

    pub fn as_integer(self) -> Option<i64> {
        if self.tag() != TAG_INTEGER {
            return None;
        }
        Some(self.0 as i64 >> TAG_BITS)
    }

    /// True if it can identify a request, which an absent or null id cannot.
    pub fn is_usable(self) -> bool {
        self.tag() != TAG_UNUSABLE
    }

    /// Its JSON text, with quotes if it is a string.
    pub fn json(self, symbols: &Symbols) -> Option<Cow<'_, str>> {
        if self == Self::NULL {
            return Some("null".into());
        }
        if let Some(integer) = self.as_integer() {
            return Some(integer.to_string().into());
        }
        Some(symbols.text(self.symbol()?).into())
    }

    /// As a person would type it: a string without its quotes.
    pub fn plain(self, symbols: &Symbols) -> Option<Cow<'_, str>> {
        if let Some(symbol) = self.symbol()
            && let Ok(value) = Json::parse(symbols.text(symbol))
            && let Some(string) = value.as_str()
        {
            return Some(string);
        }
        self.json(symbols)
    }

    #[inline]
    pub fn translate(&mut self, translation: &Translation) {
        if let Some(symbol) = self.symbol() {
            *self = Self::interned(translation.of(symbol));
        }
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_compare_by_type_and_value() {
        let mut symbols = Symbols::default();
        let mut id = |text| Id::of(Json::parse(text).unwrap(), &mut symbols);
        assert_ne!(id("1"), id("\"1\""));
        assert_eq!(id("1"), id("1.0"));
        assert_eq!(id(r#""a""#), id(r#""\u0061""#));
        assert_ne!(id(r#""\ud83c""#), id(r#""\ud83d""#));
        assert_ne!(id("9007199254740992"), id("9007199254740993"));
        assert!(id("0").is_usable());
        assert!(!id("null").is_usable());
    }

    #[test]
    fn ids_keep_their_json_text() {
        let mut symbols = Symbols::default();
        for text in ["-7", "18446744073709551617", "\"listen:0\"", "null"] {
            let id = Id::of(Json::parse(text).unwrap(), &mut symbols);
            assert_eq!(id.json(&symbols).unwrap(), text);
        }
    }
}
