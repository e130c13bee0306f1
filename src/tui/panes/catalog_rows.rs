//! The rows of the catalog: both sides' capabilities, then each tool, prompt and resource.

use crate::analysis::check::unused;
use crate::protocol::Symbol;
use crate::session::{ItemKind, Session};
use crate::text::{self, units};
use crate::view::{Line, Page, Table, Tone, offer};
use foldhash::HashMap;

/// The most clients whose capabilities are shown.
const CONVERSATION_LIMIT: usize = 4;
const INSTRUCTION_LINES: usize = 2;

#[derive(Clone)]
pub struct ItemName {
    pub kind: ItemKind,
    pub name: String,
}

pub struct Row {
    pub line: Line,
    pub item: Option<ItemName>,
}

impl Row {
    fn text(line: Line) -> Self {
        Self { line, item: None }
    }
}

#[derive(Clone, PartialEq)]
pub struct Request {
    /// In lower case. An item is kept if its name or description holds it.
    pub filter: String,
    pub width: usize,
}

pub fn list(session: &Session, request: &Request) -> Vec<Row> {
    let mut rows = Vec::new();
    if request.filter.is_empty() {
        rows.extend(capabilities(session, request.width).lines.into_iter().map(Row::text));
    }
    for kind in ItemKind::ALL {
        let Some(listing) = session.catalog.listing(kind) else { continue };
        let items = item_rows(session, kind, request);
        if items.is_empty() && !request.filter.is_empty() {
            continue;
        }
        let mut heading = Line::of(Tone::Strong, units::count(items.len(), kind.name()));
        if !listing.is_whole() {
            heading.push(Tone::Warning, "  (not every page was fetched)");
        }
        if !rows.is_empty() {
            rows.push(Row::text(Line::default()));
        }
        rows.push(Row::text(heading));
        rows.extend(items);
    }
    rows
}

fn capabilities(session: &Session, width: usize) -> Page {
    let mut page = Page::new(width);
    let mut conversations = session.conversations();
    conversations.dedup_by(|a, b| a.client == b.client && a.agreed == b.agreed);
    if conversations.is_empty() {
        page.line(Line::of(Tone::Dim, "Neither side has declared anything."));
    }
    for conversation in conversations.into_iter().rev().take(CONVERSATION_LIMIT) {
        page.gap();
        offer::capabilities(session, conversation, &mut page);
    }
    if let Some(note) = unused::unseen(session) {
        page.gap();
        page.line(Line::of(Tone::Warning, note));
    }
    if let Some(instructions) = &session.offer(session.main_conversation()).instructions {
        let words: Vec<_> = instructions.split_whitespace().collect();
        page.heading("Instructions");
        page.line(text::excerpt(&words.join(" "), INSTRUCTION_LINES * width));
    }
    page
}

fn item_rows(session: &Session, kind: ItemKind, request: &Request) -> Vec<Row> {
    let call_counts = if kind == ItemKind::Tool { Some(calls_by_tool(session)) } else { None };
    let matches = |text: &str| text.to_lowercase().contains(&request.filter);
    let mut table = Table::new(["", "", ""]);
    let mut items = Vec::new();
    for (name, item) in session.catalog.items(kind) {
        let description = item.definition.json().str_at(&["description"]).unwrap_or_default();
        if !matches(name) && !matches(&description) {
            continue;
        }
        let usage = match &call_counts {
            Some(counts) => tool_usage(session, name, counts),
            None => Line::default(),
        };
        let first_line = description.lines().next().unwrap_or("");
        let summary = Line::from(text::excerpt(first_line, request.width / 2));
        table.row([Line::of(Tone::Key, name), usage, summary]);
        items.push(ItemName { kind, name: name.to_owned() });
    }
    let lines = table.lines(request.width);
    lines.into_iter().zip(items).map(|(line, item)| Row { line, item: Some(item) }).collect()
}

fn calls_by_tool(session: &Session) -> HashMap<Symbol, usize> {
    let mut counts = HashMap::default();
    for (_, call) in session.calls() {
        if let Some(tool) = call.tool {
            *counts.entry(tool).or_default() += 1;
        }
    }
    counts
}

fn tool_usage(session: &Session, name: &str, call_counts: &HashMap<Symbol, usize>) -> Line {
    match session.symbols.find(name).and_then(|tool| call_counts.get(&tool)) {
        Some(&count) => Line::from(units::count(count, "call")),
        None => Line::of(Tone::Dim, format!("never called: {}", unused::reason(session, name))),
    }
}
