//! JSON-RPC ids and progress tokens, in eight bytes and with their type: `1` is not `"1"`.

use super::symbols::{Symbol, Symbols, Translation};
use crate::json::{Json, Type};
use std::borrow::Cow;

/// The low two bits tell a small integer from the symbol of any other value's canonical JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Id(u64);

const TAG: u64 = 3;
const INTEGER: u64 = 1;
const INTERNED: u64 = 2;

impl Id {
    pub const ABSENT: Self = Self(0);
    pub const NULL: Self = Self(4);

    pub fn of(value: Json<'_>, symbols: &mut Symbols) -> Self {
        match value.kind() {
            Type::Null => Self::NULL,
            Type::String if !value.text().contains('\\') => Self::interned(symbols.intern(value.text())),
            _ => Self::integer(value.text()).unwrap_or_else(|| {
                let canonical = value.canonical();
                Self::integer(&canonical).unwrap_or_else(|| Self::interned(symbols.intern(&canonical)))
            }),
        }
    }

    /// The id with this canonical text, unless the table shows that there has been none.
    pub fn known(canonical: &str, symbols: &Symbols) -> Option<Self> {
        Self::integer(canonical).or_else(|| symbols.find(canonical).map(Self::interned))
    }

    fn integer(text: &str) -> Option<Self> {
        let integer = text.parse::<i64>().ok()?.checked_mul(4)?;
        Some(Self(integer as u64 | INTEGER))
    }

    fn interned(symbol: Symbol) -> Self {
        Self(u64::from(symbol.number()) << 2 | INTERNED)
    }

    fn symbol(self) -> Option<Symbol> {
        (self.0 & TAG == INTERNED).then(|| Symbol::from_number((self.0 >> 2) as u32))?
    }

    pub fn as_integer(self) -> Option<i64> {
        (self.0 & TAG == INTEGER).then_some(self.0 as i64 >> 2)
    }

    /// Whether it can name a request, as an absent or null id cannot.
    pub fn is_usable(self) -> bool {
        self.0 & TAG != 0
    }

    /// Its JSON text, with quotes if it is a string.
    pub fn json(self, symbols: &Symbols) -> Option<Cow<'_, str>> {
        match (self.as_integer(), self.symbol()) {
            (Some(integer), _) => Some(integer.to_string().into()),
            (_, Some(symbol)) => Some(symbols.text(symbol).into()),
            _ => (self == Self::NULL).then_some("null".into()),
        }
    }

    /// As a person would type it: a string without its quotes.
    pub fn plain(self, symbols: &Symbols) -> Option<Cow<'_, str>> {
        let string = self.symbol().and_then(|symbol| Json::parse(symbols.text(symbol)).ok()?.as_str());
        string.or_else(|| self.json(symbols))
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
        assert!(id("0").is_usable() && !id("null").is_usable());
        let spelled = ["-7", "18446744073709551617", "\"listen:0\""].map(|text| (id(text), text));
        for (id, text) in spelled {
            assert_eq!(id.json(&symbols).unwrap(), text);
        }
    }
}
