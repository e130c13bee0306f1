//! Features that are used without having been declared.

use crate::analysis::check::evidence::ParsedMessage;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::protocol::{Revision, Symbol};
use crate::session::{Kind, Outcome, Side};

pub const RULES: &[Rule] = &[CAPABILITY_UNDECLARED, CAPABILITY_UNAVAILABLE];

const CAPABILITY_UNDECLARED: Rule = Rule {
    name: "capability-undeclared",
    signal: Signal::Warn,
    about: "The server offers a feature that it did not declare.",
    fix: "Declare the capability; clients that go by the declaration never ask for the feature.",
    check: Check::Message(capability_undeclared),
};

fn capability_undeclared(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let is_offer = message.kind == Kind::Notification || message.result.is_some();
    if message.from != Side::Server || !is_offer {
        return;
    }
    let Some(capability) = missing_on_server(message) else { return };
    reporter.add(Side::Server, capability, [message.frame], || {
        let verb = if message.result.is_some() { "answered" } else { "sent" };
        let name = message.describe();
        format!("The server {verb} {name} without having declared the {capability} capability.")
    });
}

const CAPABILITY_UNAVAILABLE: Rule = Rule {
    name: "capability-unavailable",
    signal: Signal::Warn,
    about: "A side asks for a feature or an elicitation mode that the other did not declare (from \
            2025-06-18).",
    fix: "Look at the other side's capabilities before asking.",
    check: Check::Message(capability_unavailable),
};

fn capability_unavailable(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if !message.is_at_least(Revision::Jun2025) {
        return;
    }
    // If the server served the call anyway, the fault is in its declaration.
    let did_not_succeed = message.call.is_some_and(|call| call.outcome() != Outcome::Ok);
    let missing = match (message.from, message.kind) {
        (Side::Client, Kind::Request) if did_not_succeed => missing_on_server(message),
        (Side::Server, Kind::Request) => missing_on_client(message, message.method_name(), message.params),
        (Side::Server, Kind::Response) if message.is_modern() => missing_for_input_requests(message),
        _ => None,
    };
    let Some(capability) = missing else { return };
    reporter.add_cause(message.from, capability, message.frames_with_request(), || {
        let name = message.describe();
        let other_side = message.from.other().name();
        format!("{name} needs the {capability} capability, which the {other_side} did not declare.")
    });
}

/// The server capability that a message needs, if the server is known not to have declared it.
fn missing_on_server(message: &ParsedMessage<'_>) -> Option<&'static str> {
    let capability = match message.method? {
        Symbol::TOOLS_CALL | Symbol::TOOLS_LIST => "tools",
        Symbol::PROMPTS_GET | Symbol::PROMPTS_LIST => "prompts",
        Symbol::RESOURCES_READ | Symbol::RESOURCES_LIST | Symbol::TEMPLATES_LIST => "resources",
        Symbol::SUBSCRIBE if message.kind == Kind::Request => "resources.subscribe",
        Symbol::LOG_MESSAGE | Symbol::SET_LEVEL => "logging",
        Symbol::COMPLETE if message.is_at_least(Revision::Mar2025) => "completions",
        _ => return None,
    };
    let server = &message.session.offer(message.conversation).party;
    let capabilities = server.capabilities.as_ref()?.json();
    let declaration = match capability.split_once('.') {
        Some((feature, option)) => capabilities.at(&[feature, option]),
        None => capabilities.get(capability),
    };
    let is_declared = declaration.is_some_and(|value| !matches!(value.text(), "null" | "false"));
    if is_declared { None } else { Some(capability) }
}

/// On 2026-07-28, the server's requests to the client come inside a result.
fn missing_for_input_requests(message: &ParsedMessage<'_>) -> Option<&'static str> {
    let requests = message.result?.get("inputRequests")?;
    requests.members().find_map(|(_, request)| {
        let method = request.str_at(&["method"])?;
        missing_on_client(message, &method, request.get("params"))
    })
}

/// The client capability that a request needs, if the client is known not to have declared it.
fn missing_on_client(
    message: &ParsedMessage<'_>,
    method: &str,
    params: Option<Json<'_>>,
) -> Option<&'static str> {
    let capability = match method.split('/').next()? {
        "sampling" => "sampling",
        "roots" => "roots",
        "elicitation" => "elicitation",
        _ => return None,
    };
    let capabilities = message.conversation.client.capabilities.as_ref()?.json();
    match capabilities.get(capability).and_then(Json::present) {
        None => Some(capability),
        Some(declaration) if capability == "elicitation" => missing_elicitation_mode(declaration, params),
        Some(_) => None,
    }
}

fn missing_elicitation_mode(declaration: Json<'_>, params: Option<Json<'_>>) -> Option<&'static str> {
    let has_url = declaration.get("url").is_some();
    // A declaration that names no mode means forms.
    let has_form = declaration.get("form").is_some() || !has_url;
    let mode = params.and_then(|params| params.str_at(&["mode"]));
    let needs_url = mode.as_deref() == Some("url");
    if needs_url && !has_url {
        Some("elicitation.url")
    } else if !needs_url && !has_form {
        Some("elicitation.form")
    } else {
        None
    }
}
