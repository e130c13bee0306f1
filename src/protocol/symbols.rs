//! Interned strings, so that a million frames hold each method and tool name once.

use hashbrown::HashTable;
use std::hash::BuildHasher;
use std::num::NonZeroU32;

/// A string of one [`Symbols`] table. The named ones mean the same in every table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(NonZeroU32);

// Columns store these by number: changing the list changes `columns::VERSION`.
macro_rules! known_symbols {
    ($($name:ident = $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Known { $($name,)* }

        const KNOWN: &[&str] = &[$($text,)*];

        impl Symbol {
            $(pub const $name: Symbol = Symbol(NonZeroU32::MIN.saturating_add(Known::$name as u32));)*

            pub fn known(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

known_symbols! {
    INITIALIZE = "initialize",
    INITIALIZED = "notifications/initialized",
    DISCOVER = "server/discover",
    PING = "ping",
    TOOLS_CALL = "tools/call",
    TOOLS_LIST = "tools/list",
    TOOLS_CHANGED = "notifications/tools/list_changed",
    PROMPTS_GET = "prompts/get",
    PROMPTS_LIST = "prompts/list",
    PROMPTS_CHANGED = "notifications/prompts/list_changed",
    RESOURCES_READ = "resources/read",
    RESOURCES_LIST = "resources/list",
    TEMPLATES_LIST = "resources/templates/list",
    RESOURCES_CHANGED = "notifications/resources/list_changed",
    RESOURCE_UPDATED = "notifications/resources/updated",
    SUBSCRIBE = "resources/subscribe",
    UNSUBSCRIBE = "resources/unsubscribe",
    COMPLETE = "completion/complete",
    SET_LEVEL = "logging/setLevel",
    LOG_MESSAGE = "notifications/message",
    CANCELLED = "notifications/cancelled",
    PROGRESS = "notifications/progress",
    LISTEN = "subscriptions/listen",
    ACKNOWLEDGED = "notifications/subscriptions/acknowledged",
    SAMPLING = "sampling/createMessage",
    ELICITATION = "elicitation/create",
    ROOTS_LIST = "roots/list",
    ROOTS_CHANGED = "notifications/roots/list_changed",
    TASKS_GET = "tasks/get",
    TASKS_RESULT = "tasks/result",
    TASKS_UPDATE = "tasks/update",
    TASKS_CANCEL = "tasks/cancel",
    TASKS_LIST = "tasks/list",
    TASK_STATUS = "notifications/tasks/status",
    TASK_EVENT = "notifications/tasks",
    GET = "GET",
    POST = "POST",
    DELETE = "DELETE",
}

impl Symbol {
    /// Whether it is the method with which a client begins, in either era.
    pub fn is_opening(self) -> bool {
        matches!(self, Self::INITIALIZE | Self::DISCOVER)
    }

    pub fn number(self) -> u32 {
        self.0.get()
    }

    pub fn from_number(number: u32) -> Option<Self> {
        NonZeroU32::new(number).map(Self)
    }

    fn of_own(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add((KNOWN.len() + index) as u32))
    }

    /// Its place among a table's own strings, unless it is a named one.
    fn own_index(self) -> Option<usize> {
        (self.number() as usize - 1).checked_sub(KNOWN.len())
    }
}

#[derive(Default)]
pub struct Symbols {
    arena: String,
    ends: Vec<usize>,
    lookup: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

fn own_text<'a>(arena: &'a str, ends: &[usize], index: usize) -> &'a str {
    let start = index.checked_sub(1).and_then(|previous| ends.get(previous)).map_or(0, |end| *end);
    ends.get(index).map_or("", |&end| &arena[start..end])
}

impl Symbols {
    pub fn find(&self, text: &str) -> Option<Symbol> {
        Symbol::known(text).or_else(|| {
            let is_text = |&index: &u32| own_text(&self.arena, &self.ends, index as usize) == text;
            self.lookup.find(self.hasher.hash_one(text), is_text).map(|&index| Symbol::of_own(index as usize))
        })
    }

    pub fn intern(&mut self, text: &str) -> Symbol {
        self.find(text).unwrap_or_else(|| {
            let Self { arena, ends, lookup, hasher } = self;
            let index = ends.len();
            arena.push_str(text);
            ends.push(arena.len());
            let rehash = |&index: &u32| hasher.hash_one(own_text(arena, ends, index as usize));
            lookup.insert_unique(hasher.hash_one(text), index as u32, rehash);
            Symbol::of_own(index)
        })
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        match symbol.own_index() {
            Some(index) => own_text(&self.arena, &self.ends, index),
            None => KNOWN[symbol.number() as usize - 1],
        }
    }

    /// The strings that were interned, in the order of their symbols.
    pub fn own(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|index| own_text(&self.arena, &self.ends, index))
    }

    /// Its bytes in memory, roughly.
    pub fn weight(&self) -> usize {
        self.arena.len() + 2 * size_of_val(&*self.ends)
    }

    /// Takes in another table's strings.
    pub fn absorb(&mut self, other: &Symbols) -> Translation {
        Translation(other.own().map(|text| self.intern(text)).collect())
    }
}

/// From the symbols of an absorbed table to those of the table that absorbed it.
pub struct Translation(Vec<Symbol>);

impl Translation {
    #[inline]
    pub fn of(&self, symbol: Symbol) -> Symbol {
        symbol.own_index().and_then(|index| self.0.get(index)).copied().unwrap_or(symbol)
    }

    #[inline]
    pub fn apply(&self, symbol: &mut Option<Symbol>) {
        *symbol = symbol.map(|symbol| self.of(symbol));
    }
}
