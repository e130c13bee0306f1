//! The part of a story that is OAuth: which of its steps the capture shows, and what was said in each.

use super::speaker;
use crate::analysis::check::evidence::{Evidence, HttpExchange};
use crate::json::Json;
use crate::protocol::{JSON, Symbol, challenge, url};
use crate::redact::outline;
use crate::session::{Exchange, Session};
use anyhow::Result;

pub use crate::protocol::oauth::StepKind;

/// Only the last so many steps are read.
const STEP_LIMIT: usize = 200;

impl StepKind {
    pub fn of(session: &Session, exchange: &Exchange) -> Option<Self> {
        if exchange.to_endpoint {
            return None;
        }
        let address = session.text(exchange.url?);
        let path = url::path(address).to_lowercase();
        let is_post = exchange.method == Some(Symbol::POST);
        if !is_post && exchange.method != Some(Symbol::GET) {
            None
        } else if path.contains("oauth-protected-resource") {
            Some(Self::ResourceMetadata)
        } else if path.contains("oauth-authorization-server") || path.contains("openid-configuration") {
            Some(Self::ServerMetadata)
        } else if is_post && path.contains("token") {
            Some(Self::Token)
        } else if is_post && (path.contains("regist") || path.ends_with("/clients")) {
            Some(Self::Registration)
        } else if address.contains("response_type=")
            || address.contains("state=")
            || ["authorize", "consent", "callback"].iter().any(|word| path.contains(word))
        {
            Some(Self::Authorization)
        } else {
            None
        }
    }

    /// Metadata may put these steps at any path.
    fn of_bodies(request: &str, response: &str) -> Option<Self> {
        if field_of(request, "grant_type").is_some() {
            Some(Self::Token)
        } else if field_of(request, "redirect_uris").is_some() {
            Some(Self::Registration)
        } else if field_of(response, "authorization_servers").is_some()
            && field_of(response, "issuer").is_none()
        {
            Some(Self::ResourceMetadata)
        } else {
            None
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ResourceMetadata => "the protected resource metadata",
            Self::ServerMetadata => "the authorization server's metadata",
            Self::Registration => "client registration",
            Self::Authorization => "authorization",
            Self::Token => "the token request",
        }
    }
}

pub struct Step<'a> {
    pub kind: StepKind,
    pub exchange: HttpExchange<'a>,
    request: String,
    response: String,
}

impl Step<'_> {
    pub fn has_succeeded(&self) -> bool {
        let Some(status) = self.exchange.status else { return false };
        match self.kind {
            StepKind::ResourceMetadata | StepKind::ServerMetadata => {
                status == 200 && self.document().is_some()
            }
            _ => status < 400 && self.answered("error").is_none(),
        }
    }

    /// Whether the server said yes, and the capture has nothing of the JSON that it must have sent.
    pub fn lacks_document(&self) -> bool {
        let is_accepted = matches!(self.exchange.status, Some(200 | 201));
        is_accepted && self.exchange.is_answered_with(JSON) && self.response.is_empty()
    }

    /// The response's body, if it is JSON.
    pub fn document(&self) -> Option<Json<'_>> {
        Json::parse(&self.response).ok()
    }

    /// A field of the request, from its query or its body.
    pub fn asked(&self, name: &str) -> Option<String> {
        let in_query = url::parameter(&self.exchange.request.url, name).map(String::from);
        in_query.or_else(|| field_of(&self.request, name))
    }

    /// A field of the response, from the URL that it redirects to or from its body.
    pub fn answered(&self, name: &str) -> Option<String> {
        let location = self.exchange.response_header("location").unwrap_or_default();
        url::parameter(location, name).map(String::from).or_else(|| field_of(&self.response, name))
    }

    pub fn is_refresh(&self) -> bool {
        self.asked("grant_type").as_deref() == Some("refresh_token")
    }

    /// The fingerprint of the access token that this step gave the client.
    pub fn issued_token(&self) -> Option<u32> {
        outline::fingerprint_in(&self.answered("access_token")?)
    }
}

/// `body` is a JSON object or a form.
fn field_of(body: &str, name: &str) -> Option<String> {
    let Ok(json) = Json::parse(body) else {
        let (_, value) = form_urlencoded::parse(body.as_bytes()).find(|(key, _)| key == name)?;
        return Some(value.into_owned());
    };
    let value = json.get(name)?.present()?;
    Some(value.as_str().map_or_else(|| value.text().to_owned(), String::from))
}

pub struct SignIn<'a> {
    /// In order.
    pub steps: Vec<Step<'a>>,
}

impl<'a> SignIn<'a> {
    pub fn of(evidence: &'a Evidence<'a>) -> Result<Self> {
        let mut steps = Vec::new();
        for (id, exchange) in evidence.session.exchanges().rev() {
            if exchange.to_endpoint {
                continue;
            }
            let by_path = StepKind::of(evidence.session, exchange);
            let Some(exchange) = evidence.exchange(id)? else { continue };
            let request = exchange.request_text();
            let response = exchange.response_text();
            let Some(kind) = StepKind::of_bodies(&request, &response).or(by_path) else { continue };
            steps.push(Step { kind, exchange, request, response });
            if steps.len() == STEP_LIMIT {
                break;
            }
        }
        steps.reverse();
        Ok(Self { steps })
    }

    pub fn steps_of(&self, kind: StepKind) -> impl DoubleEndedIterator<Item = &Step<'a>> {
        self.steps.iter().filter(move |step| step.kind == kind)
    }

    /// The latest step of this kind that succeeded.
    pub fn last_good(&self, kind: StepKind) -> Option<&Step<'a>> {
        self.steps_of(kind).rfind(|step| step.has_succeeded())
    }

    /// A field of the authorization server's metadata.
    pub fn advertised(&self, name: &str) -> Option<String> {
        self.last_good(StepKind::ServerMetadata)?.answered(name)
    }
}

/// A parameter of a `WWW-Authenticate` header.
pub fn challenge_parameter<'a>(exchange: &'a HttpExchange<'_>, name: &str) -> Option<&'a str> {
    challenge::parameter(exchange.response_header("www-authenticate")?, name)
}

/// Why the server says that it refused a token: in its challenge, or else in its body.
pub fn reason_for_refusal(exchange: &HttpExchange<'_>) -> String {
    match challenge_parameter(exchange, "error_description") {
        Some(description) => description.to_owned(),
        None => speaker::gist(exchange),
    }
}
