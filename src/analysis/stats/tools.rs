//! Joins the tools that were called with the tools that the server offers.

use super::tally::Group;
use crate::analysis::check::unused;
use crate::protocol::Symbol;
use crate::session::{ItemKind, Session};
use foldhash::HashSet;
use serde::Serialize;

#[derive(Serialize)]
pub struct Tool {
    #[serde(flatten)]
    pub group: Group,
    /// `None` if it was never listed.
    pub definition_bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_never_called: Option<String>,
}

/// The tools that were called, then those that never were.
pub fn list(session: &Session, called: Vec<Group>, never_called: &[String]) -> Vec<Tool> {
    let mut tools = Vec::new();
    for group in called {
        let definition_bytes = definition_bytes(session, &group.name);
        tools.push(Tool { group, definition_bytes, why_never_called: None });
    }
    for name in never_called {
        tools.push(Tool {
            group: Group { name: name.clone(), ..Group::default() },
            definition_bytes: definition_bytes(session, name),
            why_never_called: Some(unused::reason(session, name)),
        });
    }
    tools
}

fn definition_bytes(session: &Session, name: &str) -> Option<usize> {
    let item = session.catalog.get(ItemKind::Tool, name)?;
    Some(item.definition.json().text().len())
}

/// The tools on offer that no call of the whole session used, whatever the filter.
pub fn never_called(session: &Session) -> Vec<String> {
    let offered: Vec<&str> = session.catalog.items(ItemKind::Tool).map(|(name, _)| name).collect();
    if offered.is_empty() {
        return Vec::new();
    }
    let called = called_tools(session);
    let was_called = |name: &str| session.symbols.find(name).is_some_and(|tool| called.contains(&tool));
    offered.into_iter().filter(|name| !was_called(name)).map(str::to_owned).collect()
}

fn called_tools(session: &Session) -> HashSet<Symbol> {
    let mut called = HashSet::default();
    let mut previous = None;
    for tool in session.calls().filter_map(|(_, call)| call.tool) {
        // Calls to one tool come in runs, which need only one lookup.
        if previous != Some(tool) {
            called.insert(tool);
            previous = Some(tool);
        }
    }
    called
}
