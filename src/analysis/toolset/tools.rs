//! A session's tools, apart from the session.

use crate::json::{Json, JsonBuf, hash_of};
use crate::session::{ItemKind, Session};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Toolset {
    /// Every page was listed, so a tool that is not here was not on offer.
    pub is_whole: bool,
    /// By their names, in the server's order.
    pub(super) definitions: IndexMap<String, JsonBuf>,
}

impl Toolset {
    pub fn of(session: &Session) -> Self {
        let items = session.catalog.items(ItemKind::Tool);
        Self {
            is_whole: session.catalog.listing(ItemKind::Tool).is_some_and(|listing| listing.is_whole()),
            definitions: items.map(|(name, item)| (name.to_owned(), item.definition.clone())).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.definitions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.definitions.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<Json<'_>> {
        self.definitions.get(name).map(JsonBuf::json)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.definitions.keys().map(String::as_str)
    }

    /// Each tool's name and definition.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Json<'_>)> {
        self.definitions.iter().map(|(name, definition)| (name.as_str(), definition.json()))
    }

    /// Equal for sets that were listed with the same bytes.
    pub fn fingerprint(&self) -> u64 {
        let texts: Vec<_> = self.iter().map(|(_, definition)| definition.text()).collect();
        hash_of((self.is_whole, texts))
    }
}
