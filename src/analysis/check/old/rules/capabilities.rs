use super::prelude::*;

pub const RULES: &[Rule] = &[
    Rule {
        name: "capability-undeclared",
        signal: Signal::Warn,
        about: "The server offers a feature that it did not declare.",
        fix: "Declare the capability; clients that go by the declaration never ask for the feature.",
        check: Check::Message(|seen, sink| {
            let is_offered = seen.message.kind == Kind::Notification || seen.result.is_some();
            let feature = lacking_on_server(seen).filter(|_| seen.from == Side::Server && is_offered)?;
            sink.add(Side::Server, feature, [seen.frame], || {
                let verb = if seen.result.is_some() { "answered" } else { "sent" };
                format!("The server {verb} {} without having declared the {feature} capability.", seen.name())
            })
        }),
    },
    Rule {
        name: "capability-unavailable",
        signal: Signal::Warn,
        about: "A side asks for a feature or an elicitation mode that the other did not declare (from 2025-06-18).",
        fix: "Look at the other side's capabilities before asking.",
        check: Check::Message(|seen, sink| {
            seen.revision.filter(|revision| *revision >= Revision::Jun2025)?;
            let feature = match (seen.from, seen.message.kind) {
                (Side::Client, Kind::Request) if seen.call?.outcome() != Outcome::Ok => {
                    lacking_on_server(seen)
                }
                (Side::Server, Kind::Request) => lacking_on_client(seen, seen.method(), seen.params),
                (Side::Server, Kind::Response) if seen.is_modern() => {
                    let mut requests = seen.result?.get("inputRequests")?.members();
                    requests.find_map(|(_, request)| {
                        lacking_on_client(seen, &request.str_at(&["method"])?, request.get("params"))
                    })
                }
                _ => None,
            }?;
            sink.explain(seen.from, feature, seen.frames(), || {
                format!(
                    "{} needs the {feature} capability, which the {} did not declare.",
                    seen.name(),
                    seen.from.other().name()
                )
            })
        }),
    },
];

fn lacking_on_server(seen: &Seen<'_>) -> Option<&'static str> {
    let path: &[&str] = match seen.message.method? {
        Symbol::TOOLS_CALL | Symbol::TOOLS_LIST => &["tools"],
        Symbol::PROMPTS_GET | Symbol::PROMPTS_LIST => &["prompts"],
        Symbol::RESOURCES_READ | Symbol::RESOURCES_LIST | Symbol::TEMPLATES_LIST => &["resources"],
        Symbol::SUBSCRIBE if seen.message.kind == Kind::Request => {
            &["resources.subscribe", "resources", "subscribe"]
        }
        Symbol::LOG_MESSAGE | Symbol::SET_LEVEL => &["logging"],
        Symbol::COMPLETE if seen.revision >= Some(Revision::Mar2025) => &["completions"],
        _ => return None,
    };
    let declared = seen.evidence.session.offer(seen.conversation).party.capabilities.as_ref()?.json();
    let found = declared.at(&path[usize::from(path.len() > 1)..]).and_then(Json::present);
    found.is_none_or(|value| value.text() == "false").then_some(path[0])
}

fn lacking_on_client(seen: &Seen<'_>, method: &str, params: Option<Json<'_>>) -> Option<&'static str> {
    let feature = ["sampling", "roots", "elicitation"]
        .into_iter()
        .find(|feature| method.split('/').next() == Some(feature))?;
    let Some(declared) =
        seen.conversation.client.capabilities.as_ref()?.json().get(feature).and_then(Json::present)
    else {
        return Some(feature);
    };
    // An empty declaration means forms.
    match params.and_then(|params| params.str_at(&["mode"])).as_deref() {
        _ if feature != "elicitation" => None,
        Some("url") => declared.get("url").is_none().then_some("elicitation.url"),
        _ => (declared.get("url").is_some() && declared.get("form").is_none()).then_some("elicitation.form"),
    }
}
