//! Why tools were never called.

use super::collector::Collector;
use super::evidence::ListedTool;
use super::reporter::Reporter;
use super::rules::{SCHEMA_UNUSABLE, rules};
use super::schema::Patterns;
use super::{Check, Rule, Signal};
use crate::session::{ItemKind, Session};
use mcpcap::Traits;

/// Why a listed tool was not called.
pub fn reason(session: &Session, name: &str) -> String {
    if let Some(rule) = rejecting_rule(session, name) {
        format!("some clients reject it ({})", rule.name)
    } else if session.start.traits.contains(Traits::FILTERED) {
        "no call of it is in this copy".to_owned()
    } else {
        "offered and not chosen".to_owned()
    }
}

/// The first rule that finds something in a tool's definition for which clients reject it.
fn rejecting_rule(session: &Session, name: &str) -> Option<&'static Rule> {
    let item = session.catalog.get(ItemKind::Tool, name)?;
    let patterns = Patterns::default();
    let tool = ListedTool::new(session, name, item.definition.json(), item.listed_in, &patterns);
    let mut collector = Collector::default();
    for rule in rules() {
        let Check::Tool(check) = rule.check else { continue };
        // Clients still offer a tool whose description they cut, or whose schema we cannot check.
        if rule.signal == Signal::Size || rule.name == SCHEMA_UNUSABLE.name {
            continue;
        }
        let mut reporter = Reporter::new(rule, &mut collector);
        check(&tool, &mut reporter);
        if reporter.has_findings() {
            return Some(rule);
        }
    }
    None
}

/// Why the client may not know of every tool.
pub fn unseen(session: &Session) -> Option<String> {
    let Some(listing) = session.catalog.listing(ItemKind::Tool) else {
        return why_never_listed(session).map(str::to_owned);
    };
    if !listing.finished {
        let frame = session.number(listing.last_page);
        return Some(format!(
            "The client never fetched the page after frame {frame}, so it does not know the tools on it."
        ));
    }
    let frame = session.number(session.catalog.ignored_change(ItemKind::Tool)?);
    Some(format!(
        "The client ignored list_changed in frame {frame}, so it does not know any tools added since."
    ))
}

fn why_never_listed(session: &Session) -> Option<&'static str> {
    let server = &session.offer(session.main_conversation()).party;
    let capabilities = server.capabilities.as_ref()?.json();
    if session.calls().any(|(_, call)| call.tool.is_some()) {
        // The client knows the tools from somewhere else.
        None
    } else if capabilities.get("tools").is_some() {
        Some("The client never fetched the list of tools.")
    } else {
        Some("The server declared no tools, so the client did not ask for any.")
    }
}
