//! A recorded connection to a server.

mod http;
mod stdio;

use super::Options;
use super::server::{Address, Server};
use crate::json::JsonBuf;
use crate::record::Recording;
use crate::session::Session;
use anyhow::Result;
use std::sync::mpsc::{self, Receiver};

pub enum Incoming {
    Message(JsonBuf),
    /// The request with this id will get no response, and why.
    Failed(u64, String),
    Closed(String),
}

pub trait Link {
    /// A failure comes back as an [`Incoming`].
    fn send(&mut self, message: &JsonBuf);

    /// Gives up the latest request.
    fn cancel(&mut self, notification: &JsonBuf) {
        self.send(notification);
    }

    /// Switches to an older transport, if the refusal of `initialize` suggests one.
    fn fall_back(&mut self) -> bool {
        false
    }

    fn agree_on(&mut self, _revision: &str) {}

    /// Opens the way for what the server sends unasked.
    fn listen(&mut self) {}

    /// Leaves nothing running, and gives the capture.
    fn close(self: Box<Self>) -> Option<std::fs::File>;
}

pub fn open(
    server: &Server,
    recorded: &Session,
    options: &Options,
) -> Result<(Box<dyn Link>, Receiver<Incoming>)> {
    let (arrivals, incoming) = mpsc::sync_channel(64);
    let label = options.recording.label.clone().or(Some(recorded.start.label.clone()));
    let recording = Recording { label, ..options.recording.clone() };
    let link: Box<dyn Link> = match &server.address {
        Address::Command { words, directory, path } => Box::new(stdio::Process::start(
            words,
            (directory, path),
            &server.supplies.variables,
            recording,
            arrivals,
        )?),
        Address::Url(url) => {
            Box::new(http::Connection::open(url, &server.supplies, recorded, recording, arrivals)?)
        }
    };
    Ok((link, incoming))
}
