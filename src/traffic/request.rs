//! What a request shows by itself of being MCP or OAuth.

use super::address::Address;
use crate::json::Json;
use crate::protocol::oauth::{RESOURCE_METADATA_PATH, StepKind};
use crate::protocol::{EVENT_STREAM, JSON, header, url};
use mcpcap::Header;

const SERVER_METADATA_PATHS: [&str; 2] =
    ["/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"];
/// Other protocols use JSON-RPC too.
const MCP_METHODS: [&str; 3] = ["initialize", "ping", "server/discover"];
const MCP_METHOD_GROUPS: [&str; 7] =
    ["tools", "resources", "prompts", "completion", "logging", "subscriptions", "notifications"];

pub struct Request<'a> {
    pub method: &'a str,
    pub address: &'a Address,
    pub headers: &'a [Header],
    /// As much of it as has arrived.
    pub body: &'a [u8],
}

impl Request<'_> {
    pub fn is_mcp(&self) -> bool {
        // Clients send the protocol's version with their requests for metadata too.
        if self.sign_in_step().is_some() {
            return false;
        }
        let has_header = |name| header(self.headers, name).is_some();
        if has_header("mcp-session-id") || has_header("mcp-method") {
            return true;
        }
        match Json::from_bytes(self.body) {
            Some(body) => is_mcp_message(body),
            // The body may be late, or too long to wait for.
            None if self.method == "POST" => self.accepts(JSON) && self.accepts(EVENT_STREAM),
            None => self.opens_sse() || self.is_mcp_preflight(),
        }
    }

    pub fn accepts(&self, media_type: &str) -> bool {
        header(self.headers, "accept").is_some_and(|accept| accept.contains(media_type))
    }

    /// Whether it is the first message of a handshake.
    pub fn is_initialize(&self) -> bool {
        self.field("method").as_deref() == Some("initialize")
    }

    /// `curl` calls any body a form, unless it is told otherwise.
    pub fn has_form(&self) -> bool {
        let is_called_form = header(self.headers, "content-type").is_some_and(|name| name.contains("form"));
        is_called_form && !matches!(self.body.trim_ascii_start().first(), Some(b'{' | b'['))
    }

    /// Only its path tells the stream of HTTP+SSE from any other event stream before it has begun.
    fn opens_sse(&self) -> bool {
        self.method == "GET" && self.accepts(EVENT_STREAM) && self.has_usual_path()
    }

    /// If it is refused, a proxy sees nothing else.
    fn is_mcp_preflight(&self) -> bool {
        let Some(asked) = header(self.headers, "access-control-request-headers") else { return false };
        self.has_usual_path() || asked.contains("mcp-session-id") || asked.contains("mcp-method")
    }

    fn has_usual_path(&self) -> bool {
        let path = self.address.path();
        path.ends_with("/sse") || path.ends_with("/mcp")
    }

    pub fn sign_in_step(&self) -> Option<StepKind> {
        let path = self.address.path();
        if self.method != "POST" {
            if path.contains(RESOURCE_METADATA_PATH) {
                return Some(StepKind::ResourceMetadata);
            }
            if SERVER_METADATA_PATHS.iter().any(|known| path.contains(known)) {
                return Some(StepKind::ServerMetadata);
            }
        }
        if self.field("grant_type").is_some() {
            Some(StepKind::Token)
        } else if self.field("redirect_uris").is_some() {
            Some(StepKind::Registration)
        } else if self.field("response_type").is_some() && self.field("client_id").is_some() {
            Some(StepKind::Authorization)
        } else {
            None
        }
    }

    /// A field of the query, or of a body that is a JSON object or a form.
    pub fn field(&self, name: &str) -> Option<String> {
        if let Some(value) = url::parameter(&self.address.rest, name) {
            return Some(value.into_owned());
        }
        if !self.body.trim_ascii_start().starts_with(b"{") && !self.body.starts_with(b"[") {
            let (_, value) = form_urlencoded::parse(self.body).find(|(key, _)| key == name)?;
            return Some(value.into_owned());
        }
        // Most bodies are MCP messages, and need not be parsed.
        memchr::memmem::find(self.body, name.as_bytes())?;
        let value = Json::from_bytes(self.body)?.get(name)?;
        Some(value.as_str().map_or_else(|| value.text().to_owned(), String::from))
    }
}

fn is_mcp_message(body: Json<'_>) -> bool {
    let message = body.elements().next().unwrap_or(body);
    let Some(method) = message.str_at(&["method"]) else { return false };
    let is_known = match method.split_once('/') {
        Some((group, _)) if MCP_METHOD_GROUPS.contains(&group) => true,
        _ => MCP_METHODS.contains(&&*method),
    };
    is_known && message.get("jsonrpc").is_some()
}
