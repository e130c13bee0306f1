//! Story: how far a connection got, and what should have come next.

use super::sign_in::StepKind;
use crate::analysis::check::evidence::{Evidence, capabilities};
use crate::analysis::check::{Stage, Story};
use crate::protocol::{Symbol, Trial};
use crate::session::{Era, ItemKind, Outcome, Session, Side, ending};
use crate::text::{self, units};
use indexmap::IndexSet;
use mcpcap::{Exit, Transport};

/// A step that was due and never came.
pub struct NextStep {
    pub from: Side,
    /// Such as "the server's answer to initialize".
    pub what: String,
}

pub fn of(evidence: &Evidence<'_>) -> Story {
    let session = evidence.session;
    let steps = [
        connection(session),
        sign_in(session),
        opening(session),
        listing(session),
        calls(session),
        unlisted(session),
    ];
    let steps: Vec<_> = steps.into_iter().flatten().collect();
    Story {
        session: session.start.id.clone(),
        label: session.start.label.clone(),
        reached: steps.iter().map(|step| step.stage).max().unwrap_or(Stage::Nothing),
        steps: steps.into_iter().map(|step| step.words).collect(),
        next: next_step(evidence).map(|next| next.what),
        ending: ending::sentence(session),
    }
}

struct Step {
    /// [`Stage::Nothing`] if the step failed.
    stage: Stage,
    words: String,
}

fn step(stage: Stage, words: impl Into<String>) -> Option<Step> {
    Some(Step { stage, words: words.into() })
}

fn connection(session: &Session) -> Option<Step> {
    if matches!(session.exit, Some((_, Exit::NotStarted { .. }))) {
        return step(Stage::Nothing, "not started");
    }
    if session.start.transport != Transport::Http {
        return step(Stage::Started, "started");
    }
    if session.exchanges().len() == 0 {
        return step(Stage::Nothing, "no request came");
    }
    if session.exchanges().all(|(_, exchange)| matches!(exchange.status, None | Some(502..=504))) {
        return step(Stage::Nothing, "not reached");
    }
    step(Stage::Reached, "reached")
}

fn sign_in(session: &Session) -> Option<Step> {
    let (challenge, _) = session.exchanges().find(|(_, exchange)| exchange.status == Some(401))?;
    let later = session.exchanges().skip(challenge.index());
    if later.clone().any(|(_, exchange)| exchange.was_accepted()) {
        return step(Stage::SignedIn, "signed in");
    }
    if session.exchanges().any(|(_, exchange)| exchange.was_accepted()) {
        return None;
    }
    match later.filter_map(|(_, exchange)| StepKind::of(session, exchange)).max() {
        Some(furthest) => step(Stage::Nothing, format!("sign-in got as far as {}", furthest.name())),
        None => step(Stage::Nothing, "refused with 401"),
    }
}

fn opening(session: &Session) -> Option<Step> {
    // A GET that only probes for a challenge may name a revision too.
    session.calls().next()?;
    let conversation = session.main_conversation();
    let revision = text::excerpt(conversation.agreed.as_deref()?, 40);
    let mut opened = session.conversations();
    opened.retain(|conversation| conversation.agreed.is_some());
    let times = match opened.iter().filter(|conversation| conversation.opening.is_some()).count() {
        count if count > 1 && conversation.era == Era::Legacy => format!(" {}", units::count(count, "time")),
        _ => String::new(),
    };
    let clients: IndexSet<_> = opened.iter().filter_map(|conversation| conversation.client.title()).collect();
    let names = text::some_of(clients.iter().map(|title| text::excerpt(title, 60)), 2);
    let client = if clients.is_empty() { String::new() } else { format!(" by {names}") };
    step(Stage::Opened, format!("opened{times}{client} on {revision}"))
}

fn listing(session: &Session) -> Option<Step> {
    let listing = session.catalog.listing(ItemKind::Tool)?;
    let tools = units::count(session.catalog.items(ItemKind::Tool).count(), "tool");
    let rest = if listing.finished { "" } else { " (not all pages)" };
    step(Stage::Listed, format!("{tools} listed{rest}"))
}

fn calls(session: &Session) -> Option<Step> {
    let mut count = 0;
    let mut succeeded = 0;
    let mut unrecorded = 0;
    for (_, call) in session.calls().filter(|(_, call)| call.tool.is_some()) {
        if session.trial(call) == Some(Trial::UnknownTool) {
            continue;
        }
        count += 1;
        succeeded += u64::from(call.outcome() == Outcome::Ok);
        unrecorded += u64::from(call.outcome() == Outcome::Unrecorded);
    }
    if count == 0 {
        session.main_conversation().agreed.as_ref()?;
        let was_listed = session.catalog.listing(ItemKind::Tool).is_some();
        return step(Stage::Nothing, if was_listed { "none called" } else { "no tools listed or called" });
    }
    let calls = units::count(count, "tool call");
    if unrecorded > 0 {
        return step(Stage::Nothing, format!("{calls} sent"));
    }
    match succeeded {
        0 => step(Stage::Nothing, format!("{calls} without success")),
        _ if succeeded == count => step(Stage::Called, format!("{calls} succeeded")),
        _ => step(Stage::Called, format!("{} of {calls} succeeded", units::grouped(succeeded))),
    }
}

/// What the server offers besides tools, and the client never asked for.
fn unlisted(session: &Session) -> Option<Step> {
    session.catalog.listing(ItemKind::Tool)?;
    let declared = session.offer(session.main_conversation()).party.capabilities.as_ref()?;
    let mut names = Vec::new();
    for (kind, name) in [(ItemKind::Prompt, "prompts"), (ItemKind::Resource, "resources")] {
        let has_asked = session.calls().any(|(_, call)| call.method == kind.list_method());
        if !has_asked && capabilities::is_declared(declared.json(), name) {
            names.push(name);
        }
    }
    if names.is_empty() {
        return None;
    }
    step(Stage::Nothing, format!("{} never listed", names.join(" and ")))
}

pub fn next_step(evidence: &Evidence<'_>) -> Option<NextStep> {
    let session = evidence.session;
    let due = |from: Side, what: &str| Some(NextStep { from, what: format!("the {}'s {what}", from.name()) });
    if !evidence.has_all_calls() || session.is_only_discovery() {
        return None;
    }
    let mut open = session
        .calls()
        .filter(|(_, call)| call.outcome() == Outcome::Pending && call.method != Symbol::DISCOVER);
    if let Some((_, call)) = open.next_back() {
        return due(call.from.other(), &format!("answer to {}", evidence.describe_call(call)));
    }
    if session.calls().len() == 0 {
        return due(Side::Client, "first MCP request");
    }
    let conversation = session.main_conversation();
    let only_opened = session.calls().all(|(_, call)| call.method.is_opening());
    if only_opened
        && conversation.era == Era::Legacy
        && conversation.agreed.is_some()
        && evidence.messages_with(Symbol::INITIALIZED).next().is_none()
    {
        return due(Side::Client, "notifications/initialized");
    }
    if session.catalog.listing(ItemKind::Tool).is_some_and(|listing| !listing.finished) {
        return due(Side::Client, "request for the next page of tools");
    }
    None
}
