//! The tools, prompts and resources that the server has listed.

use super::FrameId;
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
        match self {
            Self::Tool => Symbol::TOOLS_LIST,
            Self::Prompt => Symbol::PROMPTS_LIST,
            Self::Resource => Symbol::RESOURCES_LIST,
            Self::Template => Symbol::TEMPLATES_LIST,
        }
    }

    fn change_notification(self) -> Symbol {
        match self {
            Self::Tool => Symbol::TOOLS_CHANGED,
            Self::Prompt => Symbol::PROMPTS_CHANGED,
            Self::Resource | Self::Template => Symbol::RESOURCES_CHANGED,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
            Self::Template => "template",
        }
    }

    /// The member of a list result that holds the items.
    pub fn list_key(self) -> &'static str {
        match self {
            Self::Tool => "tools",
            Self::Prompt => "prompts",
            Self::Resource => "resources",
            Self::Template => "resourceTemplates",
        }
    }

    /// The items of a list result, each with the name or URI that identifies it.
    pub fn items_in(self, result: Json<'_>) -> impl Iterator<Item = (String, Json<'_>)> {
        let key = match self {
            Self::Tool | Self::Prompt => "name",
            Self::Resource => "uri",
            Self::Template => "uriTemplate",
        };
        let items = result.get(self.list_key()).unwrap_or(Json::NULL).elements();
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

/// The pages of one list, linked by their cursors.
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
    /// Only such a listing proves that an item is absent.
    pub fn is_whole(&self) -> bool {
        self.from_start && self.finished
    }
}

/// What is known of the items of one kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Section {
    items: IndexMap<String, Item>,
    latest: Option<Listing>,
    /// Listings that have more pages, by the cursor that would continue them.
    unfinished: HashMap<String, Listing>,
    /// The latest `list_changed` notification.
    changed_in: Option<FrameId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog {
    /// By [`ItemKind`].
    sections: [Section; 4],
}

impl Catalog {
    fn section(&self, kind: ItemKind) -> &Section {
        &self.sections[kind as usize]
    }

    /// What is on offer, in the server's order.
    pub fn items(&self, kind: ItemKind) -> impl Iterator<Item = (&str, &Item)> {
        let offered = self.section(kind).items.iter().filter(|(_, item)| !item.withdrawn);
        offered.map(|(name, item)| (name.as_str(), item))
    }

    /// An item, even if it has been withdrawn.
    pub fn get(&self, kind: ItemKind, name: &str) -> Option<&Item> {
        self.section(kind).items.get(name)
    }

    /// The latest listing.
    pub fn listing(&self, kind: ItemKind) -> Option<&Listing> {
        self.section(kind).latest.as_ref()
    }

    /// The `list_changed` notification after which the client did not list again.
    pub fn ignored_change(&self, kind: ItemKind) -> Option<FrameId> {
        let change = self.section(kind).changed_in?;
        let listing = self.listing(kind)?;
        (listing.first_page < change).then_some(change)
    }

    pub(super) fn note_notification(&mut self, method: Symbol, frame: FrameId) {
        for kind in ItemKind::ALL {
            if kind.change_notification() == method {
                self.sections[kind as usize].changed_in = Some(frame);
            }
        }
    }

    /// `cursor` is that of the request, and `frame` holds the `result`.
    pub(super) fn add_page(
        &mut self,
        kind: ItemKind,
        cursor: Option<&str>,
        result: Json<'_>,
        frame: FrameId,
    ) {
        let section = &mut self.sections[kind as usize];
        let continued = cursor.and_then(|cursor| section.unfinished.remove(cursor));
        let mut listing = continued.unwrap_or(Listing {
            first_page: frame,
            last_page: frame,
            pages: 0,
            from_start: cursor.is_none(),
            finished: false,
        });
        listing.last_page = frame;
        listing.pages += 1;
        for (name, definition) in kind.items_in(result) {
            section
                .items
                .insert(name, Item { definition: definition.to_buf(), listed_in: frame, withdrawn: false });
        }
        // An empty cursor still means that there is more.
        if let Some(next) = result.str_at(&["nextCursor"]) {
            section.unfinished.insert(next.into_owned(), listing.clone());
        } else {
            listing.finished = true;
        }
        if listing.is_whole() {
            for item in section.items.values_mut() {
                item.withdrawn = item.listed_in < listing.first_page;
            }
        }
        section.latest = Some(listing);
    }
}
