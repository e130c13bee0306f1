//! Changes in what the client and the server declared.

use super::{Change, Detail, Ignore, Kind, Severity, Sides, values};
use crate::session::{Party, Session, Side};
use serde_json::Value;

pub fn changes(sessions: Sides<&Session>, ignore: &Ignore) -> Vec<Change> {
    let conversations = sessions.map(Session::main_conversation);
    let offers = sessions.zip_with(conversations, Session::offer);
    let clients = conversations.map(|conversation| &conversation.client);
    let servers = offers.map(|offer| &offer.party);
    let revisions = conversations.map(|conversation| conversation.agreed.as_deref());
    // If a server's capabilities were seen, so were its instructions, even if it gave none.
    let instructions = offers.map(|offer| {
        let was_seen = offer.party.capabilities.is_some();
        was_seen.then(|| offer.instructions.as_deref().unwrap_or(""))
    });

    let mut server_capabilities = capabilities_change(Side::Server, servers, ignore);
    // Each revision has capabilities of its own, so only within one can they be withdrawn.
    if let Some(change) = &mut server_capabilities
        && revisions.before == revisions.after
        && change.details.iter().any(is_withdrawn)
    {
        change.set_severity(Severity::Breaking);
    }
    let changes = [
        revision_change(revisions, ignore),
        identity_change(Side::Client, clients, ignore),
        identity_change(Side::Server, servers, ignore),
        capabilities_change(Side::Client, clients, ignore),
        server_capabilities,
        instructions_change(instructions, ignore),
    ];
    changes.into_iter().flatten().collect()
}

fn revision_change(revisions: Sides<Option<&str>>, ignore: &Ignore) -> Option<Change> {
    let details = differences("$.protocolVersion", revisions, ignore)?;
    Some(Change::new(Kind::Revision, "revision", "", details))
}

fn identity_change(side: Side, parties: Sides<&Party>, ignore: &Ignore) -> Option<Change> {
    let path = format!("$.{}Info", side.name());
    let details = differences(&path, parties.map(Party::title), ignore)?;
    Some(Change::new(Kind::Identity, side.name(), "", details))
}

fn capabilities_change(side: Side, parties: Sides<&Party>, ignore: &Ignore) -> Option<Change> {
    let capabilities = parties.map(|party| party.capabilities.as_ref().map(|json| json.json().to_value()));
    let details = differences("$.capabilities", capabilities, ignore)?;
    Some(Change::new(Kind::Capabilities, side.name(), "", details))
}

fn is_withdrawn(detail: &Detail) -> bool {
    let was_off = matches!(detail.before, Some(Value::Bool(false)));
    let is_off = matches!(detail.after, None | Some(Value::Bool(false)));
    is_off && !was_off
}

fn instructions_change(instructions: Sides<Option<&str>>, ignore: &Ignore) -> Option<Change> {
    let details = differences("$.instructions", instructions, ignore)?;
    let mut change = Change::new(Kind::Instructions, "server", "", details);
    change.set_severity(Severity::Trust);
    Some(change)
}

/// `None` if the values are equal, or if one capture lacks its value, which is no change either.
fn differences(path: &str, seen: Sides<Option<impl Into<Value>>>, ignore: &Ignore) -> Option<Vec<Detail>> {
    let before = ignore.value(seen.before?.into());
    let after = ignore.value(seen.after?.into());
    let details = values::differences(path, Some(&before), Some(&after));
    if details.is_empty() { None } else { Some(details) }
}
