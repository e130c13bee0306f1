//! Features that are used without having been declared.

use crate::analysis::check::evidence::{Evidence, ParsedMessage, capabilities};
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal, shape};
use crate::json::Json;
use crate::protocol::{Revision, Symbol, code, meta};
use crate::session::{ItemKind, Kind, Outcome, Side};
use anyhow::Result;
use foldhash::HashSet;

pub const RULES: &[Rule] = &[CAPABILITY_UNDECLARED, CAPABILITY_UNAVAILABLE, REFUSAL_IGNORED];

const CAPABILITY_UNDECLARED: Rule = Rule {
    name: "capability-undeclared",
    signal: Signal::Warn,
    about: "The server offers a feature that it did not declare.",
    fix: "Declare the capability; clients that go by the declaration never ask for the feature.",
    check: Check::Message(capability_undeclared),
};

fn capability_undeclared(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let may_be_offer = message.kind == Kind::Notification || message.result.is_some();
    if message.from != Side::Server || !may_be_offer {
        return;
    }
    let Some(capability) = missing_on_server(message) else { return };
    if is_empty_answer(message) {
        return;
    }
    reporter.add(Side::Server, capability, [message.frame], || {
        let verb = if message.result.is_some() { "answered" } else { "sent" };
        let name = message.describe();
        format!("The server {verb} {name} without having declared the {capability} capability.")
    });
}

/// A server that is asked for a feature which it lacks may answer with nothing, in place of an error.
fn is_empty_answer(message: &ParsedMessage<'_>) -> bool {
    let Some(result) = message.result else { return false };
    match message.method.and_then(ItemKind::listed_by) {
        Some(kind) => kind.items_in(result).next().is_none(),
        None => matches!(message.method, Some(Symbol::SET_LEVEL | Symbol::SUBSCRIBE)),
    }
}

const CAPABILITY_UNAVAILABLE: Rule = Rule {
    name: "capability-unavailable",
    signal: Signal::Warn,
    about: "A side asks for a feature that the other did not declare, such as an elicitation mode, tools \
            in sampling, or a task (from 2025-06-18).",
    fix: "Look at the other side's capabilities before asking.",
    check: Check::Message(capability_unavailable),
};

fn capability_unavailable(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let missing = match (message.from, message.kind) {
        (Side::Client, Kind::Request) => missing_for_client_request(message),
        (Side::Server, Kind::Request) => missing_for_server_request(message),
        (Side::Server, Kind::Response) if message.is_modern() => missing_for_input_requests(message),
        _ => None,
    };
    let Some(capability) = missing else { return };
    if message.call.is_some_and(|call| message.session.trial(call).is_some()) {
        return;
    }
    if message.is_at_least(Revision::Jun2025) {
        reporter.add_cause(message.from, capability, message.frames_with_request(), || {
            let name = message.describe();
            let other_side = message.from.other().name();
            format!("{name} needs the {capability} capability, which the {other_side} did not declare.")
        });
    } else if is_only_asking(message) {
        // Earlier revisions let a side ask anyway, and the refusal is its answer.
        reporter.mark_explained(message.frame);
    }
}

/// Whether a request only found out that the other side lacks something which its sender can do without.
fn is_only_asking(request: &ParsedMessage<'_>) -> bool {
    let Some(method) = request.method else { return false };
    let is_optional =
        matches!(method, Symbol::ROOTS_LIST | Symbol::SET_LEVEL | Symbol::SUBSCRIBE | Symbol::COMPLETE);
    if !is_optional && ItemKind::listed_by(method).is_none() {
        return false;
    }
    let code = request.call_id.and_then(|call| request.evidence.error_code(call).ok()?);
    // A client that gets no further has not done without it.
    let last_success = request.evidence.last_success.map(|success| request.session.lead_message(success));
    let is_under_way = last_success.is_some_and(|success| success.method != Some(Symbol::INITIALIZE));
    code == Some(code::METHOD_NOT_FOUND) && (is_under_way || request.from == Side::Server)
}

fn missing_for_client_request(request: &ParsedMessage<'_>) -> Option<&'static str> {
    let asks_for_task = request.is_request(Symbol::TOOLS_CALL)
        && request.revision == Some(Revision::Nov2025)
        && request.mentions_task()
        && request.param("task").and_then(Json::present).is_some();
    if asks_for_task && request.evidence.server_lacks(request.conversation, capabilities::TOOL_TASKS) {
        return Some(capabilities::TOOL_TASKS);
    }
    // If the server served the call anyway, the fault is in its declaration.
    if request.call?.outcome() == Outcome::Ok { None } else { missing_on_server(request) }
}

/// The server capability that a message needs, if the server is known not to have declared it.
fn missing_on_server(message: &ParsedMessage<'_>) -> Option<&'static str> {
    let revision = message.revision.unwrap_or(Revision::Nov2024);
    let capability = capabilities::of_server_method(message.method_name(), revision)?;
    // No capability brings back a method that the revision has dropped.
    shape::method(message.method_name(), revision)?;
    message.evidence.server_lacks(message.conversation, capability).then_some(capability)
}

fn missing_for_server_request(request: &ParsedMessage<'_>) -> Option<&'static str> {
    let declared = request.conversation.client.capabilities.as_ref()?.json();
    capabilities::missing_on_client(declared, request.method_name(), request.params.unwrap_or(Json::NULL))
}

/// On 2026-07-28, the server's requests come inside a result, and each round declares its own capabilities.
fn missing_for_input_requests(response: &ParsedMessage<'_>) -> Option<&'static str> {
    let inputs = response.result?.get("inputRequests")?;
    let rounds = &response.session.details(response.call_id?)?.rounds;
    let earlier_count = rounds.partition_point(|round| round.request < response.at);
    let request = response.evidence.json(rounds[..earlier_count].last()?.request).ok()??;
    let declared = request.json().at(&["params", "_meta", meta::CLIENT_CAPABILITIES])?;
    inputs.members().find_map(|(_, input)| {
        let method = input.str_at(&["method"])?;
        capabilities::missing_on_client(declared, &method, input.get("params").unwrap_or(Json::NULL))
    })
}

const REFUSAL_IGNORED: Rule = Rule {
    name: "refusal-ignored",
    signal: Signal::Suspect,
    about: "The client keeps asking for a feature that the server did not declare and has refused (up to \
            2025-03-26).",
    fix: "Have the client go by the server's capabilities, or the server answer with an empty list.",
    check: Check::Session(refusal_ignored),
};

fn refusal_ignored(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let mut refused = HashSet::default();
    for (_, call) in session.calls() {
        if call.outcome() != Outcome::Err || ItemKind::listed_by(call.method).is_none() {
            continue;
        }
        let is_harmless = reporter.is_explained(call.request) && reporter.cause_of(call.request).is_none();
        let method = session.text(call.method);
        let Some(capability) = capabilities::of_server_method(method, Revision::Nov2024) else { continue };
        if !is_harmless || !evidence.server_lacks(&session[call.conversation], capability) {
            continue;
        }
        if !refused.insert((call.conversation, call.method)) {
            reporter.add(Side::Client, (), [call.request], || {
                format!(
                    "The client keeps sending {method}, although the server never declared `{capability}` \
                     and has refused it. That only fills the logs with errors."
                )
            });
        }
    }
    Ok(())
}
