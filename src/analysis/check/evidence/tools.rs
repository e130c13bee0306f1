//! The definitions of tools, each time that the server listed them.

use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::schema::{Patterns, Schema};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Revision, Symbol};
use crate::session::{Call, ConversationId, Era, FrameId, ItemKind, MessageRef, Session};
use anyhow::Result;
use indexmap::IndexMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

/// One definition of a tool, as rules get it.
pub struct ListedTool<'a> {
    pub name: &'a str,
    pub definition: Json<'a>,
    /// The frame that first listed this definition.
    pub frame: FrameId,
    pub revision: Option<Revision>,
    pub patterns: &'a Patterns,
}

impl<'a> ListedTool<'a> {
    pub fn new(
        session: &Session,
        name: &'a str,
        definition: Json<'a>,
        frame: FrameId,
        patterns: &'a Patterns,
    ) -> Self {
        let revision = session[session.conversation_of(frame)].revision();
        Self { name, definition, frame, revision, patterns }
    }

    /// Reports a fault in the definition. All tools with the same `problem` are one finding.
    pub fn report(&self, reporter: &mut Reporter<'_>, problem: impl Hash, message: String) {
        reporter.add_for_tool(self.name, problem, [self.frame], || message);
    }
}

/// A tool's definition. Its schemas are compiled when they are first needed.
pub struct Definition {
    json: JsonBuf,
    /// Its `execution.taskSupport`, which is needed for each call.
    pub task_support: Option<String>,
    patterns: Patterns,
    input_schema: OnceLock<Option<Schema>>,
    output_schema: OnceLock<Option<Schema>>,
}

impl Definition {
    fn new(json: Json<'_>, patterns: Patterns) -> Self {
        Self {
            json: json.to_buf(),
            task_support: json.str_at(&["execution", "taskSupport"]).map(String::from),
            patterns,
            input_schema: OnceLock::new(),
            output_schema: OnceLock::new(),
        }
    }

    pub fn json(&self) -> Json<'_> {
        self.json.json()
    }

    /// `None` if it is missing or unusable.
    pub fn input_schema(&self) -> Option<&Schema> {
        self.input_schema.get_or_init(|| self.compile("inputSchema")).as_ref()
    }

    /// `None` if it is missing or unusable.
    pub fn output_schema(&self) -> Option<&Schema> {
        self.output_schema.get_or_init(|| self.compile("outputSchema")).as_ref()
    }

    fn compile(&self, key: &str) -> Option<Schema> {
        Schema::compile(self.json().get(key)?, &self.patterns).ok()
    }
}

/// One appearance of a tool in a result of `tools/list`.
pub struct Listing {
    pub page: MessageRef,
    conversation: ConversationId,
    /// Shared with the previous listing if nothing changed, so that its schemas are compiled once.
    pub definition: Arc<Definition>,
}

pub struct ToolListings {
    /// Each tool's listings, oldest first.
    by_name: IndexMap<String, Vec<Listing>>,
    /// The frames that hold `notifications/tools/list_changed`, in order.
    changes: Vec<FrameId>,
    patterns: Patterns,
}

impl ToolListings {
    pub fn of(session: &Session) -> Result<Self> {
        let announces_change = |&frame: &FrameId| {
            session.messages(frame).any(|message| message.method == Some(Symbol::TOOLS_CHANGED))
        };
        let changes = session.frame_ids().filter(announces_change).collect();
        let mut tools = Self { by_name: IndexMap::new(), changes, patterns: Patterns::default() };

        let mut payloads = session.payloads();
        for (id, call) in session.calls().filter(|(_, call)| call.method == Symbol::TOOLS_LIST) {
            let Some(page) = session.answer(id) else { continue };
            let Some(response) = payloads.json(page)? else { continue };
            let Some(result) = response.json().get("result") else { continue };
            for (name, definition) in ItemKind::Tool.items_in(result) {
                tools.add(name, page, call.conversation, definition);
            }
        }
        // Responses need not come in the order of their requests.
        for listings in tools.by_name.values_mut() {
            listings.sort_by_key(|listing| listing.page);
        }
        Ok(tools)
    }

    fn add(&mut self, name: String, page: MessageRef, conversation: ConversationId, json: Json<'_>) {
        let listings = self.by_name.entry(name).or_default();
        let definition = match listings.last() {
            Some(last) if last.definition.json() == json => Arc::clone(&last.definition),
            _ => Arc::new(Definition::new(json, self.patterns.clone())),
        };
        listings.push(Listing { page, conversation, definition });
    }

    pub fn contains(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// Each tool's name, with its listings.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[Listing])> {
        self.by_name.iter().map(|(name, listings)| (name.as_str(), listings.as_slice()))
    }

    /// Each tool's first definition, and each that differs from the one before.
    pub fn distinct(&self, session: &Session) -> Vec<ListedTool<'_>> {
        let mut tools = Vec::new();
        for (name, listings) in self.iter() {
            for unchanged in listings.chunk_by(|one, next| Arc::ptr_eq(&one.definition, &next.definition)) {
                let first = &unchanged[0];
                let definition = first.definition.json();
                tools.push(ListedTool::new(session, name, definition, first.page.frame, &self.patterns));
            }
        }
        tools
    }

    /// The definition of a call's tool, unless it may have changed by the time that the call ended.
    pub fn definition_for(&self, session: &Session, call: &Call) -> Option<&Definition> {
        /// How far back to look for a listing of the call's own conversation.
        const LISTINGS_SEARCHED: usize = 100;

        let listings = self.by_name.get(session.text(call.tool?))?;
        let (earlier, later) =
            listings.split_at(listings.partition_point(|listing| listing.page.frame < call.request));
        // A server may give each client its own tools.
        let is_own = |listing: &&Listing| listing.conversation == call.conversation;
        let latest = earlier.iter().rev().take(LISTINGS_SEARCHED).find(is_own).or(earlier.last());
        // A client may send its call without waiting for the list.
        let end = call.end.unwrap_or(call.request);
        let latest = latest.or(later.first().filter(|first| first.page.frame < end))?;

        let next_change = self.changes.partition_point(|&change| change < latest.page.frame);
        let was_announced = self.changes.get(next_change).is_some_and(|&change| change <= end);
        // On 2026-07-28 a list expires, and only a subscriber hears of changes.
        let has_expired = session[call.conversation].era == Era::Modern
            && later
                .first()
                .filter(is_own)
                .is_some_and(|next| next.definition.json() != latest.definition.json());
        if was_announced || has_expired { None } else { Some(&latest.definition) }
    }
}
