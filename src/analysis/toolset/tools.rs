//! A session's tools, apart from the session.

use crate::json::{Json, JsonBuf, hash_of};
use crate::session::{ItemKind, Session};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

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

    /// Equal for sets that differ at most in their white space.
    pub fn fingerprint(&self) -> u64 {
        let texts: Vec<_> = self.iter().map(|(_, definition)| definition.compact()).collect();
        hash_of((self.is_whole, texts))
    }
}

/// Keeps one copy of each set, since most sessions of a server list the same tools.
#[derive(Default)]
pub struct SharedToolsets(HashMap<u64, Arc<Toolset>>);

impl SharedToolsets {
    pub fn get(&self, fingerprint: u64) -> Option<Arc<Toolset>> {
        self.0.get(&fingerprint).cloned()
    }

    pub fn share(&mut self, tools: &mut Arc<Toolset>) {
        let shared = self.0.entry(tools.fingerprint()).or_insert_with(|| Arc::clone(tools));
        *tools = Arc::clone(shared);
    }
}
