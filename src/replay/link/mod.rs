//! A connection to a server, which records all that passes over it.

mod http;
mod stdio;

use super::server::{Address, Server};
use crate::json::{Json, JsonBuf};
use crate::record::Recording;
use crate::session::Session;
use anyhow::Result;
use http::HttpLink;
use std::fs::File;
use std::sync::mpsc::{self, Receiver};
use stdio::StdioLink;

/// How many messages can wait for the client before the link stops reading.
const QUEUE_LIMIT: usize = 64;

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

pub trait Link {
    /// A failure comes back as an [`Incoming`].
    fn send(&mut self, message: &JsonBuf);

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

    /// Starts to receive the messages that the server sends outside of any request.
    fn listen(&mut self) {}

    /// Leaves nothing running, and returns the capture.
    fn close(self: Box<Self>) -> Option<File>;
}

pub fn open(
    server: &Server,
    recorded: &Session,
    recording: &Recording,
) -> Result<(Box<dyn Link>, Receiver<Incoming>)> {
    let mut recording = recording.clone();
    if recording.label.is_none() {
        recording.label = Some(recorded.start.label.clone());
    }
    let (sender, receiver) = mpsc::sync_channel(QUEUE_LIMIT);
    let settings = &server.settings;
    let link: Box<dyn Link> = match &server.address {
        Address::Command(command) => {
            Box::new(StdioLink::start(command, &settings.variables, recording, sender)?)
        }
        Address::Url(url) => Box::new(HttpLink::open(url, settings, recorded, recording, sender)?),
    };
    Ok((link, receiver))
}

/// The id of the request that a message answers. A replay numbers its requests.
pub fn response_id(message: Json<'_>) -> Option<u64> {
    if has_method(message) { None } else { numeric_id(message) }
}

fn request_id(message: Json<'_>) -> Option<u64> {
    if has_method(message) { numeric_id(message) } else { None }
}

fn has_method(message: Json<'_>) -> bool {
    message.str_at(&["method"]).is_some()
}

fn numeric_id(message: Json<'_>) -> Option<u64> {
    message.get("id")?.text().parse().ok()
}
