//! What bytes on the wire mean, one message at a time. Nothing here pairs messages or knows a
//! session, so the recorder and the analyzer share it.
//!
//! [`peek`] reduces a message to its [`Envelope`].

pub mod id;

pub mod message;
pub mod peek;
pub mod revision;
pub mod routing;
pub mod sse;
pub mod symbols;

pub use id::Id;

pub use peek::Envelope;
pub use revision::Revision;
pub use symbols::{Symbol, Symbols};

/// The `_meta` keys that the protocol reserves.
pub mod meta {
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
    pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
}

/// The value of the first recorded header called `name`, which is in lower case.
pub fn header<'a>(headers: &'a [mcpcap::Header], name: &str) -> Option<&'a str> {
    headers.iter().find(|header| header.0 == name).map(|header| header.1.as_str())
}
