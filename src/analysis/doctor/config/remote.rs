//! An entry whose transport does not fit its URL or its command.

use super::mistake::{Harm, Mistake};
use super::subject::Subject;
use crate::clients::Urls;
use crate::protocol::url;
use crate::redact::names::fold;

const RULE: &str = "transport-wrong";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transport {
    Stdio,
    Streamable,
    Sse,
}

impl Transport {
    fn named(name: &str) -> Option<Self> {
        match fold(name).as_str() {
            "stdio" | "local" => Some(Self::Stdio),
            "http" | "streamablehttp" => Some(Self::Streamable),
            "sse" => Some(Self::Sse),
            _ => None,
        }
    }
}

pub fn wrong_transport(subject: &Subject<'_>) -> Option<Mistake> {
    let written = subject.server.options.transport.as_deref();
    let transport = written.and_then(Transport::named);
    let written = written.unwrap_or_default();
    if let Some(program) = subject.words().first() {
        let (message, fix) = if url::origin(program).is_some() {
            ("Its `command` is a URL.".to_owned(), "Put it under `url`, with the type \"http\".")
        } else if transport? != Transport::Stdio {
            (format!("Its type is \"{written}\", but it has a command."), "Set `type` to \"stdio\".")
        } else {
            return None;
        };
        return Some(Mistake::new(RULE, Harm::Certain, message, fix));
    }

    let url = subject.server.connection.url()?;
    let client = subject.client();
    if subject.habits.urls == Urls::Refused {
        let message = format!("It has a URL, and {client} takes only commands from this file.");
        let fix = "Add it as a connector in the app's settings, or run a bridge such as `npx -y mcp-remote`.";
        return Some(Mistake::new(RULE, Harm::Likely, message, fix));
    }
    let ending = url::path(url).trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let fitting = if ending == "sse" { "sse" } else { "http" };
    let (harm, message) = match (transport, ending) {
        (Some(Transport::Stdio), _) => {
            (Harm::Certain, format!("Its type is \"{written}\", but it has a URL."))
        }
        (None, _) if written.is_empty() && subject.habits.urls == Urls::NeedType => {
            (Harm::Certain, format!("It has a URL but no `type`, so {client} skips it."))
        }
        _ if subject.has_started => return None,
        (Some(Transport::Sse), "mcp") => (
            Harm::Likely,
            "Its type is \"sse\", but a URL that ends in /mcp mostly speaks streamable HTTP.".to_owned(),
        ),
        (Some(Transport::Streamable), "sse") => (
            Harm::Likely,
            format!(
                "Its type is \"{written}\", but a URL that ends in /sse mostly speaks the older HTTP+SSE \
                 transport."
            ),
        ),
        _ => return None,
    };
    let alternative = if harm == Harm::Likely { ", or correct the URL" } else { "" };
    Some(Mistake::new(RULE, harm, message, format!("Set `type` to \"{fitting}\"{alternative}.")))
}
