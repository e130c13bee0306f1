//! The tools, prompts and resources that the server has listed.

use super::pairing::{Arrival, Open};
use super::{FrameId, Session};
use crate::json::{Json, JsonBuf};
use crate::protocol::Symbol;
use foldhash::HashMap;
use indexmap::IndexMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ItemKind {
    Tool,
    Prompt,
    Resource,
    Template,
}

impl ItemKind {
    pub const ALL: [Self; 4] = [Self::Tool, Self::Prompt, Self::Resource, Self::Template];

    #[inline]
    pub fn listed_by(method: Symbol) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.list_method() == method)
    }

    #[inline]
    pub fn list_method(self) -> Symbol {
        [Symbol::TOOLS_LIST, Symbol::PROMPTS_LIST, Symbol::RESOURCES_LIST, Symbol::TEMPLATES_LIST]
            [self as usize]
    }

    pub fn name(self) -> &'static str {
        ["tool", "prompt", "resource", "template"][self as usize]
    }

    /// The items of a list result, each with the name or URI that identifies it.
    pub fn items_in(self, result: Json<'_>) -> impl Iterator<Item = (String, Json<'_>)> {
        let (list, key) = [
            ("tools", "name"),
            ("prompts", "name"),
            ("resources", "uri"),
            ("resourceTemplates", "uriTemplate"),
        ][self as usize];
        let items = result.get(list).into_iter().flat_map(Json::elements);
        items.filter_map(move |item| Some((item.str_at(&[key])?.into_owned(), item)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// As it was last listed.
    pub definition: JsonBuf,
    pub listed_in: FrameId,
    /// A later, whole listing lacks it.
    pub withdrawn: bool,
}

/// A chain of pages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub first_page: FrameId,
    pub last_page: FrameId,
    pub pages: usize,
    /// Its first request had no cursor.
    pub from_start: bool,
    /// Its last page had no `nextCursor`.
    pub finished: bool,
}

impl Listing {
    /// Only such a listing proves an item absent.
    pub fn is_whole(&self) -> bool {
        self.from_start && self.finished
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Shelf {
    items: IndexMap<String, Item>,
    latest: Option<Listing>,
    /// Unfinished chains, by the cursor that would continue them.
    open: HashMap<String, Listing>,
    changed_in: Option<FrameId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog {
    shelves: [Shelf; 4],
}

impl Catalog {
    /// What is on offer, in the server's order.
    pub fn items(&self, kind: ItemKind) -> impl Iterator<Item = (&str, &Item)> {
        self.shelves[kind as usize]
            .items
            .iter()
            .filter(|(_, item)| !item.withdrawn)
            .map(|(name, item)| (name.as_str(), item))
    }

    /// An item, even if it has been withdrawn.
    pub fn get(&self, kind: ItemKind, name: &str) -> Option<&Item> {
        self.shelves[kind as usize].items.get(name)
    }

    pub fn listing(&self, kind: ItemKind) -> Option<&Listing> {
        self.shelves[kind as usize].latest.as_ref()
    }

    /// The `list_changed` notification that no listing has followed.
    pub fn unheeded_change(&self, kind: ItemKind) -> Option<FrameId> {
        let shelf = &self.shelves[kind as usize];
        shelf
            .changed_in
            .filter(|&change| shelf.latest.as_ref().is_some_and(|listing| listing.first_page < change))
    }

    pub(super) fn note_change(&mut self, method: Symbol, frame: FrameId) {
        let kinds: &[ItemKind] = match method {
            Symbol::TOOLS_CHANGED => &[ItemKind::Tool],
            Symbol::PROMPTS_CHANGED => &[ItemKind::Prompt],
            Symbol::RESOURCES_CHANGED => &[ItemKind::Resource, ItemKind::Template],
            _ => &[],
        };
        kinds.iter().for_each(|&kind| self.shelves[kind as usize].changed_in = Some(frame));
    }
}

impl Session {
    pub(super) fn add_page(&mut self, kind: ItemKind, open: Open, arrival: Arrival) -> Option<()> {
        let request = self.read_json(open.request)?;
        let response = self.read_json(arrival.at)?;
        let (result, frame) = (response.json().get("result")?, arrival.at.frame);
        let cursor = request.json().str_at(&["params", "cursor"]);
        let shelf = &mut self.catalog.shelves[kind as usize];
        let fresh = Listing {
            first_page: frame,
            last_page: frame,
            pages: 0,
            from_start: cursor.is_none(),
            finished: false,
        };
        let mut listing = cursor.and_then(|cursor| shelf.open.remove(&*cursor)).unwrap_or(fresh);
        (listing.last_page, listing.pages) = (frame, listing.pages + 1);
        for (name, definition) in kind.items_in(result) {
            shelf
                .items
                .insert(name, Item { definition: definition.to_buf(), listed_in: frame, withdrawn: false });
        }
        // An empty cursor still means that there is more.
        match result.str_at(&["nextCursor"]) {
            Some(next) => _ = shelf.open.insert(next.into_owned(), listing.clone()),
            None => listing.finished = true,
        }
        if listing.is_whole() {
            shelf.items.values_mut().for_each(|item| item.withdrawn = item.listed_in < listing.first_page);
        }
        shelf.latest = Some(listing);
        Some(())
    }
}
