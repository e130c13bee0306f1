//! Why tools were never called.

use super::evidence::Tool;
use super::{Signal, tool_problems};
use crate::session::{ItemKind, Session};
use mcpcap::Traits;

/// Why a listed tool was not called.
pub fn reason(session: &Session, name: &str) -> String {
    let definition = session.catalog.get(ItemKind::Tool, name).map(|tool| tool.definition.json());
    let objection = definition.and_then(|definition| {
        tool_problems(&Tool { name, definition })
            .map(|problem| problem.0)
            .find(|rule| rule.signal != Signal::Size && rule.name != "schema-unusable")
    });
    match objection {
        Some(rule) => format!("some clients reject it ({})", rule.name),
        None if session.start.traits.contains(Traits::FILTERED) => "no call of it is in this copy".to_owned(),
        None => "offered and not chosen".to_owned(),
    }
}

/// Why the client may not know of every tool.
pub fn unseen(session: &Session) -> Option<String> {
    let conversation = session.main_conversation();
    let declares = session
        .offer(conversation)
        .party
        .capabilities
        .as_ref()
        .map(|declared| declared.json().get("tools").is_some());
    let has_called = || session.calls().any(|(_, call)| call.tool.is_some());
    Some(match (session.catalog.listing(ItemKind::Tool), session.catalog.unheeded_change(ItemKind::Tool)) {
        (None, _) if declares == Some(false) && !has_called() => {
            "The server declared no tools, so the client did not ask for any.".to_owned()
        }
        (None, _) if declares == Some(true) && !has_called() => {
            "The client never fetched the list of tools.".to_owned()
        }
        (Some(listing), _) if !listing.finished => {
            format!(
                "The client never fetched the page after frame {}, so it does not know the tools on it.",
                session.number(listing.last_page)
            )
        }
        (Some(_), Some(change)) => format!(
            "The client ignored list_changed in frame {}, so it does not know any tools added since.",
            session.number(change)
        ),
        _ => return None,
    })
}
