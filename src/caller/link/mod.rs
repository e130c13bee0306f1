//! A connection to a server, which records all that passes over it.

mod http;
mod stdio;

pub use http::HttpLink;

use super::address::{Address, ServerSettings};
use crate::json::{Json, JsonBuf};
use crate::record::Recording;
use anyhow::Result;
use hyper::HeaderMap;
use mcpcap::Traits;
use std::fs::File;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use stdio::StdioLink;

/// How many messages can wait for the client before the link stops reading.
const QUEUE_LIMIT: usize = 64;

/// Goes before the number of a request whose id is a string.
pub const STRING_ID_PREFIX: &str = "request-";

pub enum Incoming {
    Message(JsonBuf),
    /// This request will get no response.
    Failed {
        request_id: u64,
        cause: String,
    },
    /// Nothing more will come.
    Closed {
        cause: String,
    },
}

impl Incoming {
    /// The request that it answers, or says will get no answer.
    pub fn ended_request(&self) -> Option<u64> {
        match self {
            Self::Message(message) => response_id(message.json()),
            Self::Failed { request_id, .. } => Some(*request_id),
            Self::Closed { .. } => None,
        }
    }
}

pub trait Link {
    /// A failure comes back as an [`Incoming`].
    fn send(&mut self, message: &JsonBuf);

    /// Sends two requests so that they arrive together.
    fn send_pair(&mut self, first: &JsonBuf, second: &JsonBuf) {
        self.send(first);
        self.send(second);
    }

    fn as_http(&self) -> Option<&HttpLink> {
        None
    }

    /// Cancels the latest request, with this notification if the transport has no way of its own.
    fn cancel(&mut self, notification: &JsonBuf) {
        self.send(notification);
    }

    /// Switches to an older transport, if the refusal of `initialize` suggests one. True if it did.
    fn fall_back(&mut self) -> bool {
        false
    }

    /// Notes the revision that the handshake agreed on.
    fn set_revision(&mut self, _revision: &str) {}

    /// Notes a tool's input schema, which says what arguments are mirrored in headers.
    fn set_input_schema(&mut self, _tool: &str, _schema: Json<'_>) {}

    /// Starts to receive the messages that the server sends outside of any request.
    fn listen(&mut self) {}

    /// Leaves nothing running, and returns the capture. A process has `grace_period` to end by itself.
    fn close(self: Box<Self>, grace_period: Duration) -> Option<File>;
}

pub struct LinkOptions<'a> {
    pub address: &'a Address,
    pub settings: &'a ServerSettings,
    pub recording: Recording,
    /// Say in the capture who the client was.
    pub traits: Traits,
    /// Sent with each HTTP request, and recorded, unlike those of the settings.
    pub plain_headers: HeaderMap,
}

pub fn open(options: LinkOptions<'_>) -> Result<(Box<dyn Link>, Receiver<Incoming>)> {
    let (sender, receiver) = mpsc::sync_channel(QUEUE_LIMIT);
    let link: Box<dyn Link> = match options.address {
        Address::Command(command) => Box::new(StdioLink::start(command, options, sender)?),
        Address::Url { url, .. } => Box::new(HttpLink::open(url, options, sender)?),
    };
    Ok((link, receiver))
}

/// The id of the request that a message answers. We number our requests.
fn response_id(message: Json<'_>) -> Option<u64> {
    if has_method(message) { None } else { numeric_id(message) }
}

fn request_id(message: Json<'_>) -> Option<u64> {
    if has_method(message) { numeric_id(message) } else { None }
}

fn has_method(message: Json<'_>) -> bool {
    message.str_at(&["method"]).is_some()
}

/// An id that has changed its type still counts, so that `check` gets to report that without a long wait.
fn numeric_id(message: Json<'_>) -> Option<u64> {
    let id = message.get("id")?.text().trim_matches('"');
    id.trim_start_matches(STRING_ID_PREFIX).trim_end_matches(".0").parse().ok()
}
