//! What bytes on the wire mean, one message at a time. Nothing here pairs messages or knows a
//! session, so the recorder and the analyzer share it.
//!
//! [`peek`] reduces a message to its [`Envelope`].

pub mod challenge;
pub mod code;
pub mod handle;
pub mod header_annotations;
pub mod id;
pub mod message;
pub mod meta;
pub mod oauth;
pub mod peek;
pub mod revision;
pub mod routing;
pub mod sse;
pub mod symbols;
mod trial;
pub mod url;

pub use id::Id;
pub use peek::Envelope;
pub use revision::Revision;
pub use symbols::{Symbol, Symbols};
pub use trial::Trial;

/// The two media types of MCP over HTTP.
pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";
/// What a client accepts for a POST.
pub const JSON_OR_EVENT_STREAM: &str = "application/json, text/event-stream";

/// The value of the first recorded header called `name`, which is in lower case.
pub fn header<'a>(headers: &'a [mcpcap::Header], name: &str) -> Option<&'a str> {
    let (_, value) = headers.iter().find(|(recorded, _)| recorded == name)?;
    Some(value)
}
