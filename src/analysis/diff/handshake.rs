//! What the two sides declared, and how the sessions ended.

use super::{Change, Detail, Ignore, Impact, Kind, Sides, values};
use crate::session::ending;
use crate::session::{Party, Session};
use serde_json::Value;

/// What one capture lacks is no change, so only what both have seen is compared.
fn change(
    kind: Kind,
    subject: &str,
    path: &str,
    seen: Sides<Option<Value>>,
    ignore: &Ignore,
) -> Option<Change> {
    let details =
        values::differences(path, Some(&ignore.value(seen.before?)), Some(&ignore.value(seen.after?)));
    (!details.is_empty()).then(|| Change::new(kind, subject, "", details))
}

pub fn changes(sessions: Sides<&Session>, ignore: &Ignore) -> Vec<Change> {
    let conversations = sessions.map(Session::main_conversation);
    let offers = sessions.zip(conversations).map(|(session, conversation)| session.offer(conversation));
    let revisions = conversations.map(|conversation| conversation.agreed.as_deref().map(Value::from));
    let mut changes =
        Vec::from_iter(change(Kind::Revision, "revision", "$.protocolVersion", revisions, ignore));

    let parties: [(_, Sides<&Party>); 2] = [
        ("client", conversations.map(|conversation| &conversation.client)),
        ("server", offers.map(|offer| &offer.party)),
    ];
    for (side, parties) in parties {
        let titles = parties.map(|party| party.title().map(Value::from));
        changes.extend(change(Kind::Identity, side, &format!("$.{side}Info"), titles, ignore));
        let declared = parties.map(|party| Some(party.capabilities.as_ref()?.json().to_value()));
        changes.extend(change(Kind::Capabilities, side, "$.capabilities", declared, ignore).map(|change| {
            // Each revision has capabilities of its own.
            let is_withdrawn = |detail: &Detail| {
                detail.after.as_ref().is_none_or(|after| after == false)
                    && detail.before != Some(false.into())
            };
            let breaks = side == "server"
                && conversations.before.agreed == conversations.after.agreed
                && change.details.iter().any(is_withdrawn);
            change.with_impact(breaks.then_some(Impact::Breaking))
        }));
    }

    let instructions = offers.map(|offer| {
        offer.party.capabilities.as_ref().map(|_| offer.instructions.as_deref().unwrap_or("").into())
    });
    let reworded = change(Kind::Instructions, "server", "$.instructions", instructions, ignore);
    changes.extend(reworded.map(|change| change.with_impact(Some(Impact::Trust))));
    changes
}

/// The many ways to end well are all the same.
pub fn ending(sessions: Sides<&Session>) -> Option<Change> {
    let failures = sessions
        .map(|session| session.exit.as_ref().filter(|_| ending::is_failure(session)).map(|exit| &exit.1));
    let words = sessions.map(|session| ending::sentence(session));
    let change =
        Change::new(Kind::Ending, "session", "", vec![Detail::new("ended", words.before, words.after)]);
    (failures.before != failures.after).then_some(Change { regression: failures.after.is_some(), ..change })
}

pub fn early_ending(sessions: Sides<&Session>) -> Option<Change> {
    let got_to_work = sessions.map(|session| session.calls().any(|(_, call)| !call.method.is_opening()));
    let change = Change::new(Kind::Ending, "session", "ended before its first call", Vec::new());
    (got_to_work.before && !got_to_work.after).then_some(Change { regression: true, ..change })
}
