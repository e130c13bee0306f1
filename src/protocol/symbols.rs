//! Interned strings, so that a million frames hold each method and tool name once.

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::BuildHasher;
use std::num::NonZeroU32;

/// A string of one [`Symbols`] table. The *known* symbols, which have constants here, are the
/// same in every table. They are numbered from 1, and a table's own strings follow them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(NonZeroU32);

/// Defines a constant for each known symbol, and the lookups between the symbols and their texts.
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

// Columns store these by number, so a change to the list must raise `columns::VERSION`.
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
    /// True for the method that a client sends first, in any revision.
    pub fn is_opening(self) -> bool {
        matches!(self, Self::INITIALIZE | Self::DISCOVER)
    }

    pub fn number(self) -> u32 {
        self.0.get()
    }

    pub fn from_number(number: u32) -> Option<Self> {
        NonZeroU32::new(number).map(Self)
    }

    fn from_own_index(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add((KNOWN.len() + index) as u32))
    }

    /// Its index among a table's own strings, or `None` for a known symbol.
    fn own_index(self) -> Option<usize> {
        (self.number() as usize - 1).checked_sub(KNOWN.len())
    }
}

/// A table of interned strings. It stores only its own strings, not the known ones.
#[derive(Default)]
pub struct Symbols {
    own: Arena,
    /// Indexes into `own`, found by the hash of their strings.
    lookup: HashTable<u32>,
    hasher: RandomState,
}

/// A list of strings in one allocation.
#[derive(Default)]
struct Arena {
    text: String,
    ends: Vec<usize>,
}

impl Arena {
    /// Returns the index of the new string.
    fn push(&mut self, text: &str) -> usize {
        self.text.push_str(text);
        self.ends.push(self.text.len());
        self.ends.len() - 1
    }

    /// Empty for an index that is out of range, which damaged columns may hold.
    fn get(&self, index: usize) -> &str {
        let Some(&end) = self.ends.get(index) else { return "" };
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.text[start..end]
    }
}

impl Symbols {
    pub fn find(&self, text: &str) -> Option<Symbol> {
        if let Some(symbol) = Symbol::known(text) {
            return Some(symbol);
        }
        let hash = self.hasher.hash_one(text);
        let &index = self.lookup.find(hash, |&index| self.own.get(index as usize) == text)?;
        Some(Symbol::from_own_index(index as usize))
    }

    pub fn intern(&mut self, text: &str) -> Symbol {
        if let Some(symbol) = self.find(text) {
            return symbol;
        }
        let index = self.own.push(text);
        let rehash = |&index: &u32| self.hasher.hash_one(self.own.get(index as usize));
        self.lookup.insert_unique(self.hasher.hash_one(text), index as u32, rehash);
        Symbol::from_own_index(index)
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        match symbol.own_index() {
            Some(index) => self.own.get(index),
            None => KNOWN[symbol.number() as usize - 1],
        }
    }

    /// The strings that were interned, in the order of their symbols.
    pub fn own(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.own.ends.len()).map(|index| self.own.get(index))
    }

    /// Roughly how many bytes of memory it takes.
    pub fn memory_size(&self) -> usize {
        // The lookup table is about as large as the list of ends.
        self.own.text.len() + 2 * size_of_val(self.own.ends.as_slice())
    }

    /// Interns all the strings of another table.
    pub fn absorb(&mut self, other: &Symbols) -> Translation {
        Translation(other.own().map(|text| self.intern(text)).collect())
    }
}

/// Maps the symbols of an absorbed table to those of the table that absorbed it.
pub struct Translation(Vec<Symbol>);

impl Translation {
    #[inline]
    pub fn of(&self, symbol: Symbol) -> Symbol {
        let Some(index) = symbol.own_index() else { return symbol };
        self.0.get(index).copied().unwrap_or(symbol)
    }

    #[inline]
    pub fn apply(&self, symbol: &mut Option<Symbol>) {
        if let Some(symbol) = symbol {
            *symbol = self.of(*symbol);
        }
    }
}
